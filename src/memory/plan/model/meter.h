/* Counts one thread's work. Engines charge for what they do, in ticks of about a nanosecond, and
 * never read a clock themselves, so equal budgets give equal results. */
#ifndef TN_MEMORY_PLAN_MODEL_METER_H
#define TN_MEMORY_PLAN_MODEL_METER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TN_TICKS_PER_WORK = 1000,
    TN_TICKS_PER_POLL = 1000000
};

typedef struct tn_meter {
    uint64_t ticks;
    uint64_t limit;
    uint64_t next_poll;
    bool (*should_stop)(void *context); /* Asks the clock and the caller. */
    void *context;
} tn_meter;

/* Once true, it stays true. */
static inline bool tn_meter_is_spent(tn_meter *meter) {
    if (meter->ticks >= meter->next_poll) {
        meter->next_poll = meter->ticks + TN_TICKS_PER_POLL;
        meter->limit = meter->should_stop(meter->context) ? 0 : meter->limit;
    }
    return meter->ticks >= meter->limit;
}

#endif
