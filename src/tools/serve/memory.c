/* A client's memory: allocating it, checking what a request says of it, and copies within it. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "runtime/tensor/buffer/buffer.h"
#include "runtime/tensor/tensor.h"
#include "tools/serve/session.h"

/* A client never sees an address, and more would let a few bytes pin whole pages. */
#define LARGEST_ALIGNMENT_BYTES (4 * TN_KIB)

/* The tensor has a checked type and shape, and no memory. */
static tn_status describe(const tn_wire_tensor *wire, tn_tensor **out_tensor) {
    int64_t shape[TN_MOST_WIRE_AXES];
    memcpy(shape, wire->shape, wire->rank * sizeof *shape);
    return tn_tensor_describe(wire->dtype, wire->rank, shape, NULL, 0, out_tensor);
}

static tn_status measure(const tn_wire_tensor *wire, uint64_t *out_size_bytes) {
    tn_tensor *tensor = NULL;
    TN_TRY(describe(wire, &tensor));
    *out_size_bytes = tn_layout_size_bytes(&tensor->layout);
    tn_tensor_release(tensor);
    return TN_OK;
}

static tn_status find_memory(const tn_session *session, tn_wire_device device, uint64_t handle,
                             tn_holding **out_holding) {
    TN_TRY(tn_holdings_find(&session->holdings, TN_HOLDING_MEMORY, handle, out_holding));
    const tn_served_device *served = (*out_holding)->served;
    if (served->name.type != device.type || served->name.index != device.index) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "handle 0x%" PRIx64 " is on %s, not on the device that the request names",
                       handle, served->device->name);
    }
    return TN_OK;
}

tn_status tn_session_locate(tn_session *session, const tn_wire_tensor *tensor, uint64_t size_bytes,
                            tn_region *out_region) {
    tn_holding *memory = NULL;
    TN_TRY(find_memory(session, tensor->device, tensor->handle, &memory));
    if (tensor->offset_bytes > memory->size_bytes ||
        size_bytes > memory->size_bytes - tensor->offset_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%" PRIu64 " bytes at offset %" PRIu64
                       " are out of range: the allocation has %" PRIu64,
                       size_bytes, tensor->offset_bytes, memory->size_bytes);
    }
    *out_region = (tn_region){
        memory->served, {memory->buffer, memory->offset_bytes + tensor->offset_bytes}, size_bytes};
    return TN_OK;
}

/* A tensor with no elements needs no handle. */
static tn_status attach(tn_session *session, const tn_wire_tensor *wire, tn_tensor *tensor) {
    uint64_t size_bytes = tn_layout_size_bytes(&tensor->layout);
    tn_region region = {0};
    if (wire->handle != 0 || size_bytes != 0) {
        TN_TRY(tn_session_locate(session, wire, size_bytes, &region));
        return tn_tensor_attach(tensor, region.place.buffer, region.place.offset_bytes);
    }
    TN_TRY(tn_served_devices_find(&session->service->devices, wire->device, &region.served));
    TN_TRY(tn_buffer_create(region.served->pool, 0, NULL, &region.place.buffer));
    tn_status status = tn_tensor_attach(tensor, region.place.buffer, 0);
    tn_buffer_release(region.place.buffer);
    return status;
}

tn_status tn_session_view(tn_session *session, const tn_wire_tensor *tensor,
                          tn_tensor **out_tensor) {
    TN_TRY(describe(tensor, out_tensor));
    tn_status status = attach(session, tensor, *out_tensor);
    if (status != TN_OK) {
        tn_tensor_release(*out_tensor);
        *out_tensor = NULL;
    }
    return status;
}

/* The pool is shared, so its bytes may be another client's. */
static tn_status wipe(tn_queue *queue, tn_buffer *buffer, uint64_t size_bytes) {
    if (size_bytes == 0) {
        return TN_OK;
    }
    if (queue == NULL) {
        TN_TRY(tn_buffer_wait(buffer, TN_WAIT_FOREVER));
        memset(tn_buffer_get_host_address(buffer), 0, size_bytes);
        return TN_OK;
    }
    /* Drivers fill faster with a long pattern. */
    static const uint8_t zeros[16];
    uint64_t pattern_bytes = size_bytes % sizeof zeros == 0 ? sizeof zeros : 1;
    return tn_session_finish(
        queue, tn_buffer_fill(queue, buffer, 0, size_bytes, zeros, pattern_bytes, NULL));
}

