/* Every buffer becomes rectangles of steps by bytes. A sweep over time keeps the ends of the live
 * ones in a tree of maxima, in order of their first bytes. A new rectangle collides if one that
 * starts below its end reaches past its start. */
#include "memory/plan/check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/containers/vector.h"

typedef struct rectangle {
    uint64_t lower;
    uint64_t upper;
    uint64_t from;
    uint64_t to;
    uint32_t buffer;
    size_t rank; /* In order of `from`. */
} rectangle;

typedef struct keyed {
    uint64_t key;
    rectangle *shape;
} keyed;

typedef struct checker {
    const tn_plan_input *input;
    const uint64_t *offsets;
    bool only_pins;
    bool *is_overwritten;
    rectangle *shapes;
    keyed *by_upper;
    keyed *by_from;
    uint64_t
        *reaches; /* The tree: node i has children 2i and 2i + 1, and leaves start at `count`. */
    size_t count;
} checker;

static bool is_left_out(const checker *state, uint32_t index) {
    return state->only_pins && state->offsets[index] == TN_NO_OFFSET;
}

static tn_status check_offset(const checker *state, uint32_t index) {
    const tn_plan_buffer *buffer = &state->input->buffers[index];
    uint64_t offset = state->offsets[index];
    const char *problem = NULL;
    if (offset % tn_plan_buffer_get_alignment(buffer) != 0) {
        problem = "is not a multiple of its alignment";
    } else if ((buffer->flags & TN_PLAN_PINNED) != 0 && offset != buffer->offset_bytes) {
        problem = "is not where it is pinned";
    } else if (offset > UINT64_MAX - buffer->size_bytes) {
        problem = "overflows with its size";
    } else {
        return TN_OK;
    }
    return tn_fail(TN_INVALID_ARGUMENT, "%s: the offset %" PRIu64 " %s",
                   tn_plan_input_name(state->input, index).text, offset, problem);
}

/* The input that this buffer does overwrite, or TN_NO_INDEX. */
static uint32_t find_victim(const checker *state, uint32_t index) {
    uint32_t source = tn_plan_input_find_overwritten(state->input, index);
    bool coincide = source != TN_NO_INDEX && state->offsets[source] == state->offsets[index];
    return coincide ? source : TN_NO_INDEX;
}

static void add(checker *state, uint32_t index, uint64_t lower, uint64_t upper, uint64_t from,
                uint64_t to) {
    if (lower < upper && from < to) {
        uint64_t offset = state->offsets[index];
        state->shapes[state->count++] =
            (rectangle){lower, upper, offset + from, offset + to, index, 0};
    }
}

/* In the step that an output shares with its input, the output stands for both. */
static void add_buffer(checker *state, uint32_t index) {
    const tn_plan_buffer *buffer = &state->input->buffers[index];
    uint64_t step = buffer->lower;
    uint32_t victim = find_victim(state, index);
    if (victim != TN_NO_INDEX) {
        add(state, index, step, step + 1, 0,
            tn_max(buffer->size_bytes, state->input->buffers[victim].size_bytes));
        step++;
    }
    for (uint64_t i = 0; i < buffer->gap_count; i++) {
        const tn_plan_gap *gap = &buffer->gaps[i];
        add(state, index, step, gap->lower, 0, buffer->size_bytes);
        add(state, index, gap->lower, gap->upper, gap->kept_from_bytes, gap->kept_to_bytes);
        step = gap->upper;
    }
    add(state, index, step, buffer->upper - state->is_overwritten[index], 0, buffer->size_bytes);
}

static int compare_starts(const void *left, const void *right) {
    const rectangle *a = left;
    const rectangle *b = right;
    return a->lower != b->lower ? tn_order(a->lower, b->lower) : tn_order(a->buffer, b->buffer);
}

static int compare_keys(const void *left, const void *right) {
    return tn_order(((const keyed *)left)->key, ((const keyed *)right)->key);
}

static tn_status report_overlap(const checker *state, const rectangle *a, const rectangle *b) {
    return tn_fail(TN_INVALID_ARGUMENT, "%s: %s %s: both hold byte %" PRIu64 " at step %s",
                   tn_plan_input_name(state->input, (uint32_t)tn_max(a->buffer, b->buffer)).text,
                   state->only_pins ? "its pin clashes with" : "it overlaps",
                   tn_plan_input_name(state->input, (uint32_t)tn_min(a->buffer, b->buffer)).text,
                   tn_max(a->from, b->from),
                   tn_plan_input_name_step(state->input, tn_max(a->lower, b->lower)).text);
}

static void set_reach(checker *state, size_t rank, uint64_t reach) {
    uint64_t *nodes = state->reaches;
    size_t node = state->count + rank;
    for (nodes[node] = reach; node > 1; node /= 2) {
        nodes[node / 2] = tn_max(nodes[node], nodes[node ^ 1]);
    }
}

