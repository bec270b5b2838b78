# Each bench_*.c here is one program. They are built on request, not by `all`.

file(GLOB sources CONFIGURE_DEPENDS bench_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE tenure_tools m)
  target_compile_definitions(${name} PRIVATE TN_TRACES="${PROJECT_SOURCE_DIR}/bench/traces")
  if(TARGET bench_programs)
    add_dependencies(bench_programs ${name})
  endif()
endforeach()

if(TARGET cuda_stand_in)
  target_compile_definitions(bench_cuda PRIVATE TN_CUDA_STAND_IN="$<TARGET_FILE:cuda_stand_in>")
  add_dependencies(bench_cuda cuda_stand_in)
endif()

find_path(TENURE_VMA_INCLUDE_DIR vk_mem_alloc.h HINTS ${PROJECT_BINARY_DIR}/vma/include
          PATH_SUFFIXES vma DOC "The folder that holds Vulkan Memory Allocator, a benchmark's peer")
if(TENURE_VULKAN AND TENURE_VULKAN_LOADER AND TENURE_VMA_INCLUDE_DIR)
  enable_language(CXX)
  add_library(vma_peer OBJECT EXCLUDE_FROM_ALL vma.cpp)
  # Not the project's warnings, some of which are for C alone.
  set_target_properties(vma_peer PROPERTIES COMPILE_OPTIONS "" CXX_STANDARD 17)
  target_include_directories(vma_peer PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(vma_peer SYSTEM PRIVATE ${TENURE_VMA_INCLUDE_DIR})
  target_link_libraries(vma_peer PUBLIC needs::vulkan ${TENURE_VULKAN_LOADER})
  target_link_libraries(bench_vulkan PRIVATE vma_peer)
  target_compile_definitions(bench_vulkan PRIVATE TN_HAVE_VMA)
endif()
