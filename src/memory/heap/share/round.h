/* One round of sharing: see what has settled, tell the others, and fold what they have too. */
#ifndef TN_MEMORY_HEAP_SHARE_ROUND_H
#define TN_MEMORY_HEAP_SHARE_ROUND_H

#include "memory/heap/share/swap.h"

typedef struct tn_round_options {
    bool may_pause;
    bool is_safe_moment; /* The program says that nothing writes, and waits. */
    bool is_loading;     /* The heap has just grown to a new height. */
    bool is_pressed;     /* And the cgroup is filling up. */
    uint64_t room_bytes;
} tn_round_options;

/* Zeroed at first, apart from the first two. One thread uses it at a time. */
typedef struct tn_rounds {
    tn_large *large;
    _Atomic uint32_t *stop; /* Not zero, with a wake, to end the round soon. */
    const char *problem;    /* Why the latest round could not share, or NULL. */
    int examined_by;
    uint64_t searched_ns; /* For globals. */
    int posted_by;
    uint64_t posted_stock;
    uint64_t seen_edition;
    uint32_t missed_count; /* Of barriers in a row. */
    unsigned current;
    tn_swap swap;
    tn_copies copies;
    tn_pieces lists[2];
} tn_rounds;

/* No lock held, and signals blocked. True if another round would probably get further at once. */
bool tn_round_run(tn_rounds *rounds, tn_round_options options);

/* No lock held. Publishes and returns the bytes that lie on shared copies. */
uint64_t tn_rounds_show(const tn_rounds *rounds);

#endif
