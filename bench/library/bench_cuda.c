/* The CUDA pool on the stand-in driver, with a queue that lags by a fixed number of submissions.
 * Every buffer is filled on the queue when it is allocated and used again as it is released. The
 * figures are counts, so they need no quiet machine.
 *
 * Usage: bench_cuda [TRACE.csv...]. */
#include <dlfcn.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../../tests/memory/device/cuda/stand_in/controls.h"
#include "memory/device/queue.h"
#include "tools/replay/replay.h"

#define HELD_TARGET 1.05
#define DEFAULT_HELD_TARGET 1.25

#ifndef TN_TRACES
#define TN_TRACES "bench/traces"
#endif

enum {
    WAIT_MS = 10000,
    MOST_STEP_EVENTS = 1000,
    WARM_UP_STEPS = 40,
    MEASURED_STEPS = 10
};

static const uint32_t lags[] = {1, 8, 64};
static const tn_stand_in_controls *stand_in;
static uint64_t device_gib = 16; /* It decides the size of a page. */

typedef struct run {
    tn_queue *queue;
    uint64_t events_until_warm;
    uint64_t calls_when_warm;
    uint64_t calls_at_last_event;
} run;

typedef struct outcome {
    double held_over_live;
    uint64_t mapping_calls; /* After the warm-up. */
} outcome;

static void must(tn_status status) {
    if (status != TN_OK) {
        (void)fprintf(stderr, "bench_cuda: %s\n", tn_status_message());
        exit(2);
    }
}

static tn_status use(void *context, const tn_trace_event *event, const tn_lease *lease) {
    run *current = context;
    current->calls_at_last_event = stand_in->get_counts().mapping_calls;
    if (current->events_until_warm > 0 && --current->events_until_warm == 0) {
        current->calls_when_warm = current->calls_at_last_event;
    }
    if (event->is_free) {
        return TN_OK; /* The replay marks the queue. */
    }
    tn_location to = {.block = lease->block, .block_offset_bytes = lease->offset_bytes};
    tn_point point;
    return tn_queue_submit_fill(current->queue, &to, lease->size_bytes, "", 1, &point);
}

static outcome replay(const tn_trace *trace, uint64_t warm_up_events, uint32_t lag,
                      uint64_t wait_ms) {
    stand_in->set_settings((tn_stand_in_settings){
        .lag = lag, .ignores_clock = true, .discards_contents = true, .device_gib = device_gib});
    tn_device *device = NULL;
    tn_pool *pool = NULL;
    run current = {.events_until_warm = warm_up_events,
                   .calls_when_warm = stand_in->get_counts().mapping_calls};
    tn_pool_options options = {.struct_size = sizeof options, .wait_ms = wait_ms};
    tn_pool_stats stats = {.struct_size = sizeof stats};
    must(tn_device_open("cuda", &device));
    must(tn_pool_create(device, &options, &pool));
    must(tn_queue_create(device, &current.queue));
    must(tn_replay(
        trace, pool,
        &(tn_replay_options){.queue = current.queue, .on_event = use, .context = &current}));
    must(tn_pool_get_stats(pool, &stats));
    tn_queue_release(current.queue);
    tn_pool_release(pool);
    tn_device_release(device);
    return (outcome){(double)stats.peak_held_bytes / (double)stats.peak_live_bytes,
                     current.calls_at_last_event - current.calls_when_warm};
}

/* Prints a row for each lag. The held target is for whole traces; the
 * mapping target is for steps. */
static void report(const char *name, const tn_trace *trace, uint64_t warm_up_events) {
    for (size_t i = 0; i < TN_COUNT_OF(lags); i++) {
        outcome eager = replay(trace, warm_up_events, lags[i], 0);
        outcome patient = replay(trace, warm_up_events, lags[i], WAIT_MS);
        bool is_missed = warm_up_events == 0 ? patient.held_over_live > HELD_TARGET ||
                                                   eager.held_over_live > DEFAULT_HELD_TARGET
                                             : eager.mapping_calls + patient.mapping_calls > 0;
        printf("| %s | %" PRIu32 " | %.3f | %" PRIu64 " | %.3f | %" PRIu64 " | %s |\n", name,
               lags[i], eager.held_over_live, eager.mapping_calls, patient.held_over_live,
               patient.mapping_calls, is_missed ? "MISSED" : "met");
    }
}

static void print_header(const char *title) {
    printf("\n%s\n\n| Trace | Lag | Held/live | Mapping calls | Held/live, wait_ms | "
           "Mapping calls, wait_ms | Target |\n|---|---|---|---|---|---|---|\n",
           title);
}

static void append(tn_trace *trace, uint32_t allocation, uint64_t size_bytes, bool is_free) {
    trace->events[trace->event_count++] =
        (tn_trace_event){.size_bytes = size_bytes, .allocation = allocation, .is_free = is_free};
}

