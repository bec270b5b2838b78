/* Tells a server's workers from its master, its launchers and its helpers. */
#ifndef TN_TOOLS_WATCH_SOFT_LIMIT_WORKERS_H
#define TN_TOOLS_WATCH_SOFT_LIMIT_WORKERS_H

#include "tools/watch/figures/members.h"

typedef struct tn_kin {
    uint32_t pid;
    uint32_t parent_pid;
    bool is_forked;
    uint64_t command; /* A hash. */
    bool is_worker;
} tn_kin;

/* Fills one entry for each member. */
void tn_workers_find(const tn_members *members, tn_kin *kin);

/* Its second half: sets `is_worker` from the other fields. */
void tn_workers_mark(tn_kin *kin, uint32_t count);

/* Two children of one parent that were started in the same way. */
bool tn_workers_are_alike(const tn_kin *a, const tn_kin *b);

#endif
