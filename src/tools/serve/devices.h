/* The devices that a server offers, each opened on first use with one pool for all clients.
 * Thread-safe. */
#ifndef TN_TOOLS_SERVE_DEVICES_H
#define TN_TOOLS_SERVE_DEVICES_H

#include "base/os/lock.h"
#include "memory/device/device.h"
#include "memory/wire/vocabulary.h"
#include "tenure/pool.h"

enum {
    TN_MOST_SERVED_DEVICES = 64
};

typedef struct tn_served_device {
    size_t number; /* Its place in the table. */
    tn_wire_device name;
    tn_device *device;
    tn_pool *pool;
    uint64_t total_bytes; /* The device's, or the limit if that is less. */
} tn_served_device;

typedef struct tn_served_devices {
    uint64_t limit_bytes; /* Zero is none, in both. */
    uint64_t host_limit_bytes;
    tn_mutex opening;
    _Atomic size_t count; /* The entries before it never change. */
    tn_served_device entries[TN_MOST_SERVED_DEVICES];
} tn_served_devices;

/* TN_UNAVAILABLE if there is no such device. */
TN_MUST_CHECK tn_status tn_served_devices_find(tn_served_devices *devices, tn_wire_device name,
                                               const tn_served_device **out_served);

/* Called after an allocation and before it is written. A pool's limit counts only requested bytes,
 * a few of which can pin many pages, and only its own. TN_LIMIT_EXCEEDED if too much is held. */
TN_MUST_CHECK tn_status tn_served_devices_check_footprint(tn_served_devices *devices,
                                                          const tn_served_device *served);

void tn_served_devices_close(tn_served_devices *devices);

/* Gives no value for an attribute that Tenure does not know. Text is put in `text`. */
TN_MUST_CHECK tn_status tn_served_device_describe(const tn_served_device *served, int64_t attribute,
                                                  char *text, size_t text_capacity,
                                                  tn_wire_value *out_value);

#endif
