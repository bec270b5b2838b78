/* The GEMM's worked examples, its refusals, shared weights, and its function in the registry. */
#include <math.h>

#include "append.h"

static const uint8_t a_values[] = {1, 2, 3, 4, 5, 6};
static const uint8_t b_values[] = {7, 8, 9, 10, 11, 12};
static const int32_t sums[] = {31, 34, 112, 124};
static const uint8_t requantized[] = {18, 19, 38, 41};
static const int32_t half = 1 << 30;
static const int32_t one = 1;

static tn_tensor *create_matrix(const fixture *f, tn_dtype dtype, int64_t rows, int64_t columns,
                                const void *values) {
    tn_tensor *tensor = NULL;
    assert_ok(
        create_filled(f->pool, f->queue, dtype, 2, (int64_t[]){rows, columns}, values, &tensor));
    return tensor;
}

static void assert_holds(const fixture *f, tn_tensor *tensor, const void *values, size_t size) {
    uint8_t actual[64];
    assert_ok(tn_tensor_read(f->queue, actual, tensor, size));
    assert_memory_equal(actual, values, size);
    tn_tensor_release(tensor);
}

static tn_status add_gemm(tn_sequence *sequence, tn_gemm_options options,
                          const tn_tensor_id *inputs, uint32_t input_count) {
    tn_operator *op = NULL;
    tn_tensor_id id = 0;
    options.struct_size = sizeof options;
    TN_TRY(tn_gemm_create(&options, &op));
    tn_status status = tn_sequence_add_operator(sequence, op, inputs, input_count, &id, 1);
    tn_operator_release(op);
    return status == TN_OK ? tn_sequence_add_output(sequence, id) : status;
}

/* Two operators on one B, whose tensor is released and whose memory is then written over. */
static tn_sequence_info run_worked_example(const fixture *f, tn_dtype b_dtype,
                                           uint32_t first_kernel, uint32_t second_kernel) {
    tn_sequence *sequence = NULL;
    tn_tensor_id ids[2];
    tn_tensor *a = create_matrix(f, UINT8, 2, 3, a_values);
    tn_tensor *b = create_matrix(f, b_dtype, 3, 2, b_values);
    assert_ok(tn_sequence_create(f->pool, &sequence));
    assert_ok(tn_sequence_add_input(sequence, UINT8, 3, (int64_t[]){5, 4, 3}, &ids[0]));
    assert_ok(tn_sequence_add_constant(sequence, b, &ids[1]));
    tn_tensor_release(b);
    assert_ok(
        add_gemm(sequence, (tn_gemm_options){.kernel = first_kernel, .a_zero_point = 1}, ids, 2));
    tn_gemm_options options = {.kernel = second_kernel,
                               .a_zero_point = 1,
                               .output_dtype = UINT8,
                               .multipliers = &half,
                               .shifts = &one,
                               .scale_count = 1,
                               .output_zero_point = 10};
    assert_ok(add_gemm(sequence, options, ids, 2));
    assert_ok(tn_sequence_prepare(sequence, f->queue, NULL));
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    tn_tensor_release(create_row(f, sizeof b_values, 0xff));
    for (int round = 0; round < 2; round++) {
        tn_tensor *outputs[2] = {0};
        assert_ok(tn_sequence_run(sequence, f->queue, &a, 1, outputs, 2, NULL));
        assert_holds(f, outputs[0], sums, sizeof sums);
        assert_holds(f, outputs[1], requantized, sizeof requantized);
    }
    tn_sequence_info info = get_info(sequence);
    tn_tensor_release(a);
    tn_sequence_release(sequence);
    return info;
}

static void b_lives_exactly_as_long_as_a_kernel_reads_it(void **state) {
    const uint64_t small_bytes = 2 * 4 + 2 * 4; /* The column sums, the multiplier and the shift. */
    const struct {
        tn_dtype dtype;
        uint32_t kernels[2];
        uint64_t b_bytes;
        uint64_t transformed_bytes;
    } cases[] = {{UINT8, {TN_GEMM_NATIVE, TN_GEMM_NATIVE}, 6, 0},
                 {UINT8, {TN_GEMM_RESHAPED, TN_GEMM_DEFAULT}, 0, 64},
                 {UINT8, {TN_GEMM_RESHAPED, TN_GEMM_NATIVE}, 6, 64},
                 {INT8, {TN_GEMM_NATIVE, TN_GEMM_NATIVE}, 0, 6},
                 {INT8, {TN_GEMM_RESHAPED, TN_GEMM_RESHAPED}, 0, 64},
                 {INT8, {TN_GEMM_RESHAPED, TN_GEMM_NATIVE}, 0, 64 + 6}};
    for (size_t index = 0; index < TN_COUNT_OF(cases); index++) {
        tn_sequence_info info = run_worked_example(
            *state, cases[index].dtype, cases[index].kernels[0], cases[index].kernels[1]);
        assert_int_equal(info.constant_bytes, cases[index].b_bytes);
        assert_int_equal(info.persistent_bytes, cases[index].transformed_bytes + small_bytes);
    }
}

