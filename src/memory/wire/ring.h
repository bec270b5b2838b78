/* A queue of bytes in a ring that grows and shrinks. All zeros is empty. The owner guards it. */
#ifndef TN_MEMORY_WIRE_RING_H
#define TN_MEMORY_WIRE_RING_H

#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#include "base/status.h"

enum {
    TN_RING_LEAST_BYTES = 4096
};

typedef struct tn_ring {
    uint8_t *bytes;
    size_t capacity_bytes; /* Zero, or a power of two. */
    size_t head;           /* The index of the oldest byte. */
    size_t held_bytes;
} tn_ring;

void tn_ring_destroy(tn_ring *ring);

/* Makes room for `more_bytes` beside those held. A failure leaves the ring as it was. */
TN_MUST_CHECK tn_status tn_ring_reserve(tn_ring *ring, size_t more_bytes);

/* Gives memory back if the ring is larger than `keep_bytes` and at most an eighth full. */
void tn_ring_shrink(tn_ring *ring, size_t keep_bytes);

/* Appends bytes for which there is room. */
void tn_ring_put(tn_ring *ring, const void *from, size_t size_bytes);

/* Removes the oldest `size_bytes`, which are held, and copies them unless `to` is NULL. */
void tn_ring_take(tn_ring *ring, void *to, size_t size_bytes);

/* Returns the oldest `size_bytes`, which are held, in one piece. It is valid until they are taken
 * or the ring is resized or viewed again. */
const uint8_t *tn_ring_view(tn_ring *ring, size_t size_bytes);

/* For system calls: the held bytes and the room, each in order in two parts that may be empty.
 * After writing to the room, commit what was written. */
void tn_ring_get_held(const tn_ring *ring, struct iovec out_parts[2]);
void tn_ring_get_room(const tn_ring *ring, struct iovec out_parts[2]);
void tn_ring_commit(tn_ring *ring, size_t size_bytes);

#endif
