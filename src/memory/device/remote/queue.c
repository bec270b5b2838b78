/* A remote queue is a lane of its device's connection. A server runs a connection's packets in
 * order, so every queue uses the default stream, and a gate simply holds its lane's packets back.
 */
#include "memory/device/queue.h"

#include <stdlib.h>
#include <string.h>

#include "memory/device/remote/device.h"

static tn_connection *lock_connection(const tn_queue *queue) {
    tn_connection *connection = tn_remote_of(queue->device)->connection;
    tn_mutex_lock(&connection->lock);
    return connection;
}

/* Drops the lock, and reports the lane's failure if `matters`. */
static tn_status unlock(tn_connection *connection, const tn_lane *lane, bool matters) {
    tn_status status =
        matters && lane->status != TN_OK ? tn_fail(TN_DEVICE_LOST, "%s", lane->failure) : TN_OK;
    tn_mutex_unlock(&connection->lock);
    return status;
}

static tn_status create(tn_queue *queue, void *adopted) {
    (void)adopted;
    tn_lane *lane = calloc(1, sizeof *lane);
    TN_REQUIRE_MEMORY(lane, "no host memory for a queue on %s", queue->device->name);
    tn_connection *connection = lock_connection(queue);
    tn_lane_check(connection, lane);
    if (lane->status == TN_OK) {
        tn_lane_attach(connection, lane);
        queue->native = lane;
    }
    tn_status status = unlock(connection, lane, true);
    if (status != TN_OK) {
        free(lane);
    }
    return status;
}

static void destroy(tn_queue *queue) {
    tn_connection *connection = lock_connection(queue);
    tn_connection_await(connection, queue->native, UINT64_MAX, UINT64_MAX);
    tn_lane_detach(connection, queue->native);
    tn_mutex_unlock(&connection->lock);
    free(queue->native);
}

/* `out_listed` may be NULL. */
static tn_status append(tn_queue *queue, const tn_task *task, void **out_listed) {
    tn_task *listed = malloc(sizeof *listed);
    TN_REQUIRE_MEMORY(listed, "no host memory to put work on a queue of %s", queue->device->name);
    *listed = *task;
    tn_lane *lane = queue->native;
    tn_connection *connection = lock_connection(queue);
    tn_lane_check(connection, lane);
    if (lane->status == TN_OK) {
        if (out_listed != NULL) {
            *out_listed = listed;
        }
        tn_lane_append(lane, listed);
        tn_connection_notify(connection, task->size_bytes >= TN_MIB);
    } else {
        free(listed);
    }
    return unlock(connection, lane, true);
}

static tn_task_end find_end(const tn_location *location) {
    if (location->host_address != NULL) {
        return (tn_task_end){.host_address = location->host_address};
    }
    return (tn_task_end){.handle = tn_remote_handle_of(location->block),
                         .offset_bytes = location->block_offset_bytes};
}

static tn_task start_task(const tn_queue *queue, const tn_location *to, uint64_t size_bytes) {
    bool may_answer_early = !tn_remote_is_tenure(tn_remote_of(queue->device));
    return (tn_task){.to = find_end(to),
                     .size_bytes = size_bytes,
                     .needs_sync = may_answer_early && to->host_address == NULL};
}

static tn_status copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                      uint64_t size_bytes) {
    tn_task task = start_task(queue, to, size_bytes);
    task.from = find_end(from);
    if (from->host_address != NULL) {
        task.kind = to->host_address != NULL ? TN_TASK_HOST_COPY : TN_TASK_UPLOAD;
    } else {
        task.kind = to->host_address != NULL ? TN_TASK_DOWNLOAD : TN_TASK_DEVICE_COPY;
    }
    return append(queue, &task, NULL);
}

static tn_status fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                      const void *pattern, size_t pattern_bytes) {
    tn_task task = start_task(queue, to, size_bytes);
    task.kind = TN_TASK_FILL;
    task.pattern_bytes = pattern_bytes;
    for (size_t at = 0; at < sizeof task.pattern; at += pattern_bytes) {
        memcpy(task.pattern + at, pattern, pattern_bytes);
    }
    return append(queue, &task, NULL);
}

/* It cannot fail while the lane has work, which the core would then not wait for. */
static tn_status signal_count(tn_queue *queue, uint64_t count) {
    tn_lane *lane = queue->native;
    tn_connection *connection = lock_connection(queue);
    tn_lane_check(connection, lane);
    if (lane->first != NULL) {
        lane->last->count = count;
    } else if (lane->status == TN_OK) {
        lane->reached = lane->passed = count;
    }
    return unlock(connection, lane, lane->first == NULL);
}

static tn_status gate_close(tn_queue *queue, void **out_gate) {
    return append(queue, &(tn_task){.kind = TN_TASK_GATE, .is_closed = true}, out_gate);
}

static void gate_open(tn_queue *queue, void *gate) {
    tn_connection *connection = lock_connection(queue);
    ((tn_task *)gate)->is_closed = false;
    tn_connection_notify(connection, true);
    tn_mutex_unlock(&connection->lock);
}

static tn_status poll_count(tn_queue *queue, uint64_t *out_count) {
    const tn_lane *lane = queue->native;
    tn_connection *connection = lock_connection(queue);
    *out_count = lane->reached;
    return unlock(connection, lane, true);
}

/* A failure is reported only once the work has stopped, since the core then reuses its memory. */
static tn_status wait_for_count(tn_queue *queue, uint64_t count, uint64_t deadline_ns) {
    const tn_lane *lane = queue->native;
    tn_connection *connection = lock_connection(queue);
    bool has_passed = tn_connection_await(connection, lane, count, deadline_ns);
    TN_TRY(unlock(connection, lane, has_passed && lane->reached < count));
    return has_passed ? TN_OK : TN_TIMED_OUT;
}

const tn_queue_calls tn_remote_queue_calls = {
    .create = create,
    .destroy = destroy,
    .copy = copy,
    .fill = fill,
    .signal = signal_count,
    .gate_close = gate_close,
    .gate_open = gate_open,
    .poll = poll_count,
    .wait = wait_for_count,
};
