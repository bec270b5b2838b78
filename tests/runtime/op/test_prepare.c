/* Preparing: once, again after a failure, and what is released when. */
#include "append.h"

static uint64_t live_bytes_when_idle(const fixture *f) {
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    return fixture_stats(f->pool).live_bytes;
}

static void prepare_runs_once_lazily_or_on_request(void **state) {
    const fixture *f = *state;
    for (int is_lazy = 0; is_lazy < 2; is_lazy++) {
        append op = {0};
        tn_sequence *sequence = create_chain(f, &op, 1);
        assert_int_equal(op.prepare_count, 0);
        for (int round = 0; round < 2 && !is_lazy; round++) {
            assert_ok(tn_sequence_prepare(sequence, f->queue, NULL));
            assert_int_equal(op.prepare_count, 1);
        }
        run_chain(f, sequence, 10, 7, 1);
        run_chain(f, sequence, 20, 8, 1);
        assert_int_equal(op.prepare_count, 1);
        assert_status(tn_sequence_add_output(sequence, 1), TN_INVALID_ARGUMENT);
        assert_message_has("has been prepared");
        tn_sequence_release(sequence);
    }
}

static void prepare_memory_and_unread_constants_wait_for_the_queue(void **state) {
    const fixture *f = *state;
    if (fixture_device_is("host")) {
        skip_because("on the host, prepare does its work before it returns");
    }
    append op = {0};
    tn_sequence *sequence = create_chain(f, &op, 1);
    hold *held = hold_queue(f->queue);
    tn_point point;
    assert_ok(tn_sequence_prepare(sequence, f->queue, &point));
    assert_false(is_complete(point));
    assert_int_equal(fixture_stats(f->pool).live_bytes, TAIL_BYTES);
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, 2 * TAIL_BYTES);
    fixture other = *f;
    other.queue = fixture_create_queue(f);
    tn_tensor *rivals[] = {create_row(&other, TAIL_BYTES, 9), create_row(&other, TAIL_BYTES, 9)};
    assert_ok(tn_queue_finish(other.queue, TN_WAIT_FOREVER));
    tn_tensor *output = NULL;
    assert_ok(tn_sequence_run(sequence, other.queue, rivals, 1, &output, 1, &point));
    assert_false(is_complete(point));
    hold_lift(held);
    assert_true(chain_output_is(other.queue, output, TAIL_BYTES, 9, 1));
    tn_tensor_release(rivals[0]);
    tn_tensor_release(rivals[1]);
    tn_sequence_release(sequence);
    tn_queue_release(other.queue);
}

/* The operator has a persistent slot, from which a guess would conclude that it has a copy. */
static void a_constant_that_a_run_reads_is_kept(void **state) {
    const fixture *f = *state;
    append operators[] = {{0}, {.run_reads_tail = true}};
    tn_sequence *sequence = create_chain(f, operators, 2);
    assert_ok(tn_sequence_prepare(sequence, f->queue, NULL));
    assert_int_equal(live_bytes_when_idle(f), 2 * TAIL_BYTES);
    assert_int_equal(get_info(sequence).constant_bytes, TAIL_BYTES);
    run_chain(f, sequence, 3, 7, 2);
    tn_sequence_release(sequence);
    assert_int_equal(live_bytes_when_idle(f), 0);
}

static void a_shared_weight_is_transformed_once_for_each_transform(void **state) {
    const fixture *f = *state;
    append operators[] = {{0}, {0}, {.transform_name = "other"}, {0}, {.transform_name = "other"}};
    tn_sequence *sequence = create_chain(f, operators, 5);
    assert_int_equal(get_info(sequence).constant_bytes, TAIL_BYTES);
    assert_ok(tn_sequence_prepare(sequence, f->queue, NULL));
    for (int index = 0; index < 5; index++) {
        assert_int_equal(operators[index].transform_count, index == 0 || index == 2);
    }
    assert_int_equal(live_bytes_when_idle(f), 2 * TAIL_BYTES);
    assert_int_equal(get_info(sequence).constant_bytes, 0);
    assert_int_equal(get_info(sequence).persistent_bytes, 2 * TAIL_BYTES);
    run_chain(f, sequence, 3, 7, 5);
    tn_sequence_release(sequence);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static tn_status keep_state(append *self, tn_step *step) {
    return tn_step_set_state(step, self->context, count_release);
}

static tn_status check_state(append *self, tn_step *step) {
    assert_ptr_equal(tn_step_get_state(step), self->context);
    return TN_OK;
}

static void a_failed_prepare_keeps_its_sources_and_goes_on_later(void **state) {
    const fixture *f = *state;
    int release_count = 0;
    append operators[] = {{0},
                          {.transform_name = "other",
                           .failing_prepares = 2,
                           .after_prepare = keep_state,
                           .after_run = check_state,
                           .context = &release_count}};
    tn_sequence *sequence = create_chain(f, operators, 2);
    for (int round = 1; round <= 2; round++) {
        assert_status(tn_sequence_prepare(sequence, f->queue, NULL), TN_IO_ERROR);
        assert_message_has("operator 1 (append): not yet");
        /* The constant, its staged copy and the first operator's transform. */
        assert_int_equal(live_bytes_when_idle(f), 3 * TAIL_BYTES);
        assert_int_equal(release_count, round);
    }
    run_chain(f, sequence, 3, 7, 2);
    assert_int_equal(operators[0].prepare_count, 1);
    assert_int_equal(get_info(sequence).constant_bytes, 0);
    assert_int_equal(release_count, 2);
    tn_sequence_release(sequence);
    assert_int_equal(release_count, 3);
}

static void prepare_is_retried_once_the_limit_is_raised(void **state) {
    const fixture *f = *state;
    append op = {0};
    tn_sequence *sequence = create_chain(f, &op, 1);
    assert_ok(tn_pool_set_limit(f->pool, 2 * TAIL_BYTES));
    assert_status(tn_sequence_prepare(sequence, f->queue, NULL), TN_LIMIT_EXCEEDED);
    assert_int_equal(live_bytes_when_idle(f), TAIL_BYTES);
    assert_ok(tn_pool_set_limit(f->pool, 0));
    run_chain(f, sequence, 3, 7, 1);
    tn_sequence_release(sequence);
}

static void weights_lost_with_their_queue_are_never_used(void **state) {
    const fixture *f = *state;
    if (fixture_device_is("host")) {
        skip_because("on the host, prepare does its work before it returns");
    }
    append op = {0};
    tn_sequence *sequence = create_chain(f, &op, 1);
    tn_tensor *input = create_row(f, 3, 7);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    tn_queue *failing = fixture_create_queue(f);
    hold *held = hold_queue(failing);
    tn_point point;
    assert_ok(tn_sequence_prepare(sequence, failing, &point));
    hold_fail(held);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    tn_tensor *output = NULL;
    assert_status(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL), TN_DEVICE_LOST);
    assert_message_has("build it again");
    assert_null(output);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    tn_tensor_release(input);
    tn_sequence_release(sequence);
    tn_queue_release(failing);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(prepare_runs_once_lazily_or_on_request),
        fixture_test(prepare_memory_and_unread_constants_wait_for_the_queue),
        fixture_test(a_constant_that_a_run_reads_is_kept),
        fixture_test(a_shared_weight_is_transformed_once_for_each_transform),
        fixture_test(a_failed_prepare_keeps_its_sources_and_goes_on_later),
        fixture_test(prepare_is_retried_once_the_limit_is_raised),
        fixture_test(weights_lost_with_their_queue_are_never_used),
    };
    return fixture_run(tests);
}
