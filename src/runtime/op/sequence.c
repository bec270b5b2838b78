/* A sequence's life, and building it. */
#include "runtime/op/sequence.h"

#include <inttypes.h>

#include "base/sized.h"
#include "memory/device/queue.h"
#include "runtime/op/step.h"

tn_status tn_sequence_create(tn_pool *pool, tn_sequence **out_sequence) {
    TN_REQUIRE(out_sequence);
    *out_sequence = NULL;
    TN_REQUIRE(pool);
    tn_device *device = tn_pool_get_device(pool);
    TN_TRY(tn_device_check(device));
    if (!device->is_host && tn_pool_get_memory_kind(pool) != TN_MEMORY_DEVICE) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a sequence on %s needs a pool of its own memory, not of pinned host memory",
                       device->name);
    }
    tn_sequence *sequence = tn_items_allocate(1, sizeof *sequence);
    TN_TRY_MEMORY(sequence);
    *sequence = (tn_sequence){.references = 1, .pool = tn_pool_retain(pool), .device = device};
    *out_sequence = sequence;
    return TN_OK;
}

tn_sequence *tn_sequence_retain(tn_sequence *sequence) {
    if (sequence != NULL) {
        tn_references_add(&sequence->references);
    }
    return sequence;
}

void tn_sequence_release(tn_sequence *sequence) {
    if (sequence == NULL || tn_device_is_forked(sequence->device) ||
        !tn_references_drop(&sequence->references)) {
        return;
    }
    tn_sequence_trim(sequence);
    for (size_t index = 0; index < TN_KEPT_SCHEDULES; index++) {
        tn_schedule_release(sequence->schedules[index]);
    }
    for (uint32_t index = 0; index < sequence->node_count; index++) {
        tn_node_clear(&sequence->nodes[index]);
    }
    for (uint32_t link = 0; link < sequence->link_count; link++) {
        tn_buffer_release(sequence->links[link].place.buffer);
        tn_tensor_release(sequence->types[link]);
    }
    free(sequence->nodes);
    free(sequence->links);
    free(sequence->types);
    tn_pool_release(sequence->pool);
    free(sequence);
}

tn_status tn_sequence_check(const tn_sequence *sequence, const tn_queue *queue) {
    TN_REQUIRE(sequence);
    const tn_device *device = sequence->device;
    TN_TRY(tn_device_check(device));
    if (queue == NULL) {
        return device->is_host
                   ? TN_OK
                   : tn_fail(TN_INVALID_ARGUMENT,
                             "a sequence on %s needs a queue, and queue is NULL", device->name);
    }
    if (queue->device != device && !(queue->device->is_host && device->is_host)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the queue is of another device (%s) than the sequence's pool (%s)",
                       queue->device->name, device->name);
    }
    return tn_device_check(queue->device);
}

tn_status tn_sequence_check_tensor(const tn_sequence *sequence, tn_tensor *tensor, const char *role,
                                   uint32_t position) {
    tn_status status = tn_tensor_allocate(tensor);
    if (status != TN_OK) {
        return tn_fail(status, "%s %" PRIu32 ": %s", role, position, tn_status_message());
    }
    tn_buffer *buffer = tensor->buffer;
    bool is_host = tn_buffer_is_host(buffer);
    if (sequence->device->is_host ? !is_host
                                  : is_host || tn_buffer_get_device(buffer) != sequence->device) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%s %" PRIu32 " is on another device (%s) than the sequence's pool (%s)",
                       role, position, is_host ? "host" : tn_buffer_get_device(buffer)->name,
                       sequence->device->name);
    }
    if (!tn_layout_is_contiguous(&tensor->layout) || (tensor->flags & TN_TENSOR_PADDED) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%s %" PRIu32 " is strided or padded: copy it to a plain tensor", role,
                       position);
    }
    uint64_t value_bytes = tn_bytes_for_bits(tn_dtype_real_bits(tensor->dtype));
    if (is_host && (uintptr_t)tn_buffer_get_host_address(buffer) % value_bytes != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%s %" PRIu32 " is not aligned to its %" PRIu64 "-byte values", role,
                       position, value_bytes);
    }
    return TN_OK;
}

