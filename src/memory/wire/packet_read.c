/* Every byte is read through one cursor, which stops at the end of the packet. A packet is taken
 * only if its values end exactly there. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "memory/wire/packet.h"

enum {
    LENGTH_BYTES = 8,
    HEAD_BYTES = LENGTH_BYTES + 4,
    RANK_END_BYTES = HEAD_BYTES + 20, /* In a copy: a handle, a device and the rank. */
    COPY_TAIL_BYTES = 20,             /* Then, beside the shape: a type, an offset and a size. */
    OLD_NULL_TAG = 4,
    OLD_STRING_TAG = 11,
    OLD_BYTES_TAG = 12
};

typedef struct cursor {
    const uint8_t *next;
    size_t left_bytes;
    bool failed; /* The message is set, and all further reads give zeros. */
} cursor;

#define REFUSE(in, ...) ((in)->failed ? (void)0 : tn_status_set_message(__VA_ARGS__), stop(in))

static void stop(cursor *in) {
    in->failed = true;
    in->left_bytes = 0;
}

static const void *skip(cursor *in, uint64_t size_bytes) {
    const uint8_t *start = in->next;
    if (size_bytes > in->left_bytes) {
        REFUSE(in, "the packet ends inside a value");
        return NULL;
    }
    in->next += size_bytes;
    in->left_bytes -= size_bytes;
    return start;
}

static void get(cursor *in, void *to, size_t size_bytes) {
    const void *from = skip(in, size_bytes);
    if (from != NULL) {
        memcpy(to, from, size_bytes);
    } else {
        memset(to, 0, size_bytes);
    }
}

static uint32_t get_32(cursor *in) {
    uint32_t value;
    get(in, &value, sizeof value);
    return value;
}

static uint64_t get_64(cursor *in) {
    uint64_t value;
    get(in, &value, sizeof value);
    return value;
}

static tn_wire_text get_text(cursor *in) {
    uint64_t size_bytes = get_64(in);
    return (tn_wire_text){skip(in, size_bytes), size_bytes};
}

static uint32_t get_rank(cursor *in) {
    uint32_t rank = get_32(in);
    if (rank > TN_MOST_WIRE_AXES) {
        REFUSE(in, "a tensor has %" PRId32 " axes, and the most is %d", (int32_t)rank,
               TN_MOST_WIRE_AXES);
    }
    return in->failed ? 0 : rank;
}

static void get_tensor(cursor *in, tn_wire_tensor *out_tensor) {
    out_tensor->handle = get_64(in);
    get(in, &out_tensor->device, sizeof out_tensor->device);
    out_tensor->rank = get_rank(in);
    get(in, &out_tensor->dtype, sizeof out_tensor->dtype);
    out_tensor->shape = skip(in, out_tensor->rank * sizeof(int64_t));
    out_tensor->offset_bytes = get_64(in);
}

/* A string or bytes object gives its type a second time. */
static uint32_t get_tag(cursor *in) {
    uint32_t tag = get_32(in);
    if (tag == TN_WIRE_SMALL_STRING || tag == TN_WIRE_STRING_OBJECT) {
        return get_32(in) == TN_WIRE_STRING_OBJECT ? TN_WIRE_STRING : tag;
    }
    if (tag == TN_WIRE_SMALL_BYTES || tag == TN_WIRE_BYTES_OBJECT) {
        return get_32(in) == TN_WIRE_BYTES_OBJECT ? TN_WIRE_BYTES : tag;
    }
    return tag;
}

static void get_value(cursor *in, tn_wire_value *out_value) {
    uint32_t tag = get_tag(in);
    if (tag > TN_WIRE_BYTES) {
        REFUSE(in, "a value has type %" PRIu32 ": functions, modules and objects cannot be passed",
               tag);
        tag = TN_WIRE_NONE;
    }
    out_value->tag = (tn_wire_tag)tag;
    if (tag == TN_WIRE_TENSOR) {
        get_tensor(in, &out_value->as.tensor);
    } else if (tag == TN_WIRE_STRING || tag == TN_WIRE_BYTES) {
        out_value->as.text = get_text(in);
    } else if (tag == TN_WIRE_NONE) {
        out_value->as.handle = 0;
    } else {
        get(in, &out_value->as, sizeof(uint64_t));
    }
}

static uint32_t get_count(cursor *in) {
    uint32_t count = get_32(in);
    if (count > TN_MOST_WIRE_VALUES) {
        REFUSE(in, "the packet has %" PRId32 " values, and the most is %d", (int32_t)count,
               TN_MOST_WIRE_VALUES);
    }
    return in->failed ? 0 : count;
}

/* The older encoding has all the tags first, and other numbers for them. Keeps the message. */
static bool fits_old_encoding(cursor in) {
    TN_KEEP_MESSAGE();
    uint32_t count = get_count(&in);
    cursor tags = in;
    skip(&in, count * sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t tag = get_32(&tags);
        if (tag == TN_WIRE_TENSOR) {
            get_tensor(&in, &(tn_wire_tensor){0});
        } else if (tag == OLD_STRING_TAG || tag == OLD_BYTES_TAG) {
            get_text(&in);
        } else if (tag > OLD_BYTES_TAG || tag == TN_WIRE_STRING || tag == TN_WIRE_INTEGER) {
            stop(&in);
        } else if (tag != OLD_NULL_TAG) {
            get_64(&in);
        }
    }
    return !in.failed && in.left_bytes == 0;
}

