/* The Vulkan pool beside Vulkan Memory Allocator, on one VkDevice and the same traces: memory held,
 * calls to the driver, and time for an allocation with its release.
 *
 * Usage: bench_vulkan [DEVICE [TRACE.csv...]]. */
#include <stdio.h>

#ifdef TN_HAVE_VMA

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "formats/trace/trace.h"
#include "memory/device/device.h"
#include "vma.h"

enum {
    ROUNDS = 31
};

enum {
    TENURE,
    VMA,
    VMA_SMALL_BLOCKS,
    CONTENDERS
};

enum {
    COLD,
    WARM,
    PASSES
};

static const char *const names[CONTENDERS] = {"Tenure", "VMA", "VMA, 32 MiB blocks"};
static const double most_mean_ratio = 1.15;
static const double most_ratio = 1.25;

/* One of the two is NULL. */
typedef struct allocator {
    tn_pool *pool;
    vma_peer *peer;
    uint64_t alignment_bytes;
} allocator;

typedef struct outcome {
    tn_pool_stats stats[PASSES];
    double pair_ns[PASSES][ROUNDS];
} outcome;

static void check(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "bench_vulkan: %s\n", tn_status_message());
        exit(1);
    }
}

static void *allocate(const allocator *from, uint64_t size_bytes) {
    if (from->peer != NULL) {
        return vma_allocate(from->peer, size_bytes, from->alignment_bytes);
    }
    tn_buffer *buffer = NULL;
    check(tn_buffer_create(from->pool, size_bytes, NULL, &buffer));
    return buffer;
}

static void release(const allocator *to, void **live) {
    if (to->peer != NULL) {
        vma_free(to->peer, *live);
    } else {
        tn_buffer_release(*live);
    }
    *live = NULL;
}

static double time_pass_ns(const allocator *on, const tn_trace *trace, void **live) {
    uint64_t start_ns = tn_os_now_ns();
    for (const tn_trace_event *e = trace->events; e < trace->events + trace->event_count; e++) {
        if (e->is_free) {
            release(on, &live[e->allocation]);
        } else if (e->size_bytes != 0) {
            live[e->allocation] = allocate(on, e->size_bytes);
        }
    }
    double pair_ns = (double)(tn_os_now_ns() - start_ns) / trace->allocation_count;
    for (uint32_t i = 0; i < trace->allocation_count; i++) {
        release(on, &live[i]);
    }
    return pair_ns;
}

/* A fresh allocator runs the trace twice. */
static void run_round(tn_device *device, int who, const tn_trace *trace, int round,
                      outcome *result) {
    tn_vulkan_handles handles = {.struct_size = sizeof handles};
    check(tn_vulkan_device_get_native(device, &handles));
    allocator on = {.alignment_bytes = device->alignment_bytes};
    if (who == TENURE) {
        check(tn_pool_create(device, NULL, &on.pool));
    } else {
        on.peer = vma_create(&handles, who == VMA ? 0 : 32 * TN_MIB);
    }
    void **live = calloc(trace->allocation_count, sizeof *live);
    check(live != NULL ? TN_OK : tn_fail(TN_OUT_OF_MEMORY, "no host memory"));
    for (int pass = 0; pass < PASSES; pass++) {
        result->pair_ns[pass][round] = time_pass_ns(&on, trace, live);
        result->stats[pass].struct_size = sizeof(tn_pool_stats);
        if (who == TENURE) {
            check(tn_pool_get_stats(on.pool, &result->stats[pass]));
        } else {
            vma_get_stats(on.peer, &result->stats[pass]);
        }
    }
    free(live);
    tn_pool_release(on.pool);
    if (on.peer != NULL) {
        vma_destroy(on.peer);
    }
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prints the median time, and Tenure's over it with the quartiles. Returns the median of that. */
static double print_time(const double *tenure_ns, const double *own_ns) {
    double sorted_ns[ROUNDS];
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        sorted_ns[round] = own_ns[round];
        ratios[round] = tenure_ns[round] / own_ns[round];
    }
    qsort(sorted_ns, ROUNDS, sizeof(double), compare_doubles);
    qsort(ratios, ROUNDS, sizeof(double), compare_doubles);
    printf(" %.0f | %.2f (%.2f to %.2f) |", sorted_ns[ROUNDS / 2], ratios[ROUNDS / 2],
           ratios[ROUNDS / 4], ratios[3 * ROUNDS / 4]);
    return ratios[ROUNDS / 2];
}

typedef struct summary {
    double log_sum;
    double worst_ratio;
    double worst_over[CONTENDERS];
    double worst_time[PASSES];
} summary;