static void the_reference_rounds_twice(void **state) {
    (void)state;
    assert_int_equal(reference_scale(3, half, 0), 2);
    assert_int_equal(reference_scale(-3, half, 0), -1);
    assert_int_equal(reference_scale(5, half, 1), 2);
    assert_int_equal(reference_scale(-5, half, 1), -1);
    assert_int_equal(reference_scale(-10, half, 1), -3);
    assert_int_equal(reference_scale(INT32_MIN, INT32_MIN, 0), INT32_MAX);
}

static void real_scales_become_multipliers_and_shifts(void **state) {
    (void)state;
    const struct {
        double scale;
        int32_t multiplier;
        int32_t shift;
    } cases[] = {{0.25, half, 1},
                 {1, half, -1},
                 {0.75, 3 << 29, 0},
                 {1 - 1e-12, half, -1},
                 {0x1p-32, half, 31},
                 {0x1p-33, 0, 0},
                 {0, 0, 0},
                 {0.1, 1717986918, 3},
                 {0x1p31 - 1e-3, INT32_MAX, -31}};
    int32_t multiplier = 0;
    int32_t shift = 0;
    for (size_t index = 0; index < TN_COUNT_OF(cases); index++) {
        assert_ok(tn_gemm_quantize_scale(cases[index].scale, &multiplier, &shift));
        assert_int_equal(multiplier, cases[index].multiplier);
        assert_int_equal(shift, cases[index].shift);
    }
    assert_refused(tn_gemm_quantize_scale(-1, &multiplier, &shift), "at least 0");
    assert_refused(tn_gemm_quantize_scale(NAN, &multiplier, &shift), "at least 0");
    assert_refused(tn_gemm_quantize_scale(INFINITY, &multiplier, &shift), "below 2^31");
}

static tn_tensor_id add_input(tn_sequence *sequence, tn_dtype dtype, int64_t rows,
                              int64_t columns) {
    tn_tensor_id id = 0;
    assert_ok(tn_sequence_add_input(sequence, dtype, 2, (int64_t[]){rows, columns}, &id));
    return id;
}

static void mismatches_are_refused_before_anything_is_queued(void **state) {
    const fixture *f = *state;
    tn_sequence *s = NULL;
    assert_ok(tn_sequence_create(f->pool, &s));
    tn_tensor_id a = add_input(s, UINT8, 2, 3);
    tn_tensor_id b = add_input(s, INT8, 3, 4);
    tn_tensor_id wide = add_input(s, INT32, 3, 4);
    tn_tensor_id deep[] = {add_input(s, UINT8, 1, 33026), add_input(s, UINT8, 33026, 1)};
    const int32_t zeros[3] = {0};
    const struct {
        tn_gemm_options options;
        tn_tensor_id inputs[3];
        const char *text;
    } cases[] = {
        {{.name = "dense"}, {a, a}, "operator 0 (dense): cannot multiply A of shape (2, 3) by B"},
        {{0}, {a, wide}, "B is int32, but each must be uint8 or int8"},
        {{0}, {a, b, wide}, "the bias is int32 (3, 4), but must be int32 (4)"},
        {{0}, {deep[0], deep[1]}, "K is 33026, but with these zero points more than 33025"},
        {{.a_zero_point = -1}, {a, b}, "a_zero_point is -1, which is no value of uint8"},
        {{.b_zero_point = 128}, {a, b}, "b_zero_point is 128, which is no value of int8"},
        {{.kernel = 3}, {a, b}, "unknown GEMM kernel"},
        {{.output_dtype = {TN_DTYPE_FLOAT, 32, 1}}, {a, b}, "not float32"},
        {{.output_dtype = INT8}, {a, b}, "needs multipliers and shifts"},
        {{.output_zero_point = 1}, {a, b}, "an int32 output takes no"},
        {{.output_dtype = INT8, .output_min = 2, .output_max = 1}, {a, b}, "above output_max"},
        {{.output_dtype = INT8, zeros, zeros, 3}, {a, b}, "3 scales for 4 columns"},
        {{.output_dtype = INT8, zeros, &half, 1}, {a, b}, "must be from -31 to 31"}};
    tn_point before = tn_queue_get_latest(f->queue);
    for (size_t index = 0; index < TN_COUNT_OF(cases); index++) {
        const tn_tensor_id *inputs = cases[index].inputs;
        assert_refused(add_gemm(s, cases[index].options, inputs, inputs[2] != 0 ? 3 : 2),
                       cases[index].text);
    }
    assert_refused(add_gemm(s, (tn_gemm_options){0}, &a, 1), "not 1 inputs");
    assert_ok(add_gemm(s, (tn_gemm_options){.a_zero_point = 1}, deep, 2));
    assert_int_equal(tn_queue_get_latest(f->queue).count, before.count);
    assert_int_equal(fixture_stats(f->pool).allocation_count, 0);
    tn_sequence_release(s);
}

