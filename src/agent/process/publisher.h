/* The process's end of formats/live/counters.h. A process that the system refuses a segment runs
 * on unseen. */
#ifndef TN_AGENT_PROCESS_PUBLISHER_H
#define TN_AGENT_PROCESS_PUBLISHER_H

#include <stdbool.h>
#include <sys/types.h>

#include "formats/live/counters.h"

#pragma GCC visibility push(hidden)

/* Call once the heap has started, and again in a forked child. */
void tn_publisher_start(bool is_forked);

/* Call after setting TN_WATCH_VARIABLE or TN_RECORDING_VARIABLE in this process. */
void tn_publisher_read_environment(void);

/* NULL if there is no block. */
tn_counters *tn_publisher_get(void);

/* Lets `user` read the block, beside the user that made it. Only those two may do this, so call it
 * before a change of user, and again after it in case that failed. */
void tn_publisher_hand_to(uid_t user);

#pragma GCC visibility pop

#endif
