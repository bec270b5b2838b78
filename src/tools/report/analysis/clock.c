/* Time counts if it ends in a sign of work: a busy processor, a block, more small objects than an
 * idle server's timers make, or a gain. */
#include "tools/report/analysis/clock.h"

#include "base/arithmetic.h"

enum {
    PAUSE_US = 100000,      /* Of a longer pause, only this much counts in a short run. */
    IDLE_DIVISOR = 32,      /* A process is idle that uses less than this part of a core. */
    BUSY_US = 20000,        /* Two ticks of the processor's clock: timers give one now and then. */
    TIMER_BYTES = 32 * 1024 /* Likewise two sampled objects. */
};

static void count_until(tn_clock *clock, uint64_t now_us, uint64_t most_us) {
    clock->worked_us += tn_min(tn_excess(now_us, clock->counted_us), most_us);
    clock->counted_us = now_us;
    clock->idle_processor_us = 0;
    clock->high_bytes = clock->held_bytes;
}

static void take_allocation(tn_clock *clock, const tn_record *record, const tn_site *site) {
    uint64_t now_us = record->time_ns / 1000;
    clock->held_bytes += record->object.size_bytes;
    if (!site->is_import) {
        clock->taken_bytes += record->object.size_bytes;
        clock->loaded_bytes += site->is_loading ? record->object.size_bytes : 0;
    }
    if (record->object.kind == TN_OBJECT_SMALL) {
        clock->sampled.small_bytes += record->object.size_bytes;
    }
    if (site->is_import) {
        /* What a forked child copies has the stack of an import that is long over. */
        if (record->object.kind != TN_OBJECT_COPIED) {
            clock->import_count++;
            count_until(clock, now_us, 0);
        }
    } else if (tn_object_is_exact(record->object.kind) ||
               clock->sampled.small_bytes > TIMER_BYTES || clock->held_bytes > clock->high_bytes) {
        count_until(clock, now_us, tn_max(PAUSE_US, clock->worked_us / 128));
    }
}

static void take_sample(tn_clock *clock, uint64_t now_us, const tn_sample *sample) {
    uint64_t passed_us = now_us - clock->sampled.time_us;
    uint64_t busy_us = tn_excess(sample->processor_ns / 1000, clock->sampled.processor_us);
    clock->credit_us =
        tn_min(tn_excess(clock->credit_us + busy_us, passed_us / IDLE_DIVISOR), 2 * BUSY_US);
    if (clock->import_count != clock->sampled.import_count) {
        count_until(clock, now_us, 0);
    } else if (busy_us > passed_us / IDLE_DIVISOR && clock->credit_us > BUSY_US) {
        count_until(clock, now_us, passed_us + PAUSE_US);
    } else if (clock->counted_us < clock->sampled.time_us) {
        clock->idle_processor_us += busy_us;
    }
    if (sample->is_asleep != 0 && busy_us < passed_us / 2) {
        clock->waited_us += clock->worked_us - clock->sampled.worked_us;
    }
    clock->high_bytes = tn_min(clock->high_bytes, clock->held_bytes + TIMER_BYTES);
    clock->sampled.time_us = now_us;
    clock->sampled.processor_us = sample->processor_ns / 1000;
    clock->sampled.worked_us = clock->worked_us;
    clock->sampled.import_count = clock->import_count;
    clock->sampled.small_bytes = 0;
}

void tn_clock_take(tn_clock *clock, const tn_record *record, const tn_site *site) {
    if (record->kind == TN_RECORD_PROCESS) {
        clock->counted_us = clock->sampled.time_us = record->time_ns / 1000;
    } else if (record->kind == TN_RECORD_SAMPLE) {
        take_sample(clock, record->time_ns / 1000, &record->sample);
    } else if (record->kind == TN_RECORD_ALLOCATE) {
        take_allocation(clock, record, site);
    } else if (record->kind == TN_RECORD_FREE) {
        clock->held_bytes -= record->object.size_bytes;
        clock->freed_bytes += record->object.size_bytes;
    }
}

uint64_t tn_clock_read_work(const tn_clock *clock, const tn_record *record) {
    (void)record;
    return clock->worked_us;
}
