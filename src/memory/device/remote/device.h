/* A remote device, as its queues and the layer that calls functions see it. Thread-safe. */
#ifndef TN_MEMORY_DEVICE_REMOTE_DEVICE_H
#define TN_MEMORY_DEVICE_REMOTE_DEVICE_H

#include "memory/device/device.h"
#include "memory/device/remote/connection.h"

enum {
    TN_LONGEST_HOST_BYTES = 255
};

/* What "remote:HOST:PORT/KIND:INDEX" says. */
typedef struct tn_remote_name {
    char text[TN_LONGEST_HOST_BYTES + 64];
    char host[TN_LONGEST_HOST_BYTES + 1];
    uint16_t port;
    const tn_device_kind *kind;
    uint16_t index;
} tn_remote_name;

TN_MUST_CHECK tn_status tn_remote_name_parse(const char *text, tn_remote_name *out_name);

typedef struct tn_remote {
    tn_remote_name name;
    tn_connection *connection;
    bool knows_free_bytes;
    tn_mutex functions_lock;
    struct tn_known_function *functions;
} tn_remote;

static inline tn_remote *tn_remote_of(const tn_device *device) {
    return device->native;
}

static inline bool tn_remote_is_tenure(const tn_remote *remote) {
    return remote->connection->fill_function != 0;
}

static inline uint64_t tn_remote_handle_of(const tn_block *block) {
    return (uintptr_t)block->handle;
}

extern const tn_queue_calls tn_remote_queue_calls;

/* Sends values and waits. `out_answer` may be NULL; otherwise the caller frees its text. */
TN_MUST_CHECK tn_status tn_remote_ask(tn_remote *remote, tn_opcode opcode,
                                      const tn_wire_value *values, uint32_t value_count,
                                      tn_exchange *out_answer);

/* Gives the function's handle, which lasts as long as the device, or zero if there is none. */
TN_MUST_CHECK tn_status tn_remote_find(tn_remote *remote, const char *name, uint64_t *out_function);
void tn_remote_forget_functions(tn_remote *remote);

#endif
