/* Finding each settled piece a place in a copy: one that some process offers, or else a new one.
 *
 * A new copy takes several pieces, at the distances that they have in its maker. Workers that load
 * alike then map neighbouring blocks as one, on huge pages. The price is that a copy outlives some
 * of its pieces, so one that no process uses three quarters of is abandoned, and made anew. */
#ifndef TN_MEMORY_HEAP_SHARE_MATCH_H
#define TN_MEMORY_HEAP_SHARE_MATCH_H

#include "memory/heap/share/pieces.h"

typedef struct tn_matching {
    tn_pieces *pieces;
    tn_copies *copies;
    const tn_viewer *viewer;
    uint64_t room_bytes; /* For a new copy, or for pieces that leave a thin one. */
    bool takes_all;      /* Also the blocks that no other process has yet. */
    bool wants_huge;
    const char *problem; /* Set if a copy could not be made. */
} tn_matching;

/* Counts what the pieces use, and closes the copies that they do not. Returns a figure that changes
 * with what would be posted. */
uint64_t tn_match_take_stock(tn_pieces *pieces, tn_copies *copies);

/* The rest needs the board's lock. */
void tn_match_post(const tn_pieces *pieces);

/* Says whether the next call may find anything to do. */
bool tn_match_is_wanted(const tn_matching *work);

/* Makes at most one copy. */
void tn_match(tn_matching *work);

#endif
