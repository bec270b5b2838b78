/* A packet is laid out twice: once to measure it, and once into the room that this reserved. */
#include <string.h>

#include "base/arithmetic.h"
#include "base/units.h"
#include "memory/wire/packet.h"

enum {
    OLD_STRING_TAG = 11
};

typedef struct writer {
    tn_ring *ring; /* NULL to measure. */
    uint64_t size_bytes;
} writer;

static void put(writer *out, const void *from, uint64_t size_bytes) {
    if (out->ring != NULL) {
        tn_ring_put(out->ring, from, size_bytes);
    }
    if (!tn_checked_add(out->size_bytes, size_bytes, &out->size_bytes)) {
        out->size_bytes = UINT64_MAX;
    }
}

static void put_32(writer *out, uint32_t value) {
    put(out, &value, sizeof value);
}

static void put_64(writer *out, uint64_t value) {
    put(out, &value, sizeof value);
}

static void put_text(writer *out, tn_wire_text text) {
    put_64(out, text.size_bytes);
    put(out, text.data, text.size_bytes);
}

static void put_tensor(writer *out, const tn_wire_tensor *tensor) {
    put_64(out, tensor->handle);
    put(out, &tensor->device, sizeof tensor->device);
    put_32(out, tensor->rank);
    put(out, &tensor->dtype, sizeof tensor->dtype);
    put(out, tensor->shape, tensor->rank * sizeof(int64_t));
    put_64(out, tensor->offset_bytes);
}

static void put_value(writer *out, const tn_wire_value *value) {
    put_32(out, value->tag);
    switch (value->tag) {
    case TN_WIRE_NONE:
        break;
    case TN_WIRE_DTYPE:
        put(out, &value->as.dtype, sizeof value->as.dtype);
        put_32(out, 0);
        break;
    case TN_WIRE_TENSOR:
        put_tensor(out, &value->as.tensor);
        break;
    case TN_WIRE_STRING:
    case TN_WIRE_BYTES:
        put_text(out, value->as.text);
        break;
    default:
        put(out, &value->as, sizeof(uint64_t));
    }
}

static void put_body(writer *out, const tn_packet *packet) {
    put_32(out, packet->opcode);
    switch (packet->opcode) {
    case TN_OP_SHUTDOWN:
    case TN_OP_DATA:
        return;
    case TN_OP_DOWNLOAD:
    case TN_OP_UPLOAD:
        put_tensor(out, &packet->tensor);
        put_64(out, packet->data_bytes);
        return;
    case TN_OP_INIT:
        put_text(out, packet->version);
        break;
    case TN_OP_CALL:
        put_64(out, packet->function);
        break;
    default:
        break;
    }
    put_32(out, packet->value_count);
    for (uint32_t i = 0; i < packet->value_count; i++) {
        put_value(out, &packet->values[i]);
    }
}

tn_status tn_packet_write(tn_ring *ring, const tn_packet *packet) {
    writer measured = {0};
    put_body(&measured, packet);
    if (measured.size_bytes > TN_LARGEST_PACKET_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT, "the values take %s, and a packet holds at most %s",
                       TN_SIZE(measured.size_bytes), TN_SIZE(TN_LARGEST_PACKET_BYTES));
    }
    TN_TRY(tn_ring_reserve(ring, sizeof(uint64_t) + measured.size_bytes));
    bool has_bulk = packet->opcode == TN_OP_UPLOAD || packet->opcode == TN_OP_DATA;
    writer out = {.ring = ring};
    put_64(&out, measured.size_bytes + (has_bulk ? packet->data_bytes : 0));
    put_body(&out, packet);
    return TN_OK;
}

/* With one value, the two encodings differ only in its tag. */
tn_status tn_packet_write_old_exception(tn_ring *ring, const char *message) {
    tn_wire_text text = tn_wire_string(message).as.text;
    size_t length = 3 * sizeof(uint32_t) + sizeof(uint64_t) + text.size_bytes;
    TN_TRY(tn_ring_reserve(ring, sizeof(uint64_t) + length));
    writer out = {.ring = ring};
    put_64(&out, length);
    put_32(&out, TN_OP_EXCEPTION);
    put_32(&out, 1);
    put_32(&out, OLD_STRING_TAG);
    put_text(&out, text);
    return TN_OK;
}

tn_wire_value tn_wire_string(const char *text) {
    return (tn_wire_value){TN_WIRE_STRING, {.text = {text, strlen(text)}}};
}
