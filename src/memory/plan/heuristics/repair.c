#include "memory/plan/heuristics/repair.h"

#include "memory/plan/exact/search.h"

enum {
    FEWEST_ITEMS = 16,
    FIRST_ITEMS = 100,
    MOST_ITEMS = 4000,
    MOST_AMBITION = 8,
    MISSES_PER_TARGET = 5,
    RUNS_PER_CONE = 2,
    EFFORT_PER_RUN = 2
};

tn_status tn_repair_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                           tn_repair *out_repair) {
    *out_repair = (tn_repair){.target = UINT64_MAX, .ambition = 2, .item_limit = FIRST_ITEMS};
    return tn_cutter_create(model, pile, meter, &out_repair->cutter);
}

static void aim(tn_repair *repair, uint64_t peak, uint64_t lowest) {
    if (peak <= repair->target) {
        repair->ambition -= repair->ambition != 0;
    } else if (repair->miss_count >= MISSES_PER_TARGET) {
        repair->ambition = (repair->ambition + 1) % MOST_AMBITION;
    } else if (repair->target >= lowest) {
        return;
    }
    repair->target = peak - tn_max((peak - lowest) >> repair->ambition, 1);
    repair->miss_count = 0;
}

/* Any item above the target, each as likely. */
static uint32_t draw_focus(const tn_repair *repair, const uint64_t *offsets, uint64_t *random) {
    const tn_model *model = repair->cutter.model;
    uint32_t focus = 0;
    for (uint32_t i = 0, count = 0; i < model->item_count; i++) {
        if (offsets[i] + model->items[i].extent > repair->target &&
            tn_random_below(random, ++count) == 0) {
            focus = i;
        }
    }
    return focus;
}

/* From 1 to about twice `limit`, with each power of two as likely. */
static uint32_t draw_scale(uint64_t *random, uint32_t limit) {
    uint32_t low = 1U << tn_random_below(random, tn_floor_log2(limit) + 1);
    return low + (uint32_t)tn_random_below(random, low);
}

static void adapt(tn_repair *repair, tn_verdict verdict) {
    uint32_t limit = repair->item_limit;
    if (verdict == TN_VERDICT_IMPOSSIBLE) {
        limit += limit / 12;
    } else if (verdict == TN_VERDICT_OPEN) {
        limit -= limit / 16;
    }
    limit = (uint32_t)tn_min(limit, tn_min(repair->cutter.model->item_count, MOST_ITEMS));
    repair->item_limit = (uint32_t)tn_max(limit, FEWEST_ITEMS);
    repair->miss_count = verdict == TN_VERDICT_FITS ? 0 : repair->miss_count + 1;
}

tn_status tn_repair_step(tn_repair *repair, uint64_t *offsets, uint64_t peak, uint64_t lowest,
                         uint64_t *random) {
    aim(repair, peak, lowest);
    uint32_t section_count = repair->cutter.model->section_count;
    tn_cone_shape shape = {.focus = draw_focus(repair, offsets, random)};
    shape.item_limit =
        repair->item_limit / 2 + (uint32_t)tn_random_below(random, repair->item_limit);
    shape.width = draw_scale(random, 8 * section_count);
    shape.reach = tn_random_below(random, 4) == 0 ? draw_scale(random, section_count) : 0;
    TN_LOCAL_PILE(pile);
    tn_cone cone;
    tn_search search;
    TN_TRY(tn_cone_cut(&repair->cutter, offsets, peak, &shape, &pile, &cone));
    TN_TRY(tn_search_create(&cone.model, &pile, repair->cutter.meter, &search));
    const tn_attempt attempt = {
        .capacity = repair->target, .allowances = cone.allowances, .effort = EFFORT_PER_RUN};
    tn_verdict verdict = TN_VERDICT_OPEN;
    for (int run = 0; run < RUNS_PER_CONE && verdict == TN_VERDICT_OPEN; run++) {
        verdict = tn_search_run(&search, &attempt, random);
    }
    for (uint32_t i = 0; i < cone.model.item_count && verdict == TN_VERDICT_FITS; i++) {
        offsets[cone.origins[i]] = search.stack.offsets[i];
    }
    adapt(repair, verdict);
    return TN_OK;
}