static tn_packet_state end_packet(cursor *in) {
    if (in->left_bytes != 0) {
        REFUSE(in, "the packet has %zu bytes after its last value", in->left_bytes);
    }
    return in->failed ? TN_PACKET_UNREADABLE : TN_PACKET_READY;
}

static tn_packet_state get_values(cursor *in, tn_received *received) {
    cursor start = *in;
    received->packet.value_count = get_count(in);
    for (uint32_t i = 0; i < received->packet.value_count; i++) {
        get_value(in, &received->storage[i]);
    }
    tn_packet_state state = end_packet(in);
    if (state != TN_PACKET_READY && fits_old_encoding(start)) {
        tn_status_set_message("the packet is in the encoding of TVM 0.20 and earlier: use TVM "
                              "0.21 or later");
        return TN_PACKET_OLD;
    }
    return state;
}

static tn_packet_state get_body(cursor *in, tn_received *received) {
    tn_packet *packet = &received->packet;
    switch (packet->opcode) {
    case TN_OP_SHUTDOWN:
        return end_packet(in);
    case TN_OP_DOWNLOAD:
    case TN_OP_UPLOAD:
        get_tensor(in, &packet->tensor);
        packet->data_bytes = get_64(in);
        return end_packet(in);
    case TN_OP_INIT:
        packet->version = get_text(in);
        break;
    case TN_OP_CALL:
        packet->function = get_64(in);
        break;
    default:
        break;
    }
    return get_values(in, received);
}

/* A cursor over the ring's bytes from `start` to `end`, which are held. */
static cursor open_cursor(tn_ring *ring, size_t start, size_t end) {
    return (cursor){tn_ring_view(ring, end) + start, end - start, false};
}

static tn_packet_state read_whole(tn_ring *ring, size_t size_bytes, tn_received *received) {
    if (ring->held_bytes < size_bytes) {
        return TN_PACKET_INCOMPLETE;
    }
    received->size_bytes = size_bytes;
    cursor in = open_cursor(ring, HEAD_BYTES, size_bytes);
    return get_body(&in, received);
}

static tn_packet_state read_upload(tn_ring *ring, uint64_t length, tn_received *received) {
    if (length < RANK_END_BYTES + COPY_TAIL_BYTES - LENGTH_BYTES) {
        return tn_fail(TN_PACKET_BROKEN, "a copy's packet of %" PRIu64 " bytes is too short",
                       length);
    }
    if (ring->held_bytes < RANK_END_BYTES) {
        return TN_PACKET_INCOMPLETE;
    }
    cursor in = open_cursor(ring, RANK_END_BYTES - sizeof(uint32_t), RANK_END_BYTES);
    size_t size_bytes = RANK_END_BYTES + get_rank(&in) * sizeof(int64_t) + COPY_TAIL_BYTES;
    if (in.failed) {
        return TN_PACKET_BROKEN;
    }
    if (size_bytes - LENGTH_BYTES > length) {
        return tn_fail(TN_PACKET_BROKEN, "a copy's packet ends inside its tensor");
    }
    tn_packet_state state = read_whole(ring, size_bytes, received);
    uint64_t bulk_bytes = length - (size_bytes - LENGTH_BYTES);
    if (state == TN_PACKET_READY && received->packet.data_bytes != bulk_bytes) {
        return tn_fail(TN_PACKET_BROKEN, "a copy of %" PRIu64 " bytes comes with %" PRIu64,
                       received->packet.data_bytes, bulk_bytes);
    }
    return state;
}

static tn_packet_state read_opcode(tn_ring *ring, uint64_t length, tn_received *received) {
    cursor in = open_cursor(ring, LENGTH_BYTES, HEAD_BYTES);
    uint32_t opcode = get_32(&in);
    bool has_bulk = opcode == TN_OP_UPLOAD || opcode == TN_OP_DATA;
    uint64_t limit_bytes = has_bulk ? TN_LARGEST_BULK_BYTES : TN_LARGEST_PACKET_BYTES;
    if (length > limit_bytes) {
        return tn_fail(TN_PACKET_BROKEN, "a packet of %" PRIu64 " bytes is past the limit of %s",
                       length, TN_SIZE(limit_bytes));
    }
    if (opcode == TN_OP_NOTHING || opcode >= TN_OPCODE_COUNT) {
        return tn_fail(TN_PACKET_BROKEN, "unknown opcode %" PRId32, (int32_t)opcode);
    }
    received->packet.opcode = (tn_opcode)opcode;
    if (opcode == TN_OP_DATA) {
        received->size_bytes = HEAD_BYTES;
        received->packet.data_bytes = length - sizeof opcode;
        return TN_PACKET_READY;
    }
    return opcode == TN_OP_UPLOAD ? read_upload(ring, length, received)
                                  : read_whole(ring, LENGTH_BYTES + length, received);
}

tn_packet_state tn_packet_read(tn_ring *ring, tn_received *out_received) {
    out_received->packet = (tn_packet){.values = out_received->storage};
    out_received->size_bytes = LENGTH_BYTES;
    if (ring->held_bytes < LENGTH_BYTES) {
        return TN_PACKET_INCOMPLETE;
    }
    cursor in = open_cursor(ring, 0, LENGTH_BYTES);
    uint64_t length = get_64(&in);
    if (length == 0) {
        return TN_PACKET_READY;
    }
    if (length < sizeof(uint32_t)) {
        return tn_fail(TN_PACKET_BROKEN, "a packet of %" PRIu64 " bytes has no opcode", length);
    }
    return ring->held_bytes < HEAD_BYTES ? TN_PACKET_INCOMPLETE
                                         : read_opcode(ring, length, out_received);
}
