#include "memory/wire/channel.h"

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/os/socket.h"

#define SPIN_NS (TN_NS_PER_MS / 10)

enum {
    MOST_SKIPPED_SPINS = 255,
    KEPT_RING_BYTES = 2 * TN_CHANNEL_BATCH_BYTES
};

void tn_channel_destroy(tn_channel *channel) {
    tn_ring_destroy(&channel->in);
    tn_ring_destroy(&channel->out);
}

static void advance(tn_bulk *bulk, size_t size_bytes) {
    if (bulk->next != NULL) {
        bulk->next += size_bytes;
    }
    bulk->left_bytes -= size_bytes;
}

tn_status tn_channel_send(tn_channel *channel, tn_bulk *bulk) {
    if (channel->out.held_bytes == 0 && bulk->left_bytes == 0) {
        return TN_OK;
    }
    struct iovec parts[3];
    tn_ring_get_held(&channel->out, parts);
    parts[2] = (struct iovec){bulk->next, bulk->left_bytes};
    size_t sent_bytes = 0;
    TN_TRY(tn_socket_send(channel->socket, parts, TN_COUNT_OF(parts), &sent_bytes));
    size_t ring_bytes = tn_min(sent_bytes, channel->out.held_bytes);
    tn_ring_take(&channel->out, NULL, ring_bytes);
    tn_ring_shrink(&channel->out, KEPT_RING_BYTES);
    advance(bulk, sent_bytes - ring_bytes);
    channel->moved_bytes += sent_bytes;
    return TN_OK;
}

/* The ring grows with what arrives, never with what a length promises. */
tn_status tn_channel_receive(tn_channel *channel) {
    TN_TRY(tn_ring_reserve(&channel->in, TN_CHANNEL_BATCH_BYTES / 2));
    struct iovec parts[2];
    tn_ring_get_room(&channel->in, parts);
    size_t received_bytes = 0;
    TN_TRY(tn_socket_receive(channel->socket, parts, TN_COUNT_OF(parts), &received_bytes));
    tn_ring_commit(&channel->in, received_bytes);
    channel->moved_bytes += received_bytes;
    return TN_OK;
}

void tn_channel_consume(tn_channel *channel, size_t size_bytes) {
    tn_ring_take(&channel->in, NULL, size_bytes);
    tn_ring_shrink(&channel->in, KEPT_RING_BYTES);
}

void tn_channel_drain(tn_channel *channel, tn_bulk *bulk) {
    size_t size_bytes = tn_min(bulk->left_bytes, channel->in.held_bytes);
    tn_ring_take(&channel->in, bulk->next, size_bytes);
    advance(bulk, size_bytes);
}

tn_status tn_channel_receive_bulk(tn_channel *channel, tn_bulk *bulk) {
    struct iovec part = {bulk->next, bulk->left_bytes};
    size_t received_bytes = 0;
    TN_TRY(tn_socket_receive(channel->socket, &part, 1, &received_bytes));
    advance(bulk, received_bytes);
    channel->moved_bytes += received_bytes;
    return TN_OK;
}

tn_status tn_channel_spin(tn_channel *channel) {
    if (channel->spins_to_skip > 0) {
        channel->spins_to_skip--;
        return TN_OK;
    }
    uint64_t moved_bytes = channel->moved_bytes;
    uint64_t deadline_ns = tn_os_now_ns() + SPIN_NS;
    while (channel->moved_bytes == moved_bytes && tn_os_now_ns() < deadline_ns) {
        TN_TRY(tn_channel_receive(channel));
    }
    if (channel->moved_bytes != moved_bytes) {
        channel->spin_backoff /= 2;
    } else {
        channel->spins_to_skip = channel->spin_backoff;
        channel->spin_backoff = (uint32_t)tn_min(2 * channel->spin_backoff + 1, MOST_SKIPPED_SPINS);
    }
    return TN_OK;
}

static tn_status await_state(const tn_channel *channel, unsigned wanted, uint64_t deadline_ns) {
    while (tn_socket_wait(channel->socket, wanted, TN_NO_BELL, deadline_ns) == 0) {
        if (tn_os_now_ns() >= deadline_ns) {
            return tn_fail(TN_TIMED_OUT, "timed out waiting for the other end to %s",
                           wanted == TN_SOCKET_READABLE ? "send" : "read");
        }
    }
    return TN_OK;
}

tn_status tn_channel_await(tn_channel *channel, size_t size_bytes, uint64_t deadline_ns) {
    while (channel->in.held_bytes < size_bytes) {
        TN_TRY(await_state(channel, TN_SOCKET_READABLE, deadline_ns));
        TN_TRY(tn_channel_receive(channel));
    }
    return TN_OK;
}

tn_status tn_channel_read(tn_channel *channel, tn_bulk bulk, uint64_t patience_ms) {
    for (tn_channel_drain(channel, &bulk); bulk.left_bytes > 0; tn_channel_drain(channel, &bulk)) {
        uint64_t moved_bytes = channel->moved_bytes;
        TN_TRY(bulk.next != NULL ? tn_channel_receive_bulk(channel, &bulk)
                                 : tn_channel_receive(channel));
        if (channel->moved_bytes == moved_bytes) {
            TN_TRY(await_state(channel, TN_SOCKET_READABLE, tn_os_deadline_ns(patience_ms)));
        }
    }
    return TN_OK;
}

tn_status tn_channel_flush(tn_channel *channel, tn_bulk bulk, uint64_t patience_ms) {
    TN_TRY(tn_channel_send(channel, &bulk));
    while (channel->out.held_bytes > 0 || bulk.left_bytes > 0) {
        TN_TRY(await_state(channel, TN_SOCKET_WRITABLE, tn_os_deadline_ns(patience_ms)));
        TN_TRY(tn_channel_send(channel, &bulk));
    }
    return TN_OK;
}
