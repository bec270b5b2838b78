# A program picks the stand-in driver by putting its folder in LD_LIBRARY_PATH.

add_library(cuda_stand_in SHARED calls.c devices.c mapping.c memory.c objects.c operations.c
            streams.c)
target_include_directories(cuda_stand_in SYSTEM PUBLIC ${TENURE_CUDA_INCLUDE_DIR})
target_include_directories(cuda_stand_in PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cuda_stand_in PRIVATE Threads::Threads)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/cuda-stand-in)
