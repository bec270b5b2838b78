/* The OpenCL pool against the driver alone: time per buffer, and memory held on the traces. */
#include <stdio.h>

#ifdef TN_HAVE_OPENCL

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "memory/device/opencl/queue.h"
#include "tenure/opencl.h"
#include "tools/replay/replay.h"

enum {
    ROUNDS = 15,
    STEPS = 400,
    STEPS_PER_WAIT = 8
};

static const double least_speedup = 5;
static const double most_mean_ratio = 1.15;
static const double most_ratio = 1.25;
static const double most_driver_percent = 3;

typedef struct rig {
    tn_device *device;
    tn_pool *pool;
    tn_queue *queue;
    uint64_t size_bytes;
} rig;

static void check(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "bench_opencl: %s\n", tn_status_message());
        exit(1);
    }
}

static const char *verdict(bool met) {
    return met ? "met" : "MISSED";
}

/* A first use is a fill of four bytes: it makes the driver back the buffer, and little else. */
static const uint32_t word = 1;

static void driver_with_use(const rig *on) {
    cl_int error = CL_SUCCESS;
    cl_mem memory = tn_cl.CreateBuffer(tn_opencl_device_of(on->device)->context, CL_MEM_READ_WRITE,
                                       on->size_bytes, NULL, &error);
    check(tn_opencl_check("clCreateBuffer", error));
    check(TN_CL(EnqueueFillBuffer, tn_opencl_queue_of(on->queue)->commands, memory, &word,
                sizeof word, 0, sizeof word, 0, NULL, NULL));
    check(TN_CL(ReleaseMemObject, memory));
}

static tn_buffer *create_buffer(const rig *on) {
    tn_buffer_options options = {.struct_size = sizeof options, .queue = on->queue};
    tn_buffer *buffer = NULL;
    check(tn_buffer_create(on->pool, on->size_bytes, &options, &buffer));
    return buffer;
}

static void pool_alone(const rig *on) {
    tn_buffer_release(create_buffer(on));
}

static void pool_with_handle(const rig *on) {
    tn_buffer *buffer = create_buffer(on);
    cl_mem memory = NULL;
    check(tn_opencl_buffer_get_native(buffer, &memory));
    tn_buffer_release(buffer);
}

static void pool_with_use(const rig *on) {
    tn_buffer *buffer = create_buffer(on);
    check(tn_buffer_fill(on->queue, buffer, 0, sizeof word, &word, sizeof word, NULL));
    tn_buffer_release(buffer);
}

typedef struct contender {
    const char *name;
    void (*step)(const rig *on);
    bool queues_work;
} contender;

enum {
    DRIVER,
    POOL_ALONE,
    POOL_WITH_HANDLE,
    POOL_WITH_USE,
    CONTENDERS
};

static const contender contenders[CONTENDERS] = {
    [DRIVER] = {"clCreateBuffer, first use, release", driver_with_use, true},
    [POOL_ALONE] = {"Tenure: allocate, release", pool_alone, false},
    [POOL_WITH_HANDLE] = {"Tenure: allocate, get cl_mem, release", pool_with_handle, false},
    [POOL_WITH_USE] = {"Tenure: allocate, first use, release", pool_with_use, true},
};

