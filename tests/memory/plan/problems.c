#include "problems.h"

static void add_features(uint64_t *random, unsigned features, small_problem *problem,
                         uint32_t index) {
    tn_plan_buffer *buffer = &problem->buffers[index];
    buffer->alignment_bytes = (features & WITH_ONE_ALIGNMENT) != 0 ? 3 : 1;
    if ((features & WITH_ALIGNMENTS) != 0) {
        buffer->alignment_bytes = 1 + tn_random_below(random, 4);
    }
    if ((features & WITH_PINS) != 0 && tn_random_below(random, 5) == 0) {
        buffer->flags |= TN_PLAN_PINNED;
        buffer->offset_bytes = buffer->alignment_bytes * tn_random_below(random, 5);
    }
    if ((features & (WITH_GAPS | WITH_WINDOWS)) != 0 && tn_random_below(random, 3) == 0) {
        tn_plan_gap *gap = &problem->gaps[index];
        gap->lower = buffer->lower + tn_random_below(random, buffer->upper - buffer->lower);
        gap->upper = gap->lower + 1 + tn_random_below(random, buffer->upper - gap->lower);
        gap->kept_to_bytes =
            tn_random_below(random, 2) * tn_random_below(random, buffer->size_bytes + 1);
        gap->kept_from_bytes =
            (features & WITH_WINDOWS) != 0 ? tn_random_below(random, gap->kept_to_bytes) : 0;
        buffer->gaps = gap;
        buffer->gap_count = 1;
    }
    for (uint32_t i = 0; i < index && (features & WITH_OVERWRITES) != 0; i++) {
        if (problem->buffers[i].upper == buffer->lower + 1 && tn_random_below(random, 2) == 0) {
            buffer->flags |= TN_PLAN_IN_PLACE;
            buffer->input_index = i;
        }
    }
}

void draw_small_problem(uint64_t *random, unsigned features, small_problem *problem) {
    *problem = (small_problem){0};
    uint32_t most = features == 0 ? MOST_SMALL_BUFFERS : 8;
    uint64_t full_bytes = 5 + tn_random_below(random, 5);
    uint64_t loads[MOST_SMALL_STEPS] = {0};
    for (uint64_t step = 0; step < MOST_SMALL_STEPS; step++) {
        while (loads[step] < full_bytes && problem->count < most) {
            uint64_t size_bytes = tn_min(2 + tn_random_below(random, 4), full_bytes - loads[step]);
            uint64_t upper = tn_min(step + 1 + tn_random_below(random, 4), MOST_SMALL_STEPS);
            problem->buffers[problem->count] = (tn_plan_buffer)BUFFER(step, upper, size_bytes);
            add_features(random, features, problem, problem->count++);
            for (uint64_t later = step; later < upper; later++) {
                loads[later] += size_bytes;
            }
        }
    }
}

/* One bit for each byte. */
static uint64_t find_bytes(const tn_plan_buffer *buffer, uint64_t offset, uint64_t step) {
    uint64_t from = 0;
    uint64_t to = buffer->size_bytes;
    if (buffer->gap_count != 0 && step >= buffer->gaps->lower && step < buffer->gaps->upper) {
        from = buffer->gaps->kept_from_bytes;
        to = buffer->gaps->kept_to_bytes;
    }
    return ((UINT64_C(1) << to) - (UINT64_C(1) << from)) << offset;
}

bool fits_with_earlier(const small_problem *problem, const uint64_t *offsets, uint32_t index) {
    const tn_plan_buffer *buffer = &problem->buffers[index];
    if (offsets[index] % buffer->alignment_bytes != 0 ||
        ((buffer->flags & TN_PLAN_PINNED) != 0 && offsets[index] != buffer->offset_bytes)) {
        return false;
    }
    for (uint32_t i = 0; i < index; i++) {
        const tn_plan_buffer *other = &problem->buffers[i];
        bool overwrites = (buffer->flags & TN_PLAN_IN_PLACE) != 0 && buffer->input_index == i &&
                          offsets[i] == offsets[index] && other->lower < buffer->lower &&
                          other->gap_count + buffer->gap_count == 0;
        for (uint64_t step = buffer->lower;
             step < tn_min(buffer->upper, other->upper) && !overwrites; step++) {
            if ((find_bytes(buffer, offsets[index], step) & find_bytes(other, offsets[i], step)) !=
                0) {
                return false;
            }
        }
    }
    return true;
}

static bool fits_from(const small_problem *problem, uint64_t capacity_bytes, uint64_t *offsets,
                      uint32_t index) {
    if (index == problem->count) {
        return true;
    }
    for (offsets[index] = 0; offsets[index] + problem->buffers[index].size_bytes <= capacity_bytes;
         offsets[index]++) {
        if (fits_with_earlier(problem, offsets, index) &&
            fits_from(problem, capacity_bytes, offsets, index + 1)) {
            return true;
        }
    }
    return false;
}

