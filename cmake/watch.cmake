# tenure top, the metrics and the soft limit.

tenure_sources(watch_sources tools/watch)
add_library(tenure_watch OBJECT ${watch_sources})
target_link_libraries(tenure_watch PUBLIC tenure_report needs::event)
target_link_libraries(tenure_command PRIVATE tenure_watch)
