#include "tools/report/analysis/floor.h"

#include <math.h>

#include "base/arithmetic.h"

enum {
    MAX_RISES = 96,
    EXACT_RISES = 8, /* The newest are never thinned out. */
    GRACE_US = 100000,
    EXIT_US = 750000, /* A large framework may take this long to begin its tear-down. */
    WAIT_US = 300000, /* A program that was idle for this long was waiting for its work. */
    SECOND_US = 1000000,
    MINUTE_US = 60000000,
};

uint64_t tn_work_of(uint64_t size_bytes) {
    return (uint64_t)sqrt((double)tn_max(size_bytes, 64 * TN_KIB));
}

/* A gain younger than this may yet be given back, to judge by what the site has done before. */
static uint64_t doubt_of(const tn_floor *floor, uint64_t work) {
    return floor->longest_return == 0 ? 0 : tn_max(2 * floor->longest_return, work / 32);
}

/* The lowest of the rises above the present level, or `count` if there is none. */
static uint32_t first_undone(const tn_floor *floor) {
    uint32_t at = floor->rises.count;
    while (at > 0 && floor->rises.items[at - 1].level > floor->level) {
        at--;
    }
    return at;
}

static void cut_to_level(tn_floor *floor, uint64_t work) {
    uint32_t undone = first_undone(floor);
    if (undone == floor->rises.count) {
        return;
    }
    tn_rise *rise = &floor->rises.items[undone];
    floor->latest_return = tn_max(floor->latest_return, tn_max(work - rise->at.work, 1));
    bool some_remains = floor->level > (undone == 0 ? 0 : rise[-1].level);
    rise->gain = tn_excess(rise->gain, rise->level - floor->level);
    rise->level = floor->level;
    rise->block_count = floor->block_count;
    floor->rises.count = undone + some_remains;
}

/* The level has not changed since the site's last event, so it was true at any instant since. */
static void pass_instants(tn_floor *floor, const tn_clocks *now) {
    if (floor->event_instant != now->instant) {
        cut_to_level(floor, floor->event_work);
    }
    floor->event_instant = now->instant;
    floor->event_work = now->work;
}

/* Leaves at most two rises in any sixteenth of the staircase, and more towards its top. */
static void thin_out(tn_floor *floor) {
    tn_rise *rises = floor->rises.items;
    uint32_t count = floor->rises.count;
    uint64_t top = rises[count - 1].at.work;
    uint64_t span = top - rises[0].at.work;
    uint32_t kept = 1;
    for (uint32_t i = 1; i < count; i++) {
        uint64_t spacing = tn_min(span / 16, tn_max((top - rises[i].at.work) / 4, span / 256));
        if (i >= count - EXACT_RISES || rises[i + 1].at.work - rises[kept - 1].at.work > spacing) {
            rises[kept++] = rises[i];
        }
    }
    floor->rises.count = kept;
}

static double squares_through(const tn_rise *rise) {
    return rise->squares_below + (double)rise->gain * (double)rise->gain;
}

static void close_free(tn_floor *floor) {
    uint32_t undone = floor->has_open_free ? first_undone(floor) : floor->rises.count;
    floor->has_open_free = false;
    if (undone < floor->rises.count) {
        uint64_t work = floor->freed_at.work;
        floor->is_releasing = work - floor->rises.items[undone].at.work > doubt_of(floor, work);
        if (!floor->is_releasing) {
            cut_to_level(floor, work);
        }
    }
}

