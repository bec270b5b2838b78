/* Growing only into the room that the cgroup has at that moment. */
#ifndef TN_MEMORY_HEAP_BUDGET_H
#define TN_MEMORY_HEAP_BUDGET_H

#include "memory/heap/large/way.h"

/* tn_heap_route, or TN_LIMIT_EXCEEDED. May wait about a second for other processes' caches. */
TN_MUST_CHECK tn_status tn_budget_serve(tn_heap_call *call);

/* The share of its limit that the cgroup uses; zero if it has none. */
double tn_budget_read_pressure(void);

/* Gives the cache back if the cgroup is nearly full. */
void tn_budget_relieve(void);

/* Call the first at start-up, with NULL for the process's own cgroup, and the second in a child. */
void tn_budget_initialize(const char *folder);
void tn_budget_reset(void);

/* Once, after a cgroup could not be read, this gives the folder that was tried; otherwise NULL. */
const char *tn_budget_take_unreadable(void);

#endif
