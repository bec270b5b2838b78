/* Random fill. */
#include <math.h>

#include "common.h"
#include "runtime/tensor/buffer/staging.h"

enum {
    COUNT = 3001
};

/* A type as its standard describes it, and the values that a fill should span. */
typedef struct number_format {
    uint8_t code;
    uint8_t bits;
    unsigned mantissa_bits;
    int bias; /* Zero for integers. */
    double least;
    double most;
} number_format;

static const number_format formats[] = {
    {TN_DTYPE_BOOL, 8, 0, 0, 0, 1},
    {TN_DTYPE_BOOL, 1, 0, 0, 0, 1},
    {TN_DTYPE_UINT, 1, 0, 0, 0, 1},
    {TN_DTYPE_UINT, 2, 0, 0, 1, 3},
    {TN_DTYPE_UINT, 3, 0, 0, 1, 7},
    {TN_DTYPE_UINT, 4, 0, 0, 1, 9},
    {TN_DTYPE_UINT, 64, 0, 0, 1, 9},
    {TN_DTYPE_INT, 1, 0, 0, -1, 0},
    {TN_DTYPE_INT, 2, 0, 0, -2, 1},
    {TN_DTYPE_INT, 4, 0, 0, 1, 7},
    {TN_DTYPE_INT, 8, 0, 0, 1, 9},
    {TN_DTYPE_INT, 16, 0, 0, 1, 9},
    {TN_DTYPE_INT, 32, 0, 0, 1, 9},
    {TN_DTYPE_INT, 64, 0, 0, 1, 9},
    {TN_DTYPE_FLOAT, 16, 10, 15, 1, 9.99},
    {TN_DTYPE_FLOAT, 32, 23, 127, 1, 9.99},
    {TN_DTYPE_FLOAT, 64, 52, 1023, 1, 9.99},
    {TN_DTYPE_COMPLEX, 32, 10, 15, 1, 9.99},
    {TN_DTYPE_COMPLEX, 64, 23, 127, 1, 9.99},
    {TN_DTYPE_COMPLEX, 128, 52, 1023, 1, 9.99},
    {TN_DTYPE_BFLOAT, 16, 7, 127, 1, 9.9375},
    {TN_DTYPE_BCOMPLEX, 32, 7, 127, 1, 9.9375},
    {TN_DTYPE_FLOAT8_E3M4, 8, 4, 3, 1, 9.5},
    {TN_DTYPE_FLOAT8_E4M3, 8, 3, 7, 1, 9},
    {TN_DTYPE_FLOAT8_E4M3B11FNUZ, 8, 3, 11, 1, 9},
    {TN_DTYPE_FLOAT8_E4M3FN, 8, 3, 7, 1, 9},
    {TN_DTYPE_FLOAT8_E4M3FNUZ, 8, 3, 8, 1, 9},
    {TN_DTYPE_FLOAT8_E5M2, 8, 2, 15, 1, 8},
    {TN_DTYPE_FLOAT8_E5M2FNUZ, 8, 2, 16, 1, 8},
    {TN_DTYPE_FLOAT8_E8M0FNU, 8, 0, 127, 1, 8},
    {TN_DTYPE_FLOAT6_E2M3FN, 6, 3, 1, 1, 7.5},
    {TN_DTYPE_FLOAT6_E3M2FN, 6, 2, 3, 1, 8},
    {TN_DTYPE_FLOAT4_E2M1FN, 4, 1, 1, 1, 6},
};

/* A set sign bit reads as a huge exponent, and so fails the range check. */
static double decode(const number_format *format, uint64_t raw) {
    if (format->bias == 0) {
        bool is_negative = format->code == TN_DTYPE_INT && raw >> (format->bits - 1) != 0;
        return (double)raw - (is_negative ? ldexp(1, format->bits) : 0);
    }
    uint64_t one = UINT64_C(1) << format->mantissa_bits;
    return ldexp(1 + (double)(raw % one) / (double)one, (int)(raw / one) - format->bias);
}

