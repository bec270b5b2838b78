# Shows that the tests of known faults of Metal runtimes can fail. Each program here is such a test,
# linked with a copy of one of the library's files in which the fault has been put back.

function(put_fault_back name)
  cmake_parse_arguments(PARSE_ARGV 1 fault "" "FILE;REPLACE;WITH;FILTER;SHOWS" TEST)
  set(original ${PROJECT_SOURCE_DIR}/src/${fault_FILE})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${fault_REPLACE}" "${fault_WITH}" text "${text}")
  file(CONFIGURE OUTPUT fault_${name}.c CONTENT "@text@" @ONLY)

  set(program metal_fault_${name})
  add_executable(${program} ${CMAKE_CURRENT_BINARY_DIR}/fault_${name}.c ${fault_TEST})
  target_link_libraries(${program} PRIVATE conformance_buffers metal_stand_in m)
  # CTest would count an abort as a failure, whatever was printed.
  add_test(NAME ${program} COMMAND ${CMAKE_COMMAND} -E env $<TARGET_FILE:${program}>)
  set(environment TENURE_TEST_DEVICE=metal TENURE_TEST_FILTER=${fault_FILTER}
      TENURE_TEST_SPY=$<TARGET_FILE:metal_stand_in> LD_LIBRARY_PATH=$<TARGET_FILE_DIR:metal_stand_in>)
  set_tests_properties(${program} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}"
                       PASS_REGULAR_EXPRESSION "${fault_SHOWS}")
endfunction()

put_fault_back(autorelease FILE memory/device/metal/queue.c
               REPLACE "TN_METAL_POOL()" WITH "(void)0"
               TEST test_objects.c FILTER a_million_* SHOWS "round 1 left objects behind")
put_fault_back(retain FILE memory/device/metal/device.c
               REPLACE "TN_SEND(block->object, release)" WITH "(void)block"
               TEST test_objects.c FILTER nothing_is_left_* SHOWS "objects were left behind")
put_fault_back(launch_size FILE memory/device/metal/interop.c
               REPLACE "TN_SEND(pipeline, group_size)" WITH "device->max_work_group_size"
               TEST test_interop.c FILTER a_threadgroup_* SHOWS "1024 is past the pipeline's limit")
put_fault_back(missing_wait FILE memory/device/metal/queue.c
               REPLACE "? TN_SEND(commands, status)" WITH "? tn_MTLCommandBufferStatusCompleted"
               TEST test_interop.c FILTER a_programs_kernel_* SHOWS "gave TN_IO_ERROR")
put_fault_back(odd_blit FILE memory/device/metal/commands.c
               REPLACE "WORD_BYTES = 4" WITH "WORD_BYTES = 1"
               TEST ../test_odd_transfers.c FILTER a_fill_* SHOWS "no multiple of 4")
set(tensor_tests ${PROJECT_SOURCE_DIR}/tests/runtime/tensor)
put_fault_back(random_fill FILE runtime/tensor/buffer/transfer.c
               REPLACE "tn_buffer_release(stage.buffer)" WITH "(void)0"
               TEST ${tensor_tests}/test_random.c ${tensor_tests}/common.c
               FILTER repeated_fills_* SHOWS "0x6400000 != 0|104857600 != 0")
