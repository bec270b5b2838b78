/* What operators and callers are refused, and that nothing is queued by then. */
#include "append.h"

static tn_operand operand = {.struct_size = sizeof operand};

static tn_status reach_from_declare(append *self, tn_step *step) {
    (void)self;
    assert_refused(tn_step_get_input(step, 1, &operand), "not declared as read in declare");
    assert_refused(tn_step_get_slot(step, APPEND_KEPT, &operand), "declare cannot reach slot 20");
    assert_refused(tn_step_describe_input(step, 2, &operand), "was added with 2 inputs");
    assert_refused(tn_step_declare_read(step, 0, TN_READ_IN_PREPARE), "changes from run to run");
    assert_refused(tn_step_declare_read(step, 0, 4), "unknown read flags");
    assert_refused(tn_step_declare_slot(step, APPEND_KEPT, NULL), "slot 20 is declared twice");
    assert_refused(tn_step_declare_output(step, 0, UINT8, 0, NULL), "output 0 is declared twice");
    assert_refused(tn_step_declare_output(step, 1, UINT8, 0, NULL), "was added with 1 outputs");
    tn_slot_options slot = {.struct_size = sizeof slot, .alignment_bytes = 48};
    assert_refused(tn_step_declare_slot(step, 1, &slot), "not a power of two");
    slot = (tn_slot_options){.struct_size = sizeof slot, .transform_name = "alone"};
    assert_refused(tn_step_declare_slot(step, 1, &slot), "needs both a transform and a name");
    return TN_OK;
}

static tn_status reach_from_transform(append *self, tn_step *step) {
    (void)self;
    assert_refused(tn_step_get_input(step, 0, &operand), "not declared as read in a transform");
    assert_refused(tn_step_get_slot(step, APPEND_EMPTY, &operand), "not an earlier transform");
    assert_refused(tn_step_set_state(step, NULL, NULL), "only `prepare`");
    return TN_OK;
}

static tn_status reach_from_prepare(append *self, tn_step *step) {
    (void)self;
    assert_refused(tn_step_get_input(step, 0, &operand), "input 0 is not declared as read in prep");
    assert_refused(tn_step_get_slot(step, APPEND_TEMPORARY, &operand), "a temporary slot");
    assert_refused(tn_step_get_output(step, 0, &operand), "prepare cannot reach an output");
    assert_refused(tn_step_declare_slot(step, 1, NULL), "only an operator's `declare`");
    assert_ok(tn_step_describe_input(step, 0, &operand));
    assert_null(operand.shape);
    return TN_OK;
}

static tn_status reach_from_run(append *self, tn_step *step) {
    (void)self;
    assert_ok(tn_step_get_slot(step, APPEND_EMPTY, &operand));
    assert_null(operand.buffer);
    assert_ok(tn_step_get_slot(step, APPEND_KEPT, &operand));
    assert_refused(tn_step_get_input(step, 1, &operand), "input 1 is not declared as read in run");
    assert_true(operand.buffer == NULL && operand.data == NULL);
    assert_refused(tn_step_get_slot(step, APPEND_STAGED, &operand), "a prepare slot");
    assert_refused(tn_step_get_output(step, 1, &operand), "output 1 is not declared");
    return tn_step_get_slot(step, 99, &operand);
}

static void a_step_reaches_only_what_it_declared(void **state) {
    const fixture *f = *state;
    append op = {.after_declare = reach_from_declare,
                 .after_transform = reach_from_transform,
                 .after_prepare = reach_from_prepare,
                 .after_run = reach_from_run};
    tn_sequence *sequence = create_chain(f, &op, 1);
    tn_tensor *input = create_row(f, 10, 7);
    tn_tensor *output = NULL;
    assert_refused(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL),
                   "operator 0 (append): slot 99 is not declared");
    assert_null(output);
    op.after_run = NULL;
    run_chain(f, sequence, 10, 7, 1);
    tn_tensor_release(input);
    tn_sequence_release(sequence);
}

static tn_status reach_for_undeclared_slot(append *self, tn_step *step) {
    (void)self;
    return tn_step_get_slot(step, 99, &operand);
}

