#include "memory/device/opencl/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/os/os.h"

enum {
    FIRST_CAPACITY = 16,
    /* A timed wait naps for this share of the time that it has waited, within these bounds. */
    NAP_DIVISOR = 8,
    SHORTEST_NAP_NS = 10000,
    LONGEST_NAP_NS = 2000000
};

/* Position zero is the oldest. */
static tn_timeline_entry *entry_at(const tn_timeline *timeline, uint64_t position) {
    return &timeline->entries[(timeline->start + position) & (timeline->capacity - 1)];
}

static void drop_oldest(tn_timeline *timeline) {
    (void)tn_cl.ReleaseEvent(entry_at(timeline, 0)->event);
    timeline->start++;
    timeline->length--;
}

void tn_timeline_clear(tn_timeline *timeline) {
    while (timeline->length > 0) {
        drop_oldest(timeline);
    }
    free(timeline->entries);
}

static tn_status grow(tn_timeline *timeline) {
    uint64_t capacity = tn_max(2 * timeline->capacity, FIRST_CAPACITY);
    tn_timeline_entry *entries = malloc(capacity * sizeof *entries);
    TN_REQUIRE_MEMORY(entries, "no host memory to track %" PRIu64 " OpenCL events", capacity);
    for (uint64_t position = 0; position < timeline->length; position++) {
        entries[position] = *entry_at(timeline, position);
    }
    free(timeline->entries);
    timeline->entries = entries;
    timeline->capacity = capacity;
    timeline->start = 0;
    return TN_OK;
}

tn_status tn_timeline_reserve(tn_timeline *timeline) {
    tn_mutex_lock(&timeline->mutex);
    tn_status status = timeline->length < timeline->capacity ? TN_OK : grow(timeline);
    tn_mutex_unlock(&timeline->mutex);
    return status;
}

void tn_timeline_append(tn_timeline *timeline, uint64_t count, cl_event event) {
    tn_mutex_lock(&timeline->mutex);
    timeline->signalled_count = tn_max(timeline->signalled_count, count);
    *entry_at(timeline, timeline->length++) = (tn_timeline_entry){event, timeline->signalled_count};
    tn_mutex_unlock(&timeline->mutex);
}

/* CL_COMPLETE, a stage before it (positive) or an error (negative). */
static cl_int stage_of(cl_event event) {
    cl_int stage = CL_QUEUED;
    cl_int error =
        tn_cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof stage, &stage, NULL);
    if (error != CL_SUCCESS) {
        return error;
    }
    /* A query does not make the command's writes visible. A wait does, and here it is instant. */
    return stage == CL_COMPLETE ? tn_cl.WaitForEvents(1, &event) : stage;
}

static tn_status check_failure(cl_int failure) {
    if (failure != CL_SUCCESS) {
        return tn_fail(TN_DEVICE_LOST, "work on an OpenCL queue failed with %s (%d)",
                       tn_opencl_error_name(failure), failure);
    }
    return TN_OK;
}

tn_status tn_timeline_poll(tn_timeline *timeline, uint64_t *out_count) {
    tn_mutex_lock(&timeline->mutex);
    while (timeline->length > 0 && timeline->failure == CL_SUCCESS) {
        cl_int stage = stage_of(entry_at(timeline, 0)->event);
        if (stage != CL_COMPLETE) {
            timeline->failure = stage < 0 ? stage : CL_SUCCESS;
            break;
        }
        timeline->done_count = entry_at(timeline, 0)->count;
        drop_oldest(timeline);
    }
    *out_count = timeline->done_count;
    cl_int failure = timeline->failure;
    tn_mutex_unlock(&timeline->mutex);
    return check_failure(failure);
}

/* The first event that brings the timeline to `count`, or NULL. */
static cl_event find_event(const tn_timeline *timeline, uint64_t count) {
    uint64_t low = 0;
    uint64_t high = timeline->length;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (entry_at(timeline, middle)->count < count) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < timeline->length ? entry_at(timeline, low)->event : NULL;
}

tn_status tn_timeline_retain_event(tn_timeline *timeline, uint64_t count, cl_event *out_event) {
    *out_event = NULL;
    tn_mutex_lock(&timeline->mutex);
    bool is_done = count <= timeline->done_count;
    tn_status status = is_done ? TN_OK : check_failure(timeline->failure);
    cl_event event = is_done || status != TN_OK ? NULL : find_event(timeline, count);
    if (event != NULL) {
        status = TN_CL(RetainEvent, event);
        *out_event = status == TN_OK ? event : NULL;
    }
    tn_mutex_unlock(&timeline->mutex);
    return status;
}

/* Sleeps in the driver. Its verdict is dropped, because the next poll gives the same. */
static void wait_in_driver(tn_timeline *timeline, uint64_t count) {
    cl_event event = NULL;
    if (tn_timeline_retain_event(timeline, count, &event) == TN_OK && event != NULL) {
        (void)tn_cl.WaitForEvents(1, &event);
        (void)tn_cl.ReleaseEvent(event);
    }
}

/* OpenCL has no wait with a timeout, so one with a deadline polls. */
tn_status tn_timeline_wait(tn_timeline *timeline, uint64_t count, uint64_t deadline_ns) {
    uint64_t start_ns = tn_os_now_ns();
    if (deadline_ns == UINT64_MAX) {
        wait_in_driver(timeline, count);
    }
    for (;;) {
        uint64_t done_count = 0;
        tn_status status = tn_timeline_poll(timeline, &done_count);
        if (done_count >= count) {
            return TN_OK;
        }
        TN_TRY(status);
        uint64_t now_ns = tn_os_now_ns();
        if (now_ns >= deadline_ns) {
            return tn_fail(TN_TIMED_OUT, "an OpenCL queue had not finished when the wait ran out");
        }
        uint64_t nap_ns = tn_max((now_ns - start_ns) / NAP_DIVISOR, SHORTEST_NAP_NS);
        tn_os_sleep_ns(tn_min(tn_min(nap_ns, LONGEST_NAP_NS), deadline_ns - now_ns));
    }
}