static uint8_t *fill_and_read(tn_queue *queue, tn_tensor *tensor, uint64_t seed) {
    uint64_t size_bytes = info_of(tensor).size_bytes;
    uint8_t *bytes = make_bytes(size_bytes, 0);
    assert_ok(tn_tensor_fill_random(queue, tensor, seed, NULL));
    assert_ok(tn_tensor_read(queue, bytes, tensor, size_bytes));
    return bytes;
}

static void every_type_gets_its_own_range_and_the_hosts_bits(void **state) {
    fixture *f = *state;
    for (const number_format *format = formats; format < formats + TN_COUNT_OF(formats); format++) {
        tn_dtype dtype = {format->code, format->bits, 3};
        uint8_t *bytes = fill_and_read(NULL, make_tensor(f->host_pool, dtype, SHAPE(COUNT)), 7);
        bool is_pair = format->code == TN_DTYPE_COMPLEX || format->code == TN_DTYPE_BCOMPLEX;
        unsigned bits = is_pair ? format->bits / 2U : format->bits;
        double least = INFINITY;
        double most = -INFINITY;
        for (uint64_t bit = 0; bit < (uint64_t)COUNT * 3 * format->bits; bit += bits) {
            double value = decode(format, get_bits(bytes, bit, bits));
            least = fmin(least, value);
            most = fmax(most, value);
        }
        if (least < format->least || least > format->least + 0.02 || most >= 10 ||
            fabs(most - format->most) > 0.02) {
            fail_msg("type %u of %u bits spans %g to %g", format->code, format->bits, least, most);
        }
        tn_tensor *on_device = make_tensor(f->pool, dtype, SHAPE(COUNT));
        assert_ok(tn_tensor_fill_random(f->queue, on_device, 7, NULL));
        assert_tensor_holds(f->queue, on_device, bytes);
    }
}

/* Seed 0 starts SplitMix64 at state 0, whose published outputs begin with these. */
static void the_values_of_a_seed_never_change(void **state) {
    fixture *f = *state;
    static const uint64_t outputs[] = {0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f};
    tn_tensor *tensor = make_tensor(f->pool, (tn_dtype){TN_DTYPE_FLOAT, 64, 1}, SHAPE(3));
    const uint8_t *bytes = fill_and_read(f->queue, tensor, 0);
    for (size_t i = 0; i < TN_COUNT_OF(outputs); i++) {
        double value = 0;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        assert_true(fabs(value - (1 + 9 * ldexp((double)outputs[i], -64))) < 1e-14);
    }
    assert_memory_not_equal(bytes, fill_and_read(f->queue, tensor, 1), 3 * sizeof(double));
}

static void values_do_not_depend_on_strides_or_padding(void **state) {
    fixture *f = *state;
    tn_dtype dtype = {TN_DTYPE_FLOAT6_E3M2FN, 6, 1};
    uint8_t *packed = fill_and_read(f->queue, make_tensor(f->pool, dtype, SHAPE(9, 12)), 5);
    tn_buffer *buffer = make_buffer(f->pool, 108, NULL);
    tn_view_options by_columns = {.strides = INT64S(1, 9)};
    assert_memory_equal(
        fill_and_read(f->queue, make_view(buffer, dtype, SHAPE(9, 12), by_columns), 5), packed, 81);
    by_columns.flags = TN_TENSOR_PADDED;
    uint8_t *padded =
        fill_and_read(f->queue, make_view(buffer, dtype, SHAPE(9, 12), by_columns), 5);
    for (uint64_t i = 0; i < 108; i++) {
        assert_int_equal(padded[i], get_bits(packed, 6 * i, 6));
    }
}

