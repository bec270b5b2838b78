/* Live objects by address, with where each was made. It never calls malloc. Callers hold its
 * lock, and an entry stays in place until they drop it or change the table. */
#ifndef TN_MEMORY_CHECK_LEDGER_H
#define TN_MEMORY_CHECK_LEDGER_H

#include "base/containers/map.h"
#include "base/os/lock.h"
#include "base/stacks/stack_trace.h"

typedef struct tn_ledger_entry {
    const void *object;
    const tn_stack_trace *made;
    const tn_stack_trace *released;
    uint64_t size_bytes;
    uint64_t references; /* The owner's to count. */
    uint64_t serial;     /* Entries are numbered from 1 as they are added. */
    uint32_t fork_generation;
    uint8_t kind;
    bool is_open; /* Only such entries are listed. */
} tn_ledger_entry;

typedef struct tn_ledger {
    tn_mutex lock;
    tn_map entries; /* Walk, remove from and clear it as any map. */
    uint64_t last_serial;
} tn_ledger;

#define TN_LEDGER_EMPTY                                                                            \
    { .entries = TN_PAGE_MAP_OF(tn_ledger_entry) }

typedef struct tn_ledger_noun {
    const char *one;
    const char *many;
} tn_ledger_noun;

/* Adds an open entry, in place of any for the same address. NULL if there is no memory. */
tn_ledger_entry *tn_ledger_add(tn_ledger *ledger, const void *object, unsigned kind,
                               const tn_stack_trace *made);
tn_ledger_entry *tn_ledger_find(const tn_ledger *ledger, const void *object);

/* Call it with no lock held. Reports the open entries that this process made,
 * by kind and place, and returns their number. `nouns` is indexed by kind. */
uint64_t tn_ledger_list(tn_ledger *ledger, const tn_ledger_noun *nouns, const char *verdict);

#endif
