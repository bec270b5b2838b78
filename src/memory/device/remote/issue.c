/* Turning tasks into packets. Lanes take turns, and copies go in pieces, so that no queue holds up
 * the others and a server that buffers whole packets needs little memory. */
#include <string.h>

#include "base/os/os.h"
#include "memory/device/remote/connection.h"

#define PIECE_BYTES (4 * TN_MIB)
#define MOST_DOWNLOAD_BYTES (4 * PIECE_BYTES)

static tn_status send_packet(tn_connection *connection, tn_lane *lane, const tn_packet *packet,
                             tn_bulk data) {
    TN_TRY(tn_packet_write(&connection->channel.out, packet));
    if (connection->window_count == 0) {
        connection->silence_deadline_ns = tn_os_deadline_ns(connection->timeout_ms);
    }
    size_t index = (connection->window_start + connection->window_count++) % TN_WINDOW_CAPACITY;
    connection->window[index] = (tn_expectation){lane, lane->unissued, data};
    lane->unissued->unanswered++;
    return TN_OK;
}

static tn_status send_values(tn_connection *connection, tn_lane *lane, tn_opcode opcode,
                             const tn_wire_value *values, uint32_t value_count) {
    tn_packet packet = {.opcode = opcode,
                        .function = connection->fill_function,
                        .values = values,
                        .value_count = value_count};
    return send_packet(connection, lane, &packet, (tn_bulk){0});
}

/* The part of one end of `task` that comes next. */
static tn_wire_tensor find_span(const tn_connection *connection, const tn_task *task,
                                const tn_task_end *end, const uint64_t *size_bytes) {
    return tn_wire_span(connection->device, end->handle, end->offset_bytes + task->issued_bytes,
                        size_bytes);
}

static tn_status upload(tn_connection *connection, tn_lane *lane, tn_bulk data) {
    tn_task *task = lane->unissued;
    tn_packet packet = {.opcode = TN_OP_UPLOAD, .data_bytes = data.left_bytes};
    packet.tensor = find_span(connection, task, &task->to, &packet.data_bytes);
    TN_TRY(send_packet(connection, lane, &packet, (tn_bulk){0}));
    task->issued_bytes += data.left_bytes;
    tn_ring *out = &connection->channel.out;
    if (data.left_bytes <= TN_CHANNEL_SMALL_BULK_BYTES &&
        data.left_bytes <= out->capacity_bytes - out->held_bytes) {
        tn_ring_put(out, data.next, data.left_bytes);
    } else {
        connection->outgoing = data;
    }
    return TN_OK;
}

static tn_status download(tn_connection *connection, tn_lane *lane, uint64_t size_bytes) {
    tn_task *task = lane->unissued;
    tn_packet packet = {.opcode = TN_OP_DOWNLOAD,
                        .tensor = find_span(connection, task, &task->from, &size_bytes),
                        .data_bytes = size_bytes};
    tn_bulk data = {task->to.host_address + task->issued_bytes, size_bytes};
    TN_TRY(send_packet(connection, lane, &packet, data));
    task->issued_bytes += size_bytes;
    lane->downloads++;
    connection->download_bytes += size_bytes;
    return TN_OK;
}

static tn_status copy_on_server(tn_connection *connection, tn_lane *lane) {
    tn_task *task = lane->unissued;
    const tn_wire_value values[] = {
        {TN_WIRE_TENSOR, {.tensor = find_span(connection, task, &task->from, &task->size_bytes)}},
        {TN_WIRE_TENSOR, {.tensor = find_span(connection, task, &task->to, &task->size_bytes)}},
        tn_wire_handle(0),
    };
    task->issued_bytes = task->size_bytes;
    return send_values(connection, lane, TN_OP_COPY, values, TN_COUNT_OF(values));
}

static tn_status fill_on_server(tn_connection *connection, tn_lane *lane) {
    tn_task *task = lane->unissued;
    const tn_wire_value values[] = {
        {TN_WIRE_TENSOR, {.tensor = find_span(connection, task, &task->to, &task->size_bytes)}},
        {TN_WIRE_BYTES, {.text = {(const char *)task->pattern, task->pattern_bytes}}},
    };
    task->issued_bytes = task->size_bytes;
    return send_values(connection, lane, TN_OP_CALL, values, TN_COUNT_OF(values));
}