static void report_trace(tn_device *device, const char *path, summary *total) {
    tn_trace trace;
    static outcome results[CONTENDERS];
    check(tn_trace_load(path, &trace));
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < CONTENDERS; turn++) {
            int who = (round + turn) % CONTENDERS;
            run_round(device, who, &trace, round, &results[who]);
        }
    }
    tn_trace_destroy(&trace);
    double ratios[CONTENDERS];
    for (int who = 0; who < CONTENDERS; who++) {
        const tn_pool_stats *stats = results[who].stats;
        ratios[who] = (double)stats[WARM].peak_held_bytes /
                      (double)results[TENURE].stats[COLD].peak_live_bytes;
        printf("| %s | %s | %.3f | %llu, %llu |", basename(path), names[who], ratios[who],
               (unsigned long long)stats[COLD].device_allocation_count,
               (unsigned long long)(stats[WARM].device_allocation_count -
                                    stats[COLD].device_allocation_count));
        for (int pass = 0; pass < PASSES; pass++) {
            double time = print_time(results[TENURE].pair_ns[pass], results[who].pair_ns[pass]);
            total->worst_time[pass] = fmax(total->worst_time[pass], who == VMA ? time : 0);
        }
        putchar('\n');
    }
    total->log_sum += log(ratios[TENURE]);
    total->worst_ratio = fmax(total->worst_ratio, ratios[TENURE]);
    for (int who = 0; who < CONTENDERS; who++) {
        total->worst_over[who] = fmax(total->worst_over[who], ratios[TENURE] / ratios[who]);
    }
}

/* Held over live for each contender, with every size of the trace multiplied by `scale`. */
static void measure_scaled(tn_device *device, const char *path, double scale,
                           double out_ratios[CONTENDERS]) {
    tn_trace trace;
    static outcome results[CONTENDERS];
    check(tn_trace_load(path, &trace));
    for (tn_trace_event *e = trace.events; e < trace.events + trace.event_count; e++) {
        e->size_bytes = (uint64_t)ceil((double)e->size_bytes * scale);
    }
    for (int who = 0; who < CONTENDERS; who++) {
        run_round(device, who, &trace, 0, &results[who]);
        out_ratios[who] = (double)results[who].stats[WARM].peak_held_bytes /
                          (double)results[TENURE].stats[COLD].peak_live_bytes;
    }
    tn_trace_destroy(&trace);
}

/* The pool's constants were chosen on these traces, and held bytes jump when a size crosses one. */
static void report_scales(tn_device *device, char *const *paths, size_t count) {
    static const double scales[] = {0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5};
    printf("\nHeld over live with every size multiplied: the geometric mean, and the worst.\n\n"
           "| By | %s | %s | %s | Traces on which Tenure holds more than VMA "
           "|\n|---|---|---|---|---|\n",
           names[TENURE], names[VMA], names[VMA_SMALL_BLOCKS]);
    for (size_t row = 0; row < TN_COUNT_OF(scales); row++) {
        summary totals[CONTENDERS] = {0};
        int behind_count = 0;
        for (size_t i = 0; i < count; i++) {
            double ratios[CONTENDERS];
            measure_scaled(device, paths[i], scales[row], ratios);
            behind_count += ratios[TENURE] > ratios[VMA];
            for (int who = 0; who < CONTENDERS; who++) {
                totals[who].log_sum += log(ratios[who]);
                totals[who].worst_ratio = fmax(totals[who].worst_ratio, ratios[who]);
            }
        }
        printf("| %.2f |", scales[row]);
        for (int who = 0; who < CONTENDERS; who++) {
            printf(" %.2f, %.2f |", exp(totals[who].log_sum / (double)count),
                   totals[who].worst_ratio);
        }
        printf(" %d |\n", behind_count);
    }
}

static void print_target(const char *measure, double value, double most) {
    printf("%s: %.3f (target %.2f): %s\n", measure, value, most, value <= most ? "met" : "MISSED");
}

int main(int argc, char **argv) {
    tn_device *device = NULL;
    tn_status status = tn_device_open(argc > 1 ? argv[1] : "vulkan", &device);
    if (status == TN_UNAVAILABLE) {
        printf("skipped: %s\n", tn_status_message());
        return 0;
    }
    check(status);
    glob_t paths = {0};
    if (argc <= 2 && glob(TN_TRACES "/*.csv", 0, NULL, &paths) != 0) {
        check(tn_fail(TN_IO_ERROR, "there are no traces in %s", TN_TRACES));
    }
    printf(
        "%s: %s\n\nMedians and quartiles of %d alternating rounds. A round runs the trace on a new "
        "allocator (cold), and again (warm).\n\n| Trace | Allocator | Held/live | "
        "vkAllocateMemory: "
        "cold, warm | Cold ns | Tenure's over it | Warm ns | Tenure's over it |\n"
        "|---|---|---|---|---|---|---|---|\n",
        device->name, device->description, ROUNDS);
    summary total = {0};
    size_t count = argc > 2 ? (size_t)argc - 2 : paths.gl_pathc;
    char *const *traces = argc > 2 ? argv + 2 : paths.gl_pathv;
    for (size_t i = 0; i < count; i++) {
        report_trace(device, traces[i], &total);
    }
    report_scales(device, traces, count);
    putchar('\n');
    print_target("Held over live, geometric mean", exp(total.log_sum / (double)count),
                 most_mean_ratio);
    print_target("Held over live, worst", total.worst_ratio, most_ratio);
    print_target("Held over VMA's, worst", total.worst_over[VMA], 1);
    print_target("Held over VMA's with 32 MiB blocks, worst", total.worst_over[VMA_SMALL_BLOCKS],
                 1);
    print_target("Cold time over VMA's, worst", total.worst_time[COLD], 1);
    print_target("Warm time over VMA's, worst", total.worst_time[WARM], 1);
    globfree(&paths);
    tn_device_release(device);
    return 0;
}

#else

int main(void) {
    puts("skipped: the build found no Vulkan loader or no vk_mem_alloc.h, which `make bench` "
         "fetches");
    return 0;
}

#endif
