/* The snapshot as a process: it stays out of the program's way, and survives what it reads. */
#ifndef TN_AGENT_SNAPSHOT_PROCESS_COPY_H
#define TN_AGENT_SNAPSHOT_PROCESS_COPY_H

#include <setjmp.h>

#include "agent/snapshot/process/job.h"
#include "base/containers/map.h"

#pragma GCC visibility push(hidden)

void tn_copy_begin(const tn_job *job);

/* Delivers the answer, or else `problem`. */
_Noreturn void tn_copy_end(const char *problem);

/* Gives up a call that faults, and says whether it ran to its end. May nest. */
bool tn_copy_attempt(void (*run)(uintptr_t argument), uintptr_t argument);

/* These end the snapshot if there is no memory. */
void *tn_copy_allocate(size_t size_bytes);
void *tn_copy_reach(tn_map *map, tn_key key);
void tn_copy_grow(void *items_field, size_t *capacity, size_t item_bytes);

/* An array that grows without a copy. It starts zeroed. */
#define TN_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Adds an item, and gives its address. */
#define tn_list_add(list)                                                                          \
    ((list)->count < (list)->capacity                                                              \
         ? (void)0                                                                                 \
         : tn_copy_grow(&(list)->items, &(list)->capacity, sizeof *(list)->items),                 \
     &(list)->items[(list)->count++])

bool tn_copy_drain(const void *items_field, size_t *count, size_t item_bytes,
                   void (*follow)(uintptr_t index));

/* Attempts each item in order, those added meanwhile too, and leaves the list empty. False if it
 * had none. */
#define tn_list_drain(list, follow)                                                                \
    tn_copy_drain(&(list)->items, &(list)->count, sizeof *(list)->items, follow)

enum {
    TN_MOST_SORTED_WORDS = 5
};

/* By each item's first word. qsort would call malloc. */
void tn_copy_sort(void *items, size_t count, size_t item_bytes);

/* A whole regular file, or NULL. */
const char *tn_copy_map_file(const char *path, size_t *out_size_bytes);

/* Addresses are numbers here, since most are only candidates. */
static inline const void *tn_at(uintptr_t address) {
    return (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline uintptr_t tn_word_at(uintptr_t address) {
    uintptr_t word = 0;
    memcpy(&word, tn_at(address), sizeof word);
    return word;
}

#pragma GCC visibility pop

#endif
