/* A process's end of its channel to the collector. One thread at a time may use it. */
#ifndef TN_AGENT_EVENTS_SENDER_H
#define TN_AGENT_EVENTS_SENDER_H

#include <stdbool.h>

#include "formats/live/channel.h"

typedef struct tn_sender {
    tn_channel *_Atomic channel; /* Never unmapped, and missing in a forked child. */
    uint64_t ring_bytes;
    atomic_bool is_open;
    bool is_out_of_patience; /* Until the collector's heartbeat changes from this: */
    uint32_t last_heartbeat;
    const char *key; /* The value of TN_COLLECTOR_VARIABLE. */
} tn_sender;

/* Leaves zeroed storage closed if the collector has gone, or after saying what else is wrong. */
void tn_sender_open(tn_sender *sender, const char *key, bool is_forked);

/* Fills in the time. If the ring stays full for a second, this drops the message and all later
 * ones.
 */
void tn_sender_send(tn_sender *sender, tn_message message, const void *payload);

/* Ends the dropping of messages if there is room again. True if it did: then the next message must
 * be TN_MESSAGE_START. */
bool tn_sender_resume(tn_sender *sender);

/* Says whether a new process would find no collector, as in another network namespace. */
bool tn_sender_is_cut_off(const tn_sender *sender);

/* Waits up to a second until everything sent is in the file. */
void tn_sender_wait_until_saved(tn_sender *sender);

#endif
