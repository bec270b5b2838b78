/* Planning a sequence for one set of input shapes, and keeping the latest few plans.
 *
 * The planner's steps are the nodes. A node's inputs, outputs and temporary slots are all live in
 * its step, so none of them overlap. */
#include <string.h>

#include "runtime/op/sequence.h"
#include "tenure/plan.h"

/* A run waits for the plan, so the search gets a few milliseconds. */
#define PLANNING_WORK 3000

void tn_schedule_release(tn_schedule *schedule) {
    if (schedule == NULL || !tn_references_drop(&schedule->references)) {
        return;
    }
    for (uint32_t link = 0; link < schedule->link_count; link++) {
        tn_tensor_release(schedule->types[link]);
    }
    for (uint32_t node = 0; node < schedule->node_count; node++) {
        tn_declaration_clear(&schedule->declarations[node]);
    }
    free(schedule->types);
    free(schedule->offsets_bytes);
    free(schedule->declarations);
    free(schedule);
}

static size_t skip_temporary(const tn_declaration *declaration, size_t index) {
    while (index < declaration->slot_count &&
           declaration->slots[index].lifetime == TN_SLOT_TEMPORARY) {
        index++;
    }
    return index;
}

static bool slots_agree(const tn_declared_slot *first, const tn_declared_slot *second) {
    return first->number == second->number && first->lifetime == second->lifetime &&
           first->size_bytes == second->size_bytes &&
           first->alignment_bytes == second->alignment_bytes &&
           first->source_input == second->source_input &&
           strcmp(first->transform_name, second->transform_name) == 0;
}

static bool lasting_slots_agree(const tn_declaration *first, const tn_declaration *second) {
    size_t in_first = skip_temporary(first, 0);
    size_t in_second = skip_temporary(second, 0);
    while (in_first < first->slot_count && in_second < second->slot_count &&
           slots_agree(&first->slots[in_first], &second->slots[in_second])) {
        in_first = skip_temporary(first, in_first + 1);
        in_second = skip_temporary(second, in_second + 1);
    }
    return in_first == first->slot_count && in_second == second->slot_count;
}

/* Prepare has acted on the first declaration, so a later one cannot ask for what is gone. */
static tn_status declare_again(const tn_sequence *sequence, const tn_node *node,
                               tn_schedule *schedule) {
    tn_declaration *declaration = &schedule->declarations[node->index];
    TN_TRY(tn_node_declare(sequence, node, schedule->types, declaration));
    const char *change = NULL;
    if (memcmp(declaration->reads, node->declaration.reads, node->input_count) != 0) {
        change = "reads";
    } else if (!lasting_slots_agree(declaration, &node->declaration)) {
        change = "prepare or persistent slots";
    }
    for (uint32_t link = node->first_output; link < node->first_output + node->output_count;
         link++) {
        if (!tn_dtype_equal(schedule->types[link]->dtype, sequence->types[link]->dtype)) {
            change = "output types";
        }
    }
    return change == NULL
               ? TN_OK
               : tn_fail(TN_INVALID_ARGUMENT,
                         "it declares other %s for these shapes than when it was added", change);
}

static tn_status declare_all(const tn_sequence *sequence, tn_tensor *const *inputs,
                             tn_schedule *schedule) {
    for (uint32_t number = 0; number < sequence->link_count; number++) {
        const tn_link *link = &sequence->links[number];
        if (link->kind == TN_LINK_CONSTANT) {
            schedule->types[number] = tn_tensor_retain(sequence->types[number]);
        } else if (link->kind == TN_LINK_INPUT) {
            const tn_tensor *input = inputs[link->position];
            TN_TRY(tn_tensor_describe(input->dtype, input->layout.rank, input->layout.shape, NULL,
                                      0, &schedule->types[number]));
        }
    }
    for (uint32_t index = 0; index < sequence->node_count; index++) {
        const tn_node *node = &sequence->nodes[index];
        TN_TRY(tn_node_blame(node, declare_again(sequence, node, schedule)));
    }
    return TN_OK;
}

/* What is to be placed, and where each offset goes. */
typedef struct tenants {
    tn_plan_buffer *buffers;
    uint64_t **offsets_bytes;
    size_t count;
} tenants;

static void add_tenant(tenants *list, tn_plan_buffer buffer, uint64_t *offset_bytes) {
    if (buffer.size_bytes != 0) {
        buffer.struct_size = sizeof buffer;
        list->buffers[list->count] = buffer;
        list->offsets_bytes[list->count++] = offset_bytes;
    }
}

static void list_tenants(const tn_sequence *sequence, tn_schedule *schedule, tenants *list) {
    uint64_t alignment_bytes =
        tn_max(TN_LEAST_OPERAND_ALIGNMENT_BYTES, sequence->device->alignment_bytes);
    for (uint32_t number = 0; number < sequence->link_count; number++) {
        const tn_link *link = &sequence->links[number];
        if (link->kind == TN_LINK_INTERMEDIATE) {
            tn_plan_buffer buffer = {.size_bytes =
                                         tn_layout_size_bytes(&schedule->types[number]->layout),
                                     .lower = link->first_node,
                                     .upper = (uint64_t)link->last_node + 1,
                                     .alignment_bytes = alignment_bytes};
            add_tenant(list, buffer, &schedule->offsets_bytes[number]);
        }
    }
    for (uint64_t node = 0; node < sequence->node_count; node++) {
        for (size_t index = 0; index < schedule->declarations[node].slot_count; index++) {
            tn_declared_slot *slot = &schedule->declarations[node].slots[index];
            if (slot->lifetime == TN_SLOT_TEMPORARY) {
                tn_plan_buffer buffer = {.size_bytes = slot->size_bytes,
                                         .lower = node,
                                         .upper = node + 1,
                                         .alignment_bytes = slot->alignment_bytes};
                add_tenant(list, buffer, &slot->offset_bytes);
            }
        }
    }
}

