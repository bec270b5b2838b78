/* The names and numbers inside packets that both ends know. What Tenure adds to TVM's protocol is
 * marked, and must keep its meaning in every release. */
#ifndef TN_MEMORY_WIRE_VOCABULARY_H
#define TN_MEMORY_WIRE_VOCABULARY_H

#include "memory/wire/packet.h"

/* Tenure's: fill(tensor, pattern bytes). A server that has it also finishes each request before
 * it answers, and knows the attributes below. */
#define TN_FILL_FUNCTION "tenure.rpc.fill"

typedef enum tn_attribute {
    TN_ATTRIBUTE_EXISTS = 0,
    TN_ATTRIBUTE_WORK_GROUP_SIZE = 1,
    TN_ATTRIBUTE_NAME = 5,
    TN_ATTRIBUTE_WORK_GROUP_SHAPE = 8, /* Text: "[x, y, z]". */
    TN_ATTRIBUTE_TOTAL_BYTES = 14,
    TN_ATTRIBUTE_FREE_BYTES = 15,
    TN_ATTRIBUTE_LARGEST_ALLOCATION_BYTES = 1000, /* Tenure's. */
    TN_ATTRIBUTE_ALIGNMENT_BYTES = 1001,          /* Tenure's. */
} tn_attribute;

typedef struct tn_device_kind {
    const char *name;
    int32_t type;
    bool has_addresses; /* On TVM's server, its handles are pointers. */
} tn_device_kind;

/* NULL for a kind that is not known. `name` has `length` bytes. */
const tn_device_kind *tn_device_kind_named(const char *name, size_t length);

/* Tenure's: an exception's text is the status's name, a colon, a space and the message. */
TN_MUST_CHECK tn_status tn_exception_write(tn_ring *ring, tn_status status, const char *message);

/* Sets the message from an exception. Gives its status, or TN_DRIVER_ERROR if it names none. */
TN_MUST_CHECK tn_status tn_exception_read(const tn_packet *packet);

#endif