tn_status tn_floor_add(tn_floor *floor, uint64_t amount, uint64_t count, bool is_resize,
                       const tn_clocks *now) {
    pass_instants(floor, now);
    uint64_t level = floor->level + amount;
    if (is_resize && floor->has_open_free) {
        floor->level = level;
    }
    if (floor->has_open_free || floor->is_releasing) {
        cut_to_level(floor, floor->freed_at.work);
    }
    floor->has_open_free = false;
    floor->is_releasing = false;
    floor->longest_return = tn_max(floor->longest_return, floor->latest_return);
    floor->level = level;
    floor->block_count += count;
    floor->request_count += count;
    floor->request_work = now->work;
    if (floor->rises.count > 0 && floor->level <= tn_vector_last(&floor->rises)->level) {
        return TN_OK;
    }
    if (floor->rises.count >= MAX_RISES) {
        thin_out(floor);
    }
    TN_TRY(tn_vector_extend(&floor->rises));
    tn_rise *rise = tn_vector_last(&floor->rises);
    *rise = (tn_rise){.at = *now,
                      .level = floor->level,
                      .block_count = floor->block_count,
                      .request_count = floor->request_count,
                      .gain = floor->level};
    if (floor->rises.count > 1) {
        rise->gain -= rise[-1].level;
        rise->squares_below = squares_through(&rise[-1]);
        rise->ordinal = rise[-1].ordinal + 1;
        rise->widest_gap = tn_max(rise[-1].widest_gap, now->work - rise[-1].at.work);
    }
    return TN_OK;
}

void tn_floor_remove(tn_floor *floor, uint64_t amount, uint64_t count, const tn_clocks *now) {
    pass_instants(floor, now);
    close_free(floor);
    floor->level -= amount;
    floor->block_count -= count;
    if (!floor->is_releasing && now->instant == 0) {
        floor->has_open_free = true;
        floor->freed_at = *now;
    }
}

/* The rises that are beyond doubt. */
typedef struct climb {
    const tn_rise *first;
    const tn_rise *last;
    uint32_t least_rises;
    uint64_t doubt;
    double chance;     /* See chance_of. */
    uint64_t end_work; /* After this, a lasting gain could not have been told from a temporary. */
} climb;

/* One array that doubles as it fills gains seldom, and waits twice as long each time. */
static bool is_doubling(const climb *path) {
    const tn_rise *last = path->last;
    bool is_so = last->block_count == 1 && last - path->first >= 4;
    for (const tn_rise *rise = last; is_so && rise > last - 3; rise--) {
        is_so = rise->gain >= rise->level / 4 &&
                rise->at.work - rise[-1].at.work > rise[-1].at.work - rise[-2].at.work;
    }
    return is_so;
}

/* The pause after the last gain is out of step with the gains before it. */
static bool has_stopped_in_work(const tn_floor *floor, const climb *path) {
    const tn_rise *last = path->last;
    uint64_t span = last->at.work - path->first->at.work;
    uint64_t pause = tn_excess(path->end_work, last->at.work);
    uint64_t last_gap = last->at.work - last[-1].at.work;
    uint64_t usual = tn_max(span / 3, 2 * (span / last->ordinal));
    if (pause > tn_max(usual, is_doubling(path) ? 3 * last_gap : 0)) {
        return true;
    }
    /* A full cache goes on allocating, and evicts as much. That shows sooner. */
    bool is_followed = last < tn_vector_last(&floor->rises) && last[1].ordinal > last->ordinal + 1;
    uint64_t busy_pause = tn_excess(floor->request_work, last->at.work + path->doubt);
    return !is_followed && floor->request_count - last->request_count >= 8 &&
           busy_pause > 4 * last->widest_gap;
}

/* The process freed far more than it kept meanwhile, so its allocations show when it is working. */
static bool is_amid_turnover(const climb *path) {
    const tn_clocks *from = &path->first->at;
    const tn_clocks *to = &path->last->at;
    uint64_t kept_bytes = tn_max(path->last->level, tn_excess(to->live_bytes, from->live_bytes));
    return (to->freed_bytes - from->freed_bytes) / 8 > kept_bytes;
}

static uint64_t pause_after(const tn_floor *floor, const tn_clocks *seen) {
    return tn_excess(seen->time_us, tn_vector_last(&floor->rises)->at.time_us + GRACE_US);
}

