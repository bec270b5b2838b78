/* The floor at a moment is the least that is held from then on: a staircase of lasting gains. A
 * leak's climbs to the end at a steady pace. That of weights or a cache stops or flattens. */
#include "tools/report/analysis/curve.h"

#include <math.h>
#include <string.h>

#include "base/arithmetic.h"

enum {
    END = TN_WINDOW_COUNT,
    LEAST_PART = 4, /* In windows. */
    LEAST_PHASE_STEPS = 4,
    /* A gain in a few uneven steps has to be this many times the least. */
    FEW_STEPS_FACTOR = 8,
    MANY_STEPS = 8 /* In the second half. Fewer may look steady by chance. */
};

void tn_curve_hold(tn_curve *curve, tn_point point, uint64_t reading) {
    double share = (double)tn_excess(reading, curve->first_reading) /
                   ((double)tn_excess(curve->last_reading, curve->first_reading) + 1);
    uint32_t window = share < 1 ? (uint32_t)(share * END) : END - 1;
    if (curve->filled_count > 0 && point.level < curve->lows[curve->filled_count - 1].level) {
        curve->lows[curve->filled_count - 1] = point;
    }
    while (curve->filled_count <= window) {
        curve->lows[curve->filled_count++] = point;
    }
}

void tn_curve_close(tn_curve *curve, tn_point point) {
    tn_curve_hold(curve, point, UINT64_MAX);
    curve->lows[END] = point;
}

tn_point tn_curve_lower(tn_curve *curve) {
    tn_point lowest = curve->lows[0];
    for (uint32_t i = 1; i <= END; i++) {
        lowest = curve->lows[i].level < lowest.level ? curve->lows[i] : lowest;
    }
    for (uint32_t i = 0; i <= END; i++) {
        curve->lows[i].level -= lowest.level;
        curve->lows[i].count = tn_excess(curve->lows[i].count, lowest.count);
    }
    return lowest;
}

/* A fall from the highest point is tear-down, and is undone, if it comes in the last eighth, or is
 * by half and in the last third. */
static bool undo_release(tn_point *lows) {
    uint32_t top = 0;
    for (uint32_t i = 0; i <= END; i++) {
        top = lows[i].level >= lows[top].level ? i : top;
    }
    bool was_released = top >= END * 2 / 3 && lows[END].level < lows[top].level / 2;
    for (uint32_t i = top; (was_released || top >= END * 7 / 8) && i <= END; i++) {
        lows[i] = lows[top];
    }
    return was_released;
}

/* The most windows for which a gain lasted that was then given back. */
static uint32_t find_longest_loan(const tn_point *lows) {
    uint32_t longest = 0;
    for (uint32_t i = 0; i < END; i++) {
        uint32_t j = i + 1;
        while (j <= END && lows[j].level >= lows[i].level) {
            j++;
        }
        longest = j <= END && j - i > longest ? j - i : longest;
    }
    return longest;
}

static uint32_t count_falls(const tn_point *lows, uint64_t least_fall) {
    uint32_t count = 0;
    uint64_t top = 0;
    for (uint32_t i = 0; i <= END; i++) {
        bool has_fallen = lows[i].level + least_fall < top;
        count += has_fallen;
        top = has_fallen ? lows[i].level : tn_max(top, lows[i].level);
    }
    return count;
}

static uint32_t count_steps(const tn_point *floor, uint32_t from, uint32_t to) {
    uint32_t count = 0;
    for (uint32_t i = from; i < to; i++) {
        count += floor[i + 1].level > floor[i].level;
    }
    return count;
}

static uint32_t find_step(const tn_point *floor, uint32_t at) {
    while (at > 0 && floor[at - 1].level == floor[at].level) {
        at--;
    }
    return at;
}

/* A staircase ends at its last step if only a shutdown can have followed, or if its steps are few
 * and the next is not overdue. */
static uint32_t find_end(const tn_point *floor, uint32_t end) {
    uint32_t last = find_step(floor, end);
    if (count_steps(floor, 0, end) < 3) {
        return end;
    }
    uint32_t before = find_step(floor, last - 1);
    bool is_like = floor[last].level - floor[before].level >= floor[last].level / 16;
    return end - last <= end / 8 || (is_like && end - last <= 2 * (last - before)) ? last : end;
}

