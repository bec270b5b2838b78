# The test device, the fixture and fault injection.

add_library(test_support STATIC faults.c fixture.c test_device.c test_device_queue.c
            test_device_state.c)
target_include_directories(test_support PUBLIC ..)
target_link_libraries(test_support PUBLIC tenure_core ${CMOCKA_LIBRARY})

if(APPLE)
  return()
endif()
set(wrapped malloc calloc realloc aligned_alloc posix_memalign free
    mmap mremap munmap mprotect madvise pthread_create pthread_join)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(test_support INTERFACE ${wrapped} LINKER:--undefined=faults_strike)