static tn_status call_gemm(const fixture *f, const tn_value *arguments, uint64_t count) {
    tn_function *function = NULL;
    assert_ok(tn_function_find("tenure.gemm", &function));
    tn_call call = {sizeof call, arguments, count, f->queue, NULL};
    tn_status status = tn_function_call(function, &call, NULL);
    tn_function_release(function);
    return status;
}

#define TENSOR(value) ((tn_value){TN_VALUE_TENSOR, {.tensor = (value)}})
#define INTEGER(value) ((tn_value){TN_VALUE_INTEGER, {.integer = (value)}})
#define BYTES(data, size) ((tn_value){TN_VALUE_BYTES, {.bytes = {(const char *)(data), size}}})

static void the_registry_multiplies_and_checks_every_argument(void **state) {
    const fixture *f = *state;
    const int32_t zeros[4] = {0};
    const int32_t halves[] = {half, half};
    const int32_t ones[] = {1, 1};
    tn_tensor *a = create_matrix(f, UINT8, 2, 3, a_values);
    tn_tensor *b = create_matrix(f, INT8, 3, 2, b_values);
    tn_tensor *wide = create_matrix(f, INT32, 2, 2, zeros);
    tn_tensor *narrow = create_matrix(f, UINT8, 2, 2, zeros);
    tn_tensor *bias = NULL;
    assert_ok(create_filled(f->pool, f->queue, INT32, 1, &(int64_t){2}, zeros, &bias));
    assert_ok(
        call_gemm(f, (tn_value[]){TENSOR(a), TENSOR(b), TENSOR(wide), INTEGER(1), INTEGER(0)}, 5));
    tn_value good[] = {TENSOR(a),    TENSOR(b),        TENSOR(bias),  TENSOR(narrow),
                       INTEGER(1),   INTEGER(0),       INTEGER(10),   INTEGER(0),
                       INTEGER(255), BYTES(halves, 8), BYTES(ones, 8)};
    assert_ok(call_gemm(f, good, TN_COUNT_OF(good)));
    const tn_value wrong[] = {{0},          INTEGER(INT64_MIN), BYTES(ones, 7), BYTES(ones, 4),
                              TENSOR(wide), TENSOR(NULL),       {.kind = 99}};
    for (size_t index = 0; index < TN_COUNT_OF(good); index++) {
        assert_status(call_gemm(f, good, index), TN_INVALID_ARGUMENT);
        tn_value kept = good[index];
        for (size_t choice = 0; choice < TN_COUNT_OF(wrong); choice++) {
            good[index] = wrong[choice];
            assert_status(call_gemm(f, good, TN_COUNT_OF(good)), TN_INVALID_ARGUMENT);
        }
        good[index] = kept;
    }
    assert_holds(f, tn_tensor_retain(narrow), requantized, sizeof requantized);
    good[9] = INTEGER(half);
    good[10] = INTEGER(0);
    assert_ok(call_gemm(f, good, TN_COUNT_OF(good)));
    assert_holds(f, narrow, (uint8_t[]){26, 27, 66, 72}, 4);
    assert_holds(f, wide, sums, sizeof sums);
    tn_tensor_release(a);
    tn_tensor_release(b);
    tn_tensor_release(bias);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(b_lives_exactly_as_long_as_a_kernel_reads_it),
        cmocka_unit_test(the_reference_rounds_twice),
        cmocka_unit_test(real_scales_become_multipliers_and_shifts),
        fixture_test(mismatches_are_refused_before_anything_is_queued),
        fixture_test(the_registry_multiplies_and_checks_every_argument),
    };
    return fixture_run(tests);
}
