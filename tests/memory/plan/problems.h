/* Generated planning problems, and a judge of them that looks at every byte of every step. */
#ifndef TN_TESTS_PLAN_PROBLEMS_H
#define TN_TESTS_PLAN_PROBLEMS_H

#include <stdbool.h>

#include "memory/plan/model/numbers.h"
#include "support/test.h"
#include "tenure/plan.h"

#define BUFFER(from, to, ...)                                                                      \
    {                                                                                              \
        .struct_size = sizeof(tn_plan_buffer), .lower = (from), .upper = (to),                     \
        .size_bytes = __VA_ARGS__                                                                  \
    }

enum {
    MOST_SMALL_BUFFERS = 12,
    MOST_SMALL_STEPS = 10
};

enum {
    WITH_ALIGNMENTS = 1,
    WITH_ONE_ALIGNMENT = 2,
    WITH_PINS = 4,
    WITH_GAPS = 8,
    WITH_WINDOWS = 16, /* Gaps that keep bytes from the middle of a buffer. */
    WITH_OVERWRITES = 32,
    WITH_ANYTHING = 61
};

typedef struct small_problem {
    tn_plan_buffer buffers[MOST_SMALL_BUFFERS];
    tn_plan_gap gaps[MOST_SMALL_BUFFERS];
    uint32_t count;
} small_problem;

/* Its steps are about equally full, so that the lower bound is often out of reach. Pins may clash.
 */
void draw_small_problem(uint64_t *random, unsigned features, small_problem *problem);

/* Whether the buffer `index` may be at its offset, given those before it. */
bool fits_with_earlier(const small_problem *problem, const uint64_t *offsets, uint32_t index);

/* Tries every offset of every buffer. */
bool fits_by_brute_force(const small_problem *problem, uint64_t capacity_bytes);

/* Both fill `capacity_bytes` at every step. The first cuts rectangles in two, or in five with a
 * pinwheel that no straight cut divides; the second frees and refills neighbouring blocks. */
void cut_perfect_packing(uint64_t *random, uint64_t capacity_bytes, tn_plan_buffer *buffers,
                         uint32_t count);
void churn_perfect_packing(uint64_t *random, uint64_t capacity_bytes, tn_plan_buffer *buffers,
                           uint32_t count);

/* Small problems side by side and on top of each other; gives the number of buffers. Their gaps
 * stay in `parts`. With alignments there are also pins, which do not clash. */
uint32_t pile_up(uint64_t *random, unsigned features, small_problem *parts, uint32_t part_count,
                 tn_plan_buffer *buffers);

tn_plan_info get_info(const tn_plan *plan);

/* Plans with these options, checks the plan, and releases it. */
tn_plan_info plan_and_check(const tn_plan_buffer *buffers, uint32_t count, tn_plan_options options);

#endif
