/* TVM's RPC packets, in the encoding of its release 0.21 and later, to and from a ring.
 *
 * A packet is a 64-bit length, an opcode and a body, all little-endian. The data of a copy ends
 * its packet and is called bulk: the caller streams it, and nothing here touches it. */
#ifndef TN_MEMORY_WIRE_PACKET_H
#define TN_MEMORY_WIRE_PACKET_H

#include <stdbool.h>

#include "memory/wire/ring.h"
#include "tenure/tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are sent as they lie in memory");

#define TN_PROTOCOL_VERSION "0.8.0"
#define TN_LARGEST_BULK_BYTES (UINT64_C(1) << 40)

enum {
    TN_LARGEST_PACKET_BYTES = 1 << 20, /* Not counting the length or any bulk. */
    TN_MOST_WIRE_VALUES = 64,
    TN_MOST_WIRE_AXES = 64
};

typedef enum tn_opcode {
    TN_OP_NOTHING = 0, /* A packet of length zero. */
    TN_OP_SHUTDOWN = 1,
    TN_OP_INIT = 2,   /* version, values */
    TN_OP_CALL = 3,   /* function, values */
    TN_OP_RETURN = 4, /* This, the next and all from 9 on have only values. */
    TN_OP_EXCEPTION = 5,
    TN_OP_DOWNLOAD = 6, /* tensor, data_bytes */
    TN_OP_UPLOAD = 7,   /* tensor, data_bytes, bulk */
    TN_OP_DATA = 8,     /* bulk, in answer to a download */
    TN_OP_FIND_FUNCTION = 9,
    TN_OP_FREE_HANDLE = 10,
    TN_OP_SET_DEVICE = 11,
    TN_OP_GET_ATTRIBUTE = 12,
    TN_OP_ALLOCATE = 13,
    TN_OP_FREE = 14,
    TN_OP_SYNC_STREAM = 15,
    TN_OP_COPY = 16,
    TN_OP_ALLOCATE_TENSOR = 17,
    TN_OP_CREATE_STREAM = 18,
    TN_OP_FREE_STREAM = 19,
    TN_OP_SET_STREAM = 20,
    TN_OP_GET_STREAM = 21,
    TN_OPCODE_COUNT
} tn_opcode;

typedef enum tn_wire_tag {
    TN_WIRE_NONE = 0,
    TN_WIRE_INTEGER = 1,
    TN_WIRE_BOOLEAN = 2,
    TN_WIRE_FLOAT = 3,
    TN_WIRE_HANDLE = 4,
    TN_WIRE_DTYPE = 5,
    TN_WIRE_DEVICE = 6,
    TN_WIRE_TENSOR = 7,
    TN_WIRE_STRING = 8,
    TN_WIRE_BYTES = 9,
    /* The rest are read as the two above. */
    TN_WIRE_SMALL_STRING = 11,
    TN_WIRE_SMALL_BYTES = 12,
    TN_WIRE_STRING_OBJECT = 65,
    TN_WIRE_BYTES_OBJECT = 66
} tn_wire_tag;

typedef struct tn_wire_device {
    int32_t type; /* DLPack's number. */
    int32_t index;
} tn_wire_device;

#define TN_WIRE_UINT8 ((tn_dtype){TN_DTYPE_UINT, 8, 1})

/* Always row-major. */
typedef struct tn_wire_tensor {
    uint64_t handle;
    tn_wire_device device;
    uint32_t rank;
    tn_dtype dtype;
    const void *shape; /* `rank` values of int64_t, which need not be aligned. */
    uint64_t offset_bytes;
} tn_wire_tensor;

/* With no zero byte at its end. */
typedef struct tn_wire_text {
    const char *data;
    uint64_t size_bytes;
} tn_wire_text;

typedef struct tn_wire_value {
    tn_wire_tag tag;
    union {
        int64_t integer; /* Also a boolean. */
        double real;
        uint64_t handle;
        tn_dtype dtype;
        tn_wire_device device;
        tn_wire_tensor tensor;
        tn_wire_text text;
    } as;
} tn_wire_value;

/* The opcode says which fields count. */
typedef struct tn_packet {
    tn_opcode opcode;
    tn_wire_text version;
    uint64_t function;
    tn_wire_tensor tensor;
    uint64_t data_bytes; /* Of the bulk, or that a download asks for. */
    uint32_t value_count;
    const tn_wire_value *values;
} tn_packet;

/* Appends all but the bulk. TN_INVALID_ARGUMENT past a limit. A failure appends nothing. */
TN_MUST_CHECK tn_status tn_packet_write(tn_ring *ring, const tn_packet *packet);

/* An exception that a client older than TVM 0.21 can read. */
TN_MUST_CHECK tn_status tn_packet_write_old_exception(tn_ring *ring, const char *message);

typedef enum tn_packet_state {
    TN_PACKET_READY,
    TN_PACKET_INCOMPLETE,
    /* These three set the message. */
    TN_PACKET_UNREADABLE, /* Its end is known, so the stream can go on. */
    TN_PACKET_OLD,        /* The same, but it is in the encoding of TVM 0.20 and earlier. */
    TN_PACKET_BROKEN,     /* Nothing more can be read. */
} tn_packet_state;

/* What it points to lies in the ring, as for tn_ring_view. */
typedef struct tn_received {
    tn_packet packet;
    size_t size_bytes; /* To take from the ring afterwards; the bulk comes next. */
    tn_wire_value storage[TN_MOST_WIRE_VALUES];
} tn_received;

/* Reads the oldest packet of the ring, and leaves it there. A length past a limit is refused as
 * soon as the opcode has arrived. */
tn_packet_state tn_packet_read(tn_ring *ring, tn_received *out_received);

/* A tensor's `*size_bytes` bytes from `offset_bytes` on. It borrows `size_bytes`. */
static inline tn_wire_tensor tn_wire_span(tn_wire_device device, uint64_t handle,
                                          uint64_t offset_bytes, const uint64_t *size_bytes) {
    return (tn_wire_tensor){handle, device, 1, TN_WIRE_UINT8, size_bytes, offset_bytes};
}

static inline tn_wire_value tn_wire_integer(int64_t integer) {
    return (tn_wire_value){TN_WIRE_INTEGER, {.integer = integer}};
}

static inline tn_wire_value tn_wire_handle(uint64_t handle) {
    return (tn_wire_value){TN_WIRE_HANDLE, {.handle = handle}};
}

tn_wire_value tn_wire_string(const char *text);

#endif
