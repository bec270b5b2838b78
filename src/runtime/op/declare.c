/* The calls of an operator's `declare`, and the checks on what it has said. */
#include <inttypes.h>
#include <string.h>

#include "base/sized.h"
#include "runtime/op/step.h"

static tn_status check_declaring(const tn_step *step) {
    TN_REQUIRE(step);
    if (step->phase != TN_PHASE_DECLARE) {
        return tn_fail(TN_INVALID_ARGUMENT, "only an operator's `declare` can declare anything");
    }
    return TN_OK;
}

tn_status tn_step_declare_read(tn_step *step, uint32_t input, uint32_t reads) {
    TN_TRY(check_declaring(step));
    TN_TRY(tn_step_check_input(step, input));
    if ((reads & ~(TN_READ_IN_PREPARE | TN_READ_IN_RUN)) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown read flags in 0x%" PRIx32, reads);
    }
    if ((reads & TN_READ_IN_PREPARE) != 0 &&
        step->sequence->links[step->node->inputs[input]].kind != TN_LINK_CONSTANT) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "prepare cannot read input %" PRIu32 ", which changes from run to run",
                       input);
    }
    step->declaration->reads[input] |= reads;
    return TN_OK;
}

tn_status tn_step_declare_output(tn_step *step, uint32_t output, tn_dtype dtype, uint32_t rank,
                                 const int64_t *shape) {
    TN_TRY(check_declaring(step));
    if (output >= step->node->output_count) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "it has an output %" PRIu32 ", but was added with %" PRIu32 " outputs",
                       output, step->node->output_count);
    }
    tn_tensor **type = &step->types[step->node->first_output + output];
    if (*type != NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "output %" PRIu32 " is declared twice", output);
    }
    return tn_tensor_describe(dtype, rank, shape, NULL, 0, type);
}

static tn_status read_transform(const tn_step *step, const tn_slot_options *options,
                                tn_declared_slot *slot) {
    const char *name = options->transform_name;
    if (name == NULL && options->transform == NULL) {
        return TN_OK;
    }
    size_t name_bytes = name != NULL ? strnlen(name, sizeof slot->transform_name) : 0;
    if (options->transform == NULL || name_bytes == 0 || name_bytes > TN_MAX_TRANSFORM_NAME_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "slot %" PRIu32 " needs both a transform and a name of 1 to %d bytes for it",
                       slot->number, TN_MAX_TRANSFORM_NAME_BYTES);
    }
    TN_TRY(tn_step_check_input(step, options->source_input));
    slot->transform = options->transform;
    slot->source_input = options->source_input;
    memcpy(slot->transform_name, name, name_bytes);
    return TN_OK;
}

static tn_status check_unique(const tn_step *step, const tn_declared_slot *slot) {
    for (size_t index = 0; index < step->declaration->slot_count; index++) {
        const tn_declared_slot *other = &step->declaration->slots[index];
        if (other->number == slot->number) {
            return tn_fail(TN_INVALID_ARGUMENT, "slot %" PRIu32 " is declared twice", slot->number);
        }
        if (slot->transform != NULL && other->transform != NULL &&
            other->source_input == slot->source_input &&
            strcmp(other->transform_name, slot->transform_name) == 0) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "slots %" PRIu32 " and %" PRIu32 " have the same transform",
                           other->number, slot->number);
        }
    }
    return TN_OK;
}

tn_status tn_step_declare_slot(tn_step *step, uint32_t slot, const tn_slot_options *options) {
    TN_TRY(check_declaring(step));
    tn_slot_options chosen;
    TN_TRY(tn_sized_read("tn_slot_options", options, &chosen, sizeof chosen));
    if (chosen.lifetime > TN_SLOT_PERSISTENT || chosen.size_bytes > INT64_MAX) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "slot %" PRIu32 " cannot have lifetime %" PRIu32 " and %" PRIu64 " bytes",
                       slot, chosen.lifetime, chosen.size_bytes);
    }
    TN_TRY(tn_buffer_check_request(NULL, chosen.alignment_bytes, &(uint64_t){0}));
    uint64_t least_bytes =
        tn_max(TN_LEAST_OPERAND_ALIGNMENT_BYTES, step->sequence->device->alignment_bytes);
    tn_declared_slot declared = {.number = slot,
                                 .lifetime = chosen.lifetime,
                                 .size_bytes = chosen.size_bytes,
                                 .alignment_bytes = tn_max(chosen.alignment_bytes, least_bytes)};
    TN_TRY(read_transform(step, &chosen, &declared));
    TN_TRY(check_unique(step, &declared));
    tn_declaration *declaration = step->declaration;
    TN_TRY(tn_items_reserve(declaration->slots, declaration->slot_count, declaration->slot_capacity,
                            1));
    declaration->slots[declaration->slot_count++] = declared;
    return TN_OK;
}

static tn_status check_complete(const tn_step *step) {
    for (uint32_t output = 0; output < step->node->output_count; output++) {
        if (step->types[step->node->first_output + output] == NULL) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "it was added with %" PRIu32 " outputs, but declares no output %" PRIu32,
                           step->node->output_count, output);
        }
    }
    for (size_t index = 0; index < step->declaration->slot_count; index++) {
        const tn_declared_slot *slot = &step->declaration->slots[index];
        bool in_run = slot->lifetime == TN_SLOT_TEMPORARY;
        if (slot->transform != NULL && (step->declaration->reads[slot->source_input] &
                                        (in_run ? TN_READ_IN_RUN : TN_READ_IN_PREPARE)) == 0) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "slot %" PRIu32 " is a transform of input %" PRIu32
                           ", which is not declared as read in %s",
                           slot->number, slot->source_input, in_run ? "run" : "prepare");
        }
        if (slot->lifetime == TN_SLOT_PERSISTENT && slot->size_bytes != 0 &&
            slot->transform == NULL && step->node->op->definition.prepare == NULL) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "nothing can fill the persistent slot %" PRIu32
                           ": it needs a transform, or the operator a `prepare`",
                           slot->number);
        }
    }
    return TN_OK;
}

tn_status tn_node_declare(const tn_sequence *sequence, const tn_node *node, tn_tensor **types,
                          tn_declaration *out_declaration) {
    *out_declaration = (tn_declaration){.reads = tn_items_allocate(node->input_count, 1)};
    TN_TRY_MEMORY(out_declaration->reads);
    tn_step step = {.phase = TN_PHASE_DECLARE,
                    .sequence = sequence,
                    .node = (tn_node *)node,
                    .types = types,
                    .declaration = out_declaration};
    const tn_operator_definition *definition = &node->op->definition;
    TN_TRY(definition->declare(definition->context, &step));
    if (node->calls_function) {
        memset(out_declaration->reads, TN_READ_IN_RUN, node->input_count);
        out_declaration->slot_count = 0;
    }
    return check_complete(&step);
}

void tn_declaration_clear(tn_declaration *declaration) {
    free(declaration->reads);
    free(declaration->slots);
    *declaration = (tn_declaration){0};
}

tn_status tn_node_blame(const tn_node *node, tn_status status) {
    if (status != TN_OK) {
        tn_status_set_message("operator %" PRIu32 " (%.95s): %s", node->number,
                              node->op->definition.name, tn_status_message());
    }
    return status;
}
