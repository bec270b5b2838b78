/* One run of a sequence: check, plan, prepare, take memory, call the steps, record the uses. */
#include <inttypes.h>

#include "memory/device/queue.h"
#include "runtime/op/step.h"
#include "runtime/tensor/buffer/access.h"

enum {
    INLINE_OUTPUTS = 8
};

tn_place tn_run_locate(const tn_run *run, uint32_t link) {
    const tn_link *known = &run->sequence->links[link];
    switch (known->kind) {
    case TN_LINK_INPUT:
        return tn_tensor_get_place(run->inputs[known->position]);
    case TN_LINK_OUTPUT:
        return tn_tensor_get_place(run->outputs[known->position]);
    case TN_LINK_CONSTANT:
        return known->place;
    default:
        return (tn_place){run->arena, run->schedule->offsets_bytes[link]};
    }
}

static tn_status check_inputs(const tn_run *run, uint32_t input_count, uint32_t output_count) {
    const tn_sequence *sequence = run->sequence;
    if (input_count != sequence->input_count || output_count != sequence->output_count) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the sequence has %" PRIu32 " inputs and %" PRIu32
                       " outputs, but was given %" PRIu32 " and %" PRIu32,
                       sequence->input_count, sequence->output_count, input_count, output_count);
    }
    if ((run->inputs == NULL && input_count != 0) || (run->outputs == NULL && output_count != 0)) {
        return tn_fail(TN_INVALID_ARGUMENT, "the array of inputs or of outputs is NULL");
    }
    for (uint32_t link = 0, position = 0; position < input_count; link++) {
        if (sequence->links[link].kind != TN_LINK_INPUT) {
            continue;
        }
        tn_tensor *input = run->inputs[position];
        TN_TRY(tn_sequence_check_tensor(sequence, input, "input", position));
        if (!tn_dtype_equal(input->dtype, sequence->types[link]->dtype)) {
            return tn_fail(TN_INVALID_ARGUMENT, "input %" PRIu32 " is %s, but was added as %s",
                           position, tn_dtype_format(input->dtype).text,
                           tn_dtype_format(sequence->types[link]->dtype).text);
        }
        position++;
    }
    return TN_OK;
}

static tn_status check_apart(const tn_run *run, uint32_t output_link) {
    const tn_link *links = run->sequence->links;
    tn_tensor *const *types = run->schedule->types;
    uint64_t output_bytes = tn_layout_size_bytes(&types[output_link]->layout);
    for (uint32_t link = 0; link < run->sequence->link_count && output_bytes != 0; link++) {
        uint64_t size_bytes = tn_layout_size_bytes(&types[link]->layout);
        tn_link_kind kind = links[link].kind;
        bool is_callers = kind == TN_LINK_INPUT ||
                          (kind == TN_LINK_CONSTANT && links[link].is_read_in_run) ||
                          (kind == TN_LINK_OUTPUT && link < output_link &&
                           run->outputs[links[link].position] != NULL);
        if (is_callers && size_bytes != 0 &&
            tn_access_overlaps(tn_run_locate(run, output_link), output_bytes,
                               tn_run_locate(run, link), size_bytes)) {
            static const char *const roles[] = {[TN_LINK_INPUT] = "an input",
                                                [TN_LINK_CONSTANT] = "a constant",
                                                [TN_LINK_OUTPUT] = "another output"};
            return tn_fail(TN_INVALID_ARGUMENT, "output %" PRIu32 " overlaps %s",
                           links[output_link].position, roles[kind]);
        }
    }
    return TN_OK;
}

static tn_status check_outputs(const tn_run *run) {
    const tn_sequence *sequence = run->sequence;
    for (uint32_t link = 0; link < sequence->link_count; link++) {
        uint32_t position = sequence->links[link].position;
        if (sequence->links[link].kind != TN_LINK_OUTPUT || run->outputs[position] == NULL) {
            continue;
        }
        tn_tensor *output = run->outputs[position];
        const tn_tensor *type = run->schedule->types[link];
        TN_TRY(tn_sequence_check_tensor(sequence, output, "output", position));
        if (!tn_dtype_equal(output->dtype, type->dtype) || !tn_shapes_equal(output, type)) {
            return tn_fail(TN_INVALID_ARGUMENT, "output %" PRIu32 " is %s, but must be %s",
                           position, tn_type_format(output).text, tn_type_format(type).text);
        }
        if ((output->flags & TN_TENSOR_READ_ONLY) != 0) {
            return tn_fail(TN_INVALID_ARGUMENT, "output %" PRIu32 " is read-only", position);
        }
        TN_TRY(check_apart(run, link));
    }
    return TN_OK;
}

static tn_status create_outputs(const tn_run *run, tn_queue *step_queue) {
    const tn_sequence *sequence = run->sequence;
    tn_tensor_options options = {.struct_size = sizeof options, .queue = step_queue};
    for (uint32_t link = 0; link < sequence->link_count; link++) {
        uint32_t position = sequence->links[link].position;
        if (sequence->links[link].kind == TN_LINK_OUTPUT && run->outputs[position] == NULL) {
            const tn_tensor *type = run->schedule->types[link];
            TN_TRY(tn_tensor_create(sequence->pool, type->dtype, type->layout.rank,
                                    type->layout.shape, &options, &run->outputs[position]));
        }
    }
    return TN_OK;
}

static tn_status order_use(const tn_run *run, tn_buffer *buffer) {
    if (run->queue == NULL) {
        return tn_buffer_wait(buffer, TN_WAIT_FOREVER);
    }
    return run->sequence->device->is_host ? tn_point_await(buffer->inherited, UINT64_MAX)
                                          : tn_buffer_prepare_use(buffer, run->queue);
}

