/* The check on a work-group's shape that every backend's public launch check shares. */
#ifndef TN_MEMORY_DEVICE_LAUNCH_H
#define TN_MEMORY_DEVICE_LAUNCH_H

#include "memory/device/device.h"

enum {
    TN_LAUNCH_AXES = 3
};

/* Accepts a work group of `shape` (unused axes are 1) if no axis is zero or past the device's limit
 * for it, and the product neither overflows nor passes `kernel_limit` or the device's own limit.
 * `kernel_limit` is the compiled kernel's, as the driver reports it for this device. Otherwise
 * TN_INVALID_ARGUMENT, and the message names the request and the limit. `kernel_name` may be NULL.
 * Calls no driver. */
TN_MUST_CHECK tn_status tn_launch_check(const tn_device *device, const char *kernel_name,
                                        uint64_t kernel_limit,
                                        const uint64_t shape[TN_LAUNCH_AXES]);

#endif
