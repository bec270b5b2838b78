/* Replacing the pages under live pieces: by a copy's, or by their own again.
 *
 * The new pages are first mapped elsewhere. Then, behind the barrier, each slice is compared with
 * them or copied to them, and one mremap puts them in its place. Before and after that call the
 * slice holds the same bytes, so the work may stop anywhere. A copy is mapped privately: a later
 * write gets its own page from the kernel, and nobody else sees it. */
#ifndef TN_MEMORY_HEAP_SHARE_SWAP_H
#define TN_MEMORY_HEAP_SHARE_SWAP_H

#include "memory/heap/share/pieces.h"

enum {
    TN_MOST_RUNS = 128
};

/* Neighbouring pieces that become one mapping, so that a huge page can span them. */
typedef struct tn_run {
    tn_piece *first;
    tn_piece *end;
    uint64_t address;
    uint64_t size_bytes;
    uint8_t *staged;
    uint64_t checked_bytes; /* From its start, so much is live and plain memory. */
    uint64_t done_bytes;
    uint64_t moving_bytes; /* Past those, so much may or may not have been moved. */
    bool is_refused;       /* At `done_bytes`. */
} tn_run;

typedef struct tn_swap {
    tn_large *large;
    const char *hazard; /* What ended the latest step before it began, or NULL. */
    uint32_t run_count;
    uint32_t next_run;
    tn_run runs[TN_MOST_RUNS];
} tn_swap;

/* The end of the run that starts at `first`. */
tn_piece *tn_run_find_end(tn_piece *first, const tn_piece *end);

/* Gives a part of a copy huge pages, for whoever maps it as far into one as `address` is. */
void tn_swap_make_huge(int file, uint64_t offset_bytes, uint64_t address, uint64_t size_bytes);

/* Stages some of the pieces that are matched or leaving. False if there are none. */
bool tn_swap_begin(tn_swap *swap, tn_large *large, tn_pieces *pieces);

/* No lock held. Works for a millisecond or a few, if the threads stop within `patience_ns`. With
 * zero they are not stopped, and the caller answers for it that nothing writes. False if it could
 * not.
 */
bool tn_swap_step(tn_swap *swap, uint64_t patience_ns);

/* Brings the pieces' states up to date. Those that were not reached keep theirs. */
void tn_swap_end(tn_swap *swap);

#endif
