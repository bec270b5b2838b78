/* The bounds of every live block: the heap's, those in CPython's arenas, and mappings. */
#ifndef TN_AGENT_SNAPSHOT_PROCESS_BLOCKS_H
#define TN_AGENT_SNAPSHOT_PROCESS_BLOCKS_H

#include "agent/snapshot/process/copy.h"

#pragma GCC visibility push(hidden)

typedef enum tn_extent_kind {
    TN_EXTENT_SMALL,
    TN_EXTENT_LARGE,
    TN_EXTENT_OF_PYTHON,
    /* These are never read. */
    TN_EXTENT_MAPPING,
    TN_EXTENT_OF_GPU
} tn_extent_kind;

typedef struct tn_extent {
    uintptr_t start;
    uint64_t size_bytes;
    tn_extent_kind kind;
} tn_extent;

void tn_blocks_gather(const tn_job *job);

/* Finds the block that any number points into. A free one of CPython's is found, and counts as
 * reached. */
bool tn_blocks_find(uintptr_t address, tn_extent *out_extent);

void tn_blocks_visit(void (*visit)(tn_extent extent));

/* Each 16 bytes of the address space have one mark of each kind. */
typedef enum tn_mark {
    TN_MARK_REACHED,
    TN_MARK_SAMPLED, /* On a sampled object, and on the slot that it starts inside. */
    TN_MARK_HELD,    /* On a Python object that no name leads to, and that is no garbage. */
    TN_MARK_GARBAGE,
    TN_MARK_COUNT
} tn_mark;

/* Setting says whether it was clear. */
bool tn_mark_is_set(tn_mark mark, uintptr_t address);
bool tn_mark_set(tn_mark mark, uintptr_t address);

#pragma GCC visibility pop

#endif
