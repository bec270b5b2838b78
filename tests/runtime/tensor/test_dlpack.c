/* DLPack exchange, seen through the real header. */
#include <dlpack/dlpack.h>
#include <pthread.h>

#include "common.h"

static int32_t counting[6] = {0, 1, 2, 3, 4, 5};
static _Atomic int deletions;

static void count_deletion(DLManagedTensorVersioned *self) {
    (void)self;
    deletions++;
}

static void count_legacy_deletion(DLManagedTensor *self) {
    (void)self;
    deletions++;
}

/* Another library's 2 x 3 matrix in host memory. */
static DLManagedTensorVersioned foreign_matrix(void) {
    static int64_t shape[] = {2, 3};
    deletions = 0;
    return (DLManagedTensorVersioned){
        .version = {1, 0},
        .deleter = count_deletion,
        .dl_tensor = {counting, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape, NULL, 0}};
}

static DLManagedTensorVersioned *export(tn_tensor *tensor, tn_queue *consumer_queue) {
    DLManagedTensorVersioned *managed = NULL;
    assert_ok(tn_dlpack_export(tensor, consumer_queue, &managed));
    return managed;
}

static void skip_without_native_handles(void) {
    if (fixture_device_is("test")) {
        skip_because("the test device's memory cannot be borrowed");
    }
}

/* The last four of `counting`, backwards. */
static tn_tensor *make_reversed(tn_pool *pool, tn_queue *queue, uint64_t flags) {
    make_buffer(pool, 1, NULL); /* So that the next one does not start its block. */
    tn_buffer *buffer = make_buffer(pool, sizeof counting, NULL);
    assert_ok(tn_buffer_write(queue, buffer, 0, counting, sizeof counting, NULL));
    tn_tensor *view =
        make_view(buffer, INT32, SHAPE(2, 2),
                  (tn_view_options){.offset_bytes = 20, .strides = INT64S(-2, -1), .flags = flags});
    drop(buffer);
    return view;
}

static void an_export_names_the_devices_own_handle(void **state) {
    fixture *f = *state;
    skip_without_native_handles();
    tn_tensor *tensor = make_reversed(f->pool, f->queue, 0);
    DLManagedTensorVersioned *managed = export(tensor, NULL);
    const DLTensor *plain = &managed->dl_tensor;
    assert_int_equal(managed->version.major, DLPACK_MAJOR_VERSION);
    assert_int_equal(managed->flags, 0);
    assert_int_equal(plain->ndim, 2);
    assert_int_equal(plain->dtype.code, kDLInt);
    assert_memory_equal(plain->shape, INT64S(2, 2), 2 * sizeof(int64_t));
    assert_memory_equal(plain->strides, INT64S(-2, -1), 2 * sizeof(int64_t));
    if (fixture_device_is("opencl")) {
        struct _cl_mem *memory = NULL;
        assert_ok(tn_opencl_buffer_get_native(tn_tensor_get_buffer(tensor), &memory));
        assert_int_equal(plain->device.device_type, kDLOpenCL);
        assert_ptr_equal(plain->data, memory);
        assert_int_equal(plain->byte_offset, 20);
    } else if (fixture_device_is("cuda")) {
        unsigned long long pointer = 0;
        assert_ok(tn_cuda_buffer_get_native(tn_tensor_get_buffer(tensor), &pointer));
        assert_int_equal(plain->device.device_type, kDLCUDA);
        assert_int_equal((uintptr_t)plain->data + plain->byte_offset, pointer + 20);
    } else if (fixture_device_is("vulkan")) {
        struct VkBuffer_T *slab = NULL;
        uint64_t offset_bytes = 0;
        assert_ok(tn_vulkan_buffer_get_native(tn_tensor_get_buffer(tensor), &slab, &offset_bytes));
        assert_int_equal(plain->device.device_type, kDLVulkan);
        assert_ptr_equal(plain->data, slab);
        assert_int_equal(plain->byte_offset, offset_bytes + 20);
    } else if (fixture_device_is("metal")) {
        void *slab = NULL;
        uint64_t offset_bytes = 0;
        assert_ok(tn_metal_buffer_get_native(tn_tensor_get_buffer(tensor), &slab, &offset_bytes));
        assert_int_equal(plain->device.device_type, kDLMetal);
        assert_ptr_equal(plain->data, slab);
        assert_int_equal(plain->byte_offset, offset_bytes + 20);
    } else {
        assert_int_equal(plain->device.device_type, kDLCPU);
        assert_int_equal(*(int32_t *)((char *)plain->data + plain->byte_offset), 5);
    }
    managed->deleter(managed);
}

