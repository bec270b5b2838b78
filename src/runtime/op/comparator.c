/* Each operator has a twin: a sequence of that one operator on the second device. The first
 * sequence runs as ever, and after each node its inputs are copied over and its twin is run.
 *
 * Copies between devices are staged and keep both ends alive, so the views here can be dropped as
 * soon as their copies are queued. */
#include "tenure/comparator.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/sized.h"
#include "base/text.h"
#include "runtime/op/difference.h"
#include "runtime/op/step.h"

struct tn_comparator {
    tn_sequence *sequence;
    tn_queue *queue;
    tn_pool *second_pool;
    tn_queue *second_queue;
    tn_comparator_options options;
    tn_sequence **twins; /* For each node; NULL where the second device cannot run it. */
    char skip_reason[TN_MESSAGE_BYTES];
    tn_comparison outcome;
    char description[TN_MESSAGE_BYTES];
};

static void release_tensors(tn_tensor **tensors, size_t count) {
    for (size_t index = 0; tensors != NULL && index < count; index++) {
        tn_tensor_release(tensors[index]);
    }
    free(tensors);
}

static tn_status create_like(const tn_comparator *comparator, const tn_tensor *type,
                             tn_tensor **out_tensor) {
    return tn_tensor_create(comparator->second_pool, type->dtype, type->layout.rank,
                            type->layout.shape, NULL, out_tensor);
}

/* Takes over `source`, and gives a copy that is complete on the second device. The caller releases
 * that, even after a failure. */
static tn_status bring_over(const tn_comparator *comparator, tn_tensor *source,
                            tn_tensor **out_copy) {
    tn_queue *queue =
        comparator->second_queue != NULL ? comparator->second_queue : comparator->queue;
    tn_status status = create_like(comparator, source, out_copy);
    if (status == TN_OK) {
        status = tn_tensor_copy(queue, *out_copy, source, NULL);
    }
    tn_tensor_release(source);
    return status == TN_OK ? tn_buffer_wait((*out_copy)->buffer, TN_WAIT_FOREVER) : status;
}

static tn_status copy_constant(const tn_comparator *comparator, uint32_t link,
                               tn_tensor **out_copy) {
    tn_place place = comparator->sequence->links[link].place;
    if (place.buffer == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the sequence has released its constant with id %" PRIu32
                       ": create the comparator before it is prepared or run",
                       link + 1);
    }
    tn_tensor *source = NULL;
    TN_TRY(tn_buffer_wait(place.buffer, TN_WAIT_FOREVER));
    TN_TRY(tn_place_view(place, comparator->sequence->types[link], &source));
    return bring_over(comparator, source, out_copy);
}

/* `constants` has the copies so far, by link. `ids` has room for the inputs and the outputs. */
static tn_status build_twin(const tn_comparator *comparator, const tn_node *node,
                            tn_tensor **constants, tn_tensor_id *ids, tn_sequence *twin) {
    const tn_sequence *sequence = comparator->sequence;
    for (uint32_t input = 0; input < node->input_count; input++) {
        uint32_t link = node->inputs[input];
        const tn_tensor *type = sequence->types[link];
        if (sequence->links[link].kind != TN_LINK_CONSTANT) {
            TN_TRY(tn_sequence_add_input(twin, type->dtype, type->layout.rank, type->layout.shape,
                                         &ids[input]));
            continue;
        }
        if (constants[link] == NULL) {
            TN_TRY(copy_constant(comparator, link, &constants[link]));
        }
        TN_TRY(tn_sequence_add_constant(twin, constants[link], &ids[input]));
    }
    tn_tensor_id *outputs = ids + node->input_count;
    TN_TRY(tn_sequence_add_operator(twin, node->op, ids, node->input_count, outputs,
                                    node->output_count));
    for (uint32_t output = 0; output < node->output_count; output++) {
        TN_TRY(tn_sequence_add_output(twin, outputs[output]));
    }
    return TN_OK;
}

/* Says whether the second device has refused an operator, and if so keeps the reason. */
static bool note_skip(tn_comparator *comparator, tn_status status) {
    if (status == TN_UNSUPPORTED) {
        (void)snprintf(comparator->skip_reason, sizeof comparator->skip_reason, "%s",
                       tn_status_message());
    }
    return status == TN_UNSUPPORTED;
}

static tn_status add_twin(tn_comparator *comparator, const tn_node *node, tn_tensor **constants) {
    tn_sequence **twin = &comparator->twins[node->index];
    TN_TRY(tn_sequence_create(comparator->second_pool, twin));
    (*twin)->first_node_number = node->index;
    TN_TRY(tn_sequence_check(*twin, comparator->second_queue));
    tn_tensor_id *ids =
        tn_items_allocate((size_t)node->input_count + node->output_count, sizeof *ids);
    TN_TRY_MEMORY(ids);
    tn_status status = build_twin(comparator, node, constants, ids, *twin);
    free(ids);
    if (!note_skip(comparator, status)) {
        return status;
    }
    tn_sequence_release(*twin);
    *twin = NULL;
    return TN_OK;
}