static void work_queued_before_a_refusal_keeps_its_memory(void **state) {
    const fixture *f = *state;
    if (fixture_device_is("host")) {
        skip_because("on the host, a run does its work before it returns");
    }
    append operators[] = {{0}, {.after_run = reach_for_undeclared_slot}, {0}};
    tn_sequence *sequence = create_chain(f, operators, 3);
    tn_tensor *input = create_row(f, 10, 7);
    tn_tensor *output = NULL;
    assert_ok(tn_sequence_prepare(sequence, f->queue, NULL));
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    hold *held = hold_queue(f->queue);
    assert_refused(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL),
                   "operator 1 (append): slot 99 is not declared");
    assert_null(output);
    assert_int_equal(operators[2].run_count, 0);
    uint64_t arena_bytes = get_info(sequence).arena_bytes;
    tn_tensor_release(input);
    tn_sequence_release(sequence);
    /* The input, the weights and the output that was never handed over wait with the arena. */
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
    assert_int_equal(fixture_stats(f->pool).waiting_bytes,
                     arena_bytes + 10 + TAIL_BYTES + (10 + 3 * TAIL_BYTES));
    hold_lift(held);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, 0);
}

static tn_status do_nothing(void *context, tn_step *step) {
    (void)context, (void)step;
    return TN_OK;
}

static tn_status declare_extra_slot(append *self, tn_step *step) {
    return tn_step_declare_slot(step, 1, self->context);
}

static void an_operator_that_is_refused_leaves_the_sequence_as_it_was(void **state) {
    const fixture *f = *state;
    append good = {0};
    tn_sequence *sequence = create_chain(f, &good, 1);
    tn_slot_options slot = {sizeof slot, 8, 0, TN_SLOT_TEMPORARY, 1, "other", do_nothing};
    append bad = {.after_declare = declare_extra_slot, .context = &slot};
    tn_tensor_id id = 0;
    assert_refused(append_add(sequence, &bad, 3, 2, &id), "not declared as read in run");
    slot = (tn_slot_options){sizeof slot, 8, 0, TN_SLOT_PERSISTENT, 0, "other", do_nothing};
    assert_refused(append_add(sequence, &bad, 3, 2, &id), "not declared as read in prepare");
    slot = (tn_slot_options){sizeof slot, 8, 0, TN_SLOT_PERSISTENT, 1, "kept", do_nothing};
    assert_refused(append_add(sequence, &bad, 3, 2, &id), "have the same transform");
    bad.transform_name = "other";
    assert_refused(append_add(sequence, &bad, 3, 2, &id), "has 8 bytes here and 5000");
    assert_refused(append_add(sequence, &good, 3, 4, &id), "no tensor with id 4");
    assert_int_equal(id, 0);
    assert_refused(tn_sequence_add_output(sequence, 3), "an output already");
    assert_refused(tn_sequence_add_output(sequence, 1), "not computed by an operator");
    run_chain(f, sequence, 10, 7, 1);
    assert_int_equal(get_info(sequence).constant_bytes, 0);
    assert_int_equal(get_info(sequence).persistent_bytes, TAIL_BYTES);
    tn_sequence_release(sequence);
}

static tn_status declare_only_a_slot(void *slot, tn_step *step) {
    return tn_step_declare_slot(step, 1, slot);
}

static void a_persistent_slot_that_nothing_fills_is_refused(void **state) {
    const fixture *f = *state;
    tn_slot_options slot = {
        .struct_size = sizeof slot, .size_bytes = 8, .lifetime = TN_SLOT_PERSISTENT};
    tn_operator_definition definition = {.struct_size = sizeof definition,
                                         .context = &slot,
                                         .declare = declare_only_a_slot,
                                         .run = do_nothing};
    tn_operator *op = NULL;
    tn_sequence *sequence = NULL;
    assert_ok(tn_operator_create(&definition, &op));
    assert_ok(tn_sequence_create(f->pool, &sequence));
    assert_refused(tn_sequence_add_operator(sequence, op, NULL, 0, NULL, 0),
                   "nothing can fill the persistent slot 1");
    slot.size_bytes = 0;
    assert_ok(tn_sequence_add_operator(sequence, op, NULL, 0, NULL, 0));
    tn_sequence_release(sequence);
    tn_operator_release(op);
}

static tn_status read_tail_in_run(append *self, tn_step *step) {
    (void)self;
    return tn_step_declare_read(step, 1, TN_READ_IN_RUN);
}

