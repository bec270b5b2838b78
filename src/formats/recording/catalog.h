/* The distinct texts, frames and stacks of a recording, each with a number. */
#ifndef TN_FORMATS_RECORDING_CATALOG_H
#define TN_FORMATS_RECORDING_CATALOG_H

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "formats/recording/recording.h"

#define TN_FAIL_RECORDING_MEMORY() tn_fail(TN_OUT_OF_MEMORY, "no memory for the recording's tables")

typedef struct tn_entry {
    uint32_t size_bytes;
    uint32_t mark; /* For the catalog's owner. Zero at first. */
    uint32_t number;
    bool is_kept;
    uint32_t words[]; /* Its bytes, and a zero after them. */
} tn_entry;

/* Distinct strings of bytes, numbered from 0. Entries never move. */
typedef struct tn_entries {
    TN_VECTOR(tn_entry *);     /* NULL for one that is forgotten, */
    TN_VECTOR(uint32_t) spare; /* whose number waits here for another. */
    tn_map index;
    uint64_t size_bytes; /* About what the entries take. */
} tn_entries;

TN_MUST_CHECK tn_status tn_entries_add(tn_entries *entries, const void *bytes, size_t size_bytes,
                                       uint32_t *out_number);

/* A frame's entry. */
typedef struct tn_stored_frame {
    uint32_t is_python;
    uint32_t texts[3]; /* File, function and build id. */
    uint32_t line;
    uint32_t address_low;
    uint32_t address_high;
} tn_stored_frame;

typedef struct tn_catalog {
    tn_entries texts;
    tn_entries frames;
    tn_entries stacks;
} tn_catalog;

/* Gives zeroed storage its text 0 and stack 0. Destroy it even after a failure. */
TN_MUST_CHECK tn_status tn_catalog_initialize(tn_catalog *catalog);
void tn_catalog_destroy(tn_catalog *catalog);

/* These two spare an entry, and those that it refers to, from the next call of the third. Number 0
 * of each kind is always spared. The catalog can only be destroyed if that fails. */
void tn_catalog_keep_frame(tn_catalog *catalog, uint32_t frame);
void tn_catalog_keep_stack(tn_catalog *catalog, uint32_t stack);
TN_MUST_CHECK tn_status tn_catalog_forget_rest(tn_catalog *catalog);

static inline uint64_t tn_catalog_count_bytes(const tn_catalog *catalog) {
    return catalog->texts.size_bytes + catalog->frames.size_bytes + catalog->stacks.size_bytes;
}

static inline const char *tn_catalog_text(const tn_catalog *catalog, uint32_t text) {
    return (const char *)catalog->texts.items[text]->words;
}

static inline const tn_stored_frame *tn_catalog_frame(const tn_catalog *catalog, uint32_t frame) {
    return (const tn_stored_frame *)catalog->frames.items[frame]->words;
}

static inline tn_frame_list tn_catalog_stack(const tn_catalog *catalog, uint32_t stack) {
    const tn_entry *entry = catalog->stacks.items[stack];
    return (tn_frame_list){entry->words, entry->size_bytes / (uint32_t)sizeof(uint32_t)};
}

static inline uint64_t tn_stored_frame_address(const tn_stored_frame *frame) {
    return (uint64_t)frame->address_high << 32 | frame->address_low;
}

#endif