/* The floor's paces in the last three parts, the latest first. Each part is stretched back to a
 * step, and to at least one. Gives where the second begins, or zero if there are too few steps. */
static uint32_t find_paces(const tn_point *floor, uint32_t end, uint32_t part, double paces[3]) {
    uint32_t bounds[4] = {end};
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t step = find_step(floor, bounds[i]);
        if (step == 0) {
            return 0;
        }
        bounds[i + 1] = find_step(floor, (uint32_t)tn_min(end - (i + 1) * part, step - 1));
        paces[i] = (double)(floor[bounds[i]].level - floor[bounds[i + 1]].level) /
                   (bounds[i] - bounds[i + 1]);
    }
    return bounds[2];
}

/* Whether the floor rose in the last quarter at least half as fast as in the two before. A climb
 * that began late, or after a warm-up, is read in eighths or sixteenths. */
static bool is_steady(const tn_point *floor, uint32_t end, uint32_t *out_from) {
    bool has_many = count_steps(floor, end / 2, end) >= MANY_STEPS;
    if (!has_many && floor[end].level - floor[end / 2].level < floor[end].level / 4) {
        return false;
    }
    for (uint32_t part = end / 4; part >= LEAST_PART; part /= 2) {
        double paces[3];
        uint32_t from = find_paces(floor, end, part, paces);
        if (from == 0) {
            continue;
        }
        bool has_slowed = paces[0] < paces[2] / 2;
        if (paces[0] < paces[1] / 2 || (has_slowed && !has_many)) {
            return false;
        }
        if (!has_slowed && fmin(paces[1], paces[2]) > paces[0] / 4) {
            *out_from = from;
            return true;
        }
    }
    return false;
}

/* Whether there were several steps since `from`, or a large one, that add up to something. */
static bool has_risen(const tn_point *floor, uint32_t from, uint32_t end, uint64_t least_gain) {
    uint64_t gain = floor[end].level - floor[from].level;
    uint32_t step_count = count_steps(floor, (uint32_t)tn_min(from, end / 2), end);
    bool is_large = gain >= floor[end].level / 4 && floor[from].level > 0;
    return step_count >= 6 ? gain >= least_gain
                           : (step_count >= 3 || is_large) && gain / FEW_STEPS_FACTOR >= least_gain;
}

/* A few large steps that come by chance, as on an error path, have long gaps. A pause of twice the
 * longest does not show that they have stopped. */
static bool is_between_steps(const tn_point *floor, uint32_t end, tn_scale scale) {
    uint32_t count = 0;
    uint32_t last = 0;
    uint32_t longest = 0;
    for (uint32_t i = 1; i <= end; i++) {
        if (floor[i].level - floor[i - 1].level > tn_max(floor[end].level / 32, scale.least_step)) {
            longest = count++ > 0 && i - last > longest ? i - last : longest;
            last = i;
        }
    }
    uint64_t gain = floor[end].level - floor[end / 4].level;
    return count >= 4 && end - last <= 2 * longest && gain >= floor[end].level / 3 &&
           gain / FEW_STEPS_FACTOR >= scale.least_gain;
}

static tn_climb judge_until(const tn_point *floor, uint32_t end, tn_scale scale) {
    uint32_t from = end - end / 3;
    uint32_t recent = (uint32_t)(end * (1 - fmin(scale.least_pause, 1)));
    tn_shape shape = TN_SHAPE_LEVEL;
    if (floor[end].level - floor[from].level >= scale.least_gain && is_steady(floor, end, &from)) {
        shape = TN_SHAPE_RISING;
    } else if (has_risen(floor, (uint32_t)tn_min(from, recent), end, scale.least_gain)) {
        shape = TN_SHAPE_UNCLEAR;
    } else if (is_between_steps(floor, end, scale)) {
        shape = TN_SHAPE_UNCLEAR;
        from = end / 4;
    }
    return (tn_climb){.shape = shape, .from = floor[from], .to = floor[end]};
}

static void find_floor(const tn_point *lows, tn_point floor[END + 1]) {
    floor[END] = lows[END];
    for (uint32_t i = END; i-- > 0;) {
        floor[i] = lows[i].level <= floor[i + 1].level ? lows[i] : floor[i + 1];
    }
}

