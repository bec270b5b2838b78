/* Running: arenas, outputs, new shapes and runs that overlap. */
#include <pthread.h>

#include "append.h"

enum {
    CHAIN = 6,
    THREADS = 3
};

static void temporaries_and_intermediates_share_one_arena(void **state) {
    const fixture *f = *state;
    append operators[CHAIN] = {0};
    tn_sequence *sequence = create_chain(f, operators, CHAIN);
    run_chain(f, sequence, TN_MIB, 7, CHAIN);
    /* At most an input, a temporary and an output are live at once, of the eleven in all. */
    assert_in_range(get_info(sequence).arena_bytes, 3 * TN_MIB, 3 * TN_MIB + TN_MIB / 4);
    assert_int_equal(get_info(sequence).arena_count, 1);
    assert_int_equal(fixture_stats(f->pool).live_bytes,
                     get_info(sequence).arena_bytes + TAIL_BYTES);
    tn_sequence_trim(sequence);
    assert_int_equal(fixture_stats(f->pool).live_bytes, TAIL_BYTES);
    run_chain(f, sequence, 0, 0, CHAIN);
    tn_sequence_release(sequence);
}

static void a_warm_run_takes_no_memory(void **state) {
    const fixture *f = *state;
    append operators[CHAIN] = {0};
    tn_sequence *sequence = create_chain(f, operators, CHAIN);
    tn_tensor *input = create_row(f, 100, 7);
    tn_tensor *output = NULL;
    assert_ok(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL));
    tn_pool_stats before = fixture_stats(f->pool);
    for (int round = 0; round < 10; round++) {
        assert_ok(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL));
    }
    assert_int_equal(fixture_stats(f->pool).allocation_count, before.allocation_count);
    assert_true(chain_output_is(f->queue, output, 100, 7, CHAIN));
    for (int round = 0; round < 10; round++) {
        output = NULL;
        assert_ok(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL));
        tn_tensor_release(output);
    }
    assert_int_equal(fixture_stats(f->pool).device_allocation_count,
                     before.device_allocation_count);
    tn_tensor_release(input);
    tn_sequence_release(sequence);
}

static void outputs_outlive_later_runs_and_the_sequence(void **state) {
    const fixture *f = *state;
    append operators[3] = {0};
    tn_sequence *sequence = create_chain(f, operators, 3);
    /* The first operator's output, which the second reads too. */
    assert_ok(tn_sequence_add_output(sequence, 3));
    tn_tensor *outputs[2][2] = {0};
    for (uint8_t round = 0; round < 2; round++) {
        tn_tensor *input = create_row(f, 100, 7 + round);
        assert_ok(tn_sequence_run(sequence, f->queue, &input, 1, outputs[round], 2, NULL));
        tn_tensor_release(input);
    }
    tn_sequence_release(sequence);
    tn_tensor_release(create_row(f, TAIL_BYTES, 9));
    for (uint8_t round = 0; round < 2; round++) {
        assert_true(chain_output_is(f->queue, outputs[round][0], 100, 7 + round, 3));
        assert_true(chain_output_is(f->queue, outputs[round][1], 100, 7 + round, 1));
    }
}

static void new_shapes_are_planned_without_growing_for_ever(void **state) {
    const fixture *f = *state;
    append operators[3] = {0};
    tn_sequence *sequence = create_chain(f, operators, 3);
    run_chain(f, sequence, TN_MIB, 7, 3);
    uint64_t largest_bytes = get_info(sequence).arena_bytes;
    run_chain(f, sequence, 100, 7, 3);
    assert_int_equal(get_info(sequence).arena_bytes, largest_bytes);
    for (int64_t size = 1; size < 40; size++) {
        run_chain(f, sequence, size * 100, (uint8_t)size, 3);
        assert_int_equal(get_info(sequence).arena_count, 1);
    }
    assert_int_equal(get_info(sequence).plan_count, 8);
    assert_in_range(get_info(sequence).arena_bytes, 1, largest_bytes / 50);
    assert_int_equal(fixture_stats(f->pool).live_bytes,
                     get_info(sequence).arena_bytes + TAIL_BYTES);
    assert_int_equal(operators[0].prepare_count, 1);
    tn_sequence_release(sequence);
}

