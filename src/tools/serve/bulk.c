/* Uploads and downloads. Host memory goes straight to and from the socket. A device's goes through
 * two pieces of staging, so that the socket works on one while the device works on the other. */
#include "runtime/tensor/buffer/buffer.h"
#include "runtime/tensor/buffer/staging.h"
#include "tools/serve/session.h"

typedef struct passage {
    tn_session *session;
    tn_region region;
    tn_queue *queue;
    uint64_t piece_bytes;
    tn_buffer *stages[2];
} passage;

static tn_status watch(tn_session *session, tn_status status) {
    session->is_broken |= status != TN_OK;
    return status;
}

/* Earlier answers do not wait for the bulk to arrive. */
static tn_status receive(tn_session *session, void *to, uint64_t size_bytes) {
    if (size_bytes > session->channel.in.held_bytes) {
        TN_TRY(watch(session, tn_session_flush(session)));
    }
    session->unread_bytes -= size_bytes;
    return watch(session, tn_channel_read(&session->channel, (tn_bulk){to, size_bytes},
                                          session->service->stall_ms));
}

static tn_status transmit(tn_session *session, void *from, uint64_t size_bytes) {
    tn_channel *channel = &session->channel;
    if (size_bytes <= TN_CHANNEL_SMALL_BULK_BYTES &&
        tn_ring_reserve(&channel->out, size_bytes) == TN_OK) {
        tn_ring_put(&channel->out, from, size_bytes);
        return TN_OK;
    }
    return tn_channel_flush(channel, (tn_bulk){from, size_bytes}, session->service->stall_ms);
}

static tn_status begin(tn_session *session, const tn_packet *packet, passage *out_passage) {
    out_passage->session = session;
    TN_TRY(tn_session_locate(session, &packet->tensor, packet->data_bytes, &out_passage->region));
    TN_TRY(tn_session_get_queue(session, out_passage->region.served, &out_passage->queue));
    if (out_passage->queue == NULL) {
        return TN_OK;
    }
    uint64_t size_bytes = packet->data_bytes;
    uint64_t piece_bytes = out_passage->piece_bytes =
        tn_staging_get_chunk_bytes(out_passage->queue);
    for (size_t i = 0; i < TN_COUNT_OF(out_passage->stages) && size_bytes > i * piece_bytes; i++) {
        TN_TRY(tn_staging_acquire(out_passage->queue, tn_min(size_bytes, piece_bytes),
                                  &out_passage->stages[i]));
    }
    return TN_OK;
}

static tn_status end(passage *work, tn_status status) {
    status = tn_session_finish(work->queue, status);
    tn_buffer_release(work->stages[0]);
    tn_buffer_release(work->stages[1]);
    return status;
}

static tn_buffer *stage_at(const passage *work, uint64_t at) {
    return work->stages[at / work->piece_bytes % TN_COUNT_OF(work->stages)];
}

static uint64_t piece_bytes_at(const passage *work, uint64_t at) {
    return tn_min(tn_excess(work->region.size_bytes, at), work->piece_bytes);
}

/* NULL if there are no bytes. */
static uint8_t *find_host_address(const tn_region *region) {
    return region->size_bytes == 0
               ? NULL
               : tn_buffer_get_host_address(region->place.buffer) + region->place.offset_bytes;
}

static tn_status upload(const passage *work) {
    const tn_region *to = &work->region;
    if (work->queue == NULL) {
        return receive(work->session, find_host_address(to), to->size_bytes);
    }
    for (uint64_t at = 0; at < to->size_bytes; at += work->piece_bytes) {
        void *address = NULL;
        TN_TRY(tn_buffer_get_pointer(stage_at(work, at), TN_WAIT_FOREVER, &address));
        TN_TRY(receive(work->session, address, piece_bytes_at(work, at)));
        TN_TRY(tn_buffer_copy(work->queue, to->place.buffer, to->place.offset_bytes + at,
                              stage_at(work, at), 0, piece_bytes_at(work, at), NULL));
    }
    return TN_OK;
}

tn_status tn_serve_upload(tn_session *session, const tn_packet *packet) {
    passage work = {0};
    tn_status status = begin(session, packet, &work);
    if (status == TN_OK) {
        tn_channel_consume(&session->channel, session->head_bytes);
        session->head_bytes = 0;
        status = upload(&work);
    }
    TN_TRY(end(&work, status));
    return tn_session_answer(session, NULL);
}

static tn_status fetch(const passage *work, uint64_t at) {
    const tn_place *from = &work->region.place;
    if (piece_bytes_at(work, at) == 0) {
        return TN_OK;
    }
    return tn_buffer_copy(work->queue, stage_at(work, at), 0, from->buffer, from->offset_bytes + at,
                          piece_bytes_at(work, at), NULL);
}

static tn_status download(const passage *work) {
    const tn_region *from = &work->region;
    if (work->queue == NULL) {
        return transmit(work->session, find_host_address(from), from->size_bytes);
    }
    for (uint64_t at = 0; at < from->size_bytes; at += work->piece_bytes) {
        void *address = NULL;
        TN_TRY(fetch(work, at + work->piece_bytes));
        TN_TRY(tn_buffer_get_pointer(stage_at(work, at), TN_WAIT_FOREVER, &address));
        TN_TRY(transmit(work->session, address, piece_bytes_at(work, at)));
    }
    return TN_OK;
}

/* Once the answer has begun, a failure can only end the connection. */
tn_status tn_serve_download(tn_session *session, const tn_packet *packet) {
    passage work = {0};
    tn_status status = begin(session, packet, &work);
    if (status == TN_OK && work.queue != NULL) {
        status = fetch(&work, 0);
    }
    if (status == TN_OK) {
        tn_packet answer = {.opcode = TN_OP_DATA, .data_bytes = packet->data_bytes};
        status = tn_packet_write(&session->channel.out, &answer);
    }
    return status == TN_OK ? watch(session, end(&work, download(&work))) : end(&work, status);
}
