#include "memory/plan/model/model.h"

static void classify(tn_model *model, const tn_item *item) {
    uint32_t section = item->first;
    TN_EACH_PIECE(piece, model, item) {
        model->can_interlock |= piece->from != 0;
        model->has_holes |= piece->from != 0 || piece->first != section;
        section = piece->end;
    }
    model->has_pins |= item->pin != TN_NO_OFFSET;
    model->is_plain &= item->piece_count == 1 && item->alignment == 1 &&
                       item->extent <= item->size && !model->has_pins && !model->has_holes;
}

static void add_loads(tn_model *model) {
    for (uint32_t i = 0; i < model->piece_count; i++) {
        const tn_piece *piece = &model->pieces[i];
        model->loads[piece->first] += piece->to - piece->from;
        model->loads[piece->end] -= piece->to - piece->from;
    }
    for (uint32_t section = 1; section <= model->section_count; section++) {
        model->loads[section] += model->loads[section - 1];
    }
}

/* The first section from this one on that no item has claimed. */
static uint32_t find_unclaimed(uint32_t *next, uint32_t section) {
    while (next[section] != section) {
        section = next[section] = next[next[section]];
    }
    return section;
}

/* The topmost item of a section does not need its padding, so each section is claimed by its item
 * with the most. */
static tn_status find_bound(tn_model *model) {
    TN_LOCAL_PILE(scratch);
    tn_keyed *order = NULL;
    uint32_t *next = NULL;
    TN_TAKE(&scratch, order, 2 * (size_t)model->item_count);
    TN_TAKE(&scratch, next, model->section_count + 1);
    TN_TRY(tn_pile_check(&scratch));
    for (uint32_t section = 0; section <= model->section_count; section++) {
        next[section] = section;
    }
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        order[i] = (tn_keyed){tn_excess(item->size, item->extent), i};
        model->bound =
            tn_max(model->bound, item->extent + (item->pin == TN_NO_OFFSET ? 0 : item->pin));
    }
    tn_sort_keyed(order, order + model->item_count, model->item_count);
    for (uint32_t i = model->item_count; i-- > 0;) {
        const tn_item *item = &model->items[order[i].index];
        for (uint32_t section = find_unclaimed(next, item->first); section < item->end;
             section = find_unclaimed(next, section)) {
            next[section] = section + 1;
            if (model->loads[section] != 0) {
                uint64_t top = model->floors[section] + model->loads[section];
                model->bound = tn_max(model->bound, tn_excess(top, order[i].key));
            }
        }
    }
    return TN_OK;
}

tn_status tn_model_finish(tn_model *model, tn_pile *pile) {
    TN_TAKE(pile, model->starts, model->section_count + 1);
    TN_TAKE(pile, model->loads, model->section_count + 1);
    TN_TRY(tn_pile_check(pile));
    model->is_plain = true;
    for (uint32_t i = 0; i < model->item_count; i++) {
        classify(model, &model->items[i]);
        model->starts[model->items[i].first + 1]++;
    }
    for (uint32_t section = 0; section < model->section_count; section++) {
        model->starts[section + 1] += model->starts[section];
    }
    add_loads(model);
    return find_bound(model);
}

uint64_t tn_model_measure(const tn_model *model, const uint64_t *offsets) {
    uint64_t peak = 0;
    for (uint32_t i = 0; i < model->item_count; i++) {
        peak = tn_max(peak, offsets[i] + model->items[i].extent);
    }
    return peak;
}
