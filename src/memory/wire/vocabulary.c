#include "memory/wire/vocabulary.h"

#include <stdio.h>
#include <string.h>

#include "base/arithmetic.h"

static const tn_device_kind kinds[] = {
    {"host", 1, true},    {"cuda", 2, true},   {"opencl", 4, false},
    {"vulkan", 7, false}, {"metal", 8, false}, {"rocm", 10, true},
};

const tn_device_kind *tn_device_kind_named(const char *name, size_t length) {
    for (size_t i = 0; i < TN_COUNT_OF(kinds); i++) {
        if (strlen(kinds[i].name) == length && memcmp(kinds[i].name, name, length) == 0) {
            return &kinds[i];
        }
    }
    return NULL;
}

tn_status tn_exception_write(tn_ring *ring, tn_status status, const char *message) {
    char text[TN_MESSAGE_BYTES + 32];
    (void)snprintf(text, sizeof text, "%s: %s", tn_status_name(status), message);
    tn_wire_value value = tn_wire_string(text);
    return tn_packet_write(
        ring, &(tn_packet){.opcode = TN_OP_EXCEPTION, .values = &value, .value_count = 1});
}

tn_status tn_exception_read(const tn_packet *packet) {
    if (packet->value_count != 1 || packet->values[0].tag != TN_WIRE_STRING) {
        return tn_fail(TN_DRIVER_ERROR, "the server gave an error with no text");
    }
    tn_wire_text text = packet->values[0].as.text;
    for (tn_status status = TN_INVALID_ARGUMENT; status <= TN_IO_ERROR; status++) {
        size_t length = strlen(tn_status_name(status));
        if (text.size_bytes >= length + 2 && text.data[length] == ':' &&
            memcmp(text.data, tn_status_name(status), length) == 0) {
            return tn_fail(status, "%.*s", (int)(text.size_bytes - length - 2),
                           text.data + length + 2);
        }
    }
    /* TVM may put a long traceback before the cause. */
    uint64_t skipped_bytes = tn_excess(text.size_bytes, TN_MESSAGE_BYTES / 2);
    return tn_fail(TN_DRIVER_ERROR, "%s%.*s", skipped_bytes != 0 ? "..." : "",
                   (int)(text.size_bytes - skipped_bytes), text.data + skipped_bytes);
}
