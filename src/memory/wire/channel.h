/* A socket with a ring each way. Bulk goes straight between the socket and the caller's memory, so
 * the rings hold only packets' heads and small payloads. One thread uses it at a time. */
#ifndef TN_MEMORY_WIRE_CHANNEL_H
#define TN_MEMORY_WIRE_CHANNEL_H

#include "memory/wire/ring.h"

enum {
    TN_CHANNEL_BATCH_BYTES = 32768,     /* Worth a system call of its own. */
    TN_CHANNEL_SMALL_BULK_BYTES = 8192, /* Cheaper to copy into the ring than to send alone. */
};

typedef struct tn_channel {
    int socket; /* The owner closes it. */
    tn_ring in;
    tn_ring out;
    uint64_t moved_bytes;  /* Both ways, for noticing silence. */
    uint32_t spin_backoff; /* Both are tn_channel_spin's own. */
    uint32_t spins_to_skip;
} tn_channel;

/* Memory that is still to be sent or filled. The calls below advance it. */
typedef struct tn_bulk {
    uint8_t *next;
    size_t left_bytes;
} tn_bulk;

void tn_channel_destroy(tn_channel *channel);

/* These do what they can at once, which may be nothing. */

/* Sends from the ring, and then from `bulk`. */
TN_MUST_CHECK tn_status tn_channel_send(tn_channel *channel, tn_bulk *bulk);
/* Receives into the ring. */
TN_MUST_CHECK tn_status tn_channel_receive(tn_channel *channel);
/* Removes the oldest `size_bytes` of the incoming ring, which may then shrink. */
void tn_channel_consume(tn_channel *channel, size_t size_bytes);
/* Moves what the ring holds to `bulk`. */
void tn_channel_drain(tn_channel *channel, tn_bulk *bulk);
/* Receives into `bulk`, which has room, while the ring is empty. */
TN_MUST_CHECK tn_status tn_channel_receive_bulk(tn_channel *channel, tn_bulk *bulk);

/* Receives what comes within a tenth of a millisecond without sleeping, since waking a thread can
 * cost more than all the rest of a small request. It stops trying on a peer that is seldom so
 * quick. */
TN_MUST_CHECK tn_status tn_channel_spin(tn_channel *channel);

/* These wait, and give TN_TIMED_OUT at the deadline, or once nothing has moved for `patience_ms`.
 */

/* Until the ring holds `size_bytes`. */
TN_MUST_CHECK tn_status tn_channel_await(tn_channel *channel, size_t size_bytes,
                                         uint64_t deadline_ns);
/* Until `bulk` is full. With a NULL address the bytes are dropped. */
TN_MUST_CHECK tn_status tn_channel_read(tn_channel *channel, tn_bulk bulk, uint64_t patience_ms);
/* Until the ring and `bulk` are sent. */
TN_MUST_CHECK tn_status tn_channel_flush(tn_channel *channel, tn_bulk bulk, uint64_t patience_ms);

#endif