/* The highest end of the live rectangles that start below `limit`. */
static uint64_t find_reach(const checker *state, uint64_t limit) {
    size_t below = 0;
    for (size_t above = state->count; below < above;) {
        size_t middle = below + (above - below) / 2;
        if (state->by_from[middle].key < limit) {
            below = middle + 1;
        } else {
            above = middle;
        }
    }
    uint64_t reach = 0;
    for (size_t left = state->count, right = left + below; left < right;
         left = (left + 1) / 2, right /= 2) {
        reach = tn_max(reach, left % 2 != 0 ? state->reaches[left] : 0);
        reach = tn_max(reach, right % 2 != 0 ? state->reaches[right - 1] : 0);
    }
    return reach;
}

static void sort_shapes(checker *state) {
    qsort(state->shapes, state->count, sizeof *state->shapes, compare_starts);
    for (size_t i = 0; i < state->count; i++) {
        state->by_upper[i] = (keyed){state->shapes[i].upper, &state->shapes[i]};
        state->by_from[i] = (keyed){state->shapes[i].from, &state->shapes[i]};
    }
    qsort(state->by_upper, state->count, sizeof *state->by_upper, compare_keys);
    qsort(state->by_from, state->count, sizeof *state->by_from, compare_keys);
    for (size_t i = 0; i < state->count; i++) {
        state->by_from[i].shape->rank = i;
    }
}

static tn_status sweep(checker *state) {
    sort_shapes(state);
    const keyed *next_ending = state->by_upper;
    for (const rectangle *shape = state->shapes; shape < state->shapes + state->count; shape++) {
        for (; next_ending->key <= shape->lower; next_ending++) {
            set_reach(state, next_ending->shape->rank, 0);
        }
        if (find_reach(state, shape->to) > shape->from) {
            const rectangle *other = state->shapes;
            while (other->upper <= shape->lower || other->from >= shape->to ||
                   other->to <= shape->from) {
                other++;
            }
            return report_overlap(state, shape, other);
        }
        set_reach(state, shape->rank, shape->to);
    }
    return TN_OK;
}

tn_status tn_plan_verify(const tn_plan_input *input, const uint64_t *offsets, bool only_pins,
                         uint64_t *out_arena_bytes) {
    *out_arena_bytes = 0;
    checker state = {.input = input, .offsets = offsets, .only_pins = only_pins};
    TN_LOCAL_PILE(pile);
    TN_TAKE(&pile, state.is_overwritten, input->count);
    TN_TRY(tn_pile_check(&pile));
    size_t most_shapes = 0;
    for (uint32_t i = 0; i < input->count; i++) {
        if (!is_left_out(&state, i)) {
            TN_TRY(check_offset(&state, i));
            uint32_t victim = find_victim(&state, i);
            if (victim != TN_NO_INDEX) {
                state.is_overwritten[victim] = true;
            }
            most_shapes += 1 + (victim != TN_NO_INDEX) + 2 * input->buffers[i].gap_count;
        }
    }
    TN_TAKE(&pile, state.shapes, most_shapes);
    TN_TAKE(&pile, state.by_upper, most_shapes);
    TN_TAKE(&pile, state.by_from, most_shapes);
    TN_TAKE(&pile, state.reaches, 2 * most_shapes);
    TN_TRY(tn_pile_check(&pile));
    uint64_t arena_bytes = 0;
    for (uint32_t i = 0; i < input->count; i++) {
        if (!is_left_out(&state, i) && tn_plan_buffer_takes_room(&input->buffers[i])) {
            add_buffer(&state, i);
            arena_bytes = tn_max(arena_bytes, state.offsets[i] + input->buffers[i].size_bytes);
        }
    }
    TN_TRY(sweep(&state));
    *out_arena_bytes = arena_bytes;
    return TN_OK;
}

tn_status tn_plan_check(const tn_plan_buffer *buffers, uint64_t buffer_count,
                        const uint64_t *offsets_bytes, uint64_t *out_arena_bytes) {
    uint64_t unwanted = 0;
    out_arena_bytes = out_arena_bytes != NULL ? out_arena_bytes : &unwanted;
    *out_arena_bytes = 0;
    if (buffer_count == 0) {
        return TN_OK;
    }
    TN_REQUIRE(offsets_bytes);
    TN_LOCAL_PILE(pile);
    tn_plan_input input;
    TN_TRY(tn_plan_input_adopt(buffers, buffer_count, &pile, &input));
    TN_TRY(tn_plan_input_validate(&input));
    return tn_plan_verify(&input, offsets_bytes, false, out_arena_bytes);
}
