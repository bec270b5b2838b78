#include "memory/pages/space/request.h"

#include <inttypes.h>

#include "base/units.h"

#define LARGEST_ALIGNMENT_BYTES TN_GIB

tn_status tn_request_check(const tn_space *space, uint64_t size_bytes, uint64_t alignment_bytes) {
    const tn_device *device = space->device;
    if ((alignment_bytes & (alignment_bytes - 1)) != 0 ||
        alignment_bytes > LARGEST_ALIGNMENT_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "alignment %" PRIu64 " is not a power of two of at most 1 GiB",
                       alignment_bytes);
    }
    if (size_bytes > tn_round_down(device->max_allocation_bytes, space->granule_bytes)) {
        return tn_fail(TN_OUT_OF_MEMORY, "cannot allocate %s on %s: its largest allocation is %s",
                       TN_SIZE(size_bytes), device->name, TN_SIZE(device->max_allocation_bytes));
    }
    return TN_OK;
}

tn_status tn_space_admit(tn_space *space, tn_request *request, uint64_t growth_bytes) {
    if (growth_bytes > request->growth_allowance_bytes) {
        request->needed_bytes = growth_bytes;
        return TN_LIMIT_EXCEEDED;
    }
    uint64_t reserve_bytes = space->reserve_bytes;
    if (reserve_bytes == 0 || growth_bytes == 0 || space->kind != TN_MEMORY_DEVICE) {
        return TN_OK;
    }
    uint64_t free_bytes = 0;
    TN_TRY(tn_device_query_free(space->device, &free_bytes));
    if (growth_bytes > tn_excess(free_bytes, reserve_bytes)) {
        return tn_fail(TN_OUT_OF_MEMORY, "%s is free and the pool's reserve is %s",
                       TN_SIZE(free_bytes), TN_SIZE(reserve_bytes));
    }
    return TN_OK;
}

tn_status tn_request_refuse(const tn_space *space) {
    if (space->waiting_bytes == 0) {
        return tn_fail(TN_LIMIT_EXCEEDED, "limit %s, %s live", TN_SIZE(space->stated_limit_bytes),
                       TN_SIZE(space->live_bytes));
    }
    return tn_fail(TN_LIMIT_EXCEEDED, "limit %s, %s live, %s waiting on a queue",
                   TN_SIZE(space->stated_limit_bytes), TN_SIZE(space->live_bytes),
                   TN_SIZE(space->waiting_bytes));
}

tn_status tn_request_attempt(tn_space *space, tn_request *request, uint32_t *out_id) {
    request->needed_bytes = 0;
    tn_mutex_lock(&space->device_lock);
    tn_spinlock_lock(&space->lock);
    tn_parked_flush(space);
    tn_status status = TN_OK;
    *out_id = tn_request_take_ready(space, request);
    if (*out_id == TN_RANGE_NONE &&
        (status = tn_request_check_limit(space, request->size_bytes)) == TN_OK) {
        space->promised_bytes = request->size_bytes;
        tn_spinlock_unlock(&space->lock);
        status = space->calls->grow(space, request, out_id);
        tn_spinlock_lock(&space->lock);
        space->promised_bytes = 0;
        if (status == TN_OK) {
            tn_request_record(space, *out_id, request->size_bytes);
        }
    }
    tn_spinlock_unlock(&space->lock);
    tn_mutex_unlock(&space->device_lock);
    return status;
}

tn_status tn_request_explain(const tn_space *space, const tn_request *request, tn_status status) {
    return status == TN_OK || request->needed_bytes > 0
               ? status
               : tn_fail(status, "cannot allocate %s on %s: %s", TN_SIZE(request->size_bytes),
                         space->device->name, tn_status_message());
}

tn_status tn_request_serve_and_lock(tn_space *space, tn_request *request, uint32_t *out_id) {
    tn_spinlock_lock(&space->lock);
    *out_id = tn_request_take_ready(space, request);
    if (*out_id != TN_RANGE_NONE) {
        return TN_OK;
    }
    tn_spinlock_unlock(&space->lock);
    tn_status status = tn_request_attempt(space, request, out_id);
    if (tn_request_met_pressure(request, status)) {
        tn_space_shrink(space, 0);
        status = tn_request_attempt(space, request, out_id);
    }
    if (status == TN_OK) {
        tn_spinlock_lock(&space->lock);
    }
    return tn_request_explain(space, request, status);
}
