/* What every measured C program needs. They use plain malloc and link nothing of Tenure. */
#ifndef BENCH_MEASURING_H
#define BENCH_MEASURING_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Prints the message under the program's name and exits with status 1. */
_Noreturn void bench_fail(const char *message);

/* Seconds on the monotonic clock. */
double bench_seconds(void);

/* One memory field of this process's /proc status, such as "VmRSS:". */
double bench_status_mib(const char *field);

/* Ends the timed step, if one has begun, and begins the next. Under the harness, the other programs
 * of the round take their turns in between. Allocates nothing. */
void bench_next_step(void);

/* Ends the last step, prints the times, peak memory and checksum, and awaits the round's end. */
void bench_finish_steps(uint64_t checksum);

/* malloc that ends the program rather than return NULL. */
static inline void *bench_allocate(size_t size_bytes) {
    void *block = malloc(size_bytes);
    if (block == NULL) {
        bench_fail("out of memory");
    }
    return block;
}

/* A number below `bound`, from a generator cheap enough to leave malloc's time visible. */
static inline uint32_t bench_random_below(uint64_t *state, uint32_t bound) {
    *state = (*state * 6364136223846793005U) + 1442695040888963407U;
    return (uint32_t)(((*state >> 32U) * bound) >> 32U);
}

#endif
