#include "base/stacks/stack_trace.h"

#include <errno.h>
#include <string.h>

#include "base/containers/intern.h"
#include "base/stacks/python.h"
#include "base/stacks/stack.h"

/* Small, since a signal handler may have little stack. */
enum {
    MOST_ADDRESSES = 32,
    MOST_PYTHON_FRAMES = 10,
    MOST_PYTHON_BYTES = 1536,
    MOST_FILE_BYTES = 240
};

static size_t start_at(uintptr_t return_address, uintptr_t *addresses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (addresses[i] == return_address) {
            memmove(addresses, addresses + i, (count - i) * sizeof *addresses);
            return count - i;
        }
    }
    addresses[0] = return_address;
    return 1;
}

const tn_stack_trace *tn_stack_trace_capture_from(uintptr_t return_address) {
    int saved_errno = errno;
    struct {
        uint32_t address_count;
        uint32_t python_bytes;
        uintptr_t addresses[MOST_ADDRESSES + MOST_PYTHON_BYTES / sizeof(uintptr_t)];
    } trace;
    size_t count = tn_stack_capture(trace.addresses, MOST_ADDRESSES, NULL);
    count = return_address == 0 ? count : start_at(return_address, trace.addresses, count);
    tn_python_frame frames[MOST_PYTHON_FRAMES];
    const void *limit = NULL;
    tn_python_text text = {(char *)(trace.addresses + count), MOST_PYTHON_BYTES, 0,
                           MOST_FILE_BYTES};
    tn_python_text_add_frames(&text, frames, tn_python_capture(frames, MOST_PYTHON_FRAMES, &limit));
    trace.address_count = (uint32_t)count;
    trace.python_bytes = (uint32_t)text.size_bytes;
    const tn_stack_trace *kept =
        tn_intern(&trace, sizeof *kept + count * sizeof(uintptr_t) + text.size_bytes);
    errno = saved_errno;
    return kept;
}
