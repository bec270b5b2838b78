/* Counting who needs each constant and each lasting slot. */
#include <inttypes.h>
#include <string.h>

#include "runtime/op/sequence.h"

static tn_link *find_source(const tn_sequence *sequence, const tn_node *node,
                            const tn_declared_slot *slot) {
    return slot->transform != NULL ? &sequence->links[node->inputs[slot->source_input]] : NULL;
}

static bool is_same_transform(const tn_store *store, const tn_declared_slot *slot) {
    return strcmp(store->first_declared->transform_name, slot->transform_name) == 0;
}

/* The node's own earlier slots count too, since it may be given one constant twice. */
static tn_store *find_store(const tn_sequence *sequence, const tn_node *node, size_t index) {
    const tn_declared_slot *slots = node->declaration.slots;
    const tn_link *source = find_source(sequence, node, &slots[index]);
    if (source == NULL) {
        return NULL;
    }
    for (size_t earlier = 0; earlier < index; earlier++) {
        tn_store *store = node->stores[earlier];
        if (store != NULL && find_source(sequence, node, &slots[earlier]) == source &&
            is_same_transform(store, &slots[index])) {
            return store;
        }
    }
    tn_store *store = source->transforms;
    while (store != NULL && !is_same_transform(store, &slots[index])) {
        store = store->next;
    }
    return store;
}

static tn_status take_store(const tn_sequence *sequence, tn_node *node, size_t index) {
    const tn_declared_slot *slot = &node->declaration.slots[index];
    tn_store *store = find_store(sequence, node, index);
    if (store == NULL) {
        store = tn_items_allocate(1, sizeof *store);
        TN_TRY_MEMORY(store);
        store->first_declared = slot;
    } else if (store->first_declared->size_bytes != slot->size_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the transform \"%s\" of input %" PRIu32 " has %" PRIu64
                       " bytes here and %" PRIu64 " in an earlier slot: give each its own name",
                       slot->transform_name, slot->source_input, slot->size_bytes,
                       store->first_declared->size_bytes);
    }
    store->user_count++;
    node->stores[index] = store;
    return TN_OK;
}

static void count_needs(tn_sequence *sequence, const tn_node *node) {
    for (size_t index = 0; index < node->declaration.slot_count; index++) {
        const tn_declared_slot *slot = &node->declaration.slots[index];
        tn_store *store = node->stores[index];
        if (store == NULL) {
            continue;
        }
        tn_link *source = find_source(sequence, node, slot);
        if (source != NULL && store->first_declared == slot) {
            store->next = source->transforms;
            source->transforms = store;
        }
        store->unprepared_count++;
        store->is_persistent |= slot->lifetime == TN_SLOT_PERSISTENT;
        store->alignment_bytes = tn_max(store->alignment_bytes, slot->alignment_bytes);
    }
    for (uint32_t input = 0; input < node->input_count; input++) {
        tn_link *link = &sequence->links[node->inputs[input]];
        if ((node->declaration.reads[input] & TN_READ_IN_PREPARE) != 0) {
            link->unprepared_reader_count++;
        }
        if ((node->declaration.reads[input] & TN_READ_IN_RUN) != 0) {
            link->is_read_in_run = true;
            link->last_node = node->index;
        }
    }
}

tn_status tn_node_join(tn_sequence *sequence, tn_node *node) {
    node->stores = tn_items_allocate(node->declaration.slot_count, sizeof(tn_store *));
    TN_TRY_MEMORY(node->stores);
    for (size_t index = 0; index < node->declaration.slot_count; index++) {
        if (node->declaration.slots[index].lifetime != TN_SLOT_TEMPORARY) {
            TN_TRY(take_store(sequence, node, index));
        }
    }
    count_needs(sequence, node);
    return TN_OK;
}

void tn_node_clear(tn_node *node) {
    tn_release_after_failure(node->release_state, node->state);
    for (size_t index = 0; node->stores != NULL && index < node->declaration.slot_count; index++) {
        tn_store *store = node->stores[index];
        if (store != NULL && --store->user_count == 0) {
            tn_buffer_release(store->buffer);
            free(store);
        }
    }
    free(node->stores);
    free(node->inputs);
    tn_declaration_clear(&node->declaration);
    tn_operator_release(node->op);
}
