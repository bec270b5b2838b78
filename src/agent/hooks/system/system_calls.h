/* System calls whose effect on pooled pages the heap has to know about. */
#ifndef TN_AGENT_HOOKS_SYSTEM_SYSTEM_CALLS_H
#define TN_AGENT_HOOKS_SYSTEM_SYSTEM_CALLS_H

#include <stddef.h>

/* Before and after a program's madvise. The second is for a run that shares, and gives what the
 * program is to see in place of `result`. Both are safe in a signal handler. */
void tn_advice_begin(void *start, size_t size, int advice);
int tn_advice_finish(void *start, size_t size, int advice, int result);

#endif
