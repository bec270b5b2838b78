/* The events of a queue's unfinished commands, oldest first. Every command has one, because a later
 * command need not report an earlier one's failure, and each is released as soon as it is seen to
 * have completed. Thread-safe, but one thread at a time may reserve and append. */
#ifndef TN_MEMORY_DEVICE_OPENCL_TIMELINE_H
#define TN_MEMORY_DEVICE_OPENCL_TIMELINE_H

#include "base/os/lock.h"
#include "memory/device/opencl/loader.h"

typedef struct tn_timeline_entry {
    cl_event event;
    uint64_t count; /* The highest that is done once the event is. */
} tn_timeline_entry;

/* All zeros is empty. */
typedef struct tn_timeline {
    tn_mutex mutex;
    tn_timeline_entry *entries; /* A ring. */
    uint64_t capacity;          /* A power of two, or zero. */
    uint64_t start;
    uint64_t length;
    uint64_t signalled_count;
    uint64_t done_count;
    cl_int failure; /* CL_SUCCESS until the queue fails; then nothing more completes. */
} tn_timeline;

/* Releases every event. */
void tn_timeline_clear(tn_timeline *timeline);

/* Makes room for one append. */
TN_MUST_CHECK tn_status tn_timeline_reserve(tn_timeline *timeline);

/* Takes over `event`. `count` is the one that it signals, or zero for none. */
void tn_timeline_append(tn_timeline *timeline, uint64_t count, cl_event event);

/* As in tn_queue_calls. */
TN_MUST_CHECK tn_status tn_timeline_poll(tn_timeline *timeline, uint64_t *out_count);
TN_MUST_CHECK tn_status tn_timeline_wait(tn_timeline *timeline, uint64_t count,
                                         uint64_t deadline_ns);

/* Gives a reference to the event of an appended `count`, or NULL if that is known to be done. */
TN_MUST_CHECK tn_status tn_timeline_retain_event(tn_timeline *timeline, uint64_t count,
                                                 cl_event *out_event);

#endif
