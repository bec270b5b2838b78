#include "formats/recording/catalog.h"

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
    if (entry == NULL || tn_vector_push(entries, entry) != TN_OK) {
        free(entry);
        return TN_FAIL_RECORDING_MEMORY();
    }
    entry->size_bytes = (uint32_t)size_bytes;
    entry->number = entries->count - 1;
    memcpy(entry->words, bytes, size_bytes);
    tn_entry **added = tn_map_reach(&entries->index, key);
    TN_TRY_MEMORY(added);
    *added = entry;
    *out_number = entry->number;
    return TN_OK;
}

tn_status tn_catalog_initialize(tn_catalog *catalog) {
    catalog->texts.index = catalog->frames.index = catalog->stacks.index = TN_MAP_OF(tn_entry *);
    uint32_t number = 0;
    TN_TRY(tn_entries_add(&catalog->texts, "", 0, &number));
    return tn_entries_add(&catalog->stacks, "", 0, &number);
}

static void destroy_entries(tn_entries *entries) {
    for (uint32_t i = 0; i < entries->count; i++) {
        free(entries->items[i]);
    }
    free(entries->items);
    tn_map_clear(&entries->index);
}

void tn_catalog_destroy(tn_catalog *catalog) {
    destroy_entries(&catalog->texts);
    destroy_entries(&catalog->frames);
    destroy_entries(&catalog->stacks);
}