bool fits_by_brute_force(const small_problem *problem, uint64_t capacity_bytes) {
    uint64_t offsets[MOST_SMALL_BUFFERS] = {0};
    return fits_from(problem, capacity_bytes, offsets, 0);
}

/* Strictly between the two. */
static uint64_t draw_between(uint64_t *random, uint64_t low, uint64_t high) {
    return low + 1 + tn_random_below(random, high - low - 1);
}

void cut_perfect_packing(uint64_t *random, uint64_t capacity_bytes, tn_plan_buffer *buffers,
                         uint32_t count) {
    buffers[0] = (tn_plan_buffer)BUFFER(0, 4096, capacity_bytes);
    for (uint32_t used = 1; used < count;) {
        tn_plan_buffer *whole = &buffers[tn_random_below(random, used)];
        uint64_t lower = whole->lower;
        uint64_t upper = whole->upper;
        uint64_t size = whole->size_bytes;
        if (upper - lower < 3 || size < 3) {
            continue;
        }
        uint64_t late = draw_between(random, lower + 1, upper);
        uint64_t high = draw_between(random, 1, size);
        uint64_t kind = tn_random_below(random, used + 4 <= count ? 5 : 4);
        if (kind < 2) {
            whole->upper = late;
            buffers[used++] = (tn_plan_buffer)BUFFER(late, upper, size);
        } else if (kind < 4) {
            whole->size_bytes = high;
            buffers[used++] = (tn_plan_buffer)BUFFER(lower, upper, size - high);
        } else {
            uint64_t early = draw_between(random, lower, late);
            uint64_t low = draw_between(random, 0, high);
            *whole = (tn_plan_buffer)BUFFER(early, late, high - low);
            buffers[used++] = (tn_plan_buffer)BUFFER(lower, late, low);
            buffers[used++] = (tn_plan_buffer)BUFFER(late, upper, high);
            buffers[used++] = (tn_plan_buffer)BUFFER(early, upper, size - high);
            buffers[used++] = (tn_plan_buffer)BUFFER(lower, early, size - low);
        }
    }
}

void churn_perfect_packing(uint64_t *random, uint64_t capacity_bytes, tn_plan_buffer *buffers,
                           uint32_t count) {
    enum {
        LIVE = 16
    };
    uint32_t live[LIVE];
    for (uint32_t i = 0; i < LIVE; i++) {
        live[i] = i;
        buffers[i] = (tn_plan_buffer)BUFFER(0, count, capacity_bytes / LIVE);
    }
    for (uint32_t used = LIVE; used + 2 <= count; used += 2) {
        uint32_t *pair = &live[tn_random_below(random, LIVE - 1)];
        uint64_t size = buffers[pair[0]].size_bytes + buffers[pair[1]].size_bytes;
        uint64_t low = draw_between(random, 0, size);
        for (uint32_t i = 0; i < 2; i++) {
            buffers[pair[i]].upper = used;
            pair[i] = used + i;
            buffers[used + i] = (tn_plan_buffer)BUFFER(used, count, i == 0 ? low : size - low);
        }
    }
}

uint32_t pile_up(uint64_t *random, unsigned features, small_problem *parts, uint32_t part_count,
                 tn_plan_buffer *buffers) {
    uint32_t count = 0;
    for (uint32_t part = 0; part < part_count; part++) {
        draw_small_problem(random, features, &parts[part]);
        uint64_t shift = tn_random_below(random, part_count);
        uint64_t scale = 1 + tn_random_below(random, 9);
        for (uint32_t i = 0; i < parts[part].count; i++) {
            tn_plan_buffer *buffer = &buffers[count + i];
            *buffer = parts[part].buffers[i];
            buffer->lower += shift;
            buffer->upper += shift;
            buffer->size_bytes *= scale;
            buffer->input_index += count;
            parts[part].gaps[i].lower += shift;
            parts[part].gaps[i].upper += shift;
        }
        if (part % 8 == 0 && (features & WITH_ALIGNMENTS) != 0) {
            buffers[count].flags |= TN_PLAN_PINNED;
            buffers[count].offset_bytes = 12 * (uint64_t)part;
        }
        count += parts[part].count;
    }
    return count;
}

tn_plan_info get_info(const tn_plan *plan) {
    tn_plan_info info = {.struct_size = sizeof info};
    assert_ok(tn_plan_get_info(plan, &info));
    return info;
}

tn_plan_info plan_and_check(const tn_plan_buffer *buffers, uint32_t count,
                            tn_plan_options options) {
    options.struct_size = sizeof options;
    tn_plan *plan = NULL;
    assert_ok(tn_plan_create(buffers, count, &options, &plan));
    tn_plan_info info = get_info(plan);
    uint64_t arena_bytes = 0;
    assert_ok(tn_plan_check(buffers, count, tn_plan_get_offsets(plan), &arena_bytes));
    assert_int_equal(arena_bytes, info.arena_bytes);
    assert_true(info.lower_bound_bytes <= info.arena_bytes);
    tn_plan_release(plan);
    return info;
}
