/* A table of objects by address, with where each was made. All zeros is empty. Callers hold its
 * lock, and an entry stays in place until they drop it or change the table. */
#ifndef TN_MEMORY_CHECK_LEDGER_H
#define TN_MEMORY_CHECK_LEDGER_H

#include "base/os/lock.h"
#include "memory/check/trail.h"

typedef struct tn_ledger_entry {
    const void *object; /* NULL in an empty slot. */
    const tn_trail *made;
    const tn_trail *released;
    uint64_t size_bytes;
    uint64_t references; /* The owner's to count. */
    uint32_t fork_generation;
    uint8_t kind;
    bool is_open; /* Only such entries are listed. */
} tn_ledger_entry;

typedef struct tn_ledger {
    tn_mutex lock;
    tn_ledger_entry *entries;
    uint64_t capacity;
    uint64_t count;
} tn_ledger;

typedef struct tn_ledger_noun {
    const char *one;
    const char *many;
} tn_ledger_noun;

/* Adds an open entry, in place of any for the same address. NULL if there is no memory. */
tn_ledger_entry *tn_ledger_add(tn_ledger *ledger, const void *object, unsigned kind,
                               const tn_trail *made);
tn_ledger_entry *tn_ledger_find(const tn_ledger *ledger, const void *object);
void tn_ledger_remove(tn_ledger *ledger, tn_ledger_entry *entry);

/* In ledger_list.c. Call it with no lock held. Reports the open entries that this process made,
 * by kind and place, and returns their number. `nouns` is indexed by kind. */
uint64_t tn_ledger_list(tn_ledger *ledger, const tn_ledger_noun *nouns, const char *verdict);

#endif
