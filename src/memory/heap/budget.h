/* --limit auto: the pool grows only into room that the cgroup has at that moment. */
#ifndef TN_MEMORY_HEAP_BUDGET_H
#define TN_MEMORY_HEAP_BUDGET_H

#include "memory/heap/large/large.h"

/* tn_heap_serve, or TN_LIMIT_EXCEEDED. May wait about a second for other processes' caches. */
TN_MUST_CHECK tn_status tn_budget_serve(tn_heap_call *call);

/* Gives the cache back if the cgroup is nearly full. */
void tn_budget_relieve(void);

/* Call the first at start-up and the second in a forked child. */
void tn_budget_initialize(void);
void tn_budget_reset(void);

#endif
