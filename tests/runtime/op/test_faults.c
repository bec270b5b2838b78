/* A small network is built, prepared, run and compared with each allocation or driver call failed
 * in turn. A stage that fails must say why, work when it is repeated, and leave nothing behind. */
#include "append.h"
#include "runtime/tensor/buffer/handle.h"

enum {
    SIZE = 9,
    STAGES = 13
};

typedef struct network {
    const fixture *f;
    tn_pool *pool;
    tn_queue *queue;
    tn_pool *second_pool;
    tn_operator *op;
    tn_sequence *sequence;
    tn_comparator *comparator;
    tn_tensor *matrix; /* Both A and B. */
    tn_tensor *output;
    tn_tensor_id ids[3];
    tn_comparison outcome;
} network;

static uint8_t values[SIZE * SIZE];
static const int32_t multiplier = 1 << 30;
static const int32_t shift = 9;
static gemm_problem layer = {SIZE, SIZE, SIZE, .a = values, .b = values};

static tn_status add_layer(network *n) {
    tn_tensor_id id = 0;
    TN_TRY(tn_sequence_add_operator(n->sequence, n->op, n->ids, 2, &id, 1));
    n->ids[0] = id;
    return TN_OK;
}

static tn_status check_output(const network *n) {
    uint8_t first[sizeof values];
    uint8_t second[sizeof values];
    uint8_t actual[sizeof values];
    gemm_problem next = layer;
    reference_multiply(&layer, first);
    next.a = first;
    reference_multiply(&next, second);
    TN_TRY(tn_tensor_read(n->queue, actual, n->output, sizeof actual));
    assert_memory_equal(actual, second, sizeof actual);
    assert_int_equal(n->outcome.compared_count, 2);
    assert_int_equal(n->outcome.flags, 0);
    return TN_OK;
}

static tn_status take_stage(network *n, int stage) {
    const int64_t shape[] = {SIZE, SIZE};
    // clang-format off
    switch (stage) {
    case 0: return create_filled(n->pool, n->queue, UINT8, 2, shape, values, &n->matrix);
    case 1: return tn_gemm_create(&layer.options, &n->op);
    case 2: return tn_sequence_create(n->pool, &n->sequence);
    case 3: return tn_sequence_add_input(n->sequence, UINT8, 2, shape, &n->ids[0]);
    case 4: return tn_sequence_add_constant(n->sequence, n->matrix, &n->ids[1]);
    case 5:
    case 6: return add_layer(n);
    case 7: return tn_sequence_add_output(n->sequence, n->ids[0]);
    case 8: return tn_comparator_create(n->sequence, n->queue, n->second_pool, NULL, NULL,
                                        &n->comparator);
    case 9: return tn_sequence_prepare(n->sequence, n->queue, NULL);
    case 10: return tn_sequence_run(n->sequence, n->queue, &n->matrix, 1, &n->output, 1, NULL);
    case 11: return tn_comparator_run(n->comparator, &n->matrix, 1, &n->outcome);
    default: return check_output(n);
    }
    // clang-format on
}

/* Returns whether a call was failed. */
static bool run_network(const fixture *f, bool fails_driver, uint64_t nth_call) {
    network n = {f, fixture_create_pool(f, (tn_pool_options){0}), fixture_create_queue(f),
                 f->host_pool, .outcome.struct_size = sizeof n.outcome};
    tn_handles_flush();
    if (fails_driver) {
        driver_arm(nth_call, false);
    } else {
        faults_arm(FAULT_MALLOC, nth_call, false);
    }
    tn_status status = TN_OK;
    for (int stage = 0; stage < STAGES && status == TN_OK; stage++) {
        tn_status_set_message("%s", "");
        if (take_stage(&n, stage) != TN_OK) {
            assert_true(tn_status_message()[0] != '\0');
            status = take_stage(&n, stage);
        }
    }
    bool struck = fails_driver ? driver_disarm() : faults_disarm(FAULT_MALLOC);
    if (status != TN_DEVICE_LOST) {
        assert_ok(status);
    }
    tn_comparator_release(n.comparator);
    tn_sequence_release(n.sequence);
    tn_operator_release(n.op);
    tn_tensor_release(n.matrix);
    tn_tensor_release(n.output);
    tn_queue_release(n.queue);
    assert_int_equal(fixture_stats(n.pool).live_bytes, 0);
    assert_int_equal(fixture_stats(n.second_pool).live_bytes, 0);
    tn_pool_release(n.pool);
    tn_handles_flush();
    return struck;
}

static void sweep(const fixture *f, bool fails_driver) {
    draw_bytes(&(uint64_t){1}, values, sizeof values);
    layer.a_dtype = layer.b_dtype = UINT8;
    layer.options = (tn_gemm_options){
        sizeof layer.options, .a_zero_point = 128, 128, UINT8, &multiplier, &shift, 1, 128};
    assert_false(run_network(f, fails_driver, UINT64_MAX / 2));
    int64_t allocations = faults_live_allocations();
    uint64_t nth_call = 1;
    while (run_network(f, fails_driver, nth_call)) {
        assert_int_equal(faults_live_allocations(), allocations);
        /* Most of a driver's calls only set arguments. */
        nth_call += fails_driver ? 3 : 1;
    }
    assert_true(nth_call > 50);
}

static void each_allocation_fails_in_turn(void **state) {
    sweep(*state, false);
}

static void driver_calls_fail_in_turn(void **state) {
    if (!driver_can_fail()) {
        skip_because("this device has no driver to fail");
    }
    sweep(*state, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(each_allocation_fails_in_turn),
        fixture_test(driver_calls_fail_in_turn),
    };
    return fixture_run(tests);
}