/* The program went on computing, without allocating. The processor's clock is only sampled, and
 * many threads move it far between two samples, so time has to have passed as well. */
static bool has_worked_on(const tn_floor *floor, const climb *path, const tn_clocks *seen) {
    const tn_clocks *from = &path->first->at;
    const tn_clocks *to = &tn_vector_last(&floor->rises)->at;
    uint64_t busy_us = tn_excess(seen->processor_us, to->processor_us + 2 * GRACE_US);
    uint64_t patience = is_doubling(path) ? 3 : 1;
    return pause_after(floor, seen) > 0 &&
           busy_us / patience > tn_excess(to->processor_us, from->processor_us) / 2;
}

/* Where there was turnover, a pause in it is idleness, which counts only if it dwarfs the climb. It
 * never counts in a server, which was waiting before the climb too: that only lacks requests. */
static bool has_paused(const tn_floor *floor, const climb *path, const tn_clocks *seen) {
    uint64_t span_us = tn_vector_last(&floor->rises)->at.time_us - path->first->at.time_us;
    if (is_amid_turnover(path)) {
        return path->first->at.idle_us < WAIT_US && pause_after(floor, seen) / 10 > span_us;
    }
    return pause_after(floor, seen) / (is_doubling(path) ? 3 : 1) > span_us;
}

static uint64_t read_clock(const tn_rise *rise, bool by_time) {
    return by_time ? rise->at.time_us : rise->at.work;
}

/* The last rise at or before a reading of the clock. */
static const tn_rise *rise_at(const climb *path, bool by_time, uint64_t reading) {
    const tn_rise *rise = path->last;
    while (rise > path->first && read_clock(rise, by_time) > reading) {
        rise--;
    }
    return rise;
}

/* How far the count may wander by chance, where blocks come and go. By Little's law, as many are
 * in passing as the site allocates in one of their lifetimes. */
static double chance_of(const tn_floor *floor, const climb *path) {
    double span = (double)(path->last->at.work - path->first->at.work + 1);
    double passing = fmin((double)path->last->request_count * (double)floor->longest_return / span,
                          (double)path->last->block_count);
    return passing > 1 ? 4 * sqrt(passing - 1) : 0;
}

/* Compares the gains in the thirds of the climb. A cache with random keys gains less in each. */
static bool is_flattening(const climb *path, bool by_time) {
    uint64_t from = read_clock(path->first, by_time);
    uint64_t to = tn_max(read_clock(path->last, by_time), by_time ? 0 : path->end_work);
    const tn_rise *one_third = rise_at(path, by_time, from + (to - from) / 3);
    const tn_rise *two_thirds = rise_at(path, by_time, to - (to - from) / 3);
    double early = (double)(one_third->level - path->first->level);
    double middle = (double)(two_thirds->level - one_third->level);
    double late = (double)(path->last->level - two_thirds->level);
    /* A process that waited for the processor has a hole in time, which is no slowing down. */
    if (by_time && (to - from < 2 * GRACE_US || early < middle + late)) {
        return false;
    }
    if (is_doubling(path)) {
        return middle + late < early / 2;
    }
    /* Within a second, one stall of the machine bends a climb. It takes many gains and a sharp
     * bend to mean more than that. */
    if (by_time && to - from < SECOND_US && (path->last->ordinal < 16 || late >= early / 8)) {
        return false;
    }
    /* The evidence is more blocks, or else many like gains in size. A high-water mark has a few
     * uneven ones, and the sizes in a full cache wander by little beside its filling. */
    double evidence = (double)tn_excess(path->last->block_count, one_third->block_count);
    bool is_slower = middle + late < early / 2;
    if (!is_slower) {
        double squares = squares_through(path->last) - squares_through(one_third);
        evidence = fmax(evidence, (middle + late) * (middle + late) / fmax(squares, 1));
    }
    double needed = is_slower ? 2.0 * path->least_rises : path->least_rises - 2.0;
    if (middle == 0 || late == 0 || evidence < fmax(needed, path->chance)) {
        return true;
    }
    /* After a warm-up far steeper than what follows, only the last two thirds are evidence. */
    bool had_warm_up = middle < early / 8;
    return middle < 0.6 * early && late < (had_warm_up ? 0.25 : 0.6) * middle;
}

