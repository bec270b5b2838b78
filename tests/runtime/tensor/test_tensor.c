/* Creating, viewing and resizing tensors. */
#include "common.h"

static const int32_t counting[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

static tn_tensor *make_counting(const fixture *f) {
    tn_tensor *tensor = make_tensor(f->pool, INT32, SHAPE(3, 4));
    assert_ok(tn_tensor_write(f->queue, tensor, counting, sizeof counting, NULL));
    return tensor;
}

static tn_status create_flagged(tn_pool *pool, tn_dtype dtype, int64_t length, uint64_t flags,
                                tn_tensor **out_tensor) {
    tn_tensor_options options = {.struct_size = sizeof options, .flags = flags};
    return tn_tensor_create(pool, dtype, 1, &length, &options, out_tensor);
}

static void a_new_tensor_is_row_major_at_any_rank(void **state) {
    fixture *f = *state;
    tn_tensor_info info = info_of(make_tensor(f->pool, FLOAT32, SHAPE(2, 3, 5)));
    assert_int_equal(info.rank, 3);
    assert_memory_equal(info.shape, INT64S(2, 3, 5), 3 * sizeof(int64_t));
    assert_memory_equal(info.strides, INT64S(15, 5, 1), 3 * sizeof(int64_t));
    assert_int_equal(info.element_count, 30);
    assert_int_equal(info.flags, TN_TENSOR_CONTIGUOUS);
    assert_int_equal(tn_buffer_get_size(info.buffer), 120);

    int64_t shape[TN_MAX_RANK];
    for (size_t axis = 0; axis < TN_MAX_RANK; axis++) {
        shape[axis] = axis % 16 == 0 ? 3 : 1;
    }
    info = info_of(make_tensor(f->pool, UINT8, TN_MAX_RANK, shape));
    assert_int_equal(info.size_bytes, 81);
    assert_int_equal(info.strides[0], 27);
}

static void sizes_follow_the_data_type(void **state) {
    fixture *f = *state;
    static const struct {
        tn_dtype dtype;
        uint64_t packed_bytes;
        uint64_t padded_bytes;
    } of_five[] = {
        {{TN_DTYPE_UINT, 1, 1}, 1, 5},          {{TN_DTYPE_INT, 4, 1}, 3, 5},
        {{TN_DTYPE_FLOAT6_E3M2FN, 6, 1}, 4, 5}, {{TN_DTYPE_FLOAT4_E2M1FN, 4, 2}, 5, 5},
        {{TN_DTYPE_UINT, 3, 3}, 6, 10},         {{TN_DTYPE_BFLOAT, 16, 4}, 40, 40},
        {{TN_DTYPE_COMPLEX, 128, 1}, 80, 80},   {{TN_DTYPE_HANDLE, 64, 1}, 40, 40},
    };
    for (size_t i = 0; i < TN_COUNT_OF(of_five); i++) {
        tn_tensor *padded = NULL;
        assert_ok(create_flagged(f->pool, of_five[i].dtype, 5, TN_TENSOR_PADDED, &padded));
        assert_int_equal(info_of(padded).size_bytes, of_five[i].padded_bytes);
        tn_tensor_release(padded);
        assert_int_equal(info_of(make_tensor(f->pool, of_five[i].dtype, SHAPE(5))).size_bytes,
                         of_five[i].packed_bytes);
    }
}

static void rank_zero_holds_one_element(void **state) {
    fixture *f = *state;
    tn_tensor *scalar = make_tensor(f->pool, INT32, 0, NULL);
    tn_tensor *copy = make_tensor(f->host_pool, INT32, 0, NULL);
    assert_ok(tn_tensor_write(f->queue, scalar, &counting[7], sizeof *counting, NULL));
    assert_ok(tn_tensor_copy(f->queue, copy, scalar, NULL));
    assert_tensor_holds(NULL, copy, &counting[7]);
}

static void size_zero_takes_no_memory_and_never_enters_the_pool(void **state) {
    fixture *f = *state;
    uint64_t objects = driver_live_objects();
    for (int i = 0; i < 10000; i++) {
        drop(make_tensor(f->pool, FLOAT32, SHAPE(0)));
    }
    tn_tensor *empty = make_tensor(f->pool, FLOAT32, SHAPE(7, 0, 3));
    tn_tensor *on_host = make_tensor(f->host_pool, FLOAT32, SHAPE(7, 0, 3));
    assert_ok(tn_tensor_copy(f->queue, on_host, empty, NULL));
    assert_ok(tn_tensor_fill_random(f->queue, empty, 1, NULL));
    void *pointer = f;
    assert_ok(tn_buffer_get_pointer(tn_tensor_get_buffer(on_host), 0, &pointer));
    assert_null(pointer);
    drop(empty);
    assert_int_equal(fixture_stats(f->pool).allocation_count, 0);
    assert_int_equal(fixture_stats(f->pool).peak_held_bytes, 0);
    assert_int_equal(driver_live_objects(), objects);

    tn_tensor *one_byte = make_tensor(f->pool, UINT8, SHAPE(1));
    assert_ok(tn_tensor_write(f->queue, one_byte, "x", 1, NULL));
    assert_tensor_holds(f->queue, one_byte, "x");
}

static void a_view_shares_memory_and_keeps_it_alive(void **state) {
    fixture *f = *state;
    tn_tensor *matrix = make_counting(f);
    tn_buffer *buffer = tn_tensor_get_buffer(matrix);
    tn_tensor *row = make_view(buffer, INT32, SHAPE(4), (tn_view_options){.offset_bytes = 16});
    tn_tensor *column = make_view(buffer, INT32, SHAPE(3),
                                  (tn_view_options){.offset_bytes = 36, .strides = INT64S(-4)});
    drop(matrix);
    assert_int_equal(info_of(column).flags, 0);
    assert_ok(tn_tensor_write(f->queue, row, (int32_t[]){40, 50, 60, 70}, 16, NULL));
    assert_tensor_holds(f->queue, column, (int32_t[]){9, 50, 1});
    drop(row);
    assert_int_equal(fixture_stats(f->pool).live_bytes, sizeof counting);
    drop(column);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static tn_status try_view(tn_buffer *buffer, uint32_t rank, const int64_t *shape,
                          uint64_t offset_bytes, const int64_t *strides) {
    tn_view_options options = {sizeof options, offset_bytes, strides, 0};
    tn_tensor *view = NULL;
    tn_status status = tn_tensor_view(buffer, INT32, rank, shape, &options, &view);
    assert_int_equal(view != NULL, status == TN_OK);
    tn_tensor_release(view);
    return status;
}

static void a_view_must_lie_inside_the_bytes_that_were_asked_for(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, 48, NULL);
    assert_ok(try_view(buffer, SHAPE(11), 4, NULL));
    assert_refused(try_view(buffer, SHAPE(12), 4, NULL), "48 bytes at offset 4 passes the end");
    assert_ok(try_view(buffer, SHAPE(0), 48, INT64S(INT64_MAX)));
    assert_refused(try_view(buffer, SHAPE(0), 52, NULL), "passes the end");
    assert_refused(try_view(buffer, SHAPE(2), UINT64_MAX - 3, NULL), "passes the end");
    assert_refused(try_view(buffer, SHAPE(1), 2, NULL), "multiple of its 4-byte values");
    assert_ok(try_view(buffer, SHAPE(2), 0, INT64S(11)));
    assert_refused(try_view(buffer, SHAPE(2), 0, INT64S(12)), "passes the end");
    assert_ok(try_view(buffer, SHAPE(2), 44, INT64S(-11)));
    assert_refused(try_view(buffer, SHAPE(2), 40, INT64S(-11)), "past the start");
    assert_ok(try_view(buffer, SHAPE(1, 1000), 0, INT64S(INT64_MIN, 0)));
    assert_refused(try_view(buffer, SHAPE(3), 0, INT64S(INT64_MIN)), "overflow");
    assert_refused(try_view(buffer, SHAPE(2, 2), 0, INT64S(INT64_MAX / 40, INT64_MAX / 40)),
                   "overflow");
}

static void bad_shapes_and_types_are_refused(void **state) {
    fixture *f = *state;
    tn_pool *pool = f->pool;
    const int64_t big = INT64_C(1) << 32;
    tn_tensor *tensor = make_tensor(f->host_pool, UINT8, SHAPE(1));
    assert_refused(tn_tensor_create(pool, UINT8, SHAPE(big, big), NULL, &tensor),
                   "(4294967296, 4294967296) of 8-bit elements overflows");
    assert_null(tensor);
    assert_refused(tn_tensor_create(pool, FLOAT32, SHAPE(big << 26), NULL, &tensor), "overflows");
    assert_refused(tn_tensor_create(pool, UINT8, SHAPE(0, big, big), NULL, &tensor), "overflows");
    assert_refused(tn_tensor_create(pool, UINT8,
                                    SHAPE(big, big, big, big, big, big, big, big, big, big), NULL,
                                    &tensor),
                   ", ...)");
    assert_refused(tn_tensor_create(pool, UINT8, SHAPE(-1, -1), NULL, &tensor), "negative size -1");
    assert_refused(tn_tensor_create(pool, UINT8, 65, &big, NULL, &tensor), "limit of 64");
    assert_refused(tn_tensor_create(pool, UINT8, 1, NULL, NULL, &tensor), "shape is NULL");
    assert_refused(create_flagged(pool, (tn_dtype){TN_DTYPE_FLOAT, 8, 1}, 1, 0, &tensor), "8 bits");
    assert_refused(create_flagged(pool, (tn_dtype){TN_DTYPE_INT, 0, 1}, 1, 0, &tensor), "0 bits");
    assert_refused(create_flagged(pool, (tn_dtype){TN_DTYPE_INT, 8, 0}, 1, 0, &tensor), "0 lanes");
    assert_status(create_flagged(pool, (tn_dtype){99, 8, 1}, 1, 0, &tensor), TN_UNSUPPORTED);
    assert_refused(create_flagged(pool, UINT8, 1, 0x100, &tensor), "0x100");
    assert_int_not_equal(create_flagged(pool, UINT8, big << 27, 0, &tensor), TN_OK);
    assert_int_equal(fixture_stats(pool).held_bytes, 0);
}

static void bad_reads_writes_and_copies_are_refused(void **state) {
    fixture *f = *state;
    tn_queue *queue = f->queue;
    tn_tensor *matrix = make_counting(f);
    tn_buffer *buffer = tn_tensor_get_buffer(matrix);
    tn_tensor *fixed =
        make_view(buffer, INT32, SHAPE(3, 4), (tn_view_options){.flags = TN_TENSOR_READ_ONLY});
    tn_tensor *broadcast =
        make_view(buffer, INT32, SHAPE(3, 4), (tn_view_options){.strides = INT64S(0, 1)});
    assert_refused(tn_tensor_write(queue, matrix, counting, 47, NULL), "elements take 48");
    assert_refused(tn_tensor_read(queue, NULL, matrix, 48), "NULL");
    assert_refused(tn_tensor_fill_random(queue, fixed, 0, NULL), "read-only");
    assert_refused(tn_tensor_copy(queue, broadcast, matrix, NULL), "elements overlap");
    assert_refused(tn_tensor_copy(queue, matrix, make_tensor(f->pool, INT32, SHAPE(4, 3)), NULL),
                   "target has (3, 4) and the source (4, 3)");
    assert_refused(tn_tensor_copy(queue, matrix, make_tensor(f->pool, FLOAT32, SHAPE(3, 4)), NULL),
                   "data types");
    assert_refused(tn_tensor_copy(queue, make_tensor(f->pool, UINT4, SHAPE(3)),
                                  make_view(buffer, UINT4, SHAPE(3),
                                            (tn_view_options){.flags = TN_TENSOR_PADDED}),
                                  NULL),
                   "padded");
    assert_refused(tn_tensor_resize(fixed, SHAPE(1)), "view");
    assert_tensor_holds(queue, fixed, counting);
}

static void a_delayed_tensor_takes_memory_at_its_first_use(void **state) {
    fixture *f = *state;
    tn_tensor *tensor = NULL;
    assert_ok(create_flagged(f->pool, INT32, 2, TN_TENSOR_DELAYED, &tensor));
    assert_ok(tn_tensor_resize(tensor, SHAPE(3, 4)));
    assert_true(info_of(tensor).flags & TN_TENSOR_DELAYED);
    assert_null(tn_tensor_get_buffer(tensor));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
    assert_ok(tn_tensor_write(f->queue, tensor, counting, sizeof counting, NULL));
    assert_ok(tn_tensor_allocate(tensor));
    assert_false(info_of(tensor).flags & TN_TENSOR_DELAYED);
    assert_tensor_holds(f->queue, tensor, counting);
    assert_int_equal(fixture_stats(f->pool).allocation_count, 1);
    tn_tensor_release(tensor);
}

static void resizing_allocates_only_to_grow(void **state) {
    fixture *f = *state;
    tn_tensor *tensor = make_counting(f);
    tn_tensor *view =
        make_view(tn_tensor_get_buffer(tensor), INT32, SHAPE(12), (tn_view_options){0});
    assert_ok(tn_tensor_resize(tensor, SHAPE(0)));
    assert_ok(tn_tensor_resize(tensor, SHAPE(1, 2, 1, 3, 1, 2, 1, 1)));
    assert_ok(tn_tensor_resize(tensor, 7, info_of(tensor).shape));
    assert_tensor_holds(f->queue, tensor, counting);
    assert_int_equal(fixture_stats(f->pool).allocation_count, 1);

    assert_ok(tn_tensor_resize(tensor, SHAPE(13)));
    assert_int_equal(tn_buffer_get_size(tn_tensor_get_buffer(tensor)), 52);
    assert_ok(tn_tensor_fill_random(f->queue, tensor, 1, NULL));
    assert_tensor_holds(f->queue, view, counting);
}

static void a_failed_resize_loses_nothing(void **state) {
    fixture *f = *state;
    tn_tensor *tensor = make_counting(f);
    assert_ok(tn_pool_set_limit(f->pool, 1000));
    assert_status(tn_tensor_resize(tensor, SHAPE(1, 1, 1, 1, 1, 1, 1000)), TN_LIMIT_EXCEEDED);
    assert_refused(tn_tensor_resize(tensor, SHAPE(2, -2)), "negative");
    assert_memory_equal(info_of(tensor).shape, INT64S(3, 4), 2 * sizeof(int64_t));
    assert_tensor_holds(f->queue, tensor, counting);
}

static void a_tensor_can_grow_after_its_pool_and_device_are_released(void **state) {
    fixture *f = *state;
    for (int64_t length = 0; length < 3; length++) {
        tn_device *device = make_device();
        tn_pool *pool = make_pool(device, (tn_pool_options){0});
        tn_tensor *tensor = NULL;
        assert_ok(
            create_flagged(pool, INT32, length, length == 2 ? TN_TENSOR_DELAYED : 0, &tensor));
        drop(device);
        drop(pool);
        assert_ok(tn_tensor_resize(tensor, SHAPE(12)));
        assert_ok(tn_tensor_write(f->queue, tensor, counting, sizeof counting, NULL));
        assert_tensor_holds(f->queue, tensor, counting);
        tn_tensor_release(tensor);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(a_new_tensor_is_row_major_at_any_rank),
        tensor_test(sizes_follow_the_data_type),
        tensor_test(rank_zero_holds_one_element),
        tensor_test(size_zero_takes_no_memory_and_never_enters_the_pool),
        tensor_test(a_view_shares_memory_and_keeps_it_alive),
        tensor_test(a_view_must_lie_inside_the_bytes_that_were_asked_for),
        tensor_test(bad_shapes_and_types_are_refused),
        tensor_test(bad_reads_writes_and_copies_are_refused),
        tensor_test(a_delayed_tensor_takes_memory_at_its_first_use),
        tensor_test(resizing_allocates_only_to_grow),
        tensor_test(a_failed_resize_loses_nothing),
        tensor_test(a_tensor_can_grow_after_its_pool_and_device_are_released),
    };
    return fixture_run_on_every_policy(tests);
}
