<abi-corpus version="2.1" soname="libtenure.so.0">
  <elf-function-symbols>
    <elf-symbol name="tn_arena_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_arena_create_tensor" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_arena_get_buffer" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_arena_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_arena_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_borrow" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_copy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_fill" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_get_device" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_get_pointer" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_get_size" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_prepare_use" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_read" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_record_use" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_wait" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_buffer_write" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_check_enable" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_check_explain_fault" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_check_list_open" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_collect" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_comparator_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_comparator_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_comparator_run" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_cuda_buffer_get_native" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_cuda_check_launch" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_cuda_device_get_native" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_cuda_queue_adopt" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_cuda_queue_get_native" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_device_get_info" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_device_open" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_device_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_device_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_dlpack_export" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_dlpack_export_legacy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_dlpack_import" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_dlpack_import_legacy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_call" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_find" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_list" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_register" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_remove" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_function_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_gemm_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_gemm_get_host_path" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_gemm_quantize_scale" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_heap_share" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_metal_buffer_get_native" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_metal_check_launch" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_metal_device_adopt" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_metal_device_get_native" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_metal_queue_get_native" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_metal_queue_submit" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_opencl_buffer_get_native" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_opencl_check_launch" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_opencl_device_adopt" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_opencl_device_get_native" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_opencl_queue_adopt" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_opencl_queue_get_native" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_operator_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_operator_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_operator_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_ort_allocator_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_ort_allocator_destroy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_plan_check" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_plan_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_plan_get_info" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_plan_get_offsets" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_plan_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_plan_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_point_poll" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_point_wait" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_allocate" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_clear_all" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_free" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_get_default" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_get_device" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_get_pressure" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_get_stats" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_set_limit" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_pool_trim" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_finish" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_get_device" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_mark" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_queue_wait_point" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_range_allocate" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_range_allocator_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_range_allocator_destroy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_range_free" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_remote_call" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_remote_device_open" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add_buffer" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add_device" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add_pool" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add_queue" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add_sparse" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_add_tensor" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_exit" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_scope_pass_out" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_add_constant" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_add_input" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_add_operator" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_add_output" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_get_info" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_prepare" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_run" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sequence_trim" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_check" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_from_dense" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_get_info" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_resize" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_to_dense" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_sparse_write" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_status_fail" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_status_message" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_status_name" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_declare_output" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_declare_read" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_declare_slot" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_describe_input" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_device" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_input" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_input_count" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_output" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_queue" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_slot" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_get_state" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_step_set_state" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_allocate" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_copy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_create" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_fill_random" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_get_buffer" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_get_info" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_read" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_resize" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_retain" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_view" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_tensor_write" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_value_copy" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_value_release" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_version" version="TENURE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_buffer_get_native" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_check_launch" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_device_adopt" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_device_get_native" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_device_lock_queue" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_device_unlock_queue" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
    <elf-symbol name="tn_vulkan_queue_submit" version="TENURE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
  </elf-function-symbols>
  <abi-instr address-size="64" path="public" language="LANG_C11">
    <type-decl name="unsigned char" size-in-bits="8" id="002ac4a6" />
    <pointer-type-def type-id="2390552e" size-in-bits="64" id="0035d54c" />
    <class-decl name="tn_dtype" size-in-bits="32" is-struct="yes" visibility="default" id="022f6794">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="code" type-id="b96825af" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="8">
        <var-decl name="bits" type-id="b96825af" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="16">
        <var-decl name="lanes" type-id="149c6638" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="7e53750d" size-in-bits="64" id="04616c65" />
    <typedef-decl name="CUstream" type-id="075513f9" id="04997288" />
    <pointer-type-def type-id="4a9ee4a7" size-in-bits="64" id="0521c9f7" />
    <class-decl name="tn_plan_info" size-in-bits="448" is-struct="yes" visibility="default" id="06a194e8">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="buffer_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="arena_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="lower_bound_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="peak_step" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="work_done" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="fe8266cd" size-in-bits="64" id="06e1e0e8" />
    <pointer-type-def type-id="20f43441" size-in-bits="64" id="075513f9" />
    <typedef-decl name="tn_release_callback" type-id="b7f9d8e6" id="095830da" />
    <pointer-type-def type-id="6f7fb967" size-in-bits="64" id="0abe8fdf" />
    <typedef-decl name="__int64_t" type-id="95e97e5f" id="0c9942d2" />
    <pointer-type-def type-id="f95a5fae" size-in-bits="64" id="0d445ccc" />
    <qualified-type-def type-id="ff4bf0c0" const="yes" id="10d4cb30" />
    <pointer-type-def type-id="7ff51489" size-in-bits="64" id="11cf7c99" />
    <typedef-decl name="tn_operator_definition" type-id="e56ba9a8" id="12840839" />
    <pointer-type-def type-id="5486642e" size-in-bits="64" id="138f724c" />
    <pointer-type-def type-id="46717705" size-in-bits="64" id="139e9efd" />
    <class-decl name="tn_operand" size-in-bits="576" is-struct="yes" visibility="default" id="13eaa77d">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="dtype" type-id="bcf974e1" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="96">
        <var-decl name="rank" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="shape" type-id="505bed1a" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="element_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="size_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="buffer" type-id="06e1e0e8" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="offset_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="data" type-id="eaa32e2f" visibility="default" />
      </data-member>
    </class-decl>
    <typedef-decl name="tn_pool" type-id="cb02bc0e" id="13f4d0fd" />
    <pointer-type-def type-id="ff4bf0c0" size-in-bits="64" id="1423a5df" />
    <typedef-decl name="tn_plan_info" type-id="06a194e8" id="145b56ed" />
    <typedef-decl name="uint16_t" type-id="253c2d2a" id="149c6638" />
    <class-decl name="_cl_mem" is-struct="yes" visibility="default" is-declaration-only="yes" id="15abe9f1" />
    <class-decl name="tn_function" id="17f8edf8" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <qualified-type-def type-id="5383dce8" const="yes" id="18efcab8" />
    <class-decl name="tn_plan_buffer" size-in-bits="640" is-struct="yes" visibility="default" id="19314f8e">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="size_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="lower" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="upper" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="alignment_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="offset_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="input_index" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="gaps" type-id="0521c9f7" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="576">
        <var-decl name="gap_count" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="3901e31e" size-in-bits="64" id="1b8c99c7" />
    <class-decl name="tn_buffer_options" size-in-bits="192" is-struct="yes" visibility="default" id="1d72724b">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="queue" type-id="4adc19e7" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="alignment_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <class-decl name="tn_call" size-in-bits="320" is-struct="yes" visibility="default" id="1d899750">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="arguments" type-id="5f678c42" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="argument_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="queue" type-id="4adc19e7" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="pool" type-id="b7513884" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="69ce525d" size-in-bits="64" id="1dc21a5d" />
    <pointer-type-def type-id="49f1b59d" size-in-bits="64" id="1e810f15" />
    <class-decl name="tn_pool_stats" size-in-bits="704" is-struct="yes" visibility="default" id="1eb933be">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="held_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="live_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="waiting_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="cached_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="stranded_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="peak_held_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="peak_live_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="allocation_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="576">
        <var-decl name="device_allocation_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="640">
        <var-decl name="moved_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <qualified-type-def type-id="91255e1e" const="yes" id="1f041a2e" />
    <pointer-type-def type-id="922df12b" size-in-bits="64" id="1f526493" />
    <qualified-type-def type-id="c8cb5727" const="yes" id="2097c937" />
    <class-decl name="CUstream_st" is-struct="yes" visibility="default" is-declaration-only="yes" id="20f43441" />
    <pointer-type-def type-id="c95573b0" size-in-bits="64" id="210ef69d" />
    <class-decl name="_cl_device_id" is-struct="yes" visibility="default" is-declaration-only="yes" id="21769944" />
    <pointer-type-def type-id="c2c91f44" size-in-bits="64" id="22360842" />
    <typedef-decl name="CUfunction" type-id="0abe8fdf" id="22409680" />
    <typedef-decl name="tn_plan_options" type-id="a8f5084a" id="22455fcd" />
    <qualified-type-def type-id="84ae783e" const="yes" id="2390552e" />
    <pointer-type-def type-id="e8000afb" size-in-bits="64" id="23bb09eb" />
    <pointer-type-def type-id="e7cd2216" size-in-bits="64" id="23ef0e1b" />
    <typedef-decl name="tn_sequence" type-id="63027fcd" id="246a9cce" />
    <typedef-decl name="CUcontext" type-id="22360842" id="2473a3ab" />
    <pointer-type-def type-id="87e0e448" size-in-bits="64" id="2488368d" />
    <typedef-decl name="__uint16_t" type-id="f0981eee" id="253c2d2a" />
    <typedef-decl name="tn_device" type-id="eb091cba" id="25b2ef9d" />
    <pointer-type-def type-id="715cdaef" size-in-bits="64" id="25cedacc" />
    <class-decl name="tn_tensor_info" size-in-bits="576" is-struct="yes" visibility="default" id="264aac2a">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="dtype" type-id="bcf974e1" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="96">
        <var-decl name="rank" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="shape" type-id="505bed1a" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="strides" type-id="505bed1a" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="element_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="size_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="buffer" type-id="06e1e0e8" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="offset_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="83e67235" size-in-bits="64" id="264c6822" />
    <class-decl name="tn_tensor" id="271a5519" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <typedef-decl name="tn_buffer_options" type-id="1d72724b" id="28b7e4b8" />
    <enum-decl name="tn_sparse_format" id="2941a70b">
      <underlying-type type-id="9cac1fee" />
      <enumerator name="TN_SPARSE_ROWS" value="1" />
      <enumerator name="TN_SPARSE_CSR" value="2" />
    </enum-decl>
    <typedef-decl name="tn_call" type-id="1d899750" id="2b0f2a67" />
    <class-decl name="tn_comparator" id="2bf34724" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <qualified-type-def type-id="53bd9d03" const="yes" id="2d4c37b3" />
    <pointer-type-def type-id="9089c088" size-in-bits="64" id="2e154b9e" />
    <pointer-type-def type-id="d4741096" size-in-bits="64" id="2eb657f4" />
    <pointer-type-def type-id="8c168a82" size-in-bits="64" id="2f7c4678" />
    <class-decl name="tn_step" id="2f947c93" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <class-decl name="tn_step" is-struct="yes" visibility="default" is-declaration-only="yes" id="2f947c97" />
    <typedef-decl name="tn_plan_gap" type-id="7cf50b58" id="3154c517" />
    <pointer-type-def type-id="4eb02f7e" size-in-bits="64" id="335a813c" />
    <typedef-decl name="__int32_t" type-id="95e97e5e" id="33f57a65" />
    <pointer-type-def type-id="e2ee40dd" size-in-bits="64" id="341044d5" />
    <pointer-type-def type-id="d1aac60f" size-in-bits="64" id="34d5ec3f" />
    <typedef-decl name="tn_range_allocator" type-id="53974487" id="35ff4ba6" />
    <class-decl name="OrtApi" id="37a8c8c8" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <pointer-type-def type-id="f4de109d" size-in-bits="64" id="38dda7a4" />
    <typedef-decl name="tn_tensor_id" type-id="8f92235e" id="3901e31e" />
    <pointer-type-def type-id="f73e43d7" size-in-bits="64" id="39411efe" />
    <pointer-type-def type-id="f2f63ee8" size-in-bits="64" id="3ba4cb66" />
    <pointer-type-def type-id="4572a18f" size-in-bits="64" id="3cfca5d7" />
    <pointer-type-def type-id="6708f626" size-in-bits="64" id="3f1b54e4" />
    <pointer-type-def type-id="2e154b9e" size-in-bits="64" id="3f862c5c" />
    <typedef-decl name="int32_t" type-id="33f57a65" id="3ff5601b" />
    <typedef-decl name="tn_check_callback" type-id="8102f025" id="40933925" />
    <typedef-decl name="tn_remote_options" type-id="fc39ae1f" id="41fb15e0" />
    <pointer-type-def type-id="b7513884" size-in-bits="64" id="42dc39ea" />
    <pointer-type-def type-id="99772d97" size-in-bits="64" id="435643a4" />
    <pointer-type-def type-id="be370856" size-in-bits="64" id="44b45e19" />
    <class-decl name="DLManagedTensor" is-struct="yes" visibility="default" is-declaration-only="yes" id="4572a18f" />
    <qualified-type-def type-id="37a8c8c8" const="yes" id="46717705" />
    <pointer-type-def type-id="15abe9f1" size-in-bits="64" id="4878dc77" />
    <type-decl name="void" id="48b5725f" />
    <class-decl name="tn_view_options" size-in-bits="256" is-struct="yes" visibility="default" id="498b52d4">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="offset_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="strides" type-id="505bed1a" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="246a9cce" size-in-bits="64" id="49f1b59d" />
    <pointer-type-def type-id="9fa3f7d1" size-in-bits="64" id="4a1f6021" />
    <qualified-type-def type-id="3154c517" const="yes" id="4a9ee4a7" />
    <pointer-type-def type-id="3ff5601b" size-in-bits="64" id="4aafb922" />
    <pointer-type-def type-id="84ae783e" size-in-bits="64" id="4adc19e7" />
    <class-decl name="tn_comparator_options" size-in-bits="192" is-struct="yes" visibility="default" id="4b7ab1b9">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="absolute_tolerance" type-id="a0eb0f08" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="relative_tolerance" type-id="a0eb0f08" visibility="default" />
      </data-member>
    </class-decl>
    <class-decl name="tn_comparison" size-in-bits="576" is-struct="yes" visibility="default" id="4cbf0751">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="description" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="compared_count" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="160">
        <var-decl name="skipped_count" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="operator_name" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="operator_index" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="352">
        <var-decl name="output_index" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="element_index" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="first_value" type-id="a0eb0f08" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="second_value" type-id="a0eb0f08" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="a3400861" size-in-bits="64" id="4d3a5a5a" />
    <qualified-type-def type-id="57c33b8e" const="yes" id="4eb02f7e" />
    <pointer-type-def type-id="f07b7694" size-in-bits="64" id="505bed1a" />
    <pointer-type-def type-id="80e9a4f7" size-in-bits="64" id="50b39f2b" />
    <pointer-type-def type-id="145b56ed" size-in-bits="64" id="5214e0fe" />
    <class-decl name="tn_tensor_options" size-in-bits="256" is-struct="yes" visibility="default" id="522bf03c">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="queue" type-id="4adc19e7" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="alignment_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="flags" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="264c6822" size-in-bits="64" id="5247c498" />
    <typedef-decl name="tn_pool_options" type-id="62246e57" id="5383dce8" />
    <class-decl name="tn_range_allocator" id="53974487" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <typedef-decl name="tn_view_options" type-id="498b52d4" id="53bd9d03" />
    <qualified-type-def type-id="13f4d0fd" const="yes" id="547b8ccd" />
    <qualified-type-def type-id="9fa3f7d1" const="yes" id="5486642e" />
    <class-decl name="VkBuffer_T" is-struct="yes" visibility="default" is-declaration-only="yes" id="55318a34" />
    <typedef-decl name="tn_comparator_options" type-id="4b7ab1b9" id="57c33b8e" />
    <class-decl name="VkInstance_T" is-struct="yes" visibility="default" is-declaration-only="yes" id="585fcb02" />
    <pointer-type-def type-id="c009fb1b" size-in-bits="64" id="5b46628f" />
    <typedef-decl name="tn_tensor_info" type-id="264aac2a" id="5b5be3a7" />
    <pointer-type-def type-id="c32c1670" size-in-bits="64" id="5bfaa133" />
    <pointer-type-def type-id="585fcb02" size-in-bits="64" id="5c1a93e0" />
    <pointer-type-def type-id="7177f397" size-in-bits="64" id="5cd4b287" />
    <class-decl name="tn_vulkan_handles" size-in-bits="384" is-struct="yes" visibility="default" id="5ce8b777">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="instance" type-id="5c1a93e0" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="physical_device" type-id="636058d0" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="device" type-id="23bb09eb" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="queue" type-id="bb9a7b60" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="queue_family" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="352">
        <var-decl name="buffer_usage" type-id="8f92235e" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="9c313c2d" size-in-bits="64" id="5d6479ae" />
    <pointer-type-def type-id="8fc5fd23" size-in-bits="64" id="5dad552b" />
    <class-decl name="tn_gemm_options" size-in-bits="576" is-struct="yes" visibility="default" id="5ed286c7">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="name" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="kernel" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="160">
        <var-decl name="a_zero_point" type-id="3ff5601b" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="b_zero_point" type-id="3ff5601b" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="224">
        <var-decl name="output_dtype" type-id="bcf974e1" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="multipliers" type-id="1f526493" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="shifts" type-id="1f526493" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="scale_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="output_zero_point" type-id="3ff5601b" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="480">
        <var-decl name="output_min" type-id="3ff5601b" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="output_max" type-id="3ff5601b" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="544">
        <var-decl name="flags" type-id="8f92235e" visibility="default" />
      </data-member>
    </class-decl>
    <qualified-type-def type-id="d5e7ea64" const="yes" id="5f1917d4" />
    <pointer-type-def type-id="672b73dc" size-in-bits="64" id="5f678c42" />
    <typedef-decl name="tn_function_callback" type-id="82cbe6ba" id="610f5da3" />
    <class-decl name="tn_buffer" id="6152f5ea" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <class-decl name="tn_pool_options" size-in-bits="512" is-struct="yes" visibility="default" id="62246e57">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="policy" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="96">
        <var-decl name="flags" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="limit_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="reserve_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="idle_ms" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="wait_ms" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="on_pressure" type-id="d81b2692" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="pressure_context" type-id="eaa32e2f" visibility="default" />
      </data-member>
    </class-decl>
    <typedef-decl name="__uint32_t" type-id="f0981eed" id="62f1140c" />
    <class-decl name="tn_sequence" id="63027fcd" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <pointer-type-def type-id="ab086272" size-in-bits="64" id="636058d0" />
    <pointer-type-def type-id="eaa32e2f" size-in-bits="64" id="63e171df" />
    <qualified-type-def type-id="6e4db136" const="yes" id="6708f626" />
    <qualified-type-def type-id="83081b8c" const="yes" id="672b73dc" />
    <pointer-type-def type-id="55318a34" size-in-bits="64" id="68120eb3" />
    <class-decl name="_cl_context" is-struct="yes" visibility="default" is-declaration-only="yes" id="69ce525d" />
    <pointer-type-def type-id="2097c937" size-in-bits="64" id="6bf198a7" />
    <function-type size-in-bits="64" id="6c09fff9">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="b7513884" />
      <parameter type-id="9c313c2d" />
      <return type-id="48b5725f" />
    </function-type>
    <pointer-type-def type-id="68120eb3" size-in-bits="64" id="6d6cfadb" />
    <typedef-decl name="tn_arena" type-id="a32be7ef" id="6e4db136" />
    <class-decl name="CUfunc_st" is-struct="yes" visibility="default" is-declaration-only="yes" id="6f7fb967" />
    <pointer-type-def type-id="c3b7ba7d" size-in-bits="64" id="713a56f5" />
    <typedef-decl name="tn_point" type-id="d85a9c46" id="715cdaef" />
    <qualified-type-def type-id="2b0f2a67" const="yes" id="7177f397" />
    <pointer-type-def type-id="4878dc77" size-in-bits="64" id="7342e667" />
    <pointer-type-def type-id="83081b8c" size-in-bits="64" id="735330d9" />
    <enum-decl name="tn_status" id="74021b1d">
      <underlying-type type-id="9cac1fee" />
      <enumerator name="TN_OK" value="0" />
      <enumerator name="TN_INVALID_ARGUMENT" value="1" />
      <enumerator name="TN_OUT_OF_MEMORY" value="2" />
      <enumerator name="TN_LIMIT_EXCEEDED" value="3" />
      <enumerator name="TN_UNSUPPORTED" value="4" />
      <enumerator name="TN_UNAVAILABLE" value="5" />
      <enumerator name="TN_TIMED_OUT" value="6" />
      <enumerator name="TN_DEVICE_LOST" value="7" />
      <enumerator name="TN_DRIVER_ERROR" value="8" />
      <enumerator name="TN_FORKED" value="9" />
      <enumerator name="TN_IO_ERROR" value="10" />
    </enum-decl>
    <pointer-type-def type-id="a0eb0f08" size-in-bits="64" id="7408d286" />
    <pointer-type-def type-id="c451d140" size-in-bits="64" id="76cca9de" />
    <typedef-decl name="tn_step" type-id="2f947c93" id="79305ee6" />
    <typedef-decl name="tn_step" type-id="2f947c97" id="79305ee7" />
    <pointer-type-def type-id="2473a3ab" size-in-bits="64" id="79712602" />
    <pointer-type-def type-id="25b2ef9d" size-in-bits="64" id="79b32c48" />
    <pointer-type-def type-id="dc124326" size-in-bits="64" id="7cbf8be4" />
    <class-decl name="tn_plan_gap" size-in-bits="256" is-struct="yes" visibility="default" id="7cf50b58">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="lower" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="upper" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="kept_from_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="kept_to_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="a30d1f8d" size-in-bits="64" id="7e53750d" />
    <pointer-type-def type-id="b13ff152" size-in-bits="64" id="7fa91fe8" />
    <qualified-type-def type-id="12840839" const="yes" id="7ff51489" />
    <pointer-type-def type-id="f0981eec" size-in-bits="64" id="807869d3" />
    <qualified-type-def type-id="41fb15e0" const="yes" id="80791f90" />
    <function-type size-in-bits="64" id="80e9a4f7">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="afcea535" />
      <return type-id="95e97e5e" />
    </function-type>
    <pointer-type-def type-id="9b45d938" size-in-bits="64" id="80f4b756" />
    <pointer-type-def type-id="fda39aa9" size-in-bits="64" id="8102f025" />
    <class-decl name="VkCommandBuffer_T" is-struct="yes" visibility="default" is-declaration-only="yes" id="8249f1ee" />
    <pointer-type-def type-id="f83c86e0" size-in-bits="64" id="82cbe6ba" />
    <typedef-decl name="tn_value" type-id="b219a421" id="83081b8c" />
    <typedef-decl name="tn_scope" type-id="f58d1ab4" id="83e67235" />
    <typedef-decl name="tn_queue" type-id="bababb5f" id="84ae783e" />
    <class-decl name="tn_plan" id="8509aec3" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <qualified-type-def type-id="d0cd42db" const="yes" id="85ae4d0b" />
    <pointer-type-def type-id="fa587f47" size-in-bits="64" id="86509897" />
    <typedef-decl name="cl_kernel" type-id="b6c45c8b" id="87b65c79" />
    <typedef-decl name="tn_operand" type-id="13eaa77d" id="87e0e448" />
    <class-decl name="tn_slot_options" size-in-bits="384" is-struct="yes" visibility="default" id="87ecc6e1">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="size_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="alignment_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="lifetime" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="224">
        <var-decl name="source_input" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="transform_name" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="transform" type-id="da833a51" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="8249f1ee" size-in-bits="64" id="88f95194" />
    <typedef-decl name="__uint64_t" type-id="f0981eeb" id="8910171f" />
    <qualified-type-def type-id="f83f273c" const="yes" id="8a1e9b4c" />
    <pointer-type-def type-id="b1a7394f" size-in-bits="64" id="8c168a82" />
    <class-decl name="tn_device_info" size-in-bits="832" is-struct="yes" visibility="default" id="8d54d7ab">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="backend" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="name" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="description" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="total_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="free_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="max_allocation_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="alignment_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="page_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="576">
        <var-decl name="max_work_group_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="640">
        <var-decl name="max_work_group_shape" type-id="c5bff621" visibility="default" />
      </data-member>
    </class-decl>
    <typedef-decl name="tn_plan_buffer" type-id="19314f8e" id="8db49d93" />
    <typedef-decl name="uint32_t" type-id="62f1140c" id="8f92235e" />
    <qualified-type-def type-id="8db49d93" const="yes" id="8fc5fd23" />
    <class-decl name="DLManagedTensorVersioned" is-struct="yes" visibility="default" is-declaration-only="yes" id="9089c088" />
    <typedef-decl name="tn_tensor" type-id="271a5519" id="91255e1e" />
    <typedef-decl name="VkCommandBuffer" type-id="88f95194" id="918bf5f6" />
    <class-decl name="tn_operator" id="91950120" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <qualified-type-def type-id="3ff5601b" const="yes" id="922df12b" />
    <pointer-type-def type-id="85ae4d0b" size-in-bits="64" id="92636af3" />
    <type-decl name="int" size-in-bits="32" id="95e97e5e" />
    <type-decl name="long int" size-in-bits="64" id="95e97e5f" />
    <pointer-type-def type-id="06e1e0e8" size-in-bits="64" id="9794d166" />
    <pointer-type-def type-id="10d4cb30" size-in-bits="64" id="98fbb9ee" />
    <class-decl name="VkQueue_T" is-struct="yes" visibility="default" is-declaration-only="yes" id="99185402" />
    <typedef-decl name="cl_context" type-id="1dc21a5d" id="99772d97" />
    <qualified-type-def type-id="a84c031d" const="yes" id="9b45d938" />
    <typedef-decl name="uint64_t" type-id="8910171f" id="9c313c2d" />
    <type-decl name="unnamed-enum-underlying-type-32" is-anonymous="yes" size-in-bits="32" alignment-in-bits="32" id="9cac1fee" />
    <class-decl name="tn_sparse_info" size-in-bits="448" is-struct="yes" visibility="default" id="9d4affad">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="format" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="96">
        <var-decl name="rank" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="shape" type-id="505bed1a" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="row_starts" type-id="9fa3f7d1" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="indices" type-id="9fa3f7d1" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="values" type-id="9fa3f7d1" visibility="default" />
      </data-member>
    </class-decl>
    <typedef-decl name="int64_t" type-id="0c9942d2" id="9da381c4" />
    <pointer-type-def type-id="a419f89a" size-in-bits="64" id="9e76dcd8" />
    <typedef-decl name="tn_operator" type-id="91950120" id="9f77ca77" />
    <pointer-type-def type-id="91255e1e" size-in-bits="64" id="9fa3f7d1" />
    <type-decl name="double" size-in-bits="64" id="a0eb0f08" />
    <class-decl name="OrtAllocator" id="a30d1f8d" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <class-decl name="tn_arena" id="a32be7ef" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <typedef-decl name="cl_command_queue" type-id="ffab62bb" id="a3400861" />
    <class-decl name="OrtSessionOptions" is-struct="yes" visibility="default" is-declaration-only="yes" id="a419f89a" />
    <pointer-type-def type-id="4adc19e7" size-in-bits="64" id="a57c9db7" />
    <pointer-type-def type-id="21769944" size-in-bits="64" id="a6672b32" />
    <typedef-decl name="tn_slot_options" type-id="87ecc6e1" id="a698b5a2" />
    <pointer-type-def type-id="04997288" size-in-bits="64" id="a7b3c47d" />
    <type-decl name="char" size-in-bits="8" id="a84c031d" />
    <class-decl name="tn_plan_options" size-in-bits="512" is-struct="yes" visibility="default" id="a8f5084a">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="capacity_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="work_limit" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="time_limit_ms" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="seed" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="thread_count" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="352">
        <var-decl name="flags" type-id="8f92235e" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="on_progress" type-id="c41fd7dc" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="progress_context" type-id="eaa32e2f" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="e8953d67" size-in-bits="64" id="a96953cf" />
    <typedef-decl name="tn_sparse_format" type-id="2941a70b" id="a9c861bf" />
    <pointer-type-def type-id="6c09fff9" size-in-bits="64" id="aa1f027d" />
    <class-decl name="VkPhysicalDevice_T" is-struct="yes" visibility="default" is-declaration-only="yes" id="ab086272" />
    <union-decl name="__anonymous_union__" size-in-bits="128" is-anonymous="yes" visibility="default" id="ac5ab59a">
      <data-member access="public">
        <var-decl name="integer" type-id="9da381c4" visibility="default" />
      </data-member>
      <data-member access="public">
        <var-decl name="real" type-id="a0eb0f08" visibility="default" />
      </data-member>
      <data-member access="public">
        <var-decl name="bytes" type-id="e7f43f91" visibility="default" />
      </data-member>
      <data-member access="public">
        <var-decl name="dtype" type-id="bcf974e1" visibility="default" />
      </data-member>
      <data-member access="public">
        <var-decl name="device" type-id="79b32c48" visibility="default" />
      </data-member>
      <data-member access="public">
        <var-decl name="tensor" type-id="9fa3f7d1" visibility="default" />
      </data-member>
    </union-decl>
    <pointer-type-def type-id="fb4c1b3d" size-in-bits="64" id="afcea535" />
    <qualified-type-def type-id="a698b5a2" const="yes" id="b13ff152" />
    <typedef-decl name="tn_comparator" type-id="2bf34724" id="b1a7394f" />
    <class-decl name="tn_value" size-in-bits="192" is-struct="yes" visibility="default" id="b219a421">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="kind" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="as" type-id="ac5ab59a" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="5f1917d4" size-in-bits="64" id="b280c4da" />
    <typedef-decl name="size_t" type-id="f0981eeb" id="b59d7dce" />
    <pointer-type-def type-id="e4aaf9ab" size-in-bits="64" id="b6c45c8b" />
    <pointer-type-def type-id="13f4d0fd" size-in-bits="64" id="b7513884" />
    <pointer-type-def type-id="c5c76c9c" size-in-bits="64" id="b7f9d8e6" />
    <typedef-decl name="uint8_t" type-id="c51d6389" id="b96825af" />
    <class-decl name="tn_queue" id="bababb5f" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <qualified-type-def type-id="fe8266cd" const="yes" id="bac4f2fd" />
    <pointer-type-def type-id="99185402" size-in-bits="64" id="bb9a7b60" />
    <typedef-decl name="tn_dtype" type-id="022f6794" id="bcf974e1" />
    <typedef-decl name="tn_comparison" type-id="4cbf0751" id="be370856" />
    <function-type size-in-bits="64" id="c009fb1b">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="80f4b756" />
      <return type-id="c894953d" />
    </function-type>
    <pointer-type-def type-id="dc0b631e" size-in-bits="64" id="c2b60f2b" />
    <class-decl name="CUctx_st" is-struct="yes" visibility="default" is-declaration-only="yes" id="c2c91f44" />
    <typedef-decl name="tn_plan" type-id="8509aec3" id="c32c1670" />
    <qualified-type-def type-id="9c313c2d" const="yes" id="c3b7ba7d" />
    <typedef-decl name="tn_plan_progress_callback" type-id="50b39f2b" id="c41fd7dc" />
    <qualified-type-def type-id="c32c1670" const="yes" id="c451d140" />
    <typedef-decl name="__uint8_t" type-id="002ac4a6" id="c51d6389" />
    <array-type-def dimensions="1" type-id="9c313c2d" size-in-bits="192" id="c5bff621">
      <subrange length="3" type-id="f0981eeb" id="56f209d2" />
    </array-type-def>
    <function-type size-in-bits="64" id="c5c76c9c">
      <parameter type-id="eaa32e2f" />
      <return type-id="48b5725f" />
    </function-type>
    <type-decl name="bool" size-in-bits="8" id="c894953d" />
    <typedef-decl name="tn_tensor_options" type-id="522bf03c" id="c8cb5727" />
    <typedef-decl name="tn_sparse_info" type-id="9d4affad" id="c95573b0" />
    <class-decl name="tn_pool" id="cb02bc0e" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <typedef-decl name="tn_sparse" type-id="f2608b30" id="d0cd42db" />
    <qualified-type-def type-id="b59d7dce" const="yes" id="d0fa5dde" />
    <pointer-type-def type-id="35ff4ba6" size-in-bits="64" id="d1aac60f" />
    <pointer-type-def type-id="18efcab8" size-in-bits="64" id="d37be3d6" />
    <class-decl name="_cl_command_queue" is-struct="yes" visibility="default" is-declaration-only="yes" id="d42c2e2b" />
    <pointer-type-def type-id="8a1e9b4c" size-in-bits="64" id="d42ea192" />
    <pointer-type-def type-id="d0cd42db" size-in-bits="64" id="d4741096" />
    <typedef-decl name="tn_gemm_options" type-id="5ed286c7" id="d5e7ea64" />
    <pointer-type-def type-id="f78bf897" size-in-bits="64" id="d6377f6c" />
    <pointer-type-def type-id="1f041a2e" size-in-bits="64" id="d774f44c" />
    <typedef-decl name="tn_pressure_callback" type-id="aa1f027d" id="d81b2692" />
    <class-decl name="tn_point" size-in-bits="128" is-struct="yes" visibility="default" id="d85a9c46">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="queue_id" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="count" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="c894953d" size-in-bits="64" id="d8e6b335" />
    <typedef-decl name="tn_step_callback" type-id="de5eb2c5" id="da833a51" />
    <pointer-type-def type-id="bac4f2fd" size-in-bits="64" id="db0a4875" />
    <typedef-decl name="cl_device_id" type-id="a6672b32" id="dc0b631e" />
    <pointer-type-def type-id="9f77ca77" size-in-bits="64" id="dc124326" />
    <typedef-decl name="tn_status" type-id="74021b1d" id="dd213461" />
    <pointer-type-def type-id="ff0bf019" size-in-bits="64" id="de5eb2c5" />
    <pointer-type-def type-id="e3942eb6" size-in-bits="64" id="e145644e" />
    <pointer-type-def type-id="e3942eb7" size-in-bits="64" id="e145644f" />
    <qualified-type-def type-id="22455fcd" const="yes" id="e2ee40dd" />
    <qualified-type-def type-id="79305ee6" const="yes" id="e3942eb6" />
    <qualified-type-def type-id="79305ee7" const="yes" id="e3942eb7" />
    <pointer-type-def type-id="79305ee6" size-in-bits="64" id="e3df8030" />
    <pointer-type-def type-id="5bfaa133" size-in-bits="64" id="e48b9a5b" />
    <class-decl name="_cl_kernel" is-struct="yes" visibility="default" is-declaration-only="yes" id="e4aaf9ab" />
    <class-decl name="tn_operator_definition" size-in-bits="640" is-struct="yes" visibility="default" id="e56ba9a8">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="name" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="context" type-id="eaa32e2f" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="release" type-id="095830da" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="declare" type-id="da833a51" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="prepare" type-id="da833a51" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="384">
        <var-decl name="run" type-id="da833a51" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="448">
        <var-decl name="function_name" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="512">
        <var-decl name="function_arguments" type-id="5f678c42" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="576">
        <var-decl name="function_argument_count" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="547b8ccd" size-in-bits="64" id="e57ecfa5" />
    <typedef-decl name="tn_device_info" type-id="8d54d7ab" id="e7cd2216" />
    <class-decl name="__anonymous_struct__" size-in-bits="128" is-struct="yes" is-anonymous="yes" visibility="default" id="e7f43f91">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="data" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="size_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="2d4c37b3" size-in-bits="64" id="e7fb85db" />
    <class-decl name="VkDevice_T" is-struct="yes" visibility="default" is-declaration-only="yes" id="e8000afb" />
    <class-decl name="OrtEnv" is-struct="yes" visibility="default" is-declaration-only="yes" id="e8953d67" />
    <pointer-type-def type-id="48b5725f" size-in-bits="64" id="eaa32e2f" />
    <class-decl name="tn_device" id="eb091cba" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <class-decl name="tn_sequence_info" size-in-bits="384" is-struct="yes" visibility="default" id="ec811b86">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="constant_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="persistent_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="arena_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="256">
        <var-decl name="arena_count" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="320">
        <var-decl name="plan_count" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <pointer-type-def type-id="d0fa5dde" size-in-bits="64" id="ee21e71c" />
    <qualified-type-def type-id="9da381c4" const="yes" id="f07b7694" />
    <type-decl name="unsigned long int" size-in-bits="64" id="f0981eeb" />
    <type-decl name="unsigned long long int" size-in-bits="64" id="f0981eec" />
    <type-decl name="unsigned int" size-in-bits="32" id="f0981eed" />
    <type-decl name="unsigned short int" size-in-bits="16" id="f0981eee" />
    <class-decl name="tn_sparse" id="f2608b30" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <qualified-type-def type-id="28b7e4b8" const="yes" id="f2f63ee8" />
    <pointer-type-def type-id="5b5be3a7" size-in-bits="64" id="f430e358" />
    <typedef-decl name="tn_pool_stats" type-id="1eb933be" id="f4de109d" />
    <pointer-type-def type-id="39411efe" size-in-bits="64" id="f58387bc" />
    <class-decl name="tn_scope" id="f58d1ab4" is-struct="yes" is-declaration-only="yes">
      </class-decl>
    <pointer-type-def type-id="79b32c48" size-in-bits="64" id="f70ede46" />
    <typedef-decl name="tn_function" type-id="17f8edf8" id="f73e43d7" />
    <typedef-decl name="tn_sequence_info" type-id="ec811b86" id="f78bf897" />
    <function-type size-in-bits="64" id="f83c86e0">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="5cd4b287" />
      <parameter type-id="735330d9" />
      <return type-id="dd213461" />
    </function-type>
    <typedef-decl name="tn_check_options" type-id="fccdc1d5" id="f83f273c" />
    <pointer-type-def type-id="80791f90" size-in-bits="64" id="f8acf1ce" />
    <qualified-type-def type-id="3901e31e" const="yes" id="f95a5fae" />
    <pointer-type-def type-id="6e4db136" size-in-bits="64" id="fa587f47" />
    <qualified-type-def type-id="145b56ed" const="yes" id="fb4c1b3d" />
    <class-decl name="tn_remote_options" size-in-bits="192" is-struct="yes" visibility="default" id="fc39ae1f">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="key" type-id="80f4b756" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="timeout_ms" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <class-decl name="tn_check_options" size-in-bits="256" is-struct="yes" visibility="default" id="fccdc1d5">
      <data-member access="public" layout-offset-in-bits="0">
        <var-decl name="struct_size" type-id="9c313c2d" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="64">
        <var-decl name="on_finding" type-id="40933925" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="128">
        <var-decl name="context" type-id="eaa32e2f" visibility="default" />
      </data-member>
      <data-member access="public" layout-offset-in-bits="192">
        <var-decl name="slack_bytes" type-id="9c313c2d" visibility="default" />
      </data-member>
    </class-decl>
    <function-type size-in-bits="64" id="fda39aa9">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="80f4b756" />
      <return type-id="48b5725f" />
    </function-type>
    <typedef-decl name="tn_buffer" type-id="6152f5ea" id="fe8266cd" />
    <pointer-type-def type-id="3cfca5d7" size-in-bits="64" id="feb94d47" />
    <function-type size-in-bits="64" id="ff0bf019">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="e3df8030" />
      <return type-id="dd213461" />
    </function-type>
    <typedef-decl name="tn_vulkan_handles" type-id="5ce8b777" id="ff4bf0c0" />
    <pointer-type-def type-id="d42c2e2b" size-in-bits="64" id="ffab62bb" />
    <function-decl name="tn_arena_create" elf-symbol-id="tn_arena_create@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="5bfaa133" />
      <parameter type-id="3ba4cb66" />
      <parameter type-id="86509897" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_arena_create_tensor" elf-symbol-id="tn_arena_create_tensor@@TENURE_0.1">
      <parameter type-id="fa587f47" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="bcf974e1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <parameter type-id="4a1f6021" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_arena_get_buffer" elf-symbol-id="tn_arena_get_buffer@@TENURE_0.1">
      <parameter type-id="3f1b54e4" />
      <return type-id="06e1e0e8" />
    </function-decl>
    <function-decl name="tn_arena_release" elf-symbol-id="tn_arena_release@@TENURE_0.1">
      <parameter type-id="fa587f47" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_arena_retain" elf-symbol-id="tn_arena_retain@@TENURE_0.1">
      <parameter type-id="fa587f47" />
      <return type-id="fa587f47" />
    </function-decl>
    <function-decl name="tn_buffer_borrow" elf-symbol-id="tn_buffer_borrow@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="8f92235e" />
      <parameter type-id="095830da" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9794d166" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_copy" elf-symbol-id="tn_buffer_copy@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_create" elf-symbol-id="tn_buffer_create@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="3ba4cb66" />
      <parameter type-id="9794d166" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_fill" elf-symbol-id="tn_buffer_fill@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_get_device" elf-symbol-id="tn_buffer_get_device@@TENURE_0.1">
      <parameter type-id="db0a4875" />
      <return type-id="79b32c48" />
    </function-decl>
    <function-decl name="tn_buffer_get_pointer" elf-symbol-id="tn_buffer_get_pointer@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="63e171df" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_get_size" elf-symbol-id="tn_buffer_get_size@@TENURE_0.1">
      <parameter type-id="db0a4875" />
      <return type-id="9c313c2d" />
    </function-decl>
    <function-decl name="tn_buffer_prepare_use" elf-symbol-id="tn_buffer_prepare_use@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="4adc19e7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_read" elf-symbol-id="tn_buffer_read@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_record_use" elf-symbol-id="tn_buffer_record_use@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="715cdaef" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_release" elf-symbol-id="tn_buffer_release@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_buffer_retain" elf-symbol-id="tn_buffer_retain@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <return type-id="06e1e0e8" />
    </function-decl>
    <function-decl name="tn_buffer_wait" elf-symbol-id="tn_buffer_wait@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_buffer_write" elf-symbol-id="tn_buffer_write@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="06e1e0e8" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_check_enable" elf-symbol-id="tn_check_enable@@TENURE_0.1">
      <parameter type-id="d42ea192" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_check_explain_fault" elf-symbol-id="tn_check_explain_fault@@TENURE_0.1">
      <parameter type-id="eaa32e2f" />
      <return type-id="c894953d" />
    </function-decl>
    <function-decl name="tn_check_list_open" elf-symbol-id="tn_check_list_open@@TENURE_0.1">
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_collect" elf-symbol-id="tn_collect@@TENURE_0.1">
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_comparator_create" elf-symbol-id="tn_comparator_create@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="4adc19e7" />
      <parameter type-id="b7513884" />
      <parameter type-id="4adc19e7" />
      <parameter type-id="335a813c" />
      <parameter type-id="2f7c4678" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_comparator_release" elf-symbol-id="tn_comparator_release@@TENURE_0.1">
      <parameter type-id="8c168a82" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_comparator_run" elf-symbol-id="tn_comparator_run@@TENURE_0.1">
      <parameter type-id="8c168a82" />
      <parameter type-id="138f724c" />
      <parameter type-id="8f92235e" />
      <parameter type-id="44b45e19" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_cuda_buffer_get_native" elf-symbol-id="tn_cuda_buffer_get_native@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="807869d3" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_cuda_check_launch" elf-symbol-id="tn_cuda_check_launch@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="22409680" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_cuda_device_get_native" elf-symbol-id="tn_cuda_device_get_native@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="79712602" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_cuda_queue_adopt" elf-symbol-id="tn_cuda_queue_adopt@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="04997288" />
      <parameter type-id="a57c9db7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_cuda_queue_get_native" elf-symbol-id="tn_cuda_queue_get_native@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="a7b3c47d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_device_get_info" elf-symbol-id="tn_device_get_info@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="23ef0e1b" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_device_open" elf-symbol-id="tn_device_open@@TENURE_0.1">
      <parameter type-id="80f4b756" />
      <parameter type-id="f70ede46" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_device_release" elf-symbol-id="tn_device_release@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_device_retain" elf-symbol-id="tn_device_retain@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <return type-id="79b32c48" />
    </function-decl>
    <function-decl name="tn_dlpack_export" elf-symbol-id="tn_dlpack_export@@TENURE_0.1">
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="4adc19e7" />
      <parameter type-id="3f862c5c" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_dlpack_export_legacy" elf-symbol-id="tn_dlpack_export_legacy@@TENURE_0.1">
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="4adc19e7" />
      <parameter type-id="feb94d47" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_dlpack_import" elf-symbol-id="tn_dlpack_import@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="2e154b9e" />
      <parameter type-id="4a1f6021" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_dlpack_import_legacy" elf-symbol-id="tn_dlpack_import_legacy@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="3cfca5d7" />
      <parameter type-id="4a1f6021" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_function_call" elf-symbol-id="tn_function_call@@TENURE_0.1">
      <parameter type-id="39411efe" />
      <parameter type-id="5cd4b287" />
      <parameter type-id="735330d9" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_function_find" elf-symbol-id="tn_function_find@@TENURE_0.1">
      <parameter type-id="80f4b756" />
      <parameter type-id="f58387bc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_function_list" elf-symbol-id="tn_function_list@@TENURE_0.1">
      <parameter type-id="5b46628f" />
      <parameter type-id="eaa32e2f" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_function_register" elf-symbol-id="tn_function_register@@TENURE_0.1">
      <parameter type-id="80f4b756" />
      <parameter type-id="610f5da3" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="095830da" />
      <parameter type-id="8f92235e" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_function_release" elf-symbol-id="tn_function_release@@TENURE_0.1">
      <parameter type-id="39411efe" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_function_remove" elf-symbol-id="tn_function_remove@@TENURE_0.1">
      <parameter type-id="80f4b756" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_function_retain" elf-symbol-id="tn_function_retain@@TENURE_0.1">
      <parameter type-id="39411efe" />
      <return type-id="39411efe" />
    </function-decl>
    <function-decl name="tn_gemm_create" elf-symbol-id="tn_gemm_create@@TENURE_0.1">
      <parameter type-id="b280c4da" />
      <parameter type-id="7cbf8be4" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_gemm_get_host_path" elf-symbol-id="tn_gemm_get_host_path@@TENURE_0.1">
      <return type-id="80f4b756" />
    </function-decl>
    <function-decl name="tn_gemm_quantize_scale" elf-symbol-id="tn_gemm_quantize_scale@@TENURE_0.1">
      <parameter type-id="a0eb0f08" />
      <parameter type-id="4aafb922" />
      <parameter type-id="4aafb922" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_heap_share" elf-symbol-id="tn_heap_share@@TENURE_0.2">
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_metal_buffer_get_native" elf-symbol-id="tn_metal_buffer_get_native@@TENURE_0.2">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="63e171df" />
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_metal_check_launch" elf-symbol-id="tn_metal_check_launch@@TENURE_0.2">
      <parameter type-id="79b32c48" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_metal_device_adopt" elf-symbol-id="tn_metal_device_adopt@@TENURE_0.2">
      <parameter type-id="eaa32e2f" />
      <parameter type-id="f70ede46" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_metal_device_get_native" elf-symbol-id="tn_metal_device_get_native@@TENURE_0.2">
      <parameter type-id="79b32c48" />
      <parameter type-id="63e171df" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_metal_queue_get_native" elf-symbol-id="tn_metal_queue_get_native@@TENURE_0.2">
      <parameter type-id="4adc19e7" />
      <parameter type-id="63e171df" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_metal_queue_submit" elf-symbol-id="tn_metal_queue_submit@@TENURE_0.2">
      <parameter type-id="4adc19e7" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_opencl_buffer_get_native" elf-symbol-id="tn_opencl_buffer_get_native@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="7342e667" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_opencl_check_launch" elf-symbol-id="tn_opencl_check_launch@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="87b65c79" />
      <parameter type-id="8f92235e" />
      <parameter type-id="ee21e71c" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_opencl_device_adopt" elf-symbol-id="tn_opencl_device_adopt@@TENURE_0.1">
      <parameter type-id="99772d97" />
      <parameter type-id="dc0b631e" />
      <parameter type-id="f70ede46" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_opencl_device_get_native" elf-symbol-id="tn_opencl_device_get_native@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="435643a4" />
      <parameter type-id="c2b60f2b" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_opencl_queue_adopt" elf-symbol-id="tn_opencl_queue_adopt@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="a3400861" />
      <parameter type-id="a57c9db7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_opencl_queue_get_native" elf-symbol-id="tn_opencl_queue_get_native@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="4d3a5a5a" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_operator_create" elf-symbol-id="tn_operator_create@@TENURE_0.1">
      <parameter type-id="11cf7c99" />
      <parameter type-id="7cbf8be4" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_operator_release" elf-symbol-id="tn_operator_release@@TENURE_0.1">
      <parameter type-id="dc124326" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_operator_retain" elf-symbol-id="tn_operator_retain@@TENURE_0.1">
      <parameter type-id="dc124326" />
      <return type-id="dc124326" />
    </function-decl>
    <function-decl name="tn_ort_allocator_create" elf-symbol-id="tn_ort_allocator_create@@TENURE_0.1">
      <parameter type-id="139e9efd" />
      <parameter type-id="a96953cf" />
      <parameter type-id="9e76dcd8" />
      <parameter type-id="b7513884" />
      <parameter type-id="04616c65" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_ort_allocator_destroy" elf-symbol-id="tn_ort_allocator_destroy@@TENURE_0.1">
      <parameter type-id="7e53750d" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_plan_check" elf-symbol-id="tn_plan_check@@TENURE_0.1">
      <parameter type-id="5dad552b" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="713a56f5" />
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_plan_create" elf-symbol-id="tn_plan_create@@TENURE_0.1">
      <parameter type-id="5dad552b" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="341044d5" />
      <parameter type-id="e48b9a5b" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_plan_get_info" elf-symbol-id="tn_plan_get_info@@TENURE_0.1">
      <parameter type-id="76cca9de" />
      <parameter type-id="5214e0fe" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_plan_get_offsets" elf-symbol-id="tn_plan_get_offsets@@TENURE_0.1">
      <parameter type-id="76cca9de" />
      <return type-id="713a56f5" />
    </function-decl>
    <function-decl name="tn_plan_release" elf-symbol-id="tn_plan_release@@TENURE_0.1">
      <parameter type-id="5bfaa133" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_plan_retain" elf-symbol-id="tn_plan_retain@@TENURE_0.1">
      <parameter type-id="5bfaa133" />
      <return type-id="5bfaa133" />
    </function-decl>
    <function-decl name="tn_point_poll" elf-symbol-id="tn_point_poll@@TENURE_0.1">
      <parameter type-id="715cdaef" />
      <parameter type-id="d8e6b335" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_point_wait" elf-symbol-id="tn_point_wait@@TENURE_0.1">
      <parameter type-id="715cdaef" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_allocate" elf-symbol-id="tn_pool_allocate@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="63e171df" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_clear_all" elf-symbol-id="tn_pool_clear_all@@TENURE_0.1">
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_create" elf-symbol-id="tn_pool_create@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="d37be3d6" />
      <parameter type-id="42dc39ea" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_free" elf-symbol-id="tn_pool_free@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="eaa32e2f" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_get_default" elf-symbol-id="tn_pool_get_default@@TENURE_0.1">
      <parameter type-id="42dc39ea" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_get_device" elf-symbol-id="tn_pool_get_device@@TENURE_0.1">
      <parameter type-id="e57ecfa5" />
      <return type-id="79b32c48" />
    </function-decl>
    <function-decl name="tn_pool_get_pressure" elf-symbol-id="tn_pool_get_pressure@@TENURE_0.2">
      <parameter type-id="b7513884" />
      <parameter type-id="7408d286" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_get_stats" elf-symbol-id="tn_pool_get_stats@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="38dda7a4" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_release" elf-symbol-id="tn_pool_release@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_pool_retain" elf-symbol-id="tn_pool_retain@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <return type-id="b7513884" />
    </function-decl>
    <function-decl name="tn_pool_set_limit" elf-symbol-id="tn_pool_set_limit@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_pool_trim" elf-symbol-id="tn_pool_trim@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_queue_create" elf-symbol-id="tn_queue_create@@TENURE_0.1">
      <parameter type-id="79b32c48" />
      <parameter type-id="a57c9db7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_queue_finish" elf-symbol-id="tn_queue_finish@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_queue_get_device" elf-symbol-id="tn_queue_get_device@@TENURE_0.1">
      <parameter type-id="0035d54c" />
      <return type-id="79b32c48" />
    </function-decl>
    <function-decl name="tn_queue_mark" elf-symbol-id="tn_queue_mark@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_queue_release" elf-symbol-id="tn_queue_release@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_queue_retain" elf-symbol-id="tn_queue_retain@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <return type-id="4adc19e7" />
    </function-decl>
    <function-decl name="tn_queue_wait_point" elf-symbol-id="tn_queue_wait_point@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="715cdaef" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_range_allocate" elf-symbol-id="tn_range_allocate@@TENURE_0.1">
      <parameter type-id="d1aac60f" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_range_allocator_create" elf-symbol-id="tn_range_allocator_create@@TENURE_0.1">
      <parameter type-id="9c313c2d" />
      <parameter type-id="34d5ec3f" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_range_allocator_destroy" elf-symbol-id="tn_range_allocator_destroy@@TENURE_0.1">
      <parameter type-id="d1aac60f" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_range_free" elf-symbol-id="tn_range_free@@TENURE_0.1">
      <parameter type-id="d1aac60f" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_remote_call" elf-symbol-id="tn_remote_call@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="80f4b756" />
      <parameter type-id="5f678c42" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="735330d9" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_remote_device_open" elf-symbol-id="tn_remote_device_open@@TENURE_0.1">
      <parameter type-id="80f4b756" />
      <parameter type-id="f8acf1ce" />
      <parameter type-id="f70ede46" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add" elf-symbol-id="tn_scope_add@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="095830da" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add_buffer" elf-symbol-id="tn_scope_add_buffer@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="06e1e0e8" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add_device" elf-symbol-id="tn_scope_add_device@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="79b32c48" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add_pool" elf-symbol-id="tn_scope_add_pool@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="b7513884" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add_queue" elf-symbol-id="tn_scope_add_queue@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="4adc19e7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add_sparse" elf-symbol-id="tn_scope_add_sparse@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="d4741096" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_add_tensor" elf-symbol-id="tn_scope_add_tensor@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="9fa3f7d1" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_create" elf-symbol-id="tn_scope_create@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="5247c498" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_scope_exit" elf-symbol-id="tn_scope_exit@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_scope_pass_out" elf-symbol-id="tn_scope_pass_out@@TENURE_0.1">
      <parameter type-id="264c6822" />
      <parameter type-id="eaa32e2f" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_add_constant" elf-symbol-id="tn_sequence_add_constant@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="1b8c99c7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_add_input" elf-symbol-id="tn_sequence_add_input@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="bcf974e1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <parameter type-id="1b8c99c7" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_add_operator" elf-symbol-id="tn_sequence_add_operator@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="dc124326" />
      <parameter type-id="0d445ccc" />
      <parameter type-id="8f92235e" />
      <parameter type-id="1b8c99c7" />
      <parameter type-id="8f92235e" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_add_output" elf-symbol-id="tn_sequence_add_output@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="3901e31e" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_create" elf-symbol-id="tn_sequence_create@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="1e810f15" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_get_info" elf-symbol-id="tn_sequence_get_info@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="d6377f6c" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_prepare" elf-symbol-id="tn_sequence_prepare@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="4adc19e7" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_release" elf-symbol-id="tn_sequence_release@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_sequence_retain" elf-symbol-id="tn_sequence_retain@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <return type-id="49f1b59d" />
    </function-decl>
    <function-decl name="tn_sequence_run" elf-symbol-id="tn_sequence_run@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <parameter type-id="4adc19e7" />
      <parameter type-id="138f724c" />
      <parameter type-id="8f92235e" />
      <parameter type-id="4a1f6021" />
      <parameter type-id="8f92235e" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sequence_trim" elf-symbol-id="tn_sequence_trim@@TENURE_0.1">
      <parameter type-id="49f1b59d" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_sparse_check" elf-symbol-id="tn_sparse_check@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="d4741096" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sparse_create" elf-symbol-id="tn_sparse_create@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="a9c861bf" />
      <parameter type-id="bcf974e1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <parameter type-id="2eb657f4" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sparse_from_dense" elf-symbol-id="tn_sparse_from_dense@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="d4741096" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sparse_get_info" elf-symbol-id="tn_sparse_get_info@@TENURE_0.1">
      <parameter type-id="92636af3" />
      <parameter type-id="210ef69d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sparse_release" elf-symbol-id="tn_sparse_release@@TENURE_0.1">
      <parameter type-id="d4741096" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_sparse_resize" elf-symbol-id="tn_sparse_resize@@TENURE_0.1">
      <parameter type-id="d4741096" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sparse_retain" elf-symbol-id="tn_sparse_retain@@TENURE_0.1">
      <parameter type-id="d4741096" />
      <return type-id="d4741096" />
    </function-decl>
    <function-decl name="tn_sparse_to_dense" elf-symbol-id="tn_sparse_to_dense@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="d4741096" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_sparse_write" elf-symbol-id="tn_sparse_write@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="d4741096" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="505bed1a" />
      <parameter type-id="505bed1a" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_status_fail" elf-symbol-id="tn_status_fail@@TENURE_0.1">
      <parameter type-id="dd213461" />
      <parameter type-id="80f4b756" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_status_message" elf-symbol-id="tn_status_message@@TENURE_0.1">
      <return type-id="80f4b756" />
    </function-decl>
    <function-decl name="tn_status_name" elf-symbol-id="tn_status_name@@TENURE_0.1">
      <parameter type-id="dd213461" />
      <return type-id="80f4b756" />
    </function-decl>
    <function-decl name="tn_step_declare_output" elf-symbol-id="tn_step_declare_output@@TENURE_0.1">
      <parameter type-id="e3df8030" />
      <parameter type-id="8f92235e" />
      <parameter type-id="bcf974e1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_declare_read" elf-symbol-id="tn_step_declare_read@@TENURE_0.1">
      <parameter type-id="e3df8030" />
      <parameter type-id="8f92235e" />
      <parameter type-id="8f92235e" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_declare_slot" elf-symbol-id="tn_step_declare_slot@@TENURE_0.1">
      <parameter type-id="e3df8030" />
      <parameter type-id="8f92235e" />
      <parameter type-id="7fa91fe8" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_describe_input" elf-symbol-id="tn_step_describe_input@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <parameter type-id="8f92235e" />
      <parameter type-id="2488368d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_get_device" elf-symbol-id="tn_step_get_device@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <return type-id="79b32c48" />
    </function-decl>
    <function-decl name="tn_step_get_input" elf-symbol-id="tn_step_get_input@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <parameter type-id="8f92235e" />
      <parameter type-id="2488368d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_get_input_count" elf-symbol-id="tn_step_get_input_count@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <return type-id="8f92235e" />
    </function-decl>
    <function-decl name="tn_step_get_output" elf-symbol-id="tn_step_get_output@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <parameter type-id="8f92235e" />
      <parameter type-id="2488368d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_get_queue" elf-symbol-id="tn_step_get_queue@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <return type-id="4adc19e7" />
    </function-decl>
    <function-decl name="tn_step_get_slot" elf-symbol-id="tn_step_get_slot@@TENURE_0.1">
      <parameter type-id="e145644f" />
      <parameter type-id="8f92235e" />
      <parameter type-id="2488368d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_step_get_state" elf-symbol-id="tn_step_get_state@@TENURE_0.1">
      <parameter type-id="e145644e" />
      <return type-id="eaa32e2f" />
    </function-decl>
    <function-decl name="tn_step_set_state" elf-symbol-id="tn_step_set_state@@TENURE_0.1">
      <parameter type-id="e3df8030" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="095830da" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_allocate" elf-symbol-id="tn_tensor_allocate@@TENURE_0.1">
      <parameter type-id="9fa3f7d1" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_copy" elf-symbol-id="tn_tensor_copy@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_create" elf-symbol-id="tn_tensor_create@@TENURE_0.1">
      <parameter type-id="b7513884" />
      <parameter type-id="bcf974e1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <parameter type-id="6bf198a7" />
      <parameter type-id="4a1f6021" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_fill_random" elf-symbol-id="tn_tensor_fill_random@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_get_buffer" elf-symbol-id="tn_tensor_get_buffer@@TENURE_0.1">
      <parameter type-id="d774f44c" />
      <return type-id="06e1e0e8" />
    </function-decl>
    <function-decl name="tn_tensor_get_info" elf-symbol-id="tn_tensor_get_info@@TENURE_0.1">
      <parameter type-id="d774f44c" />
      <parameter type-id="f430e358" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_read" elf-symbol-id="tn_tensor_read@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_release" elf-symbol-id="tn_tensor_release@@TENURE_0.1">
      <parameter type-id="9fa3f7d1" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_tensor_resize" elf-symbol-id="tn_tensor_resize@@TENURE_0.1">
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_retain" elf-symbol-id="tn_tensor_retain@@TENURE_0.1">
      <parameter type-id="9fa3f7d1" />
      <return type-id="9fa3f7d1" />
    </function-decl>
    <function-decl name="tn_tensor_view" elf-symbol-id="tn_tensor_view@@TENURE_0.1">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="bcf974e1" />
      <parameter type-id="8f92235e" />
      <parameter type-id="505bed1a" />
      <parameter type-id="e7fb85db" />
      <parameter type-id="4a1f6021" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_tensor_write" elf-symbol-id="tn_tensor_write@@TENURE_0.1">
      <parameter type-id="4adc19e7" />
      <parameter type-id="9fa3f7d1" />
      <parameter type-id="eaa32e2f" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_value_copy" elf-symbol-id="tn_value_copy@@TENURE_0.1">
      <parameter type-id="5f678c42" />
      <parameter type-id="735330d9" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_value_release" elf-symbol-id="tn_value_release@@TENURE_0.1">
      <parameter type-id="735330d9" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_version" elf-symbol-id="tn_version@@TENURE_0.1">
      <return type-id="80f4b756" />
    </function-decl>
    <function-decl name="tn_vulkan_buffer_get_native" elf-symbol-id="tn_vulkan_buffer_get_native@@TENURE_0.2">
      <parameter type-id="06e1e0e8" />
      <parameter type-id="6d6cfadb" />
      <parameter type-id="5d6479ae" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_vulkan_check_launch" elf-symbol-id="tn_vulkan_check_launch@@TENURE_0.2">
      <parameter type-id="79b32c48" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <parameter type-id="9c313c2d" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_vulkan_device_adopt" elf-symbol-id="tn_vulkan_device_adopt@@TENURE_0.2">
      <parameter type-id="98fbb9ee" />
      <parameter type-id="f70ede46" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_vulkan_device_get_native" elf-symbol-id="tn_vulkan_device_get_native@@TENURE_0.2">
      <parameter type-id="79b32c48" />
      <parameter type-id="1423a5df" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_vulkan_device_lock_queue" elf-symbol-id="tn_vulkan_device_lock_queue@@TENURE_0.2">
      <parameter type-id="79b32c48" />
      <return type-id="dd213461" />
    </function-decl>
    <function-decl name="tn_vulkan_device_unlock_queue" elf-symbol-id="tn_vulkan_device_unlock_queue@@TENURE_0.2">
      <parameter type-id="79b32c48" />
      <return type-id="48b5725f" />
    </function-decl>
    <function-decl name="tn_vulkan_queue_submit" elf-symbol-id="tn_vulkan_queue_submit@@TENURE_0.2">
      <parameter type-id="4adc19e7" />
      <parameter type-id="918bf5f6" />
      <parameter type-id="25cedacc" />
      <return type-id="dd213461" />
    </function-decl>
  </abi-instr>
</abi-corpus>