static void a_round_trip_shares_the_memory_until_its_last_holder(void **state) {
    fixture *f = *state;
    skip_without_native_handles();
    tn_tensor *original = make_reversed(f->pool, f->queue, 0);
    DLManagedTensor *legacy = NULL;
    tn_tensor *first = NULL;
    tn_tensor *second = NULL;
    assert_ok(tn_dlpack_import(f->device, export(original, NULL), &first));
    assert_ok(tn_dlpack_export_legacy(first, NULL, &legacy));
    assert_ok(tn_dlpack_import_legacy(f->device, legacy, &second));
    assert_tensor_holds(f->queue, second, (int32_t[]){5, 4, 3, 2});
    assert_ok(tn_tensor_write(f->queue, second, counting, 16, NULL));
    assert_tensor_holds(f->queue, original, counting);
    drop(original);
    tn_tensor_release(first);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 1 + sizeof counting);
    tn_tensor_release(second);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 1);
}

static void pinned_memory_is_exported_as_host_memory_once_it_is_ready(void **state) {
    fixture *f = *state;
    tn_pool *pinned = make_pool(f->device, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    DLManagedTensorVersioned *managed = export(make_reversed(pinned, f->queue, 0), NULL);
    bool is_cuda = fixture_device_is("cuda");
    assert_int_equal(managed->dl_tensor.device.device_type, is_cuda ? kDLCUDAHost : kDLCPU);
    assert_int_equal(*(int32_t *)managed->dl_tensor.data, 5);
    tn_tensor *imported = NULL;
    assert_ok(tn_dlpack_import(is_cuda ? f->device : f->host, managed, &imported));
    assert_tensor_holds(NULL, imported, (int32_t[]){5, 4, 3, 2});
    tn_tensor_release(imported);
}

static void an_export_holds_the_consumers_queue_back_for_an_inherited_point(void **state) {
    fixture *f = *state;
    tn_queue *consumer = make_queue(f->device);
    tn_pool *pool = make_pool(f->host, (tn_pool_options){.limit_bytes = 4096});
    hold *held = hold_queue(f->queue);
    tn_buffer *previous = make_buffer(pool, 4096, NULL);
    assert_ok(tn_buffer_fill(f->queue, previous, 0, 4096, "x", 1, NULL));
    drop(previous);
    tn_tensor *heir =
        make_view(make_buffer(pool, 4096, f->queue), UINT8, SHAPE(4096), (tn_view_options){0});
    DLManagedTensorVersioned *managed = export(heir, consumer);
    tn_status early = tn_queue_finish(consumer, 20);
    hold_lift(held);
    assert_status(early, TN_TIMED_OUT);
    assert_ok(tn_queue_finish(consumer, TN_WAIT_FOREVER));
    managed->deleter(managed);
}

static void *run_deleter(void *managed) {
    ((DLManagedTensorVersioned *)managed)->deleter(managed);
    return NULL;
}

static void an_export_outlives_a_resize_and_is_deleted_on_any_thread(void **state) {
    fixture *f = *state;
    tn_pool *pool = make_pool(f->device, (tn_pool_options){0});
    tn_tensor *tensor = make_tensor(pool, INT32, SHAPE(6));
    DLManagedTensorVersioned *managed = export(tensor, NULL);
    assert_ok(tn_tensor_resize(tensor, SHAPE(10, 10)));
    drop(tensor);
    assert_int_equal(managed->dl_tensor.shape[0], 6);
    assert_int_equal(fixture_stats(pool).live_bytes, 24);
    drop(pool);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_deleter, managed), 0);
    pthread_join(thread, NULL);
}

static void read_only_and_padded_cross_only_the_versioned_struct(void **state) {
    fixture *f = *state;
    tn_tensor *views[] = {make_reversed(f->host_pool, NULL, TN_TENSOR_READ_ONLY),
                          make_view(make_buffer(f->host_pool, 3, NULL), UINT4, SHAPE(3),
                                    (tn_view_options){.flags = TN_TENSOR_PADDED})};
    uint64_t flags[] = {DLPACK_FLAG_BITMASK_READ_ONLY, DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED};
    for (size_t i = 0; i < TN_COUNT_OF(views); i++) {
        DLManagedTensor *legacy = NULL;
        assert_status(tn_dlpack_export_legacy(views[i], NULL, &legacy), TN_UNSUPPORTED);
        assert_message_has(i == 0 ? "read-only" : "padded");
        DLManagedTensorVersioned *managed = export(views[i], NULL);
        assert_int_equal(managed->flags, flags[i]);
        tn_tensor *imported = NULL;
        assert_ok(tn_dlpack_import(f->host, managed, &imported));
        assert_int_equal(info_of(imported).flags, info_of(views[i]).flags);
        assert_int_equal(info_of(imported).size_bytes, info_of(views[i]).size_bytes);
        assert_status(tn_buffer_fill(NULL, tn_tensor_get_buffer(imported), 0, 1, "x", 1, NULL),
                      i == 0 ? TN_INVALID_ARGUMENT : TN_OK);
        tn_tensor_release(imported);
    }
}

static void an_empty_tensor_has_null_data_and_is_still_deleted(void **state) {
    fixture *f = *state;
    DLManagedTensorVersioned *ours = export(make_tensor(f->pool, INT32, SHAPE(3, 0)), NULL);
    assert_null(ours->dl_tensor.data);
    assert_non_null(ours->dl_tensor.strides);
    DLManagedTensorVersioned theirs = foreign_matrix();
    theirs.dl_tensor.shape = ours->dl_tensor.shape;
    tn_tensor *tensor = NULL;
    assert_ok(tn_dlpack_import(f->host, &theirs, &tensor));
    ours->deleter(ours);
    assert_int_equal(info_of(tensor).element_count, 0);
    tn_tensor_release(tensor);
    assert_int_equal(deletions, 1);
}