/* A brief climb at the end is one step in flight, or a closing phase. A framework's imports may
 * outweigh a short loop, which frees as it goes, unlike the making of a model. */
static bool is_sustained(const climb *path, uint64_t start_us, const tn_clocks *end) {
    uint64_t span = path->last->at.work - path->first->at.work;
    uint64_t span_us = path->last->at.time_us - path->first->at.time_us;
    uint64_t freed_bytes = path->last->at.freed_bytes - path->first->at.freed_bytes;
    uint64_t work =
        tn_excess(end->work, freed_bytes >= path->last->level / 2 ? end->import_work : 0);
    return span >= path->doubt && (span >= work / 8 || span_us >= MINUTE_US ||
                                   span_us >= tn_excess(end->time_us, start_us) / 4);
}

/* The rate leaves out the first third, and with it any warm-up. */
static tn_trend describe(const climb *path, tn_trend_kind kind) {
    const tn_rise *last = path->last;
    uint64_t span = last->at.work - path->first->at.work;
    const tn_rise *from = rise_at(path, false, path->first->at.work + span / 3);
    if (from + 2 < last) {
        from++;
    }
    double minutes = (double)tn_max(last->at.time_us - from->at.time_us, 1) / MINUTE_US;
    return (tn_trend){
        .kind = kind,
        .level = last->level,
        .block_count = last->block_count,
        .level_per_minute = (double)(last->level - from->level) / minutes,
        .blocks_per_minute = (double)tn_excess(last->block_count, from->block_count) / minutes,
        .first_us = path->first->at.time_us,
        .last_us = last->at.time_us,
    };
}

tn_trend tn_floor_judge(tn_floor *floor, uint32_t least_rises, uint64_t start_us,
                        const tn_clocks *end) {
    pass_instants(floor, end);
    close_free(floor);
    const tn_clocks *seen = floor->is_releasing ? &floor->freed_at : end;
    uint64_t doubt = doubt_of(floor, seen->work);
    uint32_t count = floor->rises.count;
    while (count > 0 && seen->work - floor->rises.items[count - 1].at.work < doubt) {
        count--;
    }
    if (count < 2 || floor->rises.items[count - 1].ordinal + 1 < least_rises) {
        return (tn_trend){0};
    }
    climb path = {.first = floor->rises.items,
                  .last = &floor->rises.items[count - 1],
                  .least_rises = least_rises,
                  .doubt = doubt,
                  .end_work = tn_excess(end->work, doubt)};
    path.chance = chance_of(floor, &path);
    /* The program did without it for longer than it took to gather. */
    if (end->time_us - seen->time_us > path.last->at.time_us - path.first->at.time_us + EXIT_US) {
        return (tn_trend){0};
    }
    bool has_settled = has_stopped_in_work(floor, &path) || has_worked_on(floor, &path, seen) ||
                       is_flattening(&path, false) ||
                       (!is_amid_turnover(&path) && is_flattening(&path, true));
    if (has_settled || has_paused(floor, &path, seen)) {
        tn_trend trend = describe(&path, TN_TREND_LEVELLED);
        trend.is_only_idle = !has_settled;
        bool was_given_back = tn_excess(end->work, seen->work) > end->work / 4;
        return was_given_back ? (tn_trend){0} : trend;
    }
    tn_trend trend = describe(&path, TN_TREND_GROWING);
    trend.was_released = floor->level < trend.level / 2;
    return is_sustained(&path, start_us, end) ? trend : (tn_trend){0};
}
