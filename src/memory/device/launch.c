#include "memory/device/launch.h"

#include <inttypes.h>

#include "base/arithmetic.h"

/* Sets only the reason; the caller says what was asked for. */
static tn_status check_shape(const tn_device *device, uint64_t kernel_limit,
                             const uint64_t shape[TN_LAUNCH_AXES]) {
    uint64_t limit = tn_min(kernel_limit, device->max_work_group_size);
    const char *owner = limit == kernel_limit ? "compiled kernel" : "device";
    uint64_t items = 1;
    for (unsigned axis = 0; axis < TN_LAUNCH_AXES; axis++) {
        if (shape[axis] == 0) {
            return tn_fail(TN_INVALID_ARGUMENT, "axis %u is 0, and the least is 1", axis);
        }
        if (!tn_checked_multiply(items, shape[axis], &items)) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "its size overflows 64 bits, and the %s's limit is %" PRIu64, owner,
                           limit);
        }
    }
    for (unsigned axis = 0; axis < TN_LAUNCH_AXES; axis++) {
        if (shape[axis] > device->max_work_group_shape[axis]) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "axis %u is %" PRIu64 ", and the device's limit for it is %" PRIu64,
                           axis, shape[axis], device->max_work_group_shape[axis]);
        }
    }
    if (items > limit) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "that is %" PRIu64 " items, and the %s's limit is %" PRIu64
                       " (use a smaller work group)",
                       items, owner, limit);
    }
    return TN_OK;
}

tn_status tn_launch_check(const tn_device *device, const char *kernel_name, uint64_t kernel_limit,
                          const uint64_t shape[TN_LAUNCH_AXES]) {
    tn_status status = check_shape(device, kernel_limit, shape);
    if (status != TN_OK) {
        tn_status_set_message("cannot launch %.128s on %s with a work group of %" PRIu64
                              " x %" PRIu64 " x %" PRIu64 ": %s",
                              kernel_name != NULL ? kernel_name : "the kernel", device->name,
                              shape[0], shape[1], shape[2], tn_status_message());
    }
    return status;
}