static tn_status check_open(const tn_sequence *sequence) {
    TN_REQUIRE(sequence);
    TN_TRY(tn_device_check(sequence->device));
    if (atomic_load(&sequence->is_sealed)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "nothing can be added to a sequence that has been prepared or run");
    }
    return TN_OK;
}

/* Makes room for more links, with NULL types. */
static tn_status reserve_links(tn_sequence *sequence, uint32_t added_count) {
    size_t count = (size_t)sequence->link_count + added_count;
    if (count >= UINT32_MAX) {
        return tn_fail(TN_INVALID_ARGUMENT, "a sequence has fewer than 2^32 - 1 tensors");
    }
    TN_TRY(tn_items_reserve(sequence->links, sequence->link_count, sequence->link_capacity,
                            added_count));
    return tn_items_reserve(sequence->types, sequence->link_count, sequence->type_capacity,
                            added_count);
}

static tn_status add_link(tn_sequence *sequence, tn_link link, tn_dtype dtype, uint32_t rank,
                          const int64_t *shape, tn_tensor_id *out_id) {
    TN_TRY(reserve_links(sequence, 1));
    TN_TRY(tn_tensor_describe(dtype, rank, shape, NULL, 0, &sequence->types[sequence->link_count]));
    sequence->links[sequence->link_count++] = link;
    *out_id = sequence->link_count;
    return TN_OK;
}

tn_status tn_sequence_add_input(tn_sequence *sequence, tn_dtype dtype, uint32_t rank,
                                const int64_t *shape, tn_tensor_id *out_id) {
    TN_REQUIRE(out_id);
    *out_id = 0;
    TN_TRY(check_open(sequence));
    tn_link link = {.kind = TN_LINK_INPUT, .position = sequence->input_count};
    TN_TRY(add_link(sequence, link, dtype, rank, shape, out_id));
    sequence->input_count++;
    return TN_OK;
}

tn_status tn_sequence_add_constant(tn_sequence *sequence, tn_tensor *tensor, tn_tensor_id *out_id) {
    TN_REQUIRE(out_id);
    *out_id = 0;
    TN_TRY(check_open(sequence));
    TN_TRY(tn_sequence_check_tensor(sequence, tensor, "the constant for id",
                                    sequence->link_count + 1));
    tn_place place = tn_tensor_get_place(tensor);
    for (uint32_t link = 0; link < sequence->link_count; link++) {
        const tn_place *known = &sequence->links[link].place;
        if (known->buffer == place.buffer && known->offset_bytes == place.offset_bytes &&
            tn_dtype_equal(sequence->types[link]->dtype, tensor->dtype) &&
            tn_shapes_equal(sequence->types[link], tensor)) {
            *out_id = link + 1;
            return TN_OK;
        }
    }
    TN_TRY(add_link(sequence, (tn_link){.kind = TN_LINK_CONSTANT, .place = place}, tensor->dtype,
                    tensor->layout.rank, tensor->layout.shape, out_id));
    tn_buffer_retain(place.buffer);
    sequence->constant_bytes += tn_layout_size_bytes(&tensor->layout);
    return TN_OK;
}

static tn_status check_id(const tn_sequence *sequence, tn_tensor_id id) {
    if (id == 0 || id > sequence->link_count) {
        return tn_fail(TN_INVALID_ARGUMENT, "the sequence has no tensor with id %" PRIu32, id);
    }
    return TN_OK;
}

static tn_status build_node(tn_sequence *sequence, tn_node *node, const tn_tensor_id *inputs) {
    TN_TRY(tn_items_reserve(sequence->nodes, sequence->node_count, sequence->node_capacity, 1));
    node->inputs = tn_items_allocate(node->input_count, sizeof *node->inputs);
    TN_TRY_MEMORY(node->inputs);
    for (uint32_t input = 0; input < node->input_count; input++) {
        TN_TRY(check_id(sequence, inputs[input]));
        node->inputs[input] = inputs[input] - 1;
    }
    TN_TRY(tn_operator_choose_function(node->op, sequence->device, &node->calls_function));
    TN_TRY(tn_node_declare(sequence, node, sequence->types, &node->declaration));
    return tn_node_join(sequence, node);
}

