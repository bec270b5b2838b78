/* The life of a request and of a release. The warm paths are inline: they take `lock` once and call
 * neither the system nor a driver. */
#ifndef TN_MEMORY_PAGES_SPACE_REQUEST_H
#define TN_MEMORY_PAGES_SPACE_REQUEST_H

#include "base/os/poison.h"
#include "memory/pages/space/parked.h"
#include "memory/pages/space/placement.h"

/* Checks a caller's figures. */
TN_MUST_CHECK tn_status tn_request_check(const tn_space *space, uint64_t size_bytes,
                                         uint64_t alignment_bytes);

/* Here and below, `size_bytes` is at most the device's largest allocation. */
static inline uint64_t tn_request_round(const tn_space *space, uint64_t size_bytes) {
    if (space->calls->round != NULL) {
        return space->calls->round(space, size_bytes);
    }
    return tn_round_up(size_bytes, size_bytes < space->small_lane_bytes
                                       ? space->granule_bytes
                                       : space->large_granule_bytes);
}

static inline tn_request tn_request_make(const tn_space *space, uint64_t size_bytes,
                                         uint64_t alignment_bytes) {
    return (tn_request){
        .size_bytes = size_bytes,
        .alignment_bytes = tn_max(alignment_bytes, space->granule_bytes),
        .growth_allowance_bytes = UINT64_MAX,
        .span_bytes = tn_request_round(space, size_bytes),
    };
}

/* `lock` held. Counts a range that was just taken as live. */
static inline void tn_request_record(tn_space *space, uint32_t id, uint64_t size_bytes) {
    tn_range *range = tn_space_range(space, id);
    range->value = size_bytes;
    space->allocation_count++;
    space->live_bytes += size_bytes;
    space->peak_live_bytes = tn_max(space->peak_live_bytes, space->live_bytes);
    if (TN_UNLIKELY(space->poisons)) {
        tn_unpoison(range->offset, size_bytes);
    }
}

/* `lock` held. Serves a request at the granule's alignment from a parked range, if there is one. */
static inline uint32_t tn_request_take_parked(tn_space *space, uint64_t size_bytes) {
    uint32_t id = tn_space_has_allowance(space, size_bytes)
                      ? tn_parked_take(space, tn_round_up(size_bytes, space->granule_bytes))
                      : TN_RANGE_NONE;
    if (id != TN_RANGE_NONE) {
        tn_request_record(space, id, size_bytes);
    }
    return id;
}

/* `lock` held. Serves a request from memory that is ready, if there is some. */
static inline uint32_t tn_request_take_ready(tn_space *space, tn_request *request) {
    uint32_t id = space->calls->take(space, request);
    if (id != TN_RANGE_NONE) {
        tn_request_record(space, id, request->size_bytes);
    }
    return id;
}

/* `lock` held. Fails with the limit and what counts against it. */
TN_MUST_CHECK tn_status tn_request_refuse(const tn_space *space);

/* `lock` held. Does so unless that much more may be live. */
static inline tn_status tn_request_check_limit(const tn_space *space, uint64_t size_bytes) {
    return tn_space_has_allowance(space, size_bytes) ? TN_OK : tn_request_refuse(space);
}

/* `device_lock` held. Checks that the space may grow by `growth_bytes` for this request. */
TN_MUST_CHECK tn_status tn_space_admit(tn_space *space, tn_request *request, uint64_t growth_bytes);

/* No lock held. One try, with the device if need be. */
TN_MUST_CHECK tn_status tn_request_attempt(tn_space *space, tn_request *request, uint32_t *out_id);

/* Says whether a try failed for want of memory, so that another may follow a trim. */
static inline bool tn_request_met_pressure(const tn_request *request, tn_status status) {
    return (status == TN_OUT_OF_MEMORY || status == TN_LIMIT_EXCEEDED) &&
           request->needed_bytes == 0;
}

/* Returns the status of the last try, and names the request in a failure's message. */
TN_MUST_CHECK tn_status tn_request_explain(const tn_space *space, const tn_request *request,
                                           tn_status status);

/* Serves a request, after a trim if need be. Call it with no lock held; on success it returns with
 * `lock` held, so that the caller can read the range. */
TN_MUST_CHECK tn_status tn_request_serve_and_lock(tn_space *space, tn_request *request,
                                                  uint32_t *out_id);

/* `lock` held. Stops counting a range as live. */
static inline void tn_release_record(tn_space *space, uint32_t id) {
    const tn_range *range = tn_space_range(space, id);
    space->live_bytes -= range->value;
    space->freed_bytes += range->size;
}

/* `lock` held. Frees a live range that no queue uses. */
static inline void tn_release_now(tn_space *space, uint32_t id) {
    tn_release_record(space, id);
    if (TN_UNLIKELY(space->poisons)) {
        tn_poison(tn_space_range(space, id)->offset, tn_space_range(space, id)->size);
    }
    if (!tn_parked_add(space, id)) {
        space->calls->put(space, id);
    }
}

/* `lock` held. Says whether releases have left work for tn_idle_wake. */
static inline bool tn_release_is_due(const tn_space *space) {
    return space->freed_bytes >= space->wake_bytes || space->held_bytes > space->limit_bytes;
}

#endif
