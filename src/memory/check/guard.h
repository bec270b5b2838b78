/* Checked blocks of host memory.
 *
 * A block has pages of its own, ends as near to their end as its alignment allows, and has
 * inaccessible addresses on both sides. The rest of its first and last page is a margin of known
 * bytes, which is compared on release. A released block loses its pages and keeps its addresses in
 * a quarantine, so that costs no memory and any touch faults.
 *
 * Such a block takes two of the process's mappings. Past a budget, blocks have only margins, and
 * are filled with poison in quarantine, which is compared when they leave it. Thread-safe. */
#ifndef TN_MEMORY_CHECK_GUARD_H
#define TN_MEMORY_CHECK_GUARD_H

#include <stdbool.h>

#include "base/stacks/stack_trace.h"

typedef struct tn_guard_block {
    uint8_t *start; /* NULL in a record that is not in use. */
    uint64_t size_bytes;
    uint32_t margin_before_bytes;
    uint32_t margin_after_bytes;
    const tn_stack_trace *allocated;
    const tn_stack_trace *released;
    uint32_t next_in_quarantine;
    bool has_guard_pages;
    bool is_released;
} tn_guard_block;

static inline uint64_t tn_guard_held_bytes(const tn_guard_block *block) {
    return block->margin_before_bytes + block->size_bytes + block->margin_after_bytes;
}

/* Returns the block's number and a copy of its record, or zero if the system refuses. */
uint32_t tn_guard_allocate(uint64_t size_bytes, uint64_t alignment_bytes, bool zeroed,
                           tn_guard_block *out_block);

/* Note the caller as the one who released a block that a queue still uses, or took it back. */
void tn_guard_note_release(uint32_t id);
void tn_guard_note_reuse(uint32_t id);

/* Quarantines a block and returns the bytes that it held. Damage waits for tn_damage_report. */
uint64_t tn_guard_release(uint32_t id);

/* Looks for damage in every block. */
void tn_guard_sweep(void);

/* Copies the record of the block whose addresses, guards included, hold `address`. Takes time in
 * proportion to the blocks. Safe in a signal handler. */
bool tn_guard_find(const void *address, tn_guard_block *out_block);

/* Around a fork, where the callers' own locks do not already keep other threads out. */
void tn_guard_lock(void);
void tn_guard_unlock(void);

#endif
