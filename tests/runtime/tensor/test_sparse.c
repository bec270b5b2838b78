/* CSR and row-sparse tensors. */
#include "common.h"

static const int32_t dense[4][3] = {{0, 5, 6}, {0, 0, 0}, {7, 0, 0}, {0, 0, 0}};
static const int64_t row_starts[] = {0, 2, 2, 3, 3};
static const int64_t columns[] = {1, 2, 0};
static const int32_t entries[] = {5, 6, 7};

static tn_sparse_info sparse_info(const tn_sparse *sparse) {
    tn_sparse_info info = {.struct_size = sizeof info};
    assert_ok(tn_sparse_get_info(sparse, &info));
    return info;
}

static tn_sparse *make_csr(const fixture *f) {
    tn_sparse *csr = make_sparse(f->pool, TN_SPARSE_CSR, INT32, SHAPE(4, 3));
    assert_ok(tn_sparse_write(f->queue, csr, 3, row_starts, columns, entries, NULL));
    return csr;
}

static void assert_sparse_holds(const fixture *f, tn_sparse *sparse, const void *expected) {
    tn_sparse_info info = sparse_info(sparse);
    tn_tensor *result = make_tensor(f->pool, info_of(info.values).dtype, info.rank, info.shape);
    assert_ok(tn_tensor_fill_random(f->queue, result, 1, NULL));
    assert_ok(tn_sparse_to_dense(f->queue, result, sparse, NULL));
    assert_tensor_holds(f->queue, result, expected);
}

static tn_sparse *compress(const fixture *f, tn_sparse_format format, tn_dtype dtype, uint32_t rank,
                           const int64_t *shape, const void *elements) {
    tn_tensor *source = make_tensor(f->host_pool, dtype, rank, shape);
    tn_sparse *sparse = make_sparse(f->pool, format, dtype, rank, shape);
    assert_ok(tn_tensor_write(f->queue, source, elements, info_of(source).size_bytes, NULL));
    assert_ok(tn_sparse_from_dense(f->queue, sparse, source, NULL));
    return sparse;
}

static void csr_arrays_match_the_dense_matrix(void **state) {
    fixture *f = *state;
    assert_sparse_holds(f, make_csr(f), dense);
    tn_sparse_info info = sparse_info(compress(f, TN_SPARSE_CSR, INT32, SHAPE(4, 3), dense));
    assert_int_equal(info.count, 3);
    assert_tensor_holds(f->queue, info.row_starts, row_starts);
    assert_tensor_holds(f->queue, info.indices, columns);
    assert_tensor_holds(f->queue, info.values, entries);
}

static void row_sparse_arrays_match_the_dense_tensor(void **state) {
    fixture *f = *state;
    tn_sparse *sparse = compress(f, TN_SPARSE_ROWS, INT32, SHAPE(4, 1, 3), dense);
    tn_sparse_info info = sparse_info(sparse);
    assert_int_equal(info.count, 2);
    assert_int_equal(info_of(info.row_starts).element_count, 0);
    assert_memory_equal(info_of(info.values).shape, INT64S(2, 1, 3), 3 * sizeof(int64_t));
    assert_tensor_holds(f->queue, info.indices, INT64S(0, 2));
    assert_tensor_holds(f->queue, info.values, (int32_t[]){0, 5, 6, 7, 0, 0});
    assert_sparse_holds(f, sparse, dense);
}

static void any_bits_survive_a_round_trip(void **state) {
    fixture *f = *state;
    static const tn_dtype dtypes[] = {{TN_DTYPE_UINT, 1, 1},
                                      {TN_DTYPE_FLOAT6_E2M3FN, 6, 1},
                                      {TN_DTYPE_INT, 4, 3},
                                      {TN_DTYPE_FLOAT, 32, 1}};
    for (uint64_t seed = 0; seed < 24; seed++) {
        tn_dtype dtype = dtypes[seed % TN_COUNT_OF(dtypes)];
        uint64_t state_of_random = seed;
        int64_t width = (int64_t)(seed % 7);
        uint8_t *bytes = make_bytes(16 * 6 * 4, seed);
        for (size_t at = 0; at < 16 * 6 * 4; at++) {
            bytes[at] = next_random(&state_of_random) % 8 == 0 ? bytes[at] : 0;
        }
        assert_sparse_holds(f, compress(f, TN_SPARSE_CSR, dtype, SHAPE(16, width), bytes), bytes);
        assert_sparse_holds(f, compress(f, TN_SPARSE_ROWS, dtype, SHAPE(16, width), bytes), bytes);
    }
}

static void an_empty_array_grows_on_its_own_device_and_gives_each_block_back(void **state) {
    fixture *f = *state;
    tn_pool *pool = make_pool(f->device, (tn_pool_options){.policy = TN_POLICY_NAIVE});
    uint64_t objects = driver_live_objects();
    tn_sparse *csr = make_sparse(pool, TN_SPARSE_CSR, INT32, SHAPE(4, 3));
    assert_int_equal(fixture_stats(pool).allocation_count, 0);
    assert_ok(tn_sparse_resize(csr, 3));
    assert_int_equal(fixture_stats(pool).device_allocation_count, 3);
    assert_int_equal(fixture_stats(pool).live_bytes,
                     sizeof row_starts + sizeof columns + sizeof entries);
    assert_ptr_equal(tn_buffer_get_device(tn_tensor_get_buffer(sparse_info(csr).indices)),
                     f->device);
    drop(csr);
    assert_int_equal(fixture_stats(pool).held_bytes, 0);
    assert_int_equal(fixture_stats(f->host_pool).allocation_count, 0);
    assert_int_equal(driver_live_objects(), objects);
}

