#include "tools/serve/devices.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

/* What rounding and gaps may add to a limit: a part of it, and a few pages or slabs. */
#define SLACK_DIVISOR 16
#define SLACK_BYTES (8 * TN_MIB)

enum {
    IDLE_MS = 1000
};

static const tn_served_device *find_open(tn_served_devices *devices, tn_wire_device name) {
    size_t count = atomic_load(&devices->count);
    for (size_t i = 0; i < count; i++) {
        const tn_served_device *served = &devices->entries[i];
        if (served->name.type == name.type && served->name.index == name.index) {
            return served;
        }
    }
    return NULL;
}

static tn_status open_device(tn_wire_device name, tn_device **out_device) {
    const char *backend = tn_device_find_backend_name(name.type);
    if (name.index < 0 || backend == NULL) {
        return tn_fail(TN_UNAVAILABLE,
                       "there is no device of type %" PRId32 " and number %" PRId32
                       ": this server offers what `tenure devices` lists",
                       name.type, name.index);
    }
    char text[32];
    (void)snprintf(text, sizeof text, "%s:%" PRId32, backend, name.index);
    return tn_device_open(text, out_device);
}

static uint64_t apply_limit(uint64_t size_bytes, uint64_t limit_bytes) {
    return limit_bytes != 0 ? tn_min(size_bytes, limit_bytes) : size_bytes;
}

static bool uses_host_memory(const tn_served_device *served) {
    return served->device->is_host || served->device->is_integrated;
}

static tn_status add(tn_served_devices *devices, tn_wire_device name) {
    tn_served_device served = {.number = atomic_load(&devices->count), .name = name};
    if (served.number == TN_MOST_SERVED_DEVICES) {
        return tn_fail(TN_UNAVAILABLE, "%d devices are open already", TN_MOST_SERVED_DEVICES);
    }
    TN_TRY(open_device(name, &served.device));
    served.total_bytes = apply_limit(served.device->total_bytes, devices->limit_bytes);
    if (uses_host_memory(&served)) {
        served.total_bytes = apply_limit(served.total_bytes, devices->host_limit_bytes);
    }
    tn_pool_options options = {
        .struct_size = sizeof options, .limit_bytes = served.total_bytes, .idle_ms = IDLE_MS};
    tn_status status = tn_pool_create(served.device, &options, &served.pool);
    tn_device_release(served.device);
    TN_TRY(status);
    devices->entries[served.number] = served;
    atomic_store(&devices->count, served.number + 1);
    return TN_OK;
}

tn_status tn_served_devices_find(tn_served_devices *devices, tn_wire_device name,
                                 const tn_served_device **out_served) {
    while ((*out_served = find_open(devices, name)) == NULL) {
        tn_mutex_lock(&devices->opening);
        tn_status status = find_open(devices, name) == NULL ? add(devices, name) : TN_OK;
        tn_mutex_unlock(&devices->opening);
        TN_TRY(status);
    }
    return TN_OK;
}

static tn_status check_held(const char *name, uint64_t held_bytes, uint64_t limit_bytes) {
    if (tn_excess(held_bytes, limit_bytes) > limit_bytes / SLACK_DIVISOR + SLACK_BYTES) {
        return tn_fail(TN_LIMIT_EXCEEDED,
                       "%s: limit %s, and %s would be held, counting the gaps between allocations",
                       name, TN_SIZE(limit_bytes), TN_SIZE(held_bytes));
    }
    return TN_OK;
}

/* Of the host and the devices that share its memory. Drops their caches first, if asked. */
static tn_status count_host_memory(tn_served_devices *devices, bool trims,
                                   uint64_t *out_held_bytes) {
    *out_held_bytes = 0;
    for (size_t i = atomic_load(&devices->count); i-- > 0;) {
        const tn_served_device *served = &devices->entries[i];
        tn_pool_stats stats = {.struct_size = sizeof stats};
        if (uses_host_memory(served)) {
            TN_TRY(trims ? tn_pool_trim(served->pool, 0, NULL) : TN_OK);
            TN_TRY(tn_pool_get_stats(served->pool, &stats));
        }
        *out_held_bytes += stats.held_bytes;
    }
    return TN_OK;
}

tn_status tn_served_devices_check_footprint(tn_served_devices *devices,
                                            const tn_served_device *served) {
    tn_pool_stats stats = {.struct_size = sizeof stats};
    TN_TRY(tn_pool_get_stats(served->pool, &stats));
    TN_TRY(check_held(served->device->name, stats.held_bytes - stats.cached_bytes,
                      served->total_bytes));
    if (devices->host_limit_bytes == 0 || !uses_host_memory(served)) {
        return TN_OK;
    }
    uint64_t held_bytes = 0;
    TN_TRY(count_host_memory(devices, false, &held_bytes));
    if (held_bytes > devices->host_limit_bytes) {
        TN_TRY(count_host_memory(devices, true, &held_bytes));
    }
    return check_held("the host and the devices that share its memory", held_bytes,
                      devices->host_limit_bytes);
}

void tn_served_devices_close(tn_served_devices *devices) {
    for (size_t i = atomic_exchange(&devices->count, 0); i-- > 0;) {
        tn_pool_release(devices->entries[i].pool);
    }
}

/* What the pool has cached is free to a client. */
static tn_status count_free(const tn_served_device *served, tn_wire_value *out_value) {
    uint64_t free_bytes = 0;
    tn_pool_stats stats = {.struct_size = sizeof stats};
    TN_TRY(tn_device_query_free(served->device, &free_bytes));
    TN_TRY(tn_pool_get_stats(served->pool, &stats));
    *out_value = tn_wire_integer((int64_t)tn_min(free_bytes + stats.cached_bytes,
                                                 tn_excess(served->total_bytes, stats.live_bytes)));
    return TN_OK;
}

tn_status tn_served_device_describe(const tn_served_device *served, int64_t attribute, char *text,
                                    size_t text_capacity, tn_wire_value *out_value) {
    const tn_device *device = served->device;
    const uint64_t *shape = device->max_work_group_shape;
    uint64_t number = 0;
    switch (attribute) {
    case TN_ATTRIBUTE_EXISTS:
        number = 1;
        break;
    case TN_ATTRIBUTE_WORK_GROUP_SIZE:
        number = device->max_work_group_size;
        break;
    case TN_ATTRIBUTE_TOTAL_BYTES:
        number = served->total_bytes;
        break;
    case TN_ATTRIBUTE_LARGEST_ALLOCATION_BYTES:
        number = tn_min(device->max_allocation_bytes, served->total_bytes);
        break;
    case TN_ATTRIBUTE_ALIGNMENT_BYTES:
        number = device->alignment_bytes;
        break;
    case TN_ATTRIBUTE_FREE_BYTES:
        return count_free(served, out_value);
    case TN_ATTRIBUTE_NAME:
        *out_value = tn_wire_string(device->description);
        return TN_OK;
    case TN_ATTRIBUTE_WORK_GROUP_SHAPE:
        (void)snprintf(text, text_capacity, "[%" PRIu64 ", %" PRIu64 ", %" PRIu64 "]", shape[0],
                       shape[1], shape[2]);
        *out_value = device->is_host ? (tn_wire_value){0} : tn_wire_string(text);
        return TN_OK;
    default:
        break;
    }
    *out_value = number != 0 ? tn_wire_integer((int64_t)number) : (tn_wire_value){0};
    return TN_OK;
}
