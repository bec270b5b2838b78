/* What only a run with --share has to see: waits that a pause would end, other ways to drop pages,
 * writes to other processes, and forks. */
#ifndef TN_AGENT_HOOKS_SYSTEM_SHARED_RUN_H
#define TN_AGENT_HOOKS_SYSTEM_SHARED_RUN_H

/* Once, after sharing has started. Does nothing if that is off. */
void tn_shared_run_watch(void);

/* Makes a call that came through glibc's `syscall`, which `next` is. */
long tn_shared_run_call(long (*next)(long number, ...), int number, const long arguments[6]);

#endif