static void an_imports_deleter_runs_once_after_the_last_use(void **state) {
    fixture *f = *state;
    DLManagedTensor theirs = {foreign_matrix().dl_tensor, NULL, count_legacy_deletion};
    tn_tensor *imported = NULL;
    tn_tensor *target = make_tensor(f->pool, INT32, SHAPE(2, 3));
    assert_ok(tn_dlpack_import_legacy(f->host, &theirs, &imported));
    hold *held = hold_queue(f->queue);
    assert_ok(tn_tensor_copy(f->queue, target, imported, NULL));
    tn_tensor_release(imported);
    assert_int_equal(deletions, 0);
    hold_lift(held);
    assert_tensor_holds(f->queue, target, counting);
    assert_int_equal(deletions, 1);
}

static void a_later_minor_version_needs_no_shape_for_a_scalar_and_no_deleter(void **state) {
    fixture *f = *state;
    DLManagedTensorVersioned theirs = {
        .version = {1, 999},
        .flags = DLPACK_FLAG_BITMASK_IS_COPIED,
        .dl_tensor = {counting, {kDLCPU, 0}, 0, {kDLInt, 32, 1}, NULL, NULL, 12}};
    tn_tensor *scalar = NULL;
    assert_ok(tn_dlpack_import(f->host, &theirs, &scalar));
    assert_tensor_holds(NULL, scalar, &counting[3]);
    tn_tensor_release(scalar);
}

static void an_unknown_major_version_is_deleted_unread(void **state) {
    fixture *f = *state;
    DLManagedTensorVersioned theirs = foreign_matrix();
    theirs.version.major = 2;
    memset(&theirs.dl_tensor, 0x55, sizeof theirs.dl_tensor);
    tn_tensor *tensor = make_tensor(f->pool, UINT8, SHAPE(1));
    assert_status(tn_dlpack_import(f->host, &theirs, &tensor), TN_UNSUPPORTED);
    assert_message_has("DLPack 2.0");
    assert_null(tensor);
    assert_int_equal(deletions, 1);
}

#define assert_import_refused(field, value, part)                                                  \
    do {                                                                                           \
        DLManagedTensorVersioned spoilt = foreign_matrix();                                        \
        spoilt.dl_tensor.field = (value);                                                          \
        assert_refused(tn_dlpack_import(f->host, &spoilt, &tensor), part);                         \
        assert_int_equal(deletions, 1);                                                            \
    } while (0)

static void a_malformed_import_is_refused_and_deleted_once(void **state) {
    fixture *f = *state;
    tn_tensor *tensor = NULL;
    int64_t huge[] = {INT64_MAX, INT64_MAX};
    int64_t far_back[] = {-(INT64_C(1) << 55), 1};
    assert_import_refused(ndim, -1, "ndim -1");
    assert_import_refused(ndim, 1000, "rank 1000");
    assert_import_refused(shape, NULL, "shape is NULL");
    assert_import_refused(shape, huge, "overflows");
    assert_import_refused(strides, huge, "overflow");
    assert_import_refused(strides, far_back, "outside all memory");
    assert_import_refused(byte_offset, UINT64_MAX, "outside all memory");
    assert_import_refused(data, NULL, "data is NULL");
    assert_import_refused(dtype.bits, 24, "24 bits");
    assert_import_refused(device.device_type, kDLMetal, "(8, 0) cannot be imported to host");
    assert_refused(tn_dlpack_import(f->host, NULL, &tensor), "NULL");

    DLManagedTensorVersioned *elsewhere = export(make_tensor(f->pool, INT32, SHAPE(1)), NULL);
    elsewhere->dl_tensor.device.device_id++;
    assert_refused(
        tn_dlpack_import(fixture_device_is("host") ? NULL : f->device, elsewhere, &tensor),
        "import");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(an_export_names_the_devices_own_handle),
        tensor_test(a_round_trip_shares_the_memory_until_its_last_holder),
        tensor_test(pinned_memory_is_exported_as_host_memory_once_it_is_ready),
        tensor_test(an_export_holds_the_consumers_queue_back_for_an_inherited_point),
        tensor_test(an_export_outlives_a_resize_and_is_deleted_on_any_thread),
        tensor_test(read_only_and_padded_cross_only_the_versioned_struct),
        tensor_test(an_empty_tensor_has_null_data_and_is_still_deleted),
        tensor_test(an_imports_deleter_runs_once_after_the_last_use),
        tensor_test(a_later_minor_version_needs_no_shape_for_a_scalar_and_no_deleter),
        tensor_test(an_unknown_major_version_is_deleted_unread),
        tensor_test(a_malformed_import_is_refused_and_deleted_once),
    };
    return fixture_run(tests);
}
