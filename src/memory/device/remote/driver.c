/* Who moves a connection's bytes, and how the others wait. */
#include <inttypes.h>

#include "base/os/os.h"
#include "base/os/socket.h"
#include "memory/device/remote/connection.h"

#define GRACE_NS TN_NS_PER_MS

static void call_thread(tn_connection *connection, bool is_urgent) {
    connection->has_news = true;
    connection->is_urgent |= is_urgent;
    if (connection->is_parked || is_urgent) {
        connection->is_parked = false;
        tn_condition_wake(&connection->called);
    }
}

void tn_connection_notify(tn_connection *connection, bool is_urgent) {
    if (!connection->has_driver || connection->is_stopping) {
        call_thread(connection, is_urgent);
    }
    if (connection->driver_listens) {
        connection->driver_listens = false;
        tn_bell_ring(connection->bell);
    }
}

static tn_status receive(tn_connection *connection) {
    tn_channel *channel = &connection->channel;
    TN_TRY(connection->is_receiving ? tn_channel_receive_bulk(channel, &connection->incoming)
                                    : tn_channel_receive(channel));
    /* TVM's server holds back a small packet until the one before it is acknowledged. */
    if (connection->fill_function == 0 &&
        (connection->window_count > 1 || connection->is_receiving)) {
        tn_socket_acknowledge(channel->socket);
    }
    return TN_OK;
}

/* Sends, waits and receives, with no lock held. */
static tn_status move_bytes(tn_connection *connection, bool has_more, uint64_t deadline_ns) {
    tn_channel *channel = &connection->channel;
    uint64_t moved_bytes = channel->moved_bytes;
    bool expected_answer = tn_connection_expects_answer(connection);
    TN_TRY(tn_channel_send(channel, &connection->outgoing));
    bool is_sent = channel->out.held_bytes == 0 && connection->outgoing.left_bytes == 0;
    bool expects_answer = tn_connection_expects_answer(connection);
    if (expects_answer && !expected_answer && channel->in.held_bytes != 0) {
        return TN_OK; /* The answer that had to wait may be in already. */
    }
    if (channel->moved_bytes != moved_bytes) {
        moved_bytes = channel->moved_bytes;
        connection->silence_deadline_ns = tn_os_deadline_ns(connection->timeout_ms);
    }
    if (connection->window_count != 0) {
        deadline_ns = tn_min(deadline_ns, connection->silence_deadline_ns);
    }
    unsigned wanted =
        (is_sent ? 0 : TN_SOCKET_WRITABLE) | (expects_answer ? TN_SOCKET_READABLE : 0);
    unsigned ready = tn_socket_wait(channel->socket, wanted, connection->bell,
                                    has_more && is_sent ? 0 : deadline_ns);
    if ((ready & TN_SOCKET_READABLE) != 0) {
        TN_TRY(receive(connection));
    }
    if (channel->moved_bytes != moved_bytes) {
        connection->silence_deadline_ns = tn_os_deadline_ns(connection->timeout_ms);
    } else if (ready == 0 && connection->window_count != 0 &&
               tn_os_now_ns() >= connection->silence_deadline_ns) {
        return tn_fail(TN_TIMED_OUT, "the server was silent for %" PRIu64 " ms",
                       connection->timeout_ms);
    }
    return TN_OK;
}

static bool has_passed(const tn_lane *lane, uint64_t count) {
    return lane->passed >= count || lane->first == NULL;
}

/* One round for a thread that waits for `lane`, or with NULL for all that can be done. Returns
 * whether it is to go on. */
static bool drive_once(tn_connection *connection, const tn_lane *lane, uint64_t count,
                       uint64_t deadline_ns) {
    bool has_more = tn_connection_issue(connection);
    if (lane != NULL ? has_passed(lane, count) : !has_more && connection->window_count == 0) {
        return false;
    }
    connection->driver_listens = true;
    tn_mutex_unlock(&connection->lock);
    tn_status status = move_bytes(connection, has_more, deadline_ns);
    tn_mutex_lock(&connection->lock);
    connection->driver_listens = false;
    if (status != TN_OK || tn_connection_take_answers(connection) != TN_OK) {
        tn_connection_lose(connection);
    }
    if (lane == NULL) {
        return !connection->is_stopping;
    }
    return !has_passed(lane, count) && tn_os_now_ns() < deadline_ns;
}

static bool has_work(const tn_connection *connection) {
    const tn_lane *lane = connection->lanes;
    while (lane != NULL && lane->first == NULL) {
        lane = lane->next;
    }
    return lane != NULL;
}

static void drive(tn_connection *connection, const tn_lane *lane, uint64_t count,
                  uint64_t deadline_ns) {
    connection->has_driver = true;
    while (drive_once(connection, lane, count, deadline_ns)) {
    }
    connection->has_driver = false;
    tn_condition_wake(&connection->changed);
    if (lane != NULL && has_work(connection)) {
        call_thread(connection, false);
    }
}

bool tn_connection_await(tn_connection *connection, const tn_lane *lane, uint64_t count,
                         uint64_t deadline_ns) {
    while (!has_passed(lane, count)) {
        if (tn_os_now_ns() >= deadline_ns) {
            return false;
        }
        if (connection->has_driver) {
            tn_condition_wait(&connection->changed, &connection->lock, deadline_ns);
        } else {
            drive(connection, lane, count, deadline_ns);
        }
    }
    return true;
}

void tn_connection_attend(void *context) {
    tn_connection *connection = context;
    tn_mutex_lock(&connection->lock);
    while (!connection->is_stopping) {
        if (!connection->has_news) {
            connection->is_parked = true;
            tn_condition_wait(&connection->called, &connection->lock, UINT64_MAX);
            continue;
        }
        connection->has_news = false;
        if (!connection->is_urgent) {
            tn_condition_wait(&connection->called, &connection->lock, tn_os_now_ns() + GRACE_NS);
        }
        connection->is_urgent = false;
        if (!connection->has_driver) {
            drive(connection, NULL, 0, UINT64_MAX);
        }
    }
    tn_mutex_unlock(&connection->lock);
}
