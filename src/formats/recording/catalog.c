#include "formats/recording/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/hash.h"

enum {
    FIRST_CAPACITY = 64,
    MOST_CAPACITY = 1 << 30
};

/* The slot that holds these bytes, or the empty one where they belong. */
static tn_entry **find_slot(const tn_entries *entries, uint32_t hash, const void *bytes,
                            size_t size_bytes) {
    for (uint32_t index = hash;; index++) {
        tn_entry **slot = &entries->slots[index & (entries->slot_count - 1)];
        if (*slot == NULL || ((*slot)->hash == hash && (*slot)->size_bytes == size_bytes &&
                              memcmp((*slot)->words, bytes, size_bytes) == 0)) {
            return slot;
        }
    }
}

static tn_status grow(tn_entries *entries) {
    uint32_t slot_count = entries->slot_count == 0 ? FIRST_CAPACITY : 2 * entries->slot_count;
    tn_entry **items = slot_count > MOST_CAPACITY
                           ? NULL
                           : realloc(entries->items, slot_count / 2 * sizeof(tn_entry *));
    if (items == NULL) {
        return TN_FAIL_RECORDING_MEMORY();
    }
    entries->items = items;
    tn_entry **slots = calloc(slot_count, sizeof(tn_entry *));
    if (slots == NULL) {
        return TN_FAIL_RECORDING_MEMORY();
    }
    free(entries->slots);
    entries->slots = slots;
    entries->slot_count = slot_count;
    for (uint32_t i = 0; i < entries->count; i++) {
        *find_slot(entries, items[i]->hash, items[i]->words, items[i]->size_bytes) = items[i];
    }
    return TN_OK;
}

tn_status tn_entries_add(tn_entries *entries, const void *bytes, size_t size_bytes,
                         uint32_t *out_number) {
    if (entries->count == entries->slot_count / 2) {
        TN_TRY(grow(entries));
    }
    uint32_t hash = (uint32_t)tn_hash_bytes(0, bytes, size_bytes);
    tn_entry **slot = find_slot(entries, hash, bytes, size_bytes);
    if (*slot == NULL) {
        tn_entry *entry = calloc(1, sizeof *entry + size_bytes + 1);
        if (entry == NULL) {
            return TN_FAIL_RECORDING_MEMORY();
        }
        entry->hash = hash;
        entry->size_bytes = (uint32_t)size_bytes;
        entry->number = entries->count++;
        memcpy(entry->words, bytes, size_bytes);
        entries->items[entry->number] = entry;
        *slot = entry;
    }
    *out_number = (*slot)->number;
    return TN_OK;
}

tn_status tn_catalog_initialize(tn_catalog *catalog) {
    uint32_t number = 0;
    TN_TRY(tn_entries_add(&catalog->texts, "", 0, &number));
    return tn_entries_add(&catalog->stacks, "", 0, &number);
}

static void destroy_entries(tn_entries *entries) {
    for (uint32_t i = 0; i < entries->count; i++) {
        free(entries->items[i]);
    }
    free(entries->items);
    free(entries->slots);
}

void tn_catalog_destroy(tn_catalog *catalog) {
    destroy_entries(&catalog->texts);
    destroy_entries(&catalog->frames);
    destroy_entries(&catalog->stacks);
}
