#include <stdio.h>
#include <stdlib.h>

#include "base/os/socket.h"
#include "memory/device/remote/connection.h"

static void fail_with(tn_lane *lane, tn_status status, const char *reason) {
    if (lane->status == TN_OK) {
        lane->status = status;
        (void)snprintf(lane->failure, sizeof lane->failure, "%s", reason);
    }
}

void tn_lane_fail(tn_lane *lane, tn_status status) {
    fail_with(lane, status, tn_status_message());
}

void tn_lane_attach(tn_connection *connection, tn_lane *lane) {
    lane->next = connection->lanes;
    connection->lanes = lane;
}

void tn_lane_detach(tn_connection *connection, const tn_lane *lane) {
    tn_lane **link = &connection->lanes;
    while (*link != lane) {
        link = &(*link)->next;
    }
    *link = lane->next;
}

void tn_lane_check(const tn_connection *connection, tn_lane *lane) {
    if (connection->is_lost) {
        fail_with(lane, TN_DEVICE_LOST, connection->loss);
    }
}

void tn_lane_append(tn_lane *lane, tn_task *task) {
    *(lane->first == NULL ? &lane->first : &lane->last->next) = task;
    lane->last = task;
    if (lane->unissued == NULL) {
        lane->unissued = task;
    }
}

void tn_lane_retire(tn_connection *connection, tn_lane *lane) {
    while (lane->first != lane->unissued && lane->first->unanswered == 0) {
        tn_task *task = lane->first;
        lane->first = task->next;
        lane->passed = tn_max(lane->passed, task->count);
        if (lane->status == TN_OK) {
            lane->reached = lane->passed;
        }
        if (task->kind != TN_TASK_REQUEST) {
            free(task);
        }
        tn_condition_wake(&connection->changed);
    }
}

void tn_connection_lose(tn_connection *connection) {
    tn_status_set_message("lost %s: %s", connection->name, tn_status_message());
    (void)snprintf(connection->loss, sizeof connection->loss, "%s", tn_status_message());
    connection->is_lost = true;
    tn_socket_shut(connection->channel.socket);
    tn_channel_destroy(&connection->channel);
    connection->outgoing = connection->incoming = (tn_bulk){0};
    for (; connection->window_count > 0; connection->window_count--) {
        connection->window[connection->window_start++ % TN_WINDOW_CAPACITY].task->unanswered = 0;
    }
    for (tn_lane *lane = connection->lanes; lane != NULL; lane = lane->next) {
        /* A request whose answer is in has succeeded, though its thread has yet to wake. */
        if (lane->first != NULL) {
            tn_lane_fail(lane, TN_DEVICE_LOST);
            tn_lane_retire(connection, lane);
        }
    }
}
