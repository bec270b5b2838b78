# What every device must do under every pool policy.

add_library(conformance_buffers STATIC buffers.c)
target_link_libraries(conformance_buffers PUBLIC test_support)

foreach(topic IN ITEMS pools survivors pressure reuse lifetimes failures model sweep)
  tenure_add_device_test(conformance_${topic} test_${topic}.c)
  target_link_libraries(conformance_${topic} PRIVATE conformance_buffers)
endforeach()
