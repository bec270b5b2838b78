# tenure serve. The server is a library of its own, so that tests can run it with their functions.

tenure_sources(server_sources tools/serve)
add_library(tenure_server STATIC ${server_sources})
target_link_libraries(tenure_server PUBLIC tenure_core)

target_link_libraries(tenure_command PRIVATE tenure_server)
