#include "memory/plan/heuristics/cone.h"

#include <string.h>

enum {
    DEPTH_BITS = 16,
    TICKS_PER_PIECE = 150,
    TICKS_PER_SECTION = 8
};

#define NEAREST (UINT64_C(1) << 44)

tn_status tn_cutter_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                           tn_cutter *out_cutter) {
    *out_cutter = (tn_cutter){
        .model = model, .meter = meter, .profile = tn_profile_create(model->section_count, pile)};
    TN_TAKE(pile, out_cutter->order, 2 * (size_t)model->item_count);
    TN_TAKE(pile, out_cutter->is_taken, model->item_count);
    TN_TAKE(pile, out_cutter->renamed, model->section_count + 1);
    return tn_pile_check(pile);
}

static uint64_t find_distance(const tn_item *focus, uint32_t first, uint32_t end) {
    return tn_excess(first + 1, focus->end) + tn_excess(focus->first + 1, end);
}

/* Sorts the items by rising nearness to the top at the focus. An item is at least as near as any
 * below it, and later in the order, so each tail of the order can be lifted off the rest. */
static void rank_items(tn_cutter *cutter, const uint64_t *offsets, uint64_t peak,
                       const tn_cone_shape *shape) {
    const tn_model *model = cutter->model;
    tn_keyed *order = cutter->order;
    for (uint32_t i = 0; i < model->item_count; i++) {
        order[i] = (tn_keyed){offsets[i], i};
    }
    tn_sort_keyed(order, order + model->item_count, model->item_count);
    tn_profile_clear(&cutter->profile);
    uint64_t bytes_per_depth = (peak >> DEPTH_BITS) + 1;
    uint64_t depth_per_width = peak / bytes_per_depth;
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[order[i].index];
        uint64_t depth = tn_excess(peak, order[i].key + item->size) / bytes_per_depth;
        uint64_t distance = find_distance(&model->items[shape->focus], item->first, item->end);
        uint64_t nearness = order[i].index == shape->focus
                                ? NEAREST + 1
                                : NEAREST - depth - distance * depth_per_width / shape->width;
        order[i].key =
            tn_max(nearness, tn_profile_find_highest(&cutter->profile, item->first, item->end));
        tn_profile_raise(&cutter->profile, item->first, item->end, order[i].key);
    }
    tn_sort_keyed(order, order + model->item_count, model->item_count);
}

/* Marks the nearest items, less those that no chain of overlaps ties to the focus. */
static void take_items(tn_cutter *cutter, const tn_cone_shape *shape) {
    const tn_model *model = cutter->model;
    memset(cutter->is_taken, 0, model->item_count * sizeof *cutter->is_taken);
    for (uint32_t i = model->item_count, count = 0;
         i-- > 0 && (count < shape->item_limit || cutter->order[i].key > NEAREST); count++) {
        cutter->is_taken[cutter->order[i].index] = true;
    }
    uint32_t first_item = 0;
    uint32_t end_item = 0;
    for (uint32_t end_section = 0; end_item < model->item_count; end_item++) {
        const tn_item *item = &model->items[end_item];
        if (!cutter->is_taken[end_item]) {
            continue;
        }
        if (item->first >= end_section && end_item > shape->focus) {
            break;
        }
        first_item = item->first >= end_section ? end_item : first_item;
        end_section = (uint32_t)tn_max(end_section, item->end);
    }
    memset(cutter->is_taken, 0, first_item * sizeof *cutter->is_taken);
    memset(cutter->is_taken + end_item, 0,
           (model->item_count - end_item) * sizeof *cutter->is_taken);
}

/* Counts what is taken, marks where its pieces start and end, and leaves the top of the rest in the
 * profile. */
static void measure(tn_cutter *cutter, const uint64_t *offsets, tn_model *part) {
    const tn_model *model = cutter->model;
    memset(cutter->renamed, 0, (model->section_count + 1) * sizeof *cutter->renamed);
    tn_profile_clear(&cutter->profile);
    for (uint32_t i = 0; i < model->item_count; i++) {
        part->item_count += cutter->is_taken[i];
        TN_EACH_PIECE(piece, model, &model->items[i]) {
            if (cutter->is_taken[i]) {
                part->piece_count++;
                cutter->renamed[piece->first] = cutter->renamed[piece->end] = 1;
            } else {
                tn_profile_raise(&cutter->profile, piece->first, piece->end,
                                 offsets[i] + piece->to);
            }
        }
    }
    for (uint32_t section = 0; section <= model->section_count; section++) {
        part->section_count += cutter->renamed[section];
    }
    part->section_count--;
}

/* An allowance starts as all ones where the section is out of reach. */
static void copy_sections(tn_cutter *cutter, const tn_cone_shape *shape, tn_cone *cone) {
    uint32_t count = 0;
    for (uint32_t section = 0, previous = 0; section <= cutter->model->section_count; section++) {
        if (cutter->renamed[section] == 0) {
            continue;
        }
        if (count != 0) {
            uint64_t distance =
                find_distance(&cutter->model->items[shape->focus], previous, section);
            cone->allowances[count - 1] = distance > shape->reach ? UINT64_MAX : 0;
            cone->model.floors[count - 1] =
                tn_profile_find_highest(&cutter->profile, previous, section);
        }
        cutter->renamed[section] = count++;
        previous = section;
    }
}

static void copy_items(tn_cutter *cutter, const uint64_t *offsets, tn_cone *cone) {
    const tn_model *model = cutter->model;
    const uint32_t *renamed = cutter->renamed;
    tn_profile_clear(&cutter->profile);
    for (uint32_t i = 0, count = 0, piece_count = 0; i < model->item_count; i++) {
        if (!cutter->is_taken[i]) {
            continue;
        }
        cone->origins[count] = i;
        tn_item *item = &cone->model.items[count++];
        *item = model->items[i];
        item->first = renamed[item->first];
        item->end = renamed[item->end];
        item->piece = piece_count;
        TN_EACH_PIECE(piece, model, &model->items[i]) {
            tn_piece *copy = &cone->model.pieces[piece_count++];
            *copy = (tn_piece){renamed[piece->first], renamed[piece->end], piece->from, piece->to};
            tn_profile_raise(&cutter->profile, copy->first, copy->end, offsets[i] + piece->to);
        }
    }
    for (uint32_t section = 0; section < cone->model.section_count; section++) {
        cone->allowances[section] &=
            tn_profile_find_highest(&cutter->profile, section, section + 1);
    }
}

tn_status tn_cone_cut(tn_cutter *cutter, const uint64_t *offsets, uint64_t peak,
                      const tn_cone_shape *shape, tn_pile *pile, tn_cone *out_cone) {
    *out_cone = (tn_cone){.model.unit = cutter->model->unit};
    tn_model *part = &out_cone->model;
    rank_items(cutter, offsets, peak, shape);
    take_items(cutter, shape);
    measure(cutter, offsets, part);
    TN_TAKE(pile, part->items, part->item_count);
    TN_TAKE(pile, part->pieces, part->piece_count);
    TN_TAKE(pile, part->floors, part->section_count);
    TN_TAKE(pile, out_cone->origins, part->item_count);
    TN_TAKE(pile, out_cone->allowances, part->section_count);
    TN_TRY(tn_pile_check(pile));
    copy_sections(cutter, shape, out_cone);
    copy_items(cutter, offsets, out_cone);
    cutter->meter->ticks +=
        (uint64_t)TICKS_PER_PIECE * (cutter->model->piece_count + part->piece_count) +
        (uint64_t)TICKS_PER_SECTION * cutter->model->section_count;
    return tn_model_finish(part, pile);
}
