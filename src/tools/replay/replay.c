#include "tools/replay/replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/os/cgroup.h"
#include "base/os/os.h"
#include "base/units.h"
#include "formats/live/settings.h"
#include "memory/device/queue.h"

typedef struct replay {
    tn_pool *pool;
    tn_replay_options options;
    tn_lease *leases; /* By allocation. The size is zero unless it is live. */
} replay;

static void touch_pages(const tn_lease *lease) {
    volatile uint8_t *bytes = lease->block->host_address + lease->offset_bytes;
    uint64_t page_bytes = tn_os_page_bytes();
    for (uint64_t at = 0; at < lease->size_bytes; at += page_bytes) {
        bytes[at] = 1;
    }
    /* A lease that starts inside a page may end one page further on. */
    bytes[lease->size_bytes - 1] = 1;
}

static tn_status call_hook(const replay *run, const tn_trace_event *event) {
    if (run->options.on_event == NULL) {
        return TN_OK;
    }
    return run->options.on_event(run->options.context, event, &run->leases[event->allocation]);
}

static tn_status acquire(replay *run, const tn_trace_event *event) {
    uint64_t queue_id = run->options.queue == NULL ? 0 : run->options.queue->id;
    tn_lease lease;
    tn_point inherited; /* The point marked at the release is later on the same queue. */
    TN_TRY(tn_lease_acquire(run->pool, event->size_bytes, 0, queue_id, &lease, &inherited));
    run->leases[event->allocation] = lease;
    if (run->options.touch) {
        touch_pages(&lease);
    }
    return TN_OK;
}

/* Releases the lease even if the queue has failed. */
static tn_status release(replay *run, tn_lease *lease) {
    tn_point_set points = {0};
    tn_status status = TN_OK;
    tn_queue *queue = run->options.queue;
    if (queue != NULL) {
        points.count = 1;
        status = tn_queue_mark(queue, &points.points[0]);
        if (status != TN_OK) {
            /* What was submitted before may still run. */
            points.points[0] = tn_queue_get_latest(queue);
        }
    }
    tn_lease_release(run->pool, lease, &points);
    lease->size_bytes = 0;
    return status;
}

static tn_status run_event(replay *run, const tn_trace_event *event) {
    if (event->size_bytes == 0) {
        return TN_OK;
    }
    if (event->is_free) {
        TN_TRY(call_hook(run, event));
        return release(run, &run->leases[event->allocation]);
    }
    TN_TRY(acquire(run, event));
    return call_hook(run, event);
}

tn_status tn_replay(const tn_trace *trace, tn_pool *pool, const tn_replay_options *options) {
    replay run = {.pool = pool, .options = options == NULL ? (tn_replay_options){0} : *options};
    const tn_device *device = tn_pool_get_device(pool);
    if (run.options.touch && (!device->is_host || run.options.queue != NULL)) {
        return tn_fail(TN_UNSUPPORTED, "only host memory that no queue uses can be touched");
    }
    run.leases = calloc(trace->allocation_count, sizeof *run.leases);
    TN_REQUIRE_MEMORY(run.leases, "no host memory to track %" PRIu32 " allocations",
                      trace->allocation_count);
    tn_status status = TN_OK;
    for (uint32_t i = 0; i < trace->event_count && status == TN_OK; i++) {
        status = run_event(&run, &trace->events[i]);
        if (status != TN_OK) {
            tn_status_set_message("line %" PRIu64 ": %s", trace->events[i].line,
                                  tn_status_message());
        }
    }
    for (uint32_t i = 0; i < trace->allocation_count; i++) {
        if (run.leases[i].size_bytes != 0) {
            tn_status released = release(&run, &run.leases[i]);
            status = status == TN_OK ? released : status;
        }
    }
    free(run.leases);
    return status;
}

static tn_status measure_once(const tn_trace *trace, tn_device *device,
                              const tn_pool_options *pool_options, bool touch,
                              tn_pool_stats *out_stats) {
    *out_stats = (tn_pool_stats){.struct_size = sizeof *out_stats};
    tn_pool *pool = NULL;
    TN_TRY(tn_pool_create(device, pool_options, &pool));
    tn_status status = tn_replay(trace, pool, &(tn_replay_options){.touch = touch});
    if (status == TN_OK) {
        status = tn_pool_get_stats(pool, out_stats);
    }
    tn_pool_release(pool);
    return status;
}

tn_status tn_replay_measure(const tn_trace *trace, tn_device *device,
                            const tn_pool_options *pool_options, bool touch,
                            tn_pool_stats *out_stats) {
    /* The kernel grants untouched memory freely, and kills a process that then uses too much. */
    TN_TRY(measure_once(trace, device, pool_options, false, out_stats));
    if (!touch) {
        return TN_OK;
    }
    uint64_t free_bytes = 0;
    TN_TRY(tn_device_query_free(device, &free_bytes));
    tn_cgroup_room room;
    if (tn_cgroup_read(getenv(TN_CGROUP_VARIABLE), &room)) {
        free_bytes = tn_min(free_bytes, room.free_bytes);
    }
    if (out_stats->peak_held_bytes > free_bytes) {
        return tn_fail(TN_OUT_OF_MEMORY, "cannot touch %s on %s: %s is free (leave out --touch)",
                       TN_SIZE(out_stats->peak_held_bytes), device->name, TN_SIZE(free_bytes));
    }
    return measure_once(trace, device, pool_options, true, out_stats);
}
