#include "formats/recording/catalog.h"

#include "base/arithmetic.h"

enum {
    OVERHEAD_BYTES = 80 /* Of an entry, with its places in the list and the index. */
};

static tn_status add_to_index(tn_entries *entries, tn_key key, tn_entry *entry) {
    while (tn_map_find(&entries->index, key) != NULL) {
        key.space++;
    }
    tn_entry **added = tn_map_reach(&entries->index, key);
    TN_TRY_MEMORY(added);
    *added = entry;
    entries->size_bytes += entry->size_bytes + OVERHEAD_BYTES;
    return TN_OK;
}

/* Entries are found by their hash, and a count of the earlier ones with that hash. */
tn_status tn_entries_add(tn_entries *entries, const void *bytes, size_t size_bytes,
                         uint32_t *out_number) {
    tn_key key = {.id = tn_hash_bytes(0, bytes, size_bytes)};
    for (tn_entry **known; (known = tn_map_find(&entries->index, key)) != NULL; key.space++) {
        if ((*known)->size_bytes == size_bytes && memcmp((*known)->words, bytes, size_bytes) == 0) {
            *out_number = (*known)->number;
            return TN_OK;
        }
    }
    tn_entry *entry = calloc(1, sizeof *entry + size_bytes + 1);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    if (entry == NULL || (entries->spare.count == 0 && tn_vector_extend(entries) != TN_OK)) {
        free(entry);
        return TN_FAIL_RECORDING_MEMORY();
    }
    entry->size_bytes = (uint32_t)size_bytes;
    entry->number = entries->spare.count == 0 ? entries->count - 1
                                              : entries->spare.items[--entries->spare.count];
    entries->items[entry->number] = entry;
    memcpy(entry->words, bytes, size_bytes);
    *out_number = entry->number;
    return add_to_index(entries, key, entry);
}

tn_status tn_catalog_initialize(tn_catalog *catalog) {
    catalog->texts.index = catalog->frames.index = catalog->stacks.index = TN_MAP_OF(tn_entry *);
    uint32_t number = 0;
    TN_TRY(tn_entries_add(&catalog->texts, "", 0, &number));
    return tn_entries_add(&catalog->stacks, "", 0, &number);
}

void tn_catalog_keep_frame(tn_catalog *catalog, uint32_t frame) {
    if (frame < catalog->frames.count) {
        catalog->frames.items[frame]->is_kept = true;
        const tn_stored_frame *stored = tn_catalog_frame(catalog, frame);
        for (size_t i = 0; i < TN_COUNT_OF(stored->texts); i++) {
            catalog->texts.items[stored->texts[i]]->is_kept = true;
        }
    }
}

void tn_catalog_keep_stack(tn_catalog *catalog, uint32_t stack) {
    tn_entry *entry = catalog->stacks.items[stack];
    tn_frame_list list = tn_catalog_stack(catalog, stack);
    for (uint32_t i = 0; !entry->is_kept && i < list.count; i++) {
        tn_catalog_keep_frame(catalog, list.frames[i]);
    }
    entry->is_kept = true;
}

static tn_status forget_entries(tn_entries *entries) {
    tn_map_clear(&entries->index);
    entries->size_bytes = 0;
    for (uint32_t i = 0; i < entries->count; i++) {
        tn_entry *entry = entries->items[i];
        if (entry != NULL && (entry->is_kept || i == 0)) {
            entry->is_kept = false;
            tn_key key = {.id = tn_hash_bytes(0, entry->words, entry->size_bytes)};
            TN_TRY(add_to_index(entries, key, entry));
        } else if (entry != NULL) {
            TN_TRY(tn_vector_push(&entries->spare, i));
            free(entry);
            entries->items[i] = NULL;
        }
    }
    return TN_OK;
}

tn_status tn_catalog_forget_rest(tn_catalog *catalog) {
    tn_catalog_keep_frame(catalog, 0);
    TN_TRY(forget_entries(&catalog->stacks));
    TN_TRY(forget_entries(&catalog->frames));
    return forget_entries(&catalog->texts);
}

static void destroy_entries(tn_entries *entries) {
    for (uint32_t i = 0; i < entries->count; i++) {
        free(entries->items[i]);
    }
    free(entries->items);
    free(entries->spare.items);
    tn_map_clear(&entries->index);
}

void tn_catalog_destroy(tn_catalog *catalog) {
    destroy_entries(&catalog->texts);
    destroy_entries(&catalog->frames);
    destroy_entries(&catalog->stacks);
}
