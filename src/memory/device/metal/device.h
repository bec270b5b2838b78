/* A device on Metal. Its `native`, like what it adopts, is an MTLDevice. */
#ifndef TN_MEMORY_DEVICE_METAL_DEVICE_H
#define TN_MEMORY_DEVICE_METAL_DEVICE_H

#include "memory/device/device.h"
#include "memory/device/metal/runtime.h"

enum {
    TN_METAL_BINDING_BYTES = 256 /* Every Mac's GPU can bind a buffer at a multiple of this. */
};

/* Whether an MTLDevice is the same GPU. Metal's debug layers wrap it, so addresses cannot say. */
static inline bool tn_metal_device_is(const tn_device *device, tn_id other) {
    return TN_SEND(device->native, registry_id) == TN_SEND(other, registry_id);
}

#endif
