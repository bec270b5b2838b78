#include "memory/plan/heuristics/greedy.h"

#include "memory/plan/heuristics/first_fit.h"
#include "memory/plan/model/profile.h"

enum {
    TICKS_PER_ITEM = 25,
    EVEN = 16,
    DECISIVE = 4096
};

/* An item's priority is a weighted sum of the logarithms of its length, its size and its tightness.
 * Tight items go first so that the fullest sections get no gaps. */
typedef struct recipe {
    uint64_t length_weight;
    uint64_t size_weight;
    uint64_t tightness_weight;
    unsigned tightness_bits; /* Slack counts from one part in 2^this of the bound. */
    uint64_t noise;
    bool fills_gaps;
} recipe;

static const recipe classics[TN_CLASSIC_RUNS] = {
    {.length_weight = 4 * EVEN, .size_weight = EVEN},
    {.length_weight = EVEN, .size_weight = 4 * EVEN},
    {.length_weight = DECISIVE, .size_weight = 1},
    {.length_weight = 1, .size_weight = DECISIVE},
    {.size_weight = DECISIVE, .fills_gaps = true},
    {.length_weight = 1, .size_weight = DECISIVE, .fills_gaps = true},
    {.length_weight = DECISIVE, .size_weight = 1, .fills_gaps = true},
};

tn_status tn_greedy_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                           tn_greedy *out_greedy) {
    *out_greedy = (tn_greedy){.model = model, .meter = meter};
    TN_TAKE(pile, out_greedy->offsets, model->item_count);
    TN_TAKE(pile, out_greedy->priorities, model->item_count);
    TN_TAKE(pile, out_greedy->slacks, model->item_count);
    TN_TAKE(pile, out_greedy->order, 2 * (size_t)model->item_count);
    return tn_skyline_create(model, pile, meter, &out_greedy->skyline);
}

static tn_status find_slacks(tn_greedy *greedy) {
    const tn_model *model = greedy->model;
    TN_LOCAL_PILE(scratch);
    tn_profile loads = tn_profile_create(model->section_count, &scratch);
    TN_TRY(tn_pile_check(&scratch));
    for (uint32_t section = 0; section < model->section_count; section++) {
        tn_profile_raise(&loads, section, section + 1, model->loads[section]);
    }
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        greedy->slacks[i] =
            tn_excess(model->bound, tn_profile_find_highest(&loads, item->first, item->end));
    }
    greedy->meter->ticks += (uint64_t)TICKS_PER_ITEM * (model->item_count + model->section_count);
    greedy->has_slacks = true;
    return TN_OK;
}

static void prioritise(tn_greedy *greedy, const recipe *how, uint64_t random) {
    const tn_model *model = greedy->model;
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        uint64_t slack = greedy->slacks[i] + (model->bound >> how->tightness_bits);
        greedy->priorities[i] = how->length_weight * tn_scaled_log(item->end - item->first) +
                                how->size_weight * tn_scaled_log(item->size) +
                                how->tightness_weight * (64 * TN_OCTAVE - tn_scaled_log(slack)) +
                                tn_random_below(&random, how->noise);
    }
}

static recipe draw_recipe(const tn_greedy *greedy, uint64_t *random) {
    recipe how = {.length_weight = tn_random_below(random, 2 * EVEN)};
    how.size_weight = 2 * EVEN - how.length_weight;
    how.tightness_weight = tn_random_below(random, 3) == 0 ? 0 : 4U << tn_random_below(random, 9);
    how.tightness_bits = 3 + (unsigned)tn_random_below(random, 20);
    how.noise = (uint64_t)TN_OCTAVE / 4 << tn_random_below(random, 8);
    how.fills_gaps = tn_random_below(random, greedy->model->is_plain ? 16 : 2) == 0;
    return how;
}

void tn_greedy_start(tn_greedy *greedy) {
    prioritise(greedy, &(recipe){.length_weight = EVEN, .size_weight = EVEN}, 0);
    (void)tn_skyline_run(greedy->skyline, greedy->priorities, false, greedy->offsets);
}

static tn_status fit_by_priority(tn_greedy *greedy, uint64_t ceiling, bool *out_done) {
    uint32_t count = greedy->model->item_count;
    for (uint32_t i = 0; i < count; i++) {
        greedy->order[i] = (tn_keyed){~greedy->priorities[i], i};
    }
    tn_sort_keyed(greedy->order, greedy->order + count, count);
    greedy->meter->ticks += (uint64_t)TICKS_PER_ITEM * count;
    return tn_first_fit(greedy->model, greedy->order, ceiling, greedy->meter, greedy->offsets,
                        out_done);
}

tn_status tn_greedy_run(tn_greedy *greedy, uint64_t run, uint64_t ceiling, uint64_t *random,
                        bool *out_done) {
    recipe how = run < TN_CLASSIC_RUNS ? classics[run] : draw_recipe(greedy, random);
    if (how.tightness_weight != 0 && !greedy->has_slacks) {
        TN_TRY(find_slacks(greedy));
    }
    prioritise(greedy, &how, tn_random_next(random));
    if (how.fills_gaps) {
        return fit_by_priority(greedy, ceiling, out_done);
    }
    *out_done = tn_skyline_run(greedy->skyline, greedy->priorities, true, greedy->offsets);
    return TN_OK;
}

tn_status tn_greedy_flip(tn_greedy *greedy, const uint64_t *offsets, bool *out_done) {
    for (uint32_t i = 0; i < greedy->model->item_count; i++) {
        greedy->priorities[i] = offsets[i] + greedy->model->items[i].size;
    }
    return fit_by_priority(greedy, UINT64_MAX, out_done);
}