static void a_view_that_ends_inside_a_byte_spares_the_rest_of_it(void **state) {
    fixture *f = *state;
    tn_dtype dtype = {TN_DTYPE_UINT, 3, 1};
    for (int64_t count = 1; count < 8; count++) {
        uint64_t bit_count = (uint64_t)count * dtype.bits;
        uint8_t *expected = fill_and_read(NULL, make_tensor(f->host_pool, dtype, SHAPE(count)), 3);
        tn_buffer *buffer = make_buffer(f->pool, 8, NULL);
        uint8_t bytes[8];
        assert_ok(tn_buffer_fill(f->queue, buffer, 0, sizeof bytes, "\xff", 1, NULL));
        tn_view_options options = {.offset_bytes = 1};
        assert_ok(tn_tensor_fill_random(f->queue, make_view(buffer, dtype, SHAPE(count), options),
                                        3, NULL));
        assert_ok(tn_buffer_read(f->queue, bytes, buffer, 0, sizeof bytes));
        assert_int_equal(bytes[0], UINT8_MAX);
        for (uint64_t bit = 0; bit < 8 * (sizeof bytes - 1); bit++) {
            assert_int_equal(get_bits(bytes + 1, bit, 1),
                             bit < bit_count ? get_bits(expected, bit, 1) : 1);
        }
    }
}

static void values_do_not_depend_on_where_staging_is_cut(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("test-slabs")) {
        skip_because("the cuts are the same on every device, and one is enough");
    }
    /* No element of the first type ends at a chunk's edge. */
    static const tn_dtype dtypes[] = {{TN_DTYPE_INT, 7, 1}, {TN_DTYPE_FLOAT, 64, 1}};
    for (size_t i = 0; i < TN_COUNT_OF(dtypes); i++) {
        int64_t count = (int64_t)(TN_STAGING_CHUNK_BYTES * 8 / dtypes[i].bits) + 50;
        tn_tensor *staged = make_tensor(f->pool, dtypes[i], SHAPE(count));
        assert_ok(tn_tensor_fill_random(f->queue, staged, 9, NULL));
        assert_tensor_holds(
            f->queue, staged,
            fill_and_read(NULL, make_tensor(f->host_pool, dtypes[i], SHAPE(count)), 9));
    }
}

static void repeated_fills_leave_no_host_memory_behind(void **state) {
    fixture *f = *state;
    enum {
        FLOATS = TN_MIB / sizeof(float)
    };
    tn_tensor *tensor = make_tensor(f->pool, FLOAT32, SHAPE(FLOATS));
    tn_pool *staging = NULL;
    assert_ok(tn_staging_get_pool(f->queue, &staging));
    for (uint64_t seed = 0; seed < 100; seed++) {
        tn_point filled;
        assert_ok(tn_tensor_fill_random(f->queue, tensor, seed, &filled));
        assert_ok(tn_point_wait(filled, TN_WAIT_FOREVER));
    }
    tn_pool_stats stats = fixture_stats(staging);
    assert_int_equal(stats.live_bytes + stats.waiting_bytes, 0);
    assert_int_equal(stats.device_allocation_count, 1);

    const float *values = (void *)fill_and_read(f->queue, tensor, 100);
    double sum = 0;
    for (size_t i = 0; i < FLOATS; i++) {
        assert_true(values[i] >= 1 && values[i] < 10);
        sum += values[i];
    }
    assert_true(fabs(sum / FLOATS - 5.5) < 0.03);
}

static void handles_cannot_be_random(void **state) {
    fixture *f = *state;
    tn_tensor *tensor = make_tensor(f->pool, (tn_dtype){TN_DTYPE_HANDLE, 64, 1}, SHAPE(2));
    assert_status(tn_tensor_fill_random(f->queue, tensor, 0, NULL), TN_UNSUPPORTED);
    assert_message_has("handles");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(every_type_gets_its_own_range_and_the_hosts_bits),
        tensor_test(the_values_of_a_seed_never_change),
        tensor_test(values_do_not_depend_on_strides_or_padding),
        tensor_test(a_view_that_ends_inside_a_byte_spares_the_rest_of_it),
        tensor_test(values_do_not_depend_on_where_staging_is_cut),
        tensor_test(repeated_fills_leave_no_host_memory_behind),
        tensor_test(handles_cannot_be_random),
    };
    return fixture_run(tests);
}