static tn_status allocate(tn_session *session, tn_wire_device device, uint64_t size_bytes,
                          uint64_t alignment_bytes) {
    tn_holding memory = {.kind = TN_HOLDING_MEMORY, .size_bytes = size_bytes};
    tn_queue *queue = NULL;
    TN_TRY(tn_served_devices_find(&session->service->devices, device, &memory.served));
    TN_TRY(tn_session_get_queue(session, memory.served, &queue));
    tn_buffer_options options = {
        .struct_size = sizeof options,
        .alignment_bytes = tn_min(alignment_bytes, LARGEST_ALIGNMENT_BYTES),
    };
    TN_TRY(tn_buffer_create(memory.served->pool, size_bytes, &options, &memory.buffer));
    tn_status status = tn_served_devices_check_footprint(&session->service->devices, memory.served);
    status = status == TN_OK ? wipe(queue, memory.buffer, size_bytes)
                             : tn_fail(status, "cannot allocate %s on %s", TN_SIZE(size_bytes),
                                       tn_status_message());
    if (status != TN_OK) {
        tn_buffer_release(memory.buffer);
        return status;
    }
    tn_wire_value handle = tn_wire_handle(0);
    TN_TRY(tn_holdings_add(&session->holdings, memory, &handle.as.handle));
    return tn_session_answer(session, &handle);
}

tn_status tn_serve_allocate(tn_session *session, const tn_packet *packet) {
    const tn_wire_value *values = packet->values;
    return allocate(session, values[0].as.device, (uint64_t)values[1].as.integer,
                    (uint64_t)values[2].as.integer);
}

tn_status tn_serve_allocate_tensor(tn_session *session, const tn_packet *packet) {
    static const char flat[] = "global";
    const tn_wire_value *scope = &packet->values[1];
    if (scope->tag != TN_WIRE_NONE && (scope->tag != TN_WIRE_STRING ||
                                       (scope->as.text.size_bytes != 0 &&
                                        (scope->as.text.size_bytes != strlen(flat) ||
                                         memcmp(scope->as.text.data, flat, strlen(flat)) != 0)))) {
        return tn_fail(TN_UNSUPPORTED, "the only memory scope is \"%s\"", flat);
    }
    uint64_t size_bytes = 0;
    TN_TRY(measure(&packet->values[0].as.tensor, &size_bytes));
    return allocate(session, packet->values[0].as.tensor.device, size_bytes, 0);
}

tn_status tn_serve_free(tn_session *session, const tn_packet *packet) {
    uint64_t handle = packet->values[1].as.handle;
    if (handle != 0) {
        tn_holding *memory = NULL;
        TN_TRY(find_memory(session, packet->values[0].as.device, handle, &memory));
        tn_holdings_remove(&session->holdings, memory);
    }
    return tn_session_answer(session, NULL);
}

static tn_status locate_whole(tn_session *session, const tn_wire_value *value,
                              tn_region *out_region) {
    uint64_t size_bytes = 0;
    TN_TRY(measure(&value->as.tensor, &size_bytes));
    return tn_session_locate(session, &value->as.tensor, size_bytes, out_region);
}

tn_status tn_serve_copy(tn_session *session, const tn_packet *packet) {
    tn_region from;
    tn_region to;
    TN_TRY(locate_whole(session, &packet->values[0], &from));
    TN_TRY(locate_whole(session, &packet->values[1], &to));
    TN_TRY(tn_session_check_stream(session, &packet->values[2]));
    if (from.size_bytes != to.size_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot copy %" PRIu64 " bytes to a tensor of %" PRIu64,
                       from.size_bytes, to.size_bytes);
    }
    tn_queue *queue = NULL;
    TN_TRY(tn_session_get_queue(session, to.served->device->is_host ? from.served : to.served,
                                &queue));
    tn_status status =
        tn_buffer_copy(queue, to.place.buffer, to.place.offset_bytes, from.place.buffer,
                       from.place.offset_bytes, to.size_bytes, NULL);
    TN_TRY(tn_session_finish(queue, status));
    return tn_session_answer(session, NULL);
}