/* Repeats `count` events from `first`. What the source allocated earlier and keeps throughout is
 * allocated once, as weights are; what the step leaves behind is released at its end. */
static void report_step(const char *name, const tn_trace *source, uint32_t first, uint32_t count) {
    const uint32_t steps = WARM_UP_STEPS + MEASURED_STEPS;
    uint64_t *live_bytes = calloc(source->allocation_count, sizeof *live_bytes);
    tn_trace trace = {
        .events = calloc(first + (size_t)2 * steps * count, sizeof *trace.events),
        .allocation_count = (steps + 1) * source->allocation_count,
    };
    if (live_bytes == NULL || trace.events == NULL) {
        abort();
    }
    for (const tn_trace_event *e = source->events; e < source->events + first + count; e++) {
        live_bytes[e->allocation] = e->is_free || e >= source->events + first ? 0 : e->size_bytes;
    }
    for (uint32_t i = 0; i < source->allocation_count; i++) {
        if (live_bytes[i] != 0) {
            append(&trace, i, live_bytes[i], false);
            live_bytes[i] = 0;
        }
    }
    uint64_t warm_up_events = 0;
    for (uint32_t step = 1; step <= steps; step++) {
        uint32_t base = step * source->allocation_count;
        for (const tn_trace_event *e = source->events + first; e < source->events + first + count;
             e++) {
            if (e->size_bytes != 0 && (!e->is_free || live_bytes[e->allocation] != 0)) {
                append(&trace, base + e->allocation, e->size_bytes, e->is_free);
                live_bytes[e->allocation] = e->is_free ? 0 : e->size_bytes;
            }
        }
        for (uint32_t i = 0; i < source->allocation_count; i++) {
            if (live_bytes[i] != 0) {
                append(&trace, base + i, live_bytes[i], true);
                live_bytes[i] = 0;
            }
        }
        warm_up_events = step == WARM_UP_STEPS ? trace.event_count : warm_up_events;
    }
    report(name, &trace, warm_up_events);
    free(trace.events);
    free(live_bytes);
}

/* A chain of layers, each of which frees its input once its output exists. */
static void report_simple_step(void) {
    static const uint64_t sizes_mib[] = {12, 48, 12, 36, 6, 24, 3};
    tn_trace_event events[2 * TN_COUNT_OF(sizes_mib)];
    tn_trace chain = {.events = events, .allocation_count = TN_COUNT_OF(sizes_mib)};
    for (uint32_t i = 0; i < chain.allocation_count; i++) {
        append(&chain, i, sizes_mib[i] * TN_MIB, false);
        if (i > 0) {
            append(&chain, i - 1, sizes_mib[i - 1] * TN_MIB, true);
        }
    }
    report_step("chain of 7 layers", &chain, 0, chain.event_count);
}

static void report_files(char **paths, size_t count, bool as_steps) {
    for (size_t i = 0; i < count; i++) {
        tn_trace trace;
        must(tn_trace_load(paths[i], &trace));
        const char *slash = strrchr(paths[i], '/');
        const char *name = slash == NULL ? paths[i] : slash + 1;
        uint32_t half = trace.event_count / 2;
        uint32_t step_events = (uint32_t)tn_min(trace.event_count - half, MOST_STEP_EVENTS);
        if (as_steps) {
            report_step(name, &trace, half, step_events);
        } else {
            report(name, &trace, 0);
        }
        tn_trace_destroy(&trace);
    }
}

int main(int argc, char **argv) {
#ifdef TN_CUDA_STAND_IN
    /* Once loaded, it is the libcuda.so.1 that the backend gets. */
    void *library = dlopen(TN_CUDA_STAND_IN, RTLD_NOW);
    stand_in = library == NULL ? NULL : dlsym(library, "tn_stand_in");
#endif
    if (stand_in == NULL) {
        (void)fprintf(stderr, "bench_cuda: no stand-in driver: build with cuda.h\n");
        return 2;
    }
    glob_t found = {0};
    if (argc == 1 && glob(TN_TRACES "/*.csv", 0, NULL, &found) != 0) {
        (void)fprintf(stderr, "bench_cuda: no traces in " TN_TRACES "\n");
        return 2;
    }
    char **paths = argc > 1 ? argv + 1 : found.gl_pathv;
    size_t count = argc > 1 ? (size_t)argc - 1 : found.gl_pathc;
    print_header(
        "Whole traces. Target: peak held at most 1.25x peak live, and 1.05x with wait_ms.");
    report_files(paths, count, false);
    print_header("Up to 1,000 events from the middle of each trace, repeated 50 times. "
                 "Target: no mapping call in the last 10.");
    report_simple_step();
    report_files(paths, count, true);
    device_gib = 80;
    print_header("Whole traces on a GPU of 80 GiB, whose pages are 16 MiB. The same target.");
    report_files(paths, count, false);
    globfree(&found);
    return 0;
}