static tn_status fill_by_upload(tn_connection *connection, tn_lane *lane, uint64_t size_bytes) {
    tn_bulk run = {connection->pattern_run, tn_min(size_bytes, TN_PATTERN_RUN_BYTES)};
    for (size_t at = 0; at < run.left_bytes; at += TN_LONGEST_PATTERN_BYTES) {
        memcpy(run.next + at, lane->unissued->pattern, TN_LONGEST_PATTERN_BYTES);
    }
    return upload(connection, lane, run);
}

static tn_status sync_stream(tn_connection *connection, tn_lane *lane) {
    const tn_wire_value values[] = {{TN_WIRE_DEVICE, {.device = connection->device}},
                                    tn_wire_handle(0)};
    lane->unissued->needs_sync = false;
    return send_values(connection, lane, TN_OP_SYNC_STREAM, values, TN_COUNT_OF(values));
}

/* The task stays unissued meanwhile, so its lane stays attached. */
static void copy_on_host(tn_connection *connection, tn_task *task, uint64_t size_bytes) {
    tn_mutex_unlock(&connection->lock);
    memcpy(task->to.host_address + task->issued_bytes, task->from.host_address + task->issued_bytes,
           size_bytes);
    tn_mutex_lock(&connection->lock);
    task->issued_bytes += size_bytes;
}

static tn_status issue_piece(tn_connection *connection, tn_lane *lane) {
    tn_task *task = lane->unissued;
    uint64_t size_bytes = tn_min(task->size_bytes - task->issued_bytes, PIECE_BYTES);
    if (size_bytes == 0 && task->needs_sync) {
        return sync_stream(connection, lane);
    }
    switch (task->kind) {
    case TN_TASK_UPLOAD:
        return upload(connection, lane,
                      (tn_bulk){task->from.host_address + task->issued_bytes, size_bytes});
    case TN_TASK_DOWNLOAD:
        return download(connection, lane, size_bytes);
    case TN_TASK_DEVICE_COPY:
        return copy_on_server(connection, lane);
    case TN_TASK_HOST_COPY:
        copy_on_host(connection, task, size_bytes);
        return TN_OK;
    case TN_TASK_FILL:
        return connection->fill_function != 0 ? fill_on_server(connection, lane)
                                              : fill_by_upload(connection, lane, size_bytes);
    case TN_TASK_REQUEST:
        return send_packet(connection, lane, task->exchange->packet, (tn_bulk){0});
    default:
        return TN_OK;
    }
}

static bool can_issue(const tn_connection *connection, const tn_lane *lane) {
    const tn_task *task = lane->unissued;
    if (task == NULL || task->is_closed) {
        return false;
    }
    if (lane->status != TN_OK || task->kind == TN_TASK_GATE) {
        return true;
    }
    if (task->kind == TN_TASK_HOST_COPY) {
        return task == lane->first;
    }
    return connection->window_count < TN_WINDOW_CAPACITY &&
           (task->kind != TN_TASK_UPLOAD || lane->downloads == 0) &&
           (task->kind != TN_TASK_DOWNLOAD || connection->download_bytes < MOST_DOWNLOAD_BYTES);
}

/* Returns whether that took long enough for the driver to look up from it. */
static bool take_turn(tn_connection *connection, tn_lane *lane) {
    tn_task *task = lane->unissued;
    bool is_slow = task->kind == TN_TASK_HOST_COPY;
    tn_status status = lane->status == TN_OK ? issue_piece(connection, lane) : lane->status;
    if (status != TN_OK) {
        tn_lane_fail(lane, status);
    }
    if (status != TN_OK || (task->issued_bytes == task->size_bytes && !task->needs_sync)) {
        lane->unissued = task->next;
        tn_lane_retire(connection, lane);
    }
    return is_slow;
}

/* Moves the lane that it finds to the end of the list. */
static tn_lane *choose_lane(tn_connection *connection) {
    tn_lane **link = &connection->lanes;
    while (*link != NULL && !can_issue(connection, *link)) {
        link = &(*link)->next;
    }
    tn_lane *lane = *link;
    if (lane != NULL) {
        for (*link = lane->next; *link != NULL; link = &(*link)->next) {
        }
        *link = lane;
        lane->next = NULL;
    }
    return lane;
}

bool tn_connection_issue(tn_connection *connection) {
    while (connection->outgoing.left_bytes == 0 &&
           connection->channel.out.held_bytes < TN_CHANNEL_BATCH_BYTES) {
        tn_lane *lane = choose_lane(connection);
        if (lane == NULL) {
            return false;
        }
        if (take_turn(connection, lane)) {
            break;
        }
    }
    return true;
}