static tn_status add_twins(tn_comparator *comparator) {
    tn_sequence *sequence = comparator->sequence;
    comparator->twins = tn_items_allocate(sequence->node_count, sizeof(tn_sequence *));
    tn_tensor **constants = tn_items_allocate(sequence->link_count, sizeof(tn_tensor *));
    tn_status status = comparator->twins != NULL && constants != NULL ? TN_OK : TN_OUT_OF_MEMORY;
    tn_mutex_lock(&sequence->prepare_lock);
    for (uint32_t index = 0; status == TN_OK && index < sequence->node_count; index++) {
        status = add_twin(comparator, &sequence->nodes[index], constants);
    }
    tn_mutex_unlock(&sequence->prepare_lock);
    release_tensors(constants, sequence->link_count);
    return status;
}

tn_status tn_comparator_create(tn_sequence *sequence, tn_queue *queue, tn_pool *second_pool,
                               tn_queue *second_queue, const tn_comparator_options *options,
                               tn_comparator **out_comparator) {
    TN_REQUIRE(out_comparator);
    *out_comparator = NULL;
    TN_TRY(tn_sequence_check(sequence, queue));
    TN_REQUIRE(second_pool);
    tn_comparator_options chosen;
    TN_TRY(tn_sized_read("tn_comparator_options", options, &chosen, sizeof chosen));
    if (!(chosen.absolute_tolerance >= 0 && chosen.relative_tolerance >= 0)) {
        return tn_fail(TN_INVALID_ARGUMENT, "the tolerances are %g and %g, but must be 0 or more",
                       chosen.absolute_tolerance, chosen.relative_tolerance);
    }
    tn_comparator *comparator = tn_items_allocate(1, sizeof *comparator);
    TN_TRY_MEMORY(comparator);
    *comparator = (tn_comparator){.sequence = tn_sequence_retain(sequence),
                                  .queue = tn_queue_retain(queue),
                                  .second_pool = tn_pool_retain(second_pool),
                                  .second_queue = tn_queue_retain(second_queue),
                                  .options = chosen,
                                  .skip_reason = "the sequence has none"};
    tn_status status = add_twins(comparator);
    if (status != TN_OK) {
        tn_comparator_release(comparator);
        return status;
    }
    atomic_store(&sequence->is_sealed, true);
    *out_comparator = comparator;
    return TN_OK;
}

void tn_comparator_release(tn_comparator *comparator) {
    if (comparator == NULL) {
        return;
    }
    for (uint32_t index = 0; comparator->twins != NULL && index < comparator->sequence->node_count;
         index++) {
        tn_sequence_release(comparator->twins[index]);
    }
    free(comparator->twins);
    tn_sequence_release(comparator->sequence);
    tn_queue_release(comparator->queue);
    tn_queue_release(comparator->second_queue);
    tn_pool_release(comparator->second_pool);
    free(comparator);
}

static void record(tn_comparator *comparator, const tn_node *node, uint32_t output,
                   const tn_tensor *type, const tn_difference *difference) {
    tn_comparison *outcome = &comparator->outcome;
    outcome->flags = TN_COMPARISON_DIFFERS;
    outcome->operator_name = node->op->definition.name;
    outcome->operator_index = node->index;
    outcome->output_index = output;
    outcome->element_index = difference->element_index;
    outcome->first_value = difference->first.value;
    outcome->second_value = difference->second.value;
    int64_t coordinates[TN_MAX_RANK];
    for (uint32_t axis = 0; axis < type->layout.rank; axis++) {
        coordinates[axis] = (int64_t)difference->element_index /
                            tn_layout_strides(&type->layout)[axis] % type->layout.shape[axis];
    }
    char name[96];
    (void)snprintf(comparator->description, sizeof comparator->description,
                   "operator %" PRIu32 " (%s) differs in output %" PRIu32
                   " at %s: %s on %.64s, %s on %.64s",
                   node->index, tn_text_escape(outcome->operator_name, name, sizeof name), output,
                   tn_shape_format(type->layout.rank, coordinates).text, difference->first.text,
                   comparator->sequence->device->name, difference->second.text,
                   tn_pool_get_device(comparator->second_pool)->name);
}

