#include "shapes.h"

#include "base/arithmetic.h"

/* At most one random draw to an expression, since compilers differ in the order of arguments. */
static uint64_t any_size(suspect *line) {
    return synthetic_random(line->run, 64 * TN_KIB, 4 * TN_MIB);
}

static void keep(suspect *line, uint64_t size_bytes) {
    line->slots[line->slot_count++] = synthetic_allocate(line->run, line->stack, size_bytes);
}

/* The new block comes before the old one goes, as in `x = f(x)`. */
static void replace(suspect *line, uint64_t slot, uint64_t size_bytes) {
    synthetic_block old = line->slots[slot];
    line->slots[slot] = synthetic_allocate(line->run, line->stack, size_bytes);
    synthetic_free(line->run, old);
}

static void release_all(suspect *line) {
    while (line->slot_count > 0) {
        synthetic_free(line->run, line->slots[--line->slot_count]);
        line->slots[line->slot_count] = (synthetic_block){0};
    }
}

static void steady_leak(suspect *line) {
    keep(line, TN_MIB);
}

static void leak_of_any_size(suspect *line) {
    keep(line, any_size(line));
}

static void leak_by_chance(suspect *line) {
    if (synthetic_random(line->run, 0, 9) == 0) {
        keep(line, TN_MIB);
    }
}

/* About ten errors in a run. */
static void leak_on_rare_errors(suspect *line) {
    if (synthetic_random(line->run, 1, line->step_count) <= 10) {
        keep(line, 512 * TN_KIB);
    }
}

static void slow_leak_under_own_peaks(suspect *line) {
    uint64_t size_bytes = synthetic_random(line->run, TN_MIB, 500 * TN_MIB);
    synthetic_block peak = synthetic_allocate(line->run, line->stack, size_bytes);
    if (line->step % 10 == 3) {
        keep(line, 64 * TN_KIB);
    }
    synthetic_free(line->run, peak);
}

static void leak_beside_a_ring(suspect *line) {
    replace(line, MOST_SLOTS - 1 - line->step % 4, any_size(line));
    if (line->step % 3 == 0) {
        keep(line, 2 * TN_MIB);
    }
}

static void leak_after_a_warm_up(suspect *line) {
    keep(line, line->step < line->step_count / 10 ? 50 * TN_MIB : 100 * TN_KIB);
}

static void leak_that_starts_late(suspect *line) {
    if (line->step >= line->step_count * 2 / 3) {
        keep(line, TN_MIB);
    }
}

static void leak_once_an_epoch(suspect *line) {
    for (int i = 0; i < 8 && line->step % (line->step_count / 5) == 1; i++) {
        keep(line, TN_MIB);
    }
}

static void leak_spread_over_stacks(suspect *line) {
    line->stack = synthetic_stack(line->run, SUSPECT_LINE, "/x/site-packages/a.py", line->step);
    keep(line, TN_MIB);
}

static void ever_longer_array(suspect *line) {
    replace(line, 0, (line->step + 1) * 64 * TN_KIB);
}

static void reallocated_array(suspect *line) {
    if ((line->step + 1) * 64 * TN_KIB > line->slots[0].size_bytes) {
        synthetic_free(line->run, line->slots[0]);
        line->slots[0] = synthetic_allocate(line->run, line->stack, (line->step + 1) * 72 * TN_KIB);
    }
}

static void doubling_array(suspect *line) {
    if ((line->step + 1) * 64 * TN_KIB > line->slots[0].size_bytes) {
        replace(line, 0, tn_max(2 * line->slots[0].size_bytes, 64 * TN_KIB));
    }
}

static void weights(suspect *line) {
    for (int layer = 0; layer < 48 && line->step == 0; layer++) {
        keep(line, 16 * TN_MIB);
    }
}

static void cache_that_evicts(suspect *line) {
    replace(line, line->step % (line->step_count / 2), TN_MIB);
}

static void cache_that_fills_late(suspect *line) {
    replace(line, line->step % (line->step_count * 4 / 5), TN_MIB);
}

static void cache_of_any_sizes(suspect *line) {
    replace(line, line->step % (line->step_count / 4), any_size(line));
}

static void cache_with_random_keys(suspect *line) {
    uint64_t key = synthetic_random(line->run, 0, line->step_count / 5);
    if (line->slots[key].address == 0) {
        replace(line, key, any_size(line));
    }
}