static void a_run_on_another_queue_gets_its_own_arena(void **state) {
    const fixture *f = *state;
    if (fixture_device_is("host")) {
        skip_because("on the host, a run does its work before it returns");
    }
    append operators[2] = {0};
    tn_sequence *sequence = create_chain(f, operators, 2);
    run_chain(f, sequence, 100, 7, 2);
    tn_tensor *input = create_row(f, 100, 8);
    tn_tensor *output = NULL;
    hold *held = hold_queue(f->queue);
    assert_ok(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL));
    tn_tensor_release(input);
    assert_int_equal(get_info(sequence).arena_count, 1);
    fixture other = *f;
    other.queue = fixture_create_queue(f);
    other.pool = fixture_create_pool(f, (tn_pool_options){0});
    input = create_row(&other, 100, 9);
    tn_tensor *second = NULL;
    assert_ok(tn_sequence_run(sequence, other.queue, &input, 1, &second, 1, NULL));
    assert_int_equal(get_info(sequence).arena_count, 2);
    assert_int_equal(get_info(sequence).persistent_bytes, TAIL_BYTES);
    tn_sequence_release(sequence);
    assert_true(fixture_stats(f->pool).waiting_bytes > TAIL_BYTES);
    hold_lift(held);
    assert_true(chain_output_is(other.queue, second, 100, 9, 2));
    assert_true(chain_output_is(f->queue, output, 100, 8, 2));
    tn_tensor_release(input);
    tn_queue_release(other.queue);
    tn_pool_release(other.pool);
}

typedef struct runner {
    pthread_t thread;
    tn_sequence *sequence;
    tn_queue *queue;
    tn_tensor *input;
    uint8_t value;
    bool succeeded;
} runner;

static tn_status meet_the_others(append *self, tn_step *step) {
    (void)step;
    pthread_barrier_wait(self->context);
    return TN_OK;
}

static void *run_repeatedly(void *context) {
    runner *self = context;
    for (int round = 0; round < 10; round++) {
        tn_tensor *output = NULL;
        self->succeeded &= tn_sequence_run(self->sequence, self->queue, &self->input, 1, &output, 1,
                                           NULL) == TN_OK;
        self->succeeded &= chain_output_is(self->queue, output, 100, self->value, 2);
    }
    return NULL;
}

static void threads_each_get_an_arena_and_share_the_weights(void **state) {
    const fixture *f = *state;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    append operators[2] = {{.after_run = meet_the_others, .context = &barrier}};
    tn_sequence *sequence = create_chain(f, operators, 2);
    runner runners[THREADS];
    for (int index = 0; index < THREADS; index++) {
        uint8_t value = (uint8_t)(7 + index);
        runners[index] =
            (runner){0, sequence, fixture_create_queue(f), create_row(f, 100, value), value, true};
        assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
        assert_int_equal(
            pthread_create(&runners[index].thread, NULL, run_repeatedly, &runners[index]), 0);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(runners[index].thread, NULL);
        assert_true(runners[index].succeeded);
        tn_tensor_release(runners[index].input);
        tn_queue_release(runners[index].queue);
    }
    assert_int_equal(get_info(sequence).arena_count, THREADS);
    assert_int_equal(operators[0].transform_count + operators[1].transform_count, 1);
    assert_int_equal(operators[0].prepare_count, 1);
    tn_sequence_release(sequence);
    pthread_barrier_destroy(&barrier);
}

static bool refuses_to_prepare(void *sequence) {
    bool refused = tn_sequence_prepare(sequence, NULL, NULL) == TN_FORKED;
    tn_sequence_release(sequence);
    return refused;
}

static void a_forked_child_is_told_that_the_sequence_is_not_its_own(void **state) {
    append op = {0};
    tn_sequence *sequence = create_chain(*state, &op, 1);
    assert_true(passes_in_child(refuses_to_prepare, sequence));
    tn_sequence_release(sequence);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(temporaries_and_intermediates_share_one_arena),
        fixture_test(a_warm_run_takes_no_memory),
        fixture_test(outputs_outlive_later_runs_and_the_sequence),
        fixture_test(new_shapes_are_planned_without_growing_for_ever),
        fixture_test(a_run_on_another_queue_gets_its_own_arena),
        fixture_test(threads_each_get_an_arena_and_share_the_weights),
        fixture_test(a_forked_child_is_told_that_the_sequence_is_not_its_own),
    };
    return fixture_run(tests);
}
