/* The system calls that a stop would disturb: some fail with EINTR, and some return a short count.
 */
#ifndef TN_MEMORY_HEAP_SHARE_BARRIER_CALLS_H
#define TN_MEMORY_HEAP_SHARE_BARRIER_CALLS_H

#include <stdbool.h>

/* At start-up, since it may take the loader's lock. */
void tn_calls_find_library(void);

/* Says whether a thread waits in the middle of a write or the like. */
bool tn_call_is_under_way(int process_id, int thread_id);

/* Has a stopped thread go on with its call, unless a signal handler runs first, as if it had not
 * been stopped. The caller traces it, and shares its memory and descriptors. Only on x86-64:
 * AArch64 has forgotten the call by the time that a thread stops. */
void tn_call_mend(int thread_id);

#endif