static void cache_with_random_eviction(suspect *line) {
    uint64_t size_bytes = any_size(line);
    replace(line, synthetic_random(line->run, 0, line->step_count / 6), size_bytes);
}

static void staircase_cache(suspect *line) {
    for (int i = 0; i < 4 && line->step % (line->step_count / 10) == 0 && line->slot_count < 24;
         i++) {
        keep(line, 8 * TN_MIB);
    }
}

static void cache_that_is_cleared(suspect *line) {
    if (line->slot_count > line->step_count * 2 / 7) {
        release_all(line);
    }
    keep(line, any_size(line));
}

static void high_water_workspace(suspect *line) {
    uint64_t size_bytes = any_size(line);
    size_bytes *= synthetic_random(line->run, 1, 16);
    if (size_bytes > line->slots[0].size_bytes) {
        replace(line, 0, size_bytes);
    }
}

/* A decoder's key/value cache: one token longer each step, until the next prompt. */
static void sequences_of_any_length(suspect *line) {
    if (line->slot_count-- == 0) {
        synthetic_free(line->run, line->slots[0]);
        line->slots[0] = synthetic_allocate(line->run, line->stack, any_size(line));
        line->slot_count = (uint32_t)synthetic_random(line->run, 1, line->step_count / 3);
    }
    replace(line, 0, line->slots[0].size_bytes + 16 * TN_KIB);
}

static void temporary_of_any_size(suspect *line) {
    synthetic_free(line->run, line->slots[0]);
    line->slots[0] = synthetic_allocate(line->run, line->stack, any_size(line));
}

static void results_at_the_end(suspect *line) {
    for (int layer = 0; layer < 24 && line->step + 1 == line->step_count; layer++) {
        keep(line, TN_MIB);
    }
}

static void phase_that_is_released(suspect *line) {
    if (line->step < line->step_count / 2) {
        keep(line, TN_MIB);
    } else {
        release_all(line);
    }
}

static void sessions_that_come_and_go(suspect *line) {
    uint64_t slot = synthetic_random(line->run, 0, 9);
    if (line->slots[slot].address == 0) {
        replace(line, slot, any_size(line));
    } else {
        synthetic_free(line->run, line->slots[slot]);
        line->slots[slot] = (synthetic_block){0};
    }
}

#define LEAK(step, ...)                                                                            \
    { #step, step, true, __VA_ARGS__ }
#define NO_LEAK(step, ...)                                                                         \
    { #step, step, false, __VA_ARGS__ }

const shape shapes[] = {
    LEAK(steady_leak, 6, 0, 10),
    LEAK(leak_of_any_size, 20, 0, 15),
    LEAK(leak_by_chance, 300, 0, 30),
    LEAK(leak_on_rare_errors, 100, 5, 70),
    LEAK(slow_leak_under_own_peaks, 100, 0, 0),
    LEAK(leak_beside_a_ring, 100, 0, 20),
    LEAK(leak_after_a_warm_up, 20, 0, 5),
    LEAK(leak_that_starts_late, 20, 0, 25),
    LEAK(leak_once_an_epoch, 20, 0, 0),
    LEAK(leak_spread_over_stacks, 20, 0, 5),
    LEAK(ever_longer_array, 20, 0, 5),
    LEAK(reallocated_array, 20, 0, 0),
    LEAK(doubling_array, 100, 0, 0),
    NO_LEAK(weights, 6, 0, 5),
    NO_LEAK(cache_that_evicts, 6, 0, 10),
    NO_LEAK(cache_that_fills_late, 100, 0, 100),
    NO_LEAK(cache_of_any_sizes, 6, 1, 20),
    NO_LEAK(cache_with_random_keys, 100, 2, 90),
    NO_LEAK(cache_with_random_eviction, 100, 2, 30),
    NO_LEAK(staircase_cache, 20, 1, 100), /* It is just like a leak in each of six epochs. */
    NO_LEAK(cache_that_is_cleared, 6, 0, 10),
    NO_LEAK(high_water_workspace, 6, 2, 25),
    NO_LEAK(sequences_of_any_length, 20, 0, 10),
    NO_LEAK(temporary_of_any_size, 6, 0, 10),
    NO_LEAK(results_at_the_end, 20, 0, 10),
    NO_LEAK(phase_that_is_released, 6, 1, 10),
    NO_LEAK(sessions_that_come_and_go, 100, 0, 5),
    {NULL, NULL, false, 0, 0, 0},
};