tn_climb tn_curve_judge(const tn_curve *curve, tn_scale scale) {
    tn_point lows[END + 1];
    tn_point floor[END + 1];
    memcpy(lows, curve->lows, sizeof lows);
    bool was_released = undo_release(lows);
    find_floor(lows, floor);
    tn_climb climb = judge_until(floor, find_end(floor, END), scale);
    climb.was_released = was_released;
    if (climb.shape == TN_SHAPE_LEVEL) {
        return climb;
    }
    /* The latest gains may be loans too: garbage, a batch, a request's cache. */
    uint32_t young = 2 * find_longest_loan(lows);
    if (young == 0) {
        return climb;
    }
    uint64_t gain = climb.to.level - climb.from.level;
    bool is_smooth = count_falls(curve->lows, gain / 6) == 0;
    uint32_t end = (uint32_t)tn_excess(END, young);
    bool had_risen =
        young <= END / 2 &&
        judge_until(floor, is_smooth ? find_end(floor, end) : end, scale).shape == TN_SHAPE_RISING;
    uint32_t fall_count =
        count_falls(curve->lows, tn_max(gain, floor[END].level - floor[END / 2].level) / 3);
    climb.has_fallen = fall_count > 0;
    if (had_risen && young <= END / 4 && (is_smooth || gain >= climb.to.level / 3)) {
        return climb;
    }
    climb.shape = had_risen || fall_count < 2 ? TN_SHAPE_UNCLEAR : TN_SHAPE_LEVEL;
    return climb;
}

static uint32_t find_height(const tn_point *floor, uint64_t level) {
    uint32_t at = 0;
    while (floor[at].level < level) {
        at++;
    }
    return at;
}

/* Whether a climb kept its pace until `end`: over its whole height or, after a warm-up, in its last
 * two thirds. A cache that fills by chance takes four times as long for nearly all as for half. */
static bool kept_pace(const tn_point *floor, uint32_t end, uint64_t least_gain) {
    uint32_t half = find_height(floor, floor[end].level / 2);
    if (end < 3 * half && floor[end].level / 3 >= least_gain &&
        count_steps(floor, 0, end) > LEAST_PHASE_STEPS) {
        return true;
    }
    uint32_t part = end / 3;
    uint64_t last = floor[end].level - floor[end - part].level;
    uint64_t before = floor[end - part].level - floor[end - 2 * part].level;
    return last >= tn_max(least_gain, before * 2 / 3) &&
           count_steps(floor, end - 2 * part, end) >= LEAST_PHASE_STEPS;
}

/* The climb ends where the floor has nearly all of its height. A cache that is emptied falls on the
 * way there. */
tn_climb tn_curve_judge_phase(const tn_curve *curve, uint64_t least_gain, uint64_t *out_reading) {
    tn_point undone[END + 1];
    tn_point floor[END + 1];
    memcpy(undone, curve->lows, sizeof undone);
    tn_climb climb = {.was_released = undo_release(undone)};
    const tn_point *lows = climb.was_released ? undone : curve->lows;
    find_floor(lows, floor);
    tn_point top = floor[END * 7 / 8]; /* Later, it may include the last step's temporaries. */
    uint32_t end = find_height(floor, top.level - top.level / 16);
    bool has_fallen = false;
    for (uint32_t i = 0; i < end; i++) {
        has_fallen |= lows[i].level - floor[i].level > top.level / 8;
    }
    bool has_stopped = floor[END * 15 / 16].level - top.level <= top.level / 32;
    if (has_fallen || !has_stopped || !kept_pace(floor, end, least_gain)) {
        return climb;
    }
    uint64_t span = tn_excess(curve->last_reading, curve->first_reading);
    *out_reading = curve->first_reading + span / END * (end + end / 8 + 1);
    climb.shape = TN_SHAPE_RISING;
    climb.from = floor[end / 3];
    climb.to = top;
    const tn_point *last = &floor[find_height(floor, top.level - top.level / 64)];
    climb.to.time_us = last->time_us;
    climb.to.mark_count = last->mark_count;
    return climb;
}

double tn_curve_find_drift(const tn_curve *curve) {
    const tn_point *first = &curve->lows[END * 3 / 8];
    const tn_point *last = &curve->lows[END * 7 / 8];
    for (const tn_point *low = first; low < last; low++) {
        if (last->level > first->level ? low[1].level < low->level : low[1].level > low->level) {
            return 0;
        }
    }
    return ((double)last->level - (double)first->level) /
           ((double)tn_excess(curve->last_reading, curve->first_reading) + 1);
}
