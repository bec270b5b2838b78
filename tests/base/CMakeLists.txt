tenure_add_test(base_test test_base.c)
tenure_add_test(base_lock_test test_lock.c)
tenure_add_test(base_socket_test test_socket.c)

# Sanitizers put frames of their own on the stack.
if(NOT TENURE_SANITIZE)
  tenure_add_test(test_unwind test_unwind.c)
  tenure_add_pytest(unwind_aarch64_test FULL test_unwind_aarch64.py)
endif()