/* Constants and lasting slots are ordered by the point of prepare. */
static tn_status order_uses(const tn_run *run) {
    for (uint32_t input = 0; input < run->sequence->input_count; input++) {
        TN_TRY(order_use(run, run->inputs[input]->buffer));
    }
    for (uint32_t output = 0; output < run->sequence->output_count; output++) {
        TN_TRY(order_use(run, run->outputs[output]->buffer));
    }
    return run->arena != NULL ? order_use(run, run->arena) : TN_OK;
}

static void note_uses(const tn_run *run, tn_point point) {
    const tn_sequence *sequence = run->sequence;
    for (uint32_t link = 0; link < sequence->link_count; link++) {
        tn_buffer *buffer = tn_run_locate(run, link).buffer;
        if (buffer != NULL && sequence->links[link].kind != TN_LINK_INTERMEDIATE) {
            tn_buffer_note_use(buffer, point);
        }
    }
    for (const tn_node *node = sequence->nodes; node < sequence->nodes + sequence->node_count;
         node++) {
        for (size_t index = 0; index < node->declaration.slot_count; index++) {
            if (node->declaration.slots[index].lifetime == TN_SLOT_PERSISTENT) {
                tn_buffer_note_use(node->stores[index]->buffer, point);
            }
        }
    }
}

static tn_status run_node(const tn_run *run, tn_node *node, tn_queue *step_queue) {
    if (node->calls_function) {
        return tn_run_call_function(run, node);
    }
    const tn_operator_definition *definition = &node->op->definition;
    tn_step step = {.phase = TN_PHASE_RUN,
                    .sequence = run->sequence,
                    .node = node,
                    .types = run->schedule->types,
                    .declaration = &run->schedule->declarations[node->index],
                    .queue = step_queue,
                    .run = run};
    for (size_t index = 0; index < step.declaration->slot_count; index++) {
        step.filling = &step.declaration->slots[index];
        if (step.filling->lifetime == TN_SLOT_TEMPORARY && step.filling->transform != NULL) {
            TN_TRY(step.filling->transform(definition->context, &step));
        }
    }
    step.filling = NULL;
    return definition->run(definition->context, &step);
}

static tn_status run_nodes(const tn_run *run, tn_queue *step_queue) {
    TN_TRY(order_uses(run));
    bool stop = false;
    for (uint32_t index = 0; index < run->sequence->node_count && !stop; index++) {
        tn_node *node = &run->sequence->nodes[index];
        TN_TRY(tn_node_blame(node, run_node(run, node, step_queue)));
        if (run->observe != NULL) {
            TN_TRY(run->observe(run->observer_context, run, node, &stop));
        }
    }
    return TN_OK;
}

static tn_status run_planned(tn_run *run, tn_point *out_point) {
    tn_sequence *sequence = run->sequence;
    tn_queue *step_queue = sequence->device->is_host ? NULL : run->queue;
    TN_TRY(check_outputs(run));
    TN_TRY(tn_sequence_ready(sequence, run->queue));
    TN_TRY(create_outputs(run, step_queue));
    tn_workspace *workspace = NULL;
    TN_TRY(tn_workspace_take(sequence, run->schedule, step_queue, &workspace));
    run->arena = workspace != NULL ? workspace->buffer : NULL;
    tn_status status = tn_steps_end(run_nodes(run, step_queue), step_queue, out_point);
    if (step_queue != NULL) {
        note_uses(run, *out_point);
    }
    tn_workspace_return(sequence, workspace, *out_point);
    return status;
}

/* The run works on a copy of the array, so that the caller's changes only on success. */
static tn_status run_with_outputs(tn_run *run, tn_tensor **copies, tn_point *out_point) {
    uint32_t count = run->sequence->output_count;
    tn_tensor **callers = run->outputs;
    for (uint32_t output = 0; output < count; output++) {
        copies[output] = callers[output];
    }
    run->outputs = copies;
    tn_point point = {0};
    tn_status status = run_planned(run, &point);
    status = tn_access_end(status, run->queue, point, out_point);
    for (uint32_t output = 0; output < count; output++) {
        if (status == TN_OK) {
            callers[output] = copies[output];
        } else if (callers[output] == NULL) {
            tn_tensor_release(copies[output]);
        }
    }
    run->outputs = callers;
    return status;
}

tn_status tn_run_perform(tn_run *run, uint32_t input_count, uint32_t output_count,
                         tn_point *out_point) {
    if (out_point != NULL) {
        *out_point = (tn_point){0};
    }
    TN_TRY(tn_sequence_check(run->sequence, run->queue));
    TN_TRY(check_inputs(run, input_count, output_count));
    atomic_store(&run->sequence->is_sealed, true);
    TN_TRY(tn_schedule_find(run->sequence, run->inputs, &run->schedule));
    tn_tensor *few[INLINE_OUTPUTS];
    tn_tensor **copies =
        output_count <= INLINE_OUTPUTS ? few : tn_items_allocate(output_count, sizeof(tn_tensor *));
    tn_status status = copies != NULL ? run_with_outputs(run, copies, out_point) : TN_OUT_OF_MEMORY;
    if (copies != few) {
        free(copies);
    }
    tn_schedule_release(run->schedule);
    return status;
}

tn_status tn_sequence_run(tn_sequence *sequence, tn_queue *queue, tn_tensor *const *inputs,
                          uint32_t input_count, tn_tensor **outputs, uint32_t output_count,
                          tn_point *out_point) {
    tn_run run = {.sequence = sequence, .queue = queue, .inputs = inputs, .outputs = outputs};
    return tn_run_perform(&run, input_count, output_count, out_point);
}
