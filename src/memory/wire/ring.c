/* A resize copies the held bytes, in order, to the front of new storage. It never extends wrapped
 * bytes in place, so the new capacity has only to hold them. */
#include "memory/wire/ring.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/units.h"

#define LARGEST_BYTES (SIZE_MAX / 4)

enum {
    SPARSE_DIVISOR = 8
};

static void locate(const tn_ring *ring, size_t offset, size_t size_bytes, struct iovec parts[2]) {
    parts[0] = parts[1] = (struct iovec){ring->bytes, 0};
    if (size_bytes != 0) {
        size_t start = (ring->head + offset) & (ring->capacity_bytes - 1);
        parts[0].iov_base = ring->bytes + start;
        parts[0].iov_len = tn_min(size_bytes, ring->capacity_bytes - start);
        parts[1].iov_len = size_bytes - parts[0].iov_len;
    }
}

void tn_ring_get_held(const tn_ring *ring, struct iovec out_parts[2]) {
    locate(ring, 0, ring->held_bytes, out_parts);
}

void tn_ring_get_room(const tn_ring *ring, struct iovec out_parts[2]) {
    locate(ring, ring->held_bytes, ring->capacity_bytes - ring->held_bytes, out_parts);
}

void tn_ring_commit(tn_ring *ring, size_t size_bytes) {
    ring->held_bytes += size_bytes;
}

void tn_ring_put(tn_ring *ring, const void *from, size_t size_bytes) {
    if (size_bytes != 0) {
        struct iovec parts[2];
        locate(ring, ring->held_bytes, size_bytes, parts);
        memcpy(parts[0].iov_base, from, parts[0].iov_len);
        memcpy(parts[1].iov_base, (const uint8_t *)from + parts[0].iov_len, parts[1].iov_len);
        ring->held_bytes += size_bytes;
    }
}

void tn_ring_take(tn_ring *ring, void *to, size_t size_bytes) {
    if (to != NULL && size_bytes != 0) {
        struct iovec parts[2];
        locate(ring, 0, size_bytes, parts);
        memcpy(to, parts[0].iov_base, parts[0].iov_len);
        memcpy((uint8_t *)to + parts[0].iov_len, parts[1].iov_base, parts[1].iov_len);
    }
    ring->held_bytes -= size_bytes;
    ring->head = ring->held_bytes == 0 ? 0 : (ring->head + size_bytes) & (ring->capacity_bytes - 1);
}

static void reverse(uint8_t *bytes, size_t size_bytes) {
    for (size_t i = 0; i < size_bytes / 2; i++) {
        uint8_t kept = bytes[i];
        bytes[i] = bytes[size_bytes - 1 - i];
        bytes[size_bytes - 1 - i] = kept;
    }
}

/* Wrapped bytes are closed up and rotated in place, so that viewing cannot fail. */
const uint8_t *tn_ring_view(tn_ring *ring, size_t size_bytes) {
    if (ring->head + size_bytes > ring->capacity_bytes) {
        size_t older_bytes = ring->capacity_bytes - ring->head;
        size_t newer_bytes = ring->held_bytes - older_bytes;
        memmove(ring->bytes + newer_bytes, ring->bytes + ring->head, older_bytes);
        reverse(ring->bytes, newer_bytes);
        reverse(ring->bytes + newer_bytes, older_bytes);
        reverse(ring->bytes, ring->held_bytes);
        ring->head = 0;
    }
    return ring->head == 0 ? ring->bytes : ring->bytes + ring->head;
}

static size_t choose_capacity(size_t size_bytes) {
    return tn_power_of_two_from(tn_max(size_bytes, TN_RING_LEAST_BYTES));
}

static bool resize(tn_ring *ring, size_t capacity_bytes) {
    tn_ring resized = {malloc(capacity_bytes), capacity_bytes, 0, ring->held_bytes};
    if (resized.bytes == NULL) {
        return false;
    }
    tn_ring_take(ring, resized.bytes, ring->held_bytes);
    free(ring->bytes);
    *ring = resized;
    return true;
}

tn_status tn_ring_reserve(tn_ring *ring, size_t more_bytes) {
    if (more_bytes > ring->capacity_bytes - ring->held_bytes &&
        (more_bytes > LARGEST_BYTES - ring->held_bytes ||
         !resize(ring, choose_capacity(ring->held_bytes + more_bytes)))) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to buffer %s for a connection",
                       TN_SIZE(more_bytes));
    }
    return TN_OK;
}

void tn_ring_shrink(tn_ring *ring, size_t keep_bytes) {
    if (ring->capacity_bytes > keep_bytes &&
        ring->held_bytes <= ring->capacity_bytes / SPARSE_DIVISOR) {
        size_t capacity_bytes = choose_capacity(tn_max(keep_bytes, 2 * ring->held_bytes));
        if (capacity_bytes < ring->capacity_bytes) {
            resize(ring, capacity_bytes);
        }
    }
}

void tn_ring_destroy(tn_ring *ring) {
    free(ring->bytes);
    *ring = (tn_ring){0};
}