static tn_status add_node(tn_sequence *sequence, tn_node node, const tn_tensor_id *inputs) {
    TN_TRY(reserve_links(sequence, node.output_count));
    tn_operator_retain(node.op);
    tn_status status = tn_node_blame(&node, build_node(sequence, &node, inputs));
    for (uint32_t link = node.first_output; link < node.first_output + node.output_count; link++) {
        sequence->links[link] = (tn_link){
            .kind = TN_LINK_INTERMEDIATE, .first_node = node.index, .last_node = node.index};
        if (status != TN_OK) {
            tn_tensor_release(sequence->types[link]);
        }
    }
    if (status != TN_OK) {
        tn_node_clear(&node);
        return status;
    }
    sequence->link_count += node.output_count;
    sequence->nodes[sequence->node_count++] = node;
    return TN_OK;
}

static tn_status add_operator(tn_sequence *sequence, tn_operator *op, const tn_tensor_id *inputs,
                              uint32_t input_count, uint32_t output_count) {
    TN_TRY(check_open(sequence));
    if (op == NULL || (inputs == NULL && input_count != 0)) {
        return tn_fail(TN_INVALID_ARGUMENT, "tn_sequence_add_operator: %s is NULL",
                       op == NULL ? "op" : "inputs");
    }
    tn_node node = {.op = op,
                    .index = sequence->node_count,
                    .number = sequence->first_node_number + sequence->node_count,
                    .input_count = input_count,
                    .output_count = output_count,
                    .first_output = sequence->link_count};
    return add_node(sequence, node, inputs);
}

tn_status tn_sequence_add_operator(tn_sequence *sequence, tn_operator *op,
                                   const tn_tensor_id *inputs, uint32_t input_count,
                                   tn_tensor_id *out_outputs, uint32_t output_count) {
    if (output_count != 0) {
        TN_REQUIRE(out_outputs);
    }
    /* The results are written last, since they may be where the inputs are. */
    tn_status status = add_operator(sequence, op, inputs, input_count, output_count);
    for (uint32_t output = 0; output < output_count; output++) {
        out_outputs[output] =
            status == TN_OK ? sequence->link_count - output_count + output + 1 : 0;
    }
    return status;
}

tn_status tn_sequence_add_output(tn_sequence *sequence, tn_tensor_id id) {
    TN_TRY(check_open(sequence));
    TN_TRY(check_id(sequence, id));
    tn_link *link = &sequence->links[id - 1];
    if (link->kind != TN_LINK_INTERMEDIATE) {
        return tn_fail(TN_INVALID_ARGUMENT, "the tensor with id %" PRIu32 " is %s", id,
                       link->kind == TN_LINK_OUTPUT ? "an output already"
                                                    : "not computed by an operator");
    }
    link->kind = TN_LINK_OUTPUT;
    link->position = sequence->output_count++;
    return TN_OK;
}

tn_status tn_sequence_get_info(tn_sequence *sequence, tn_sequence_info *info) {
    TN_REQUIRE(info);
    TN_TRY(tn_sized_write("tn_sequence_info", info, NULL, sizeof *info));
    TN_REQUIRE(sequence);
    TN_TRY(tn_device_check(sequence->device));
    tn_sequence_info ours = {.constant_bytes = sequence->constant_bytes,
                             .persistent_bytes = sequence->persistent_bytes};
    tn_mutex_lock(&sequence->lock);
    ours.arena_bytes = sequence->workspace_bytes;
    ours.arena_count = sequence->workspace_count;
    while (ours.plan_count < TN_KEPT_SCHEDULES && sequence->schedules[ours.plan_count] != NULL) {
        ours.plan_count++;
    }
    tn_mutex_unlock(&sequence->lock);
    return tn_sized_write("tn_sequence_info", info, &ours, sizeof ours);
}
