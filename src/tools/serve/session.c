/* Reading a client's packets and handing each to its handler. */
#include "tools/serve/session.h"

#include <string.h>

#include "memory/wire/greeting.h"
#include "runtime/tensor/buffer/staging.h"

/* Answers to a run of requests are sent together, but none waits for longer than this. */
#define LONGEST_BATCH_NS TN_NS_PER_MS

/* A chunk of staging is at most this, and at most a part of the host's limit. */
#define LARGEST_CHUNK_BYTES TN_MIB
#define LEAST_CHUNK_BYTES (4 * TN_KIB)
#define CHUNK_DIVISOR 32

static tn_status initialize(tn_session *session, const tn_packet *packet) {
    tn_wire_text version = packet->version;
    if (version.size_bytes != strlen(TN_PROTOCOL_VERSION) ||
        memcmp(version.data, TN_PROTOCOL_VERSION, version.size_bytes) != 0) {
        return tn_fail(TN_UNSUPPORTED, "this server speaks only protocol " TN_PROTOCOL_VERSION);
    }
    if (packet->value_count != 0) {
        return tn_fail(TN_UNSUPPORTED, "this server runs no session constructors");
    }
    session->is_initialized = true;
    return tn_session_answer(session, NULL);
}

/* The types of the values: device, integer, handle or null, data type, tensor, string, and any. */
static const struct {
    tn_handler *handle;
    const char *types; /* NULL where the handler checks. */
} handlers[TN_OPCODE_COUNT] = {
    [TN_OP_INIT] = {initialize, NULL},
    [TN_OP_CALL] = {tn_serve_call, NULL},
    [TN_OP_DOWNLOAD] = {tn_serve_download, NULL},
    [TN_OP_UPLOAD] = {tn_serve_upload, NULL},
    [TN_OP_FIND_FUNCTION] = {tn_serve_find_function, "s"},
    [TN_OP_FREE_HANDLE] = {tn_serve_free_handle, "h"},
    [TN_OP_SET_DEVICE] = {tn_serve_set_device, "d"},
    [TN_OP_GET_ATTRIBUTE] = {tn_serve_get_attribute, "di"},
    [TN_OP_ALLOCATE] = {tn_serve_allocate, "diiy"},
    [TN_OP_FREE] = {tn_serve_free, "dh"},
    [TN_OP_SYNC_STREAM] = {tn_serve_sync_stream, "dh"},
    [TN_OP_COPY] = {tn_serve_copy, "tth"},
    [TN_OP_ALLOCATE_TENSOR] = {tn_serve_allocate_tensor, "t*"},
    [TN_OP_CREATE_STREAM] = {tn_serve_create_stream, "d"},
    [TN_OP_FREE_STREAM] = {tn_serve_free_stream, "dh"},
    [TN_OP_SET_STREAM] = {tn_serve_set_stream, "dh"},
    [TN_OP_GET_STREAM] = {tn_serve_get_stream, "d"},
};

static bool has_types(const tn_packet *packet, const char *types) {
    static const char letters[TN_WIRE_BYTES + 1] = {
        [TN_WIRE_NONE] = 'h',   [TN_WIRE_INTEGER] = 'i', [TN_WIRE_HANDLE] = 'h',
        [TN_WIRE_DTYPE] = 'y',  [TN_WIRE_DEVICE] = 'd',  [TN_WIRE_TENSOR] = 't',
        [TN_WIRE_STRING] = 's',
    };
    bool fits = packet->value_count == strlen(types);
    for (uint32_t i = 0; fits && i < packet->value_count; i++) {
        fits = types[i] == '*' || types[i] == letters[packet->values[i].tag];
    }
    return fits;
}

static tn_status dispatch(tn_session *session, const tn_packet *packet) {
    const char *types = handlers[packet->opcode].types;
    if (!session->is_initialized && packet->opcode != TN_OP_INIT) {
        return tn_fail(TN_INVALID_ARGUMENT, "a session must start with opcode %d", TN_OP_INIT);
    }
    if (types != NULL && !has_types(packet, types)) {
        return tn_fail(TN_INVALID_ARGUMENT, "opcode %d has the wrong number or types of values",
                       packet->opcode);
    }
    return handlers[packet->opcode].handle(session, packet);
}

tn_status tn_session_answer(tn_session *session, const tn_wire_value *value) {
    static const tn_wire_value null = {0};
    tn_packet packet = {
        .opcode = TN_OP_RETURN, .values = value != NULL ? value : &null, .value_count = 1};
    return tn_packet_write(&session->channel.out, &packet);
}