static void a_new_shape_cannot_ask_for_what_prepare_released(void **state) {
    const fixture *f = *state;
    tn_slot_options slot = {.struct_size = sizeof slot, .lifetime = TN_SLOT_PERSISTENT};
    append op = {.context = &slot};
    tn_sequence *sequence = create_chain(f, &op, 1);
    run_chain(f, sequence, 10, 7, 1);
    tn_tensor *input = create_row(f, 11, 7);
    tn_tensor *output = NULL;
    op.after_declare = read_tail_in_run;
    assert_refused(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL), "other reads");
    op.after_declare = declare_extra_slot;
    assert_refused(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL),
                   "other prepare or persistent slots");
    tn_tensor_release(input);
    tn_sequence_release(sequence);
}

static tn_tensor *view(tn_scope *scope, tn_buffer *buffer, tn_dtype dtype, int64_t size,
                       tn_view_options options) {
    tn_tensor *tensor = NULL;
    options.struct_size = sizeof options;
    assert_ok(tn_tensor_view(buffer, dtype, 1, &size, &options, &tensor));
    assert_ok(tn_scope_add_tensor(scope, tensor));
    return tensor;
}

static void wrong_tensors_and_queues_are_refused_before_anything_is_queued(void **state) {
    const fixture *f = *state;
    append op = {0};
    tn_sequence *sequence = create_chain(f, &op, 1);
    tn_scope *scope = NULL;
    fixture foreign = {0};
    assert_ok(tn_scope_create(NULL, &scope));
    assert_ok(test_device_open(NULL, &foreign.device));
    assert_ok(tn_scope_add_device(scope, foreign.device));
    assert_ok(tn_scope_add_pool(scope, foreign.pool =
                                           fixture_create_pool(&foreign, (tn_pool_options){0})));
    assert_ok(tn_scope_add_queue(scope, foreign.queue = fixture_create_queue(&foreign)));
    tn_tensor *far = create_row(&foreign, 10, 0);
    tn_tensor *room = create_row(f, 2 * TAIL_BYTES, 0);
    assert_ok(tn_scope_add_tensor(scope, far));
    assert_ok(tn_scope_add_tensor(scope, room));
    tn_buffer *buffer = tn_tensor_get_buffer(room);
    tn_view_options plain = {0};
    tn_view_options apart = {.offset_bytes = 10};
    tn_view_options read_only = {.offset_bytes = 10, .flags = TN_TENSOR_READ_ONLY};
    tn_tensor *input = view(scope, buffer, UINT8, 10, plain);
    struct {
        tn_tensor *input;
        tn_tensor *output;
        const char *text;
    } cases[] = {
        {NULL, NULL, "input 0: "},
        {far, NULL, "input 0 is on another device"},
        {view(scope, buffer, INT8, 10, plain), NULL, "input 0 is int8, but was added as uint8"},
        {view(scope, buffer, UINT8, 10, (tn_view_options){.strides = &(int64_t){2}}), NULL,
         "strided"},
        {input, far, "output 0 is on another device"},
        {input, view(scope, buffer, UINT8, 9, apart), "is uint8 (9), but must be uint8 (5010)"},
        {input, view(scope, buffer, INT8, TAIL_BYTES + 10, apart), "is int8 (5010), but must be"},
        {input, view(scope, buffer, UINT8, TAIL_BYTES + 10, plain), "output 0 overlaps an input"},
        {input, view(scope, buffer, UINT8, TAIL_BYTES + 10, read_only), "is read-only"}};
    tn_point before = tn_queue_get_latest(f->queue);
    for (size_t index = 0; index < TN_COUNT_OF(cases); index++) {
        assert_refused(tn_sequence_run(sequence, f->queue, &cases[index].input, 1,
                                       &cases[index].output, 1, NULL),
                       cases[index].text);
    }
    tn_tensor *output = NULL;
    assert_refused(tn_sequence_run(sequence, foreign.queue, &input, 1, &output, 1, NULL),
                   "the queue is of another device");
    assert_refused(tn_sequence_run(sequence, f->queue, &input, 0, &output, 1, NULL),
                   "but was given 0 and 1");
    assert_int_equal(tn_queue_get_latest(f->queue).count, before.count);
    assert_int_equal(op.prepare_count, 0);
    tn_scope_exit(scope);
    tn_sequence_release(sequence);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_step_reaches_only_what_it_declared),
        fixture_test(work_queued_before_a_refusal_keeps_its_memory),
        fixture_test(an_operator_that_is_refused_leaves_the_sequence_as_it_was),
        fixture_test(a_persistent_slot_that_nothing_fills_is_refused),
        fixture_test(a_new_shape_cannot_ask_for_what_prepare_released),
        fixture_test(wrong_tensors_and_queues_are_refused_before_anything_is_queued),
    };
    return fixture_run(tests);
}
