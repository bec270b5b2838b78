/* Calls on TVM's own server, which test_tvm.py starts and names in TENURE_TEST_DEVICE. */
#include "runtime/tensor/common.h"

static void random_fill_keeps_to_its_tensor_and_clear_spares_it(void **state) {
    const fixture *f = *state;
    enum {
        COUNT = 1000
    };
    float values[3][COUNT];
    tn_buffer *buffer = make_buffer(f->pool, sizeof values, NULL);
    tn_tensor *middle =
        make_view(buffer, FLOAT32, SHAPE(COUNT), (tn_view_options){.offset_bytes = sizeof *values});
    tn_value argument = {TN_VALUE_TENSOR, {.tensor = middle}};
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, sizeof values, &(float){-1}, 4, NULL));
    assert_ok(tn_remote_call(f->queue, "tvm.contrib.random.random_fill", &argument, 1, NULL));
    assert_ok(tn_remote_call(f->queue, "vm.builtin.memory_manager.clear", NULL, 0, NULL));
    assert_ok(tn_buffer_read(f->queue, values, buffer, 0, sizeof values));
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(values[0][i] == -1 && values[2][i] == -1);
        assert_true(values[1][i] >= 1 && values[1][i] <= 10);
    }
    assert_memory_not_equal(values[1], values[1] + 1, (COUNT - 1) * sizeof(float));
}

static void data_makes_the_round_trip_in_pieces(void **state) {
    const fixture *f = *state;
    const uint64_t size_bytes = 9 * TN_MIB + 5;
    const uint8_t *bytes = make_bytes(size_bytes, 1);
    tn_buffer *first = make_buffer(f->pool, size_bytes + 3, NULL);
    tn_buffer *second = make_buffer(f->pool, size_bytes, NULL);
    assert_ok(tn_buffer_write(f->queue, first, 3, bytes, size_bytes, NULL));
    assert_ok(tn_buffer_copy(f->queue, second, 0, first, 3, size_bytes, NULL));
    assert_buffer_holds(f->queue, second, bytes);
}

static void results_and_errors_come_back(void **state) {
    const fixture *f = *state;
    const tn_value arguments[] = {{TN_VALUE_STRING, {.bytes = {"oops", 4}}},
                                  {TN_VALUE_INTEGER, {.integer = 41}}};
    tn_value result;
    assert_ok(tn_remote_call(f->queue, "rpc.test.addone", arguments + 1, 1, &result));
    assert_int_equal(result.as.integer, 42);
    assert_status(tn_remote_call(f->queue, "rpc.test.except", arguments, 1, &result),
                  TN_DRIVER_ERROR);
    assert_message_has("oops");
    assert_ok(tn_remote_call(f->queue, "rpc.test.strcat", arguments, 2, &result));
    assert_string_equal(result.as.bytes.data, "oops:41");
    tn_value_release(&result);
}

static void what_cannot_be_done_is_unsupported(void **state) {
    const fixture *f = *state;
    const tn_value one = {TN_VALUE_INTEGER, {.integer = 1}};
    tn_value result;
    assert_status(tn_remote_call(f->queue, "tenure.gemm", NULL, 0, &result), TN_UNSUPPORTED);
    assert_status(tn_remote_call(f->queue, "rpc.test.add_to_lhs", &one, 1, &result),
                  TN_UNSUPPORTED);
    assert_ok(tn_remote_call(f->queue, "rpc.test.addone", &one, 1, &result));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(random_fill_keeps_to_its_tensor_and_clear_spares_it),
        tensor_test(data_makes_the_round_trip_in_pieces),
        tensor_test(results_and_errors_come_back),
        tensor_test(what_cannot_be_done_is_unsupported),
    };
    return fixture_run(tests);
}
