#include "append.h"

#define OPERAND(name) tn_operand name = {.struct_size = sizeof(tn_operand)}

static tn_status copy(tn_step *step, const tn_operand *to, uint64_t offset_bytes,
                      const tn_operand *from) {
    return from->size_bytes == 0 ? TN_OK
                                 : tn_buffer_copy(tn_step_get_queue(step), to->buffer,
                                                  to->offset_bytes + offset_bytes, from->buffer,
                                                  from->offset_bytes, from->size_bytes, NULL);
}

static tn_status stage(void *context, tn_step *step) {
    (void)context;
    OPERAND(tail);
    OPERAND(staged);
    TN_TRY(tn_step_get_input(step, 1, &tail));
    TN_TRY(tn_step_get_slot(step, APPEND_STAGED, &staged));
    return copy(step, &staged, 0, &tail);
}

static tn_status keep(void *context, tn_step *step) {
    append *self = context;
    OPERAND(staged);
    OPERAND(kept);
    self->transform_count++;
    TN_TRY(tn_step_get_slot(step, APPEND_STAGED, &staged));
    TN_TRY(tn_step_get_slot(step, APPEND_KEPT, &kept));
    TN_TRY(copy(step, &kept, 0, &staged));
    return self->after_transform != NULL ? self->after_transform(self, step) : TN_OK;
}

static tn_status declare_tail(const append *self, tn_step *step, uint64_t size_bytes) {
    if (self->run_reads_tail) {
        return tn_step_declare_read(step, 1, TN_READ_IN_RUN);
    }
    TN_TRY(tn_step_declare_read(step, 1, TN_READ_IN_PREPARE));
    tn_slot_options slot = {sizeof slot, size_bytes, 0, TN_SLOT_PREPARE, 1, "staged", stage};
    TN_TRY(tn_step_declare_slot(step, APPEND_STAGED, &slot));
    slot.lifetime = TN_SLOT_PERSISTENT;
    slot.transform_name = self->transform_name != NULL ? self->transform_name : "kept";
    slot.transform = keep;
    return tn_step_declare_slot(step, APPEND_KEPT, &slot);
}

static tn_status declare(void *context, tn_step *step) {
    append *self = context;
    OPERAND(head);
    OPERAND(tail);
    TN_TRY(tn_step_describe_input(step, 0, &head));
    TN_TRY(tn_step_describe_input(step, 1, &tail));
    TN_TRY(tn_step_declare_read(step, 0, TN_READ_IN_RUN));
    TN_TRY(declare_tail(self, step, tail.size_bytes));
    tn_slot_options slot = {.struct_size = sizeof slot, .size_bytes = head.size_bytes};
    TN_TRY(tn_step_declare_slot(step, APPEND_TEMPORARY, &slot));
    slot = (tn_slot_options){.struct_size = sizeof slot, .lifetime = TN_SLOT_PERSISTENT};
    TN_TRY(tn_step_declare_slot(step, APPEND_EMPTY, &slot));
    int64_t size = (int64_t)(head.size_bytes + tail.size_bytes);
    TN_TRY(tn_step_declare_output(step, 0, UINT8, 1, &size));
    return self->after_declare != NULL ? self->after_declare(self, step) : TN_OK;
}

static tn_status prepare(void *context, tn_step *step) {
    append *self = context;
    self->prepare_count++;
    TN_TRY(self->after_prepare != NULL ? self->after_prepare(self, step) : TN_OK);
    return self->failing_prepares-- > 0 ? tn_status_fail(TN_IO_ERROR, "not yet") : TN_OK;
}

static tn_status run(void *context, tn_step *step) {
    append *self = context;
    OPERAND(head);
    OPERAND(tail);
    OPERAND(temporary);
    OPERAND(output);
    self->run_count++;
    TN_TRY(tn_step_get_input(step, 0, &head));
    TN_TRY(self->run_reads_tail ? tn_step_get_input(step, 1, &tail)
                                : tn_step_get_slot(step, APPEND_KEPT, &tail));
    TN_TRY(tn_step_get_slot(step, APPEND_TEMPORARY, &temporary));
    TN_TRY(tn_step_get_output(step, 0, &output));
    TN_TRY(copy(step, &temporary, 0, &head));
    TN_TRY(copy(step, &output, head.size_bytes, &tail));
    TN_TRY(copy(step, &output, 0, &temporary));
    return self->after_run != NULL ? self->after_run(self, step) : TN_OK;
}

tn_status append_add(tn_sequence *sequence, append *self, tn_tensor_id head, tn_tensor_id tail,
                     tn_tensor_id *out_id) {
    tn_operator_definition definition = {.struct_size = sizeof definition,
                                         .name = "append",
                                         .context = self,
                                         .declare = declare,
                                         .prepare = prepare,
                                         .run = run};
    tn_operator *op = NULL;
    TN_TRY(tn_operator_create(&definition, &op));
    tn_status status =
        tn_sequence_add_operator(sequence, op, (tn_tensor_id[]){head, tail}, 2, out_id, 1);
    tn_operator_release(op);
    return status;
}

tn_tensor *create_row(const fixture *f, int64_t size, uint8_t value) {
    tn_tensor *row = NULL;
    assert_ok(tn_tensor_create(f->pool, UINT8, 1, &size, NULL, &row));
    assert_ok(tn_buffer_fill(f->queue, tn_tensor_get_buffer(row), 0, size, &value, 1, NULL));
    return row;
}

tn_sequence *create_chain(const fixture *f, append *operators, size_t count) {
    tn_sequence *sequence = NULL;
    tn_tensor_id head = 0;
    assert_ok(tn_sequence_create(f->pool, &sequence));
    assert_ok(tn_sequence_add_input(sequence, UINT8, 1, &(int64_t){1}, &head));
    tn_tensor *constant = create_row(f, TAIL_BYTES, 1);
    for (size_t index = 0; index < count; index++) {
        tn_tensor_id tail = 0;
        assert_ok(tn_sequence_add_constant(sequence, constant, &tail));
        assert_ok(append_add(sequence, &operators[index], head, tail, &head));
    }
    tn_tensor_release(constant);
    assert_ok(tn_sequence_add_output(sequence, head));
    return sequence;
}

bool chain_output_is(tn_queue *queue, tn_tensor *output, int64_t head_bytes, uint8_t value,
                     size_t count) {
    size_t size_bytes = (size_t)head_bytes + count * TAIL_BYTES;
    uint8_t *bytes = faults_exempt_allocate(size_bytes);
    bool is_right = tn_tensor_read(queue, bytes, output, size_bytes) == TN_OK;
    for (size_t index = 0; index < size_bytes; index++) {
        is_right &= bytes[index] == (index < (size_t)head_bytes ? value : 1);
    }
    faults_exempt_free(bytes);
    tn_tensor_release(output);
    return is_right;
}

void run_chain(const fixture *f, tn_sequence *sequence, int64_t head_bytes, uint8_t value,
               size_t count) {
    tn_tensor *input = create_row(f, head_bytes, value);
    tn_tensor *output = NULL;
    assert_ok(tn_sequence_run(sequence, f->queue, &input, 1, &output, 1, NULL));
    tn_tensor_release(input);
    assert_true(chain_output_is(f->queue, output, head_bytes, value, count));
}

tn_sequence_info get_info(tn_sequence *sequence) {
    tn_sequence_info info = {.struct_size = sizeof info};
    assert_ok(tn_sequence_get_info(sequence, &info));
    return info;
}
