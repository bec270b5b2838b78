#include "measuring.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_STEPS = 64
};

static double step_seconds[MAX_STEPS];
static int step_count;
static double step_start;

void bench_fail(const char *message) {
    (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    exit(EXIT_FAILURE);
}

double bench_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

double bench_status_mib(const char *field) {
    FILE *status = fopen("/proc/self/status", "re");
    if (status == NULL) {
        bench_fail("cannot open /proc/self/status");
    }
    char line[256];
    while (fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            (void)fclose(status);
            return strtod(line + strlen(field), NULL) / 1024;
        }
    }
    bench_fail("/proc/self/status lacks a memory field");
}

/* The other side of this exchange is harness/children.py. */
static bool takes_turns(void) {
    const char *setting = getenv("BENCH_TAKES_TURNS");
    return setting != NULL && *setting != '\0';
}

static bool await_harness(void) {
    char newline = 0;
    return read(STDIN_FILENO, &newline, 1) == 1;
}

static void end_step(void) {
    if (step_count > 0) {
        step_seconds[step_count - 1] = bench_seconds() - step_start;
    }
}

void bench_next_step(void) {
    static const char ready[] = "ready\n";
    end_step();
    if (step_count == MAX_STEPS) {
        bench_fail("too many steps");
    }
    if (takes_turns() && (write(STDOUT_FILENO, ready, sizeof ready - 1) < 0 || !await_harness())) {
        bench_fail("the harness has gone");
    }
    step_count++;
    step_start = bench_seconds();
}

void bench_finish_steps(uint64_t checksum) {
    end_step();
    const double peak_mib = bench_status_mib("VmHWM:");
    double seconds = 0;
    printf("{\"steps\": [");
    for (int step = 0; step < step_count; step++) {
        printf("%s%.6f", step == 0 ? "" : ", ", step_seconds[step]);
        seconds += step_seconds[step];
    }
    printf("], \"seconds\": %.6f, \"peak_mib\": %.3f, \"checksum\": %" PRIu64 "}\n", seconds,
           peak_mib, checksum);
    (void)fflush(stdout);
    while (takes_turns() && await_harness()) {
    }
}
