# The tenure command.

if(TENURE_LINUX)
  tenure_sources(tool_sources formats tools/chains tools/collect tools/replay)
else()
  tenure_sources(tool_sources formats tools/chains tools/collect/storage tools/replay)
endif()
add_library(tenure_tools STATIC ${tool_sources})
target_link_libraries(tenure_tools PUBLIC tenure_core needs::csv m $<$<PLATFORM_ID:Darwin>:iconv>)

tenure_sources(command_sources tools/files tools/compare tools/plan tools/cli)
add_executable(tenure_command ${command_sources})
target_link_libraries(tenure_command PRIVATE tenure_tools)
set_target_properties(tenure_command PROPERTIES OUTPUT_NAME tenure
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
target_compile_definitions(tenure_command PRIVATE TN_LIBRARY_FROM_COMMAND="${to_library}"
                           TN_DATA_FROM_COMMAND="${to_data}")
install(TARGETS tenure_command)
