/* Sequences and the comparator on a remote device. */
#include "local_server.h"

enum {
    ROWS = 3,
    WIDTH = 37,
    WRONG_ELEMENT = 40
};

/* function(input, output): copies, and gets one element wrong. */
static tn_status copy_badly(void *context, const tn_call *call, tn_value *out_result) {
    (void)context, (void)out_result;
    uint8_t bytes[ROWS * WIDTH];
    TN_TRY(tn_tensor_read(call->queue, bytes, call->arguments[0].as.tensor, sizeof bytes));
    bytes[WRONG_ELEMENT] ^= 1;
    return tn_tensor_write(call->queue, call->arguments[1].as.tensor, bytes, sizeof bytes, NULL);
}

static tn_status declare_copy(void *context, tn_step *step) {
    (void)context;
    TN_TRY(tn_step_declare_read(step, 0, TN_READ_IN_RUN));
    return tn_step_declare_output(step, 0, UINT8, SHAPE(ROWS, WIDTH));
}

static tn_status run_copy(void *context, tn_step *step) {
    (void)context;
    tn_operand input = {.struct_size = sizeof input};
    tn_operand output = {.struct_size = sizeof output};
    TN_TRY(tn_step_get_input(step, 0, &input));
    TN_TRY(tn_step_get_output(step, 0, &output));
    memcpy(output.data, input.data, input.size_bytes);
    return TN_OK;
}

static tn_tensor *make_random(tn_pool *pool, tn_queue *queue, int64_t rows) {
    tn_tensor *tensor = make_tensor(pool, UINT8, SHAPE(rows, WIDTH));
    uint64_t size_bytes = (uint64_t)rows * WIDTH;
    assert_ok(tn_tensor_write(queue, tensor, make_bytes(size_bytes, size_bytes), size_bytes, NULL));
    return tensor;
}

/* Two GEMMs, with a copy between them unless `function_name` is NULL. */
static tn_sequence *build(tn_pool *pool, tn_queue *queue, const char *function_name) {
    tn_gemm_options options = {.struct_size = sizeof options,
                               .a_zero_point = 128,
                               .b_zero_point = 128,
                               .output_dtype = UINT8,
                               .multipliers = (int32_t[]){1 << 30},
                               .shifts = (int32_t[]){8},
                               .scale_count = 1,
                               .output_zero_point = 128};
    tn_operator_definition definition = {.struct_size = sizeof definition,
                                         .name = "copy",
                                         .declare = declare_copy,
                                         .run = run_copy,
                                         .function_name = function_name};
    tn_operator *gemm = NULL;
    tn_operator *copy = NULL;
    tn_sequence *sequence = NULL;
    tn_tensor_id ids[2];
    tn_tensor_id next = 0;
    assert_ok(tn_gemm_create(&options, &gemm));
    assert_ok(tn_operator_create(&definition, &copy));
    assert_ok(tn_sequence_create(pool, &sequence));
    assert_ok(tn_sequence_add_input(sequence, UINT8, SHAPE(ROWS, WIDTH), &ids[0]));
    assert_ok(tn_sequence_add_constant(sequence, make_random(pool, queue, WIDTH), &ids[1]));
    assert_ok(tn_sequence_add_operator(sequence, gemm, ids, 2, &next, 1));
    ids[0] = next;
    if (function_name != NULL) {
        assert_ok(tn_sequence_add_operator(sequence, copy, &next, 1, &ids[0], 1));
    }
    assert_ok(tn_sequence_add_operator(sequence, gemm, ids, 2, &next, 1));
    assert_ok(tn_sequence_add_output(sequence, next));
    tn_operator_release(gemm);
    tn_operator_release(copy);
    return sequence;
}

static tn_comparison compare(const served *s, const char *function_name) {
    tn_sequence *sequence = build(s->local->host_pool, NULL, function_name);
    tn_tensor *input = make_random(s->local->host_pool, NULL, ROWS);
    tn_comparator *comparator = NULL;
    tn_comparison comparison = {.struct_size = sizeof comparison};
    assert_ok(tn_comparator_create(sequence, NULL, s->pool, s->queue, NULL, &comparator));
    assert_ok(tn_comparator_run(comparator, &input, 1, &comparison));
    tn_comparator_release(comparator);
    tn_sequence_release(sequence);
    return comparison;
}

static void the_servers_gemm_agrees_and_what_it_lacks_is_skipped(void **state) {
    tn_comparison comparison = compare(*state, "test.absent");
    assert_int_equal(comparison.flags, 0);
    assert_int_equal(comparison.compared_count, 2);
    assert_int_equal(comparison.skipped_count, 1);
}

static void a_wrong_element_on_the_server_is_named(void **state) {
    offer_function("test.copy", copy_badly, NULL);
    tn_comparison comparison = compare(*state, "test.copy");
    assert_int_equal(comparison.flags, TN_COMPARISON_DIFFERS);
    assert_int_equal(comparison.operator_index, 1);
    assert_int_equal(comparison.element_index, WRONG_ELEMENT);
    assert_int_equal((int)comparison.second_value, (int)comparison.first_value ^ 1);
}

static void run_into(tn_pool *pool, tn_queue *queue, uint8_t result[ROWS * WIDTH]) {
    tn_sequence *sequence = build(pool, queue, NULL);
    tn_tensor *input = make_random(pool, queue, ROWS);
    tn_tensor *output = NULL;
    assert_ok(tn_sequence_run(sequence, queue, &input, 1, &output, 1, NULL));
    assert_ok(tn_tensor_read(queue, result, output, ROWS * WIDTH));
    tn_tensor_release(output);
    tn_sequence_release(sequence);
}

static void a_whole_sequence_runs_on_the_server(void **state) {
    const served *s = *state;
    uint8_t here[ROWS * WIDTH];
    uint8_t there[ROWS * WIDTH];
    run_into(s->local->host_pool, NULL, here);
    run_into(s->pool, s->queue, there);
    assert_memory_not_equal(here, here + 1, sizeof here - 1);
    assert_memory_equal(here, there, sizeof here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        served_test(the_servers_gemm_agrees_and_what_it_lacks_is_skipped),
        served_test(a_wrong_element_on_the_server_is_named),
        served_test(a_whole_sequence_runs_on_the_server),
    };
    return fixture_run(tests);
}