/* Its staging is the client's host memory, under the same limit. */
static tn_status create_queue(tn_session *session, tn_device *device, tn_queue **out_queue) {
    const tn_served_device *host = NULL;
    TN_TRY(tn_served_devices_find(&session->service->devices, (tn_wire_device){TN_DLPACK_CPU, 0},
                                  &host));
    session->devices[host->number].is_used = true;
    uint64_t chunk_bytes =
        tn_min(tn_max(host->total_bytes / CHUNK_DIVISOR, LEAST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
    TN_TRY(tn_queue_create(device, out_queue));
    tn_status status =
        tn_staging_use_pool(*out_queue, host->pool, UINT64_C(1) << tn_floor_log2(chunk_bytes));
    if (status != TN_OK) {
        tn_queue_release(*out_queue);
        *out_queue = NULL;
    }
    return status;
}

tn_status tn_session_get_queue(tn_session *session, const tn_served_device *served,
                               tn_queue **out_queue) {
    tn_session_device *own = &session->devices[served->number];
    own->is_used = true;
    if (own->queue == NULL && !served->device->is_host) {
        TN_TRY(create_queue(session, served->device, &own->queue));
    }
    *out_queue = own->queue;
    return TN_OK;
}

tn_status tn_session_finish(tn_queue *queue, tn_status status) {
    if (queue != NULL) {
        TN_TRY(tn_queue_finish(queue, TN_WAIT_FOREVER));
    }
    return status;
}

tn_status tn_session_flush(tn_session *session) {
    session->flushed_ns = tn_os_now_ns();
    return tn_channel_flush(&session->channel, (tn_bulk){0}, session->service->stall_ms);
}

/* Tells the client why it is dropped, if it will listen, and keeps the message. */
static tn_status end_with_error(tn_session *session, tn_status status, bool is_old) {
    TN_KEEP_MESSAGE();
    tn_ring *out = &session->channel.out;
    if ((is_old ? tn_packet_write_old_exception(out, tn_status_message())
                : tn_exception_write(out, status, tn_status_message())) == TN_OK) {
        tn_ignore(tn_session_flush(session));
    }
    return status;
}

/* A client may be idle between packets for as long as it likes. Leaving then is a shutdown. */
static tn_status await_packet(tn_session *session, tn_received *received,
                              tn_packet_state *out_state) {
    tn_channel *channel = &session->channel;
    uint64_t stall_ns = UINT64_MAX;
    while (tn_os_now_ns() < session->end_ns) {
        *out_state = tn_packet_read(&channel->in, received);
        if (*out_state != TN_PACKET_INCOMPLETE) {
            return TN_OK;
        }
        TN_TRY(tn_session_flush(session));
        bool is_idle = channel->in.held_bytes == 0;
        if (!is_idle && stall_ns == UINT64_MAX) {
            stall_ns = tn_os_deadline_ns(session->service->stall_ms);
        }
        size_t wanted_bytes = channel->in.held_bytes + 1;
        tn_status status = is_idle ? tn_channel_spin(channel) : TN_OK;
        if (status == TN_OK) {
            status = tn_channel_await(channel, wanted_bytes, tn_min(stall_ns, session->end_ns));
        }
        if (status == TN_IO_ERROR && is_idle) {
            *out_state = TN_PACKET_READY;
            received->packet.opcode = TN_OP_SHUTDOWN;
            return TN_OK;
        }
        if (status == TN_TIMED_OUT && stall_ns < session->end_ns) {
            return end_with_error(session, tn_fail(status, "the client stalled inside a packet"),
                                  false);
        }
        TN_TRY(status == TN_TIMED_OUT ? TN_OK : status);
    }
    return end_with_error(session, tn_fail(TN_TIMED_OUT, "the session's own timeout has passed"),
                          false);
}

/* A refusal is sent before the rest of its bulk is read, so that it is prompt. */
static tn_status serve_packet(tn_session *session, const tn_received *received, bool is_readable) {
    const tn_packet *packet = &received->packet;
    tn_channel *channel = &session->channel;
    session->unread_bytes = packet->opcode == TN_OP_UPLOAD ? packet->data_bytes : 0;
    session->head_bytes = received->size_bytes;
    tn_status status = is_readable ? dispatch(session, packet) : TN_INVALID_ARGUMENT;
    if (session->is_broken) {
        return status;
    }
    tn_channel_consume(channel, session->head_bytes);
    if (status != TN_OK) {
        TN_TRY(tn_exception_write(&channel->out, status, tn_status_message()));
    }
    if (session->unread_bytes != 0 || channel->out.held_bytes >= TN_CHANNEL_BATCH_BYTES ||
        (channel->in.held_bytes != 0 && tn_os_now_ns() - session->flushed_ns > LONGEST_BATCH_NS)) {
        TN_TRY(tn_session_flush(session));
    }
    return tn_channel_read(channel, (tn_bulk){NULL, session->unread_bytes},
                           session->service->stall_ms);
}

static tn_status serve_requests(tn_session *session) {
    uint64_t session_ms = 0;
    TN_TRY(tn_greeting_answer(&session->channel, session->service->key, session->service->stall_ms,
                              &session_ms));
    session->end_ns = tn_os_deadline_ns(session_ms);
    for (;;) {
        tn_received received;
        tn_packet_state state = TN_PACKET_INCOMPLETE;
        TN_TRY(await_packet(session, &received, &state));
        tn_opcode opcode = received.packet.opcode;
        if (state == TN_PACKET_OLD || state == TN_PACKET_BROKEN) {
            return end_with_error(session, TN_INVALID_ARGUMENT, state == TN_PACKET_OLD);
        }
        if (opcode == TN_OP_SHUTDOWN) {
            tn_ignore(tn_session_flush(session));
            return TN_OK;
        }
        if (opcode == TN_OP_NOTHING) {
            tn_channel_consume(&session->channel, received.size_bytes);
        } else if (handlers[opcode].handle == NULL) {
            return end_with_error(
                session,
                tn_fail(TN_INVALID_ARGUMENT, "opcode %d is an answer, not a request", opcode),
                false);
        } else {
            TN_TRY(serve_packet(session, &received, state == TN_PACKET_READY));
        }
    }
}

static void give_back(tn_session *session) {
    tn_holdings_destroy(&session->holdings);
    tn_channel_destroy(&session->channel);
    for (size_t number = 0; number < TN_MOST_SERVED_DEVICES; number++) {
        if (session->devices[number].is_used) {
            tn_queue_release(session->devices[number].queue);
            tn_ignore(tn_pool_trim(session->service->devices.entries[number].pool, 0, NULL));
        }
    }
}

tn_status tn_session_serve(tn_service *service, int socket) {
    tn_session session = {.service = service, .channel = {.socket = socket}};
    tn_status status = serve_requests(&session);
    TN_KEEP_MESSAGE();
    give_back(&session);
    return status;
}
