/* Opening and closing a connection, and single requests on it. */
#include "memory/device/remote/connection.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/os/os.h"
#include "base/os/socket.h"
#include "memory/wire/greeting.h"

static tn_status reach(const char *host, uint16_t port, uint64_t timeout_ms, int *out_socket) {
    tn_addresses addresses;
    TN_TRY(tn_address_resolve(host, port, &addresses));
    tn_status status = TN_UNAVAILABLE;
    for (size_t i = 0; i < addresses.count && status != TN_OK; i++) {
        status =
            tn_socket_connect(&addresses.entries[i], tn_os_deadline_ns(timeout_ms), out_socket);
    }
    return status;
}

/* Any user may take a free port, and would get the tensors. A server on another machine has no user
 * here, and root, which runs the proxies of containers, can read this process anyway. */
static tn_status check_user(int socket) {
    uid_t user = 0;
    if (tn_socket_find_peer_user(socket, &user) == TN_OK && user != 0 && user != geteuid()) {
        return tn_fail(TN_UNAVAILABLE,
                       "the server belongs to user %u: to share it, give both ends a key", user);
    }
    return TN_OK;
}

static tn_status establish(tn_connection *connection, const char *host, uint16_t port,
                           const char *key) {
    tn_channel *channel = &connection->channel;
    TN_TRY(tn_bell_create(&connection->bell));
    TN_TRY(tn_ring_reserve(&channel->in, TN_CHANNEL_BATCH_BYTES));
    TN_TRY(tn_ring_reserve(&channel->out, 2 * TN_CHANNEL_BATCH_BYTES));
    TN_TRY(reach(host, port, connection->timeout_ms, &channel->socket));
    tn_status status = tn_greeting_offer(channel, key, connection->timeout_ms);
    TN_TRY(status == TN_IO_ERROR ? TN_UNAVAILABLE : status);
    /* Only now is the other end sure to have been accepted. */
    TN_TRY(key[0] == '\0' ? check_user(channel->socket) : TN_OK);
    return tn_thread_start(&connection->thread, "tenure-remote", tn_connection_attend, connection);
}

static void destroy(tn_connection *connection) {
    if (connection->channel.socket >= 0) {
        /* A forked child may hold the descriptor too. */
        tn_socket_shut(connection->channel.socket);
    }
    tn_socket_close(connection->channel.socket);
    tn_bell_close(connection->bell);
    tn_channel_destroy(&connection->channel);
    free(connection);
}

tn_status tn_connection_open(const char *name, const char *host, uint16_t port, const char *key,
                             uint64_t timeout_ms, tn_connection **out_connection) {
    tn_connection *connection = calloc(1, sizeof *connection);
    TN_REQUIRE_MEMORY(connection, "no host memory for a connection");
    connection->name = name;
    connection->timeout_ms = timeout_ms;
    connection->bell = TN_NO_BELL;
    connection->channel.socket = -1;
    tn_status status = establish(connection, host, port, key);
    if (status != TN_OK) {
        destroy(connection);
        return status;
    }
    *out_connection = connection;
    return TN_OK;
}

/* Both servers take the end of the stream between packets as a shutdown. */
void tn_connection_close(tn_connection *connection) {
    if (connection == NULL) {
        return;
    }
    tn_mutex_lock(&connection->lock);
    connection->is_stopping = true;
    tn_connection_notify(connection, true);
    tn_mutex_unlock(&connection->lock);
    tn_thread_join(&connection->thread);
    destroy(connection);
}

tn_status tn_connection_exchange(tn_connection *connection, tn_exchange *exchange) {
    tn_task task = {.kind = TN_TASK_REQUEST, .exchange = exchange, .count = 1};
    tn_lane lane = {0};
    tn_mutex_lock(&connection->lock);
    tn_lane_attach(connection, &lane);
    tn_lane_check(connection, &lane);
    tn_lane_append(&lane, &task);
    if (connection->has_driver) {
        tn_connection_notify(connection, false);
    }
    tn_connection_await(connection, &lane, task.count, UINT64_MAX);
    tn_lane_detach(connection, &lane);
    tn_mutex_unlock(&connection->lock);
    return lane.status == TN_OK ? TN_OK : tn_fail(lane.status, "%s", lane.failure);
}