static tn_status place_tenants(const tenants *list, tn_schedule *schedule) {
    tn_plan_options options = {.struct_size = sizeof options, .work_limit = PLANNING_WORK};
    tn_plan *plan = NULL;
    TN_TRY(tn_plan_create(list->buffers, list->count, &options, &plan));
    const uint64_t *offsets_bytes = tn_plan_get_offsets(plan);
    for (size_t index = 0; index < list->count; index++) {
        const tn_plan_buffer *buffer = &list->buffers[index];
        *list->offsets_bytes[index] = offsets_bytes[index];
        schedule->arena_bytes =
            tn_max(schedule->arena_bytes, offsets_bytes[index] + buffer->size_bytes);
        schedule->alignment_bytes = tn_max(schedule->alignment_bytes, buffer->alignment_bytes);
    }
    tn_plan_release(plan);
    return TN_OK;
}

static tn_status lay_out(const tn_sequence *sequence, tn_schedule *schedule) {
    size_t capacity = sequence->link_count;
    for (uint32_t node = 0; node < sequence->node_count; node++) {
        capacity += schedule->declarations[node].slot_count;
    }
    tenants list = {.buffers = tn_items_allocate(capacity, sizeof(tn_plan_buffer)),
                    .offsets_bytes = tn_items_allocate(capacity, sizeof(uint64_t *))};
    tn_status status = TN_OUT_OF_MEMORY;
    if (list.buffers != NULL && list.offsets_bytes != NULL) {
        list_tenants(sequence, schedule, &list);
        status = place_tenants(&list, schedule);
    }
    free(list.buffers);
    free(list.offsets_bytes);
    return status;
}

static tn_status fill(const tn_sequence *sequence, tn_tensor *const *inputs,
                      tn_schedule *schedule) {
    schedule->types = tn_items_allocate(sequence->link_count, sizeof(tn_tensor *));
    schedule->offsets_bytes = tn_items_allocate(sequence->link_count, sizeof(uint64_t));
    schedule->declarations = tn_items_allocate(sequence->node_count, sizeof(tn_declaration));
    if (schedule->types == NULL || schedule->offsets_bytes == NULL ||
        schedule->declarations == NULL) {
        return TN_OUT_OF_MEMORY;
    }
    schedule->link_count = sequence->link_count;
    schedule->node_count = sequence->node_count;
    TN_TRY(declare_all(sequence, inputs, schedule));
    return lay_out(sequence, schedule);
}

static bool suits(const tn_sequence *sequence, const tn_schedule *schedule,
                  tn_tensor *const *inputs) {
    uint32_t position = 0;
    for (uint32_t link = 0; position < sequence->input_count; link++) {
        if (sequence->links[link].kind == TN_LINK_INPUT &&
            !tn_shapes_equal(schedule->types[link], inputs[position++])) {
            return false;
        }
    }
    return true;
}

/* Moves the schedule for `inputs` to the front and retains it. If there is none, `fresh`, which may
 * be NULL, becomes that schedule. */
static tn_schedule *promote(tn_sequence *sequence, tn_tensor *const *inputs, tn_schedule *fresh) {
    tn_schedule **kept = sequence->schedules;
    tn_schedule *evicted = NULL;
    size_t index = 0;
    tn_mutex_lock(&sequence->lock);
    while (index < TN_KEPT_SCHEDULES &&
           (kept[index] == NULL || !suits(sequence, kept[index], inputs))) {
        index++;
    }
    tn_schedule *chosen = index < TN_KEPT_SCHEDULES ? kept[index] : fresh;
    if (chosen != NULL) {
        if (index == TN_KEPT_SCHEDULES) {
            evicted = kept[--index];
            tn_references_add(&chosen->references);
        }
        memmove(kept + 1, kept, index * sizeof(tn_schedule *));
        kept[0] = chosen;
        tn_references_add(&chosen->references);
    }
    tn_mutex_unlock(&sequence->lock);
    tn_schedule_release(evicted);
    return chosen;
}

tn_status tn_schedule_find(tn_sequence *sequence, tn_tensor *const *inputs,
                           tn_schedule **out_schedule) {
    *out_schedule = promote(sequence, inputs, NULL);
    if (*out_schedule != NULL) {
        return TN_OK;
    }
    tn_schedule *fresh = tn_items_allocate(1, sizeof *fresh);
    TN_TRY_MEMORY(fresh);
    atomic_init(&fresh->references, 1);
    tn_status status = fill(sequence, inputs, fresh);
    if (status == TN_OK) {
        *out_schedule = promote(sequence, inputs, fresh);
    }
    tn_schedule_release(fresh);
    return status;
}