static void storing_nothing_means_all_zeros(void **state) {
    fixture *f = *state;
    static const int32_t zeros[12];
    assert_sparse_holds(f, make_sparse(f->pool, TN_SPARSE_ROWS, INT32, SHAPE(12)), zeros);
    tn_sparse *csr = make_csr(f);
    assert_ok(tn_sparse_write(f->queue, csr, 0, NULL, NULL, NULL, NULL));
    assert_sparse_holds(f, csr, zeros);
}

static void resizing_reuses_arrays_that_are_large_enough(void **state) {
    fixture *f = *state;
    tn_sparse *csr = make_csr(f);
    assert_ok(tn_sparse_resize(csr, 0));
    assert_ok(tn_sparse_resize(csr, 3));
    assert_int_equal(fixture_stats(f->pool).allocation_count, 3);
    assert_sparse_holds(f, csr, dense);
    assert_refused(tn_sparse_resize(csr, 13), "cannot store 13 entries");
}

static void malformed_csr_is_refused_and_the_old_contents_stay(void **state) {
    fixture *f = *state;
    static const struct {
        int64_t row_starts[5];
        int64_t columns[3];
        const char *message;
    } cases[] = {
        {{1, 2, 2, 3, 3}, {1, 2, 0}, "runs from 1 to 3"},
        {{0, 2, 2, 3, 4}, {1, 2, 0}, "runs from 0 to 4"},
        {{0, 99, 2, 3, 3}, {1, 2, 0}, "row_starts[2] is 2 after 99"},
        {{0, -1, 2, 3, 3}, {1, 2, 0}, "row_starts[1] is -1"},
        {{0, 2, 2, 3, 3}, {1, 3, 0}, "indices[1] is 3, and the tensor has 3 columns"},
        {{0, 2, 2, 3, 3}, {1, 2, -1}, "indices[2] is -1"},
        {{0, 2, 2, 3, 3}, {1, 1, 0}, "indices[1] is 1 after 1"},
        {{0, 2, 2, 3, 3}, {2, 1, 0}, "sort the columns"},
    };
    tn_sparse *csr = make_csr(f);
    for (size_t i = 0; i < TN_COUNT_OF(cases); i++) {
        assert_refused(
            tn_sparse_write(f->queue, csr, 3, cases[i].row_starts, cases[i].columns, entries, NULL),
            cases[i].message);
    }
    assert_refused(tn_sparse_write(f->queue, csr, 3, NULL, columns, entries, NULL), "row_starts");
    assert_refused(tn_sparse_write(f->queue, csr, 3, row_starts, NULL, entries, NULL), "indices");
    assert_refused(tn_sparse_write(f->queue, csr, 3, row_starts, columns, NULL, NULL), "NULL");
    assert_sparse_holds(f, csr, dense);
}

static void indices_spoilt_on_the_device_are_found_before_any_write(void **state) {
    fixture *f = *state;
    tn_sparse *csr = make_csr(f);
    tn_tensor *result = make_tensor(f->pool, INT32, SHAPE(4, 3));
    assert_ok(tn_sparse_check(f->queue, csr));
    assert_ok(tn_sparse_to_dense(f->queue, result, csr, NULL));
    assert_ok(
        tn_tensor_write(f->queue, sparse_info(csr).indices, INT64S(0, 1, INT64_MAX), 24, NULL));
    assert_refused(tn_sparse_check(f->queue, csr), "indices[2]");
    assert_refused(tn_sparse_to_dense(f->queue, result, csr, NULL), "indices[2]");
    assert_tensor_holds(f->queue, result, dense);
}

static void bad_formats_rows_and_shapes_are_refused(void **state) {
    fixture *f = *state;
    tn_sparse *rows = make_sparse(f->pool, TN_SPARSE_ROWS, INT32, SHAPE(4));
    assert_refused(tn_sparse_write(f->queue, rows, 1, NULL, INT64S(4), entries, NULL), "4 rows");
    assert_refused(tn_sparse_write(f->queue, rows, 3, NULL, columns, entries, NULL),
                   "sort the rows");
    assert_refused(tn_sparse_write(f->queue, rows, 1, row_starts, columns, entries, NULL),
                   "no row_starts");
    assert_refused(
        tn_sparse_from_dense(f->queue, rows, make_tensor(f->pool, INT32, SHAPE(5)), NULL),
        "shapes differ");
    assert_refused(
        tn_sparse_resize(make_sparse(f->pool, TN_SPARSE_CSR, (tn_dtype){TN_DTYPE_UINT, 1, 1},
                                     SHAPE(INT64_MAX, 1)),
                         1),
        "overflows");
    assert_refused(tn_sparse_create(f->pool, TN_SPARSE_CSR, INT32, SHAPE(4), &rows), "rank 2");
    assert_null(rows);
    assert_refused(tn_sparse_create(f->pool, TN_SPARSE_ROWS, INT32, 0, NULL, &rows), "rank 1");
    assert_refused(tn_sparse_create(f->pool, 0, INT32, SHAPE(4), &rows), "format 0");
    assert_refused(tn_sparse_create(f->pool, TN_SPARSE_ROWS, INT32, SHAPE(-4), &rows), "negative");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(csr_arrays_match_the_dense_matrix),
        tensor_test(row_sparse_arrays_match_the_dense_tensor),
        tensor_test(any_bits_survive_a_round_trip),
        tensor_test(an_empty_array_grows_on_its_own_device_and_gives_each_block_back),
        tensor_test(storing_nothing_means_all_zeros),
        tensor_test(resizing_reuses_arrays_that_are_large_enough),
        tensor_test(malformed_csr_is_refused_and_the_old_contents_stay),
        tensor_test(indices_spoilt_on_the_device_are_found_before_any_write),
        tensor_test(bad_formats_rows_and_shapes_are_refused),
    };
    return fixture_run(tests);
}
