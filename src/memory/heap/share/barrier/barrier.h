/* Doing something while no thread of the process can write, not even inside a system call.
 *
 * A helper process that shares our memory stops every other thread with ptrace, which needs no
 * privilege. The helper also does the work itself. Threads go on only when it lets them or is dead,
 * so whoever is killed and whenever, no step of the work runs beside them. It lives for one call,
 * sends no SIGCHLD, and is hidden from wait(). One thread calls at a time, with signals blocked. */
#ifndef TN_MEMORY_HEAP_SHARE_BARRIER_BARRIER_H
#define TN_MEMORY_HEAP_SHARE_BARRIER_BARRIER_H

#include <stdbool.h>
#include <stdint.h>

#define TN_BARRIER_HELPER_NAME "tenure-pause"

/* Call at start-up, while a copy of the process is cheap. Finds out whether a system-call filter
 * kills for ptrace: before Linux 5.16 the helper's death by that would take the program with it. */
void tn_barrier_prepare(void);

/* Why there can be no barrier, as a phrase that follows the process's name, or NULL. Stops nothing.
 */
const char *tn_barrier_find_obstacle(void);

/* Runs `work` if all threads stop within `patience_ns`. It must take no lock, and may end at any
 * instruction. True if it ran to its end. */
bool tn_barrier_run(void (*work)(void *context), void *context, uint64_t patience_ns);

#endif
