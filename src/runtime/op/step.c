/* What a step can reach. Every operand that a callback gets passes the checks here. */
#include "runtime/op/step.h"

#include <inttypes.h>

#include "base/sized.h"

static const char *name_step(const tn_step *step) {
    static const char *const names[] = {"declare", "prepare", "run"};
    return step->filling != NULL ? "a transform" : names[step->phase];
}

tn_device *tn_step_get_device(const tn_step *step) {
    return step != NULL ? step->sequence->device : NULL;
}

tn_queue *tn_step_get_queue(const tn_step *step) {
    return step != NULL ? step->queue : NULL;
}

uint32_t tn_step_get_input_count(const tn_step *step) {
    return step != NULL ? step->node->input_count : 0;
}

tn_status tn_step_check_input(const tn_step *step, uint32_t input) {
    TN_REQUIRE(step);
    if (input >= step->node->input_count) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "it needs an input %" PRIu32 ", but was added with %" PRIu32 " inputs",
                       input, step->node->input_count);
    }
    return TN_OK;
}

static tn_status clear(tn_operand *operand) {
    TN_REQUIRE(operand);
    return tn_sized_write("tn_operand", operand, NULL, sizeof *operand);
}

static tn_operand describe_link(const tn_step *step, uint32_t link) {
    const tn_tensor *type = step->types[link];
    bool is_constant = step->sequence->links[link].kind == TN_LINK_CONSTANT;
    if (!is_constant && step->phase == TN_PHASE_PREPARE) {
        return (tn_operand){.dtype = type->dtype};
    }
    return (tn_operand){.dtype = type->dtype,
                        .rank = type->layout.rank,
                        .shape = type->layout.shape,
                        .element_count = type->layout.element_count,
                        .size_bytes = tn_layout_size_bytes(&type->layout),
                        .flags = is_constant ? TN_OPERAND_CONSTANT : 0};
}

static tn_status hand_over(const tn_step *step, tn_operand ours, tn_place place,
                           tn_operand *operand) {
    if (ours.size_bytes != 0 && place.buffer != NULL) {
        ours.buffer = place.buffer;
        ours.offset_bytes = place.offset_bytes;
        if (step->queue == NULL) {
            ours.data = tn_buffer_get_host_address(place.buffer) + place.offset_bytes;
        }
    }
    return tn_sized_write("tn_operand", operand, &ours, sizeof ours);
}

tn_status tn_step_describe_input(const tn_step *step, uint32_t input, tn_operand *operand) {
    TN_TRY(clear(operand));
    TN_TRY(tn_step_check_input(step, input));
    return hand_over(step, describe_link(step, step->node->inputs[input]), (tn_place){0}, operand);
}

tn_status tn_step_get_input(const tn_step *step, uint32_t input, tn_operand *operand) {
    static const uint8_t needed[] = {
        [TN_PHASE_PREPARE] = TN_READ_IN_PREPARE, [TN_PHASE_RUN] = TN_READ_IN_RUN};
    TN_TRY(clear(operand));
    TN_TRY(tn_step_check_input(step, input));
    if ((step->declaration->reads[input] & needed[step->phase]) == 0 ||
        (step->filling != NULL && step->filling->source_input != input)) {
        return tn_fail(TN_INVALID_ARGUMENT, "input %" PRIu32 " is not declared as read in %s",
                       input, name_step(step));
    }
    uint32_t link = step->node->inputs[input];
    tn_place place = step->phase == TN_PHASE_RUN ? tn_run_locate(step->run, link)
                                                 : step->sequence->links[link].place;
    return hand_over(step, describe_link(step, link), place, operand);
}

tn_status tn_step_get_output(const tn_step *step, uint32_t output, tn_operand *operand) {
    TN_TRY(clear(operand));
    TN_REQUIRE(step);
    if (step->phase != TN_PHASE_RUN || step->filling != NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s cannot reach an output", name_step(step));
    }
    if (output >= step->node->output_count) {
        return tn_fail(TN_INVALID_ARGUMENT, "output %" PRIu32 " is not declared", output);
    }
    uint32_t link = step->node->first_output + output;
    return hand_over(step, describe_link(step, link), tn_run_locate(step->run, link), operand);
}

static tn_status check_reach(const tn_step *step, const tn_declared_slot *slot) {
    static const char *const lifetimes[] = {"temporary", "prepare", "persistent"};
    uint32_t own_lifetime = step->phase == TN_PHASE_RUN ? TN_SLOT_TEMPORARY : TN_SLOT_PREPARE;
    if (step->phase == TN_PHASE_DECLARE ||
        (slot->lifetime != own_lifetime && slot->lifetime != TN_SLOT_PERSISTENT)) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s cannot reach slot %" PRIu32 ", a %s slot",
                       name_step(step), slot->number, lifetimes[slot->lifetime]);
    }
    const tn_declared_slot *filling = step->filling;
    if (filling != NULL && (slot > filling || slot->transform == NULL ||
                            slot->source_input != filling->source_input)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the transform of slot %" PRIu32 " cannot reach slot %" PRIu32
                       ", which is not an earlier transform of the same input",
                       filling->number, slot->number);
    }
    return TN_OK;
}

/* A later declaration has the first one's lasting slots in the same order, but its temporary ones
 * may come and go between them. */
static tn_place locate_slot(const tn_step *step, const tn_declared_slot *slot) {
    if (slot->lifetime == TN_SLOT_TEMPORARY) {
        return (tn_place){step->run->arena, slot->offset_bytes};
    }
    size_t index = 0;
    while (step->node->declaration.slots[index].number != slot->number) {
        index++;
    }
    return (tn_place){step->node->stores[index]->buffer, 0};
}

tn_status tn_step_get_slot(const tn_step *step, uint32_t slot, tn_operand *operand) {
    TN_TRY(clear(operand));
    TN_REQUIRE(step);
    for (size_t index = 0; index < step->declaration->slot_count; index++) {
        const tn_declared_slot *declared = &step->declaration->slots[index];
        if (declared->number == slot) {
            TN_TRY(check_reach(step, declared));
            tn_operand ours = {.dtype = {TN_DTYPE_UINT, 8, 1},
                               .rank = 1,
                               .shape = (const int64_t *)&declared->size_bytes,
                               .element_count = declared->size_bytes,
                               .size_bytes = declared->size_bytes};
            return hand_over(step, ours, locate_slot(step, declared), operand);
        }
    }
    return tn_fail(TN_INVALID_ARGUMENT, "slot %" PRIu32 " is not declared", slot);
}

tn_status tn_step_set_state(tn_step *step, void *state, tn_release_callback release) {
    if (step == NULL || step->phase != TN_PHASE_PREPARE || step->filling != NULL ||
        step->node->state != NULL || step->node->release_state != NULL) {
        tn_release_after_failure(release, state);
        return tn_fail(TN_INVALID_ARGUMENT, "only `prepare` can keep a state, and only one");
    }
    step->node->state = state;
    step->node->release_state = release;
    return TN_OK;
}

void *tn_step_get_state(const tn_step *step) {
    return step != NULL && step->phase != TN_PHASE_DECLARE ? step->node->state : NULL;
}