static double time_step_ns(const rig *on, const contender *who) {
    uint64_t start_ns = tn_os_now_ns();
    for (int step = 1; step <= STEPS; step++) {
        who->step(on);
        if (who->queues_work && step % STEPS_PER_WAIT == 0) {
            check(TN_CL(Finish, tn_opencl_queue_of(on->queue)->commands));
        }
    }
    double step_ns = (double)(tn_os_now_ns() - start_ns) / STEPS;
    check(tn_queue_finish(on->queue, TN_WAIT_FOREVER));
    return step_ns;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prints a row for each contender, and returns how much faster the pool alone is. */
static double time_size(const rig *on) {
    double step_ns[CONTENDERS][ROUNDS];
    double speedups[CONTENDERS][ROUNDS];
    for (int who = 0; who < CONTENDERS; who++) {
        time_step_ns(on, &contenders[who]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < CONTENDERS; turn++) {
            int who = (round + turn) % CONTENDERS;
            step_ns[who][round] = time_step_ns(on, &contenders[who]);
        }
        for (int who = 0; who < CONTENDERS; who++) {
            speedups[who][round] = step_ns[DRIVER][round] / step_ns[who][round];
        }
    }
    for (int who = 0; who < CONTENDERS; who++) {
        qsort(step_ns[who], ROUNDS, sizeof(double), compare_doubles);
        qsort(speedups[who], ROUNDS, sizeof(double), compare_doubles);
        printf("%-8s %-38s %8.0f %8.2f  %.2f to %.2f\n", TN_SIZE(on->size_bytes),
               contenders[who].name, step_ns[who][ROUNDS / 2], speedups[who][ROUNDS / 2],
               speedups[who][0], speedups[who][ROUNDS - 1]);
    }
    return speedups[POOL_ALONE][ROUNDS / 2];
}

static void report_speed(tn_device *device) {
    static const uint64_t sizes[] = {4 * TN_KIB, TN_MIB, 64 * TN_MIB};
    rig on = {.device = device};
    check(tn_pool_create(device, NULL, &on.pool));
    check(tn_queue_create(device, &on.queue));
    printf("Medians of %d alternating rounds of %d steps. A use is a 4-byte fill, and every %dth\n"
           "is waited for.\n%-8s %-38s %8s %8s  range\n",
           ROUNDS, STEPS, STEPS_PER_WAIT, "size", "step", "ns", "speed-up");
    double least = INFINITY;
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        on.size_bytes = sizes[i];
        least = fmin(least, time_size(&on));
    }
    printf("Allocate and release: at least %.1f times as fast (target %.0f): %s\n\n", least,
           least_speedup, verdict(least >= least_speedup));
    tn_queue_release(on.queue);
    tn_pool_release(on.pool);
}

static tn_pool_stats replay(tn_device *device, const char *path) {
    tn_trace trace;
    tn_pool *pool = NULL;
    tn_pool_stats stats = {.struct_size = sizeof stats};
    check(tn_trace_load(path, &trace));
    check(tn_pool_create(device, NULL, &pool));
    check(tn_replay(&trace, pool, NULL));
    check(tn_pool_get_stats(pool, &stats));
    tn_pool_release(pool);
    tn_trace_destroy(&trace);
    return stats;
}

static void report_traces(tn_device *device) {
    glob_t paths;
    if (glob(TN_TRACES "/*.csv", 0, NULL, &paths) != 0) {
        check(tn_fail(TN_IO_ERROR, "there are no traces in %s", TN_TRACES));
    }
    printf("%-20s %10s %10s %10s %9s %15s\n", "trace", "peak live", "peak held", "held/live",
           "requests", "clCreateBuffer");
    double log_sum = 0;
    double worst_ratio = 0;
    double worst_percent = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        tn_pool_stats stats = replay(device, paths.gl_pathv[i]);
        double ratio = (double)stats.peak_held_bytes / (double)stats.peak_live_bytes;
        double percent =
            100 * (double)stats.device_allocation_count / (double)stats.allocation_count;
        printf("%-20s %10s %10s %10.3f %9llu %14.2f%%\n", strrchr(paths.gl_pathv[i], '/') + 1,
               TN_SIZE(stats.peak_live_bytes), TN_SIZE(stats.peak_held_bytes), ratio,
               (unsigned long long)stats.allocation_count, percent);
        log_sum += log(ratio);
        worst_ratio = fmax(worst_ratio, ratio);
        worst_percent = fmax(worst_percent, percent);
    }
    double mean = exp(log_sum / (double)paths.gl_pathc);
    printf("Held over live, geometric mean: %.3f (target %.2f): %s\n", mean, most_mean_ratio,
           verdict(mean <= most_mean_ratio));
    printf("Held over live, worst: %.3f (target %.2f): %s\n", worst_ratio, most_ratio,
           verdict(worst_ratio <= most_ratio));
    printf("Requests that reach clCreateBuffer, worst: %.2f%% (target %.0f%%): %s\n", worst_percent,
           most_driver_percent, verdict(worst_percent <= most_driver_percent));
    globfree(&paths);
}

int main(int argc, char **argv) {
    tn_device *device = NULL;
    tn_status status = tn_device_open(argc > 1 ? argv[1] : "opencl", &device);
    if (status == TN_UNAVAILABLE) {
        printf("skipped: %s\n", tn_status_message());
        return 0;
    }
    check(status);
    if (device->backend != &tn_opencl_backend) {
        check(tn_fail(TN_INVALID_ARGUMENT, "%s is not an OpenCL device", device->name));
    }
    printf("%s: %s\n\n", device->name, device->description);
    report_speed(device);
    report_traces(device);
    tn_device_release(device);
    return 0;
}

#else

int main(void) {
    puts("skipped: this build has no OpenCL backend");
    return 0;
}

#endif