static tn_status compare_output(tn_comparator *comparator, const tn_node *node, uint32_t output,
                                tn_tensor *first, tn_tensor *second) {
    TN_TRY(tn_node_blame(node, tn_tensor_check_alike(first, second)));
    uint64_t size_bytes = tn_layout_size_bytes(&first->layout);
    uint8_t *bytes = NULL;
    TN_TRY(tn_scratch_allocate(2 * size_bytes, &bytes));
    tn_status status = tn_tensor_read(comparator->queue, bytes, first, size_bytes);
    if (status == TN_OK) {
        status = tn_tensor_read(comparator->second_queue, bytes + size_bytes, second, size_bytes);
    }
    tn_difference difference;
    if (status == TN_OK &&
        tn_difference_find(first->dtype, first->layout.element_count, bytes, bytes + size_bytes,
                           &comparator->options, &difference)) {
        record(comparator, node, output, first, &difference);
    }
    free(bytes);
    return status;
}

/* `tensors` has room for the twin's inputs, its outputs and the node's own outputs. */
static tn_status run_twin(tn_comparator *comparator, const tn_run *run, const tn_node *node,
                          tn_tensor **tensors) {
    if (comparator->queue != NULL) {
        TN_TRY(tn_queue_finish(comparator->queue, TN_WAIT_FOREVER));
    }
    uint32_t input_count = 0;
    for (uint32_t input = 0; input < node->input_count; input++) {
        uint32_t link = node->inputs[input];
        if (run->sequence->links[link].kind != TN_LINK_CONSTANT) {
            tn_tensor *source = NULL;
            TN_TRY(tn_run_view(run, link, &source));
            TN_TRY(bring_over(comparator, source, &tensors[input_count++]));
        }
    }
    tn_tensor **seconds = tensors + input_count;
    tn_tensor **firsts = seconds + node->output_count;
    tn_sequence *twin = comparator->twins[node->index];
    /* A device may refuse only some shapes. Planning tells that from a step that fails. */
    tn_schedule *schedule = NULL;
    tn_status status = tn_schedule_find(twin, tensors, &schedule);
    tn_schedule_release(schedule);
    if (note_skip(comparator, status)) {
        comparator->outcome.skipped_count++;
        return TN_OK;
    }
    TN_TRY(status);
    comparator->outcome.compared_count++;
    TN_TRY(tn_sequence_run(twin, comparator->second_queue, tensors, input_count, seconds,
                           node->output_count, NULL));
    tn_sequence_trim(twin);
    for (uint32_t output = 0; output < node->output_count && comparator->outcome.flags == 0;
         output++) {
        TN_TRY(tn_run_view(run, node->first_output + output, &firsts[output]));
        TN_TRY(compare_output(comparator, node, output, firsts[output], seconds[output]));
    }
    return TN_OK;
}

static tn_status observe(void *context, const tn_run *run, const tn_node *node, bool *out_stop) {
    tn_comparator *comparator = context;
    if (comparator->twins[node->index] == NULL) {
        comparator->outcome.skipped_count++;
        return TN_OK;
    }
    size_t count = node->input_count + 2 * (size_t)node->output_count;
    tn_tensor **tensors = tn_items_allocate(count, sizeof(tn_tensor *));
    tn_status status =
        tensors != NULL ? run_twin(comparator, run, node, tensors) : TN_OUT_OF_MEMORY;
    release_tensors(tensors, count);
    *out_stop = comparator->outcome.flags != 0;
    return status;
}

tn_status tn_comparator_run(tn_comparator *comparator, tn_tensor *const *inputs,
                            uint32_t input_count, tn_comparison *comparison) {
    TN_REQUIRE(comparison);
    TN_TRY(tn_sized_write("tn_comparison", comparison, NULL, sizeof *comparison));
    TN_REQUIRE(comparator);
    tn_comparison *outcome = &comparator->outcome;
    *outcome = (tn_comparison){.description = comparator->description};
    uint32_t output_count = comparator->sequence->output_count;
    tn_run run = {.sequence = comparator->sequence,
                  .queue = comparator->queue,
                  .inputs = inputs,
                  .outputs = tn_items_allocate(output_count, sizeof(tn_tensor *)),
                  .observe = observe,
                  .observer_context = comparator};
    tn_status status = run.outputs != NULL ? tn_run_perform(&run, input_count, output_count, NULL)
                                           : TN_OUT_OF_MEMORY;
    release_tensors(run.outputs, output_count);
    TN_TRY(status);
    if (outcome->compared_count == 0) {
        return tn_fail(TN_UNSUPPORTED, "no operator can be compared on %s: %s",
                       tn_pool_get_device(comparator->second_pool)->name, comparator->skip_reason);
    }
    if (outcome->flags == 0) {
        (void)snprintf(comparator->description, sizeof comparator->description,
                       "no difference: %" PRIu32 " compared, %" PRIu32 " skipped",
                       outcome->compared_count, outcome->skipped_count);
    }
    return tn_sized_write("tn_comparison", comparison, outcome, sizeof *outcome);
}
