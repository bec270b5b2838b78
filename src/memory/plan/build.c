#include "memory/plan/build.h"

typedef struct builder {
    const tn_links *links;
    tn_model *model;
    tn_item *items; /* In the buffers' order. */
    uint32_t *heads;
    tn_keyed *lowers; /* The steps of each piece. */
    tn_keyed *uppers;
    tn_keyed *spare;
} builder;

/* Extends the newest item, and its last piece where that holds the same bytes. */
static void add_piece(builder *state, uint64_t lower, uint64_t upper, uint64_t from, uint64_t to) {
    tn_model *model = state->model;
    tn_item *item = &state->items[model->item_count];
    if (lower >= upper || from >= to) {
        return;
    }
    uint32_t last = model->piece_count - 1;
    if (item->piece_count != 0 && state->uppers[last].key == lower &&
        model->pieces[last].from == from && model->pieces[last].to == to) {
        state->uppers[last].key = upper;
        return;
    }
    uint32_t index = model->piece_count++;
    model->pieces[index] = (tn_piece){.from = from, .to = to};
    state->lowers[index] = (tn_keyed){lower, index};
    state->uppers[index] = (tn_keyed){upper, index};
    item->piece_count++;
}

static void add_chain(builder *state, uint32_t head) {
    const tn_links *links = state->links;
    tn_model *model = state->model;
    tn_item *item = &state->items[model->item_count];
    *item = (tn_item){.piece = model->piece_count,
                      .alignment = links->alignments[head],
                      .pin = links->pins[head]};
    uint64_t step = links->input->buffers[head].lower;
    for (uint32_t i = head; i != TN_NO_INDEX; i = links->successors[i]) {
        const tn_plan_buffer *buffer = &links->input->buffers[i];
        item->extent = tn_max(item->extent, buffer->size_bytes);
        bool uses_gaps = !links->fills_gaps || item->pin != TN_NO_OFFSET;
        for (uint64_t j = 0; j < buffer->gap_count && uses_gaps; j++) {
            const tn_plan_gap *gap = &buffer->gaps[j];
            add_piece(state, step, gap->lower, 0, buffer->size_bytes);
            add_piece(state, gap->lower, gap->upper, gap->kept_from_bytes, gap->kept_to_bytes);
            step = gap->upper;
        }
        /* The larger of an input and its output stands for both in the step that they share. */
        uint32_t next = links->successors[i];
        bool yields =
            next != TN_NO_INDEX && links->input->buffers[next].size_bytes > buffer->size_bytes;
        add_piece(state, step, buffer->upper - yields, 0, buffer->size_bytes);
        step = buffer->upper - yields;
    }
    if (item->piece_count != 0) {
        state->heads[model->item_count++] = head;
    }
}

/* A section ends where a piece starts after another has ended. */
static void cut_sections(builder *state) {
    tn_model *model = state->model;
    uint32_t count = model->piece_count;
    tn_sort_keyed(state->lowers, state->spare, count);
    tn_sort_keyed(state->uppers, state->spare, count);
    bool is_open = false;
    for (uint32_t started = 0, ended = 0; ended < count;) {
        if (started < count && state->lowers[started].key < state->uppers[ended].key) {
            model->section_count += !is_open;
            model->pieces[state->lowers[started++].index].first = model->section_count - 1;
            is_open = true;
        } else {
            model->pieces[state->uppers[ended++].index].end = model->section_count;
            is_open = false;
        }
    }
}

/* The largest number that divides every offset that any plan can have, and every `from`. */
static uint64_t find_grid(const builder *state) {
    uint64_t grid = 0;
    for (uint32_t i = 0; i < state->model->item_count; i++) {
        const tn_item *item = &state->items[i];
        grid = tn_common_divisor(item->pin == TN_NO_OFFSET ? item->alignment : item->pin, grid);
    }
    for (uint32_t i = 0; i < state->model->piece_count; i++) {
        grid = tn_common_divisor(state->model->pieces[i].from, grid);
    }
    return tn_max(grid, 1);
}

static void round_sizes(builder *state) {
    tn_model *model = state->model;
    uint64_t grid = find_grid(state);
    uint64_t unit = 0;
    for (uint32_t i = 0; i < model->item_count; i++) {
        tn_item *item = &state->items[i];
        for (uint32_t j = 0; j < item->piece_count; j++) {
            tn_piece *piece = &model->pieces[item->piece + j];
            piece->to = tn_align_up(piece->to, grid);
            item->size = tn_max(item->size, piece->to);
            unit = tn_common_divisor(piece->from, tn_common_divisor(piece->to, unit));
        }
        unit = item->pin == TN_NO_OFFSET ? unit : tn_common_divisor(item->pin, unit);
    }
    /* Sums of sizes meet an alignment that divides the unit. Any other has to shrink the unit,
     * after which more may fail to divide it. */
    for (uint64_t before = 0; before != unit;) {
        before = unit;
        for (uint32_t i = 0; i < model->item_count; i++) {
            uint64_t alignment = state->items[i].alignment;
            unit = unit % alignment == 0 ? unit : tn_common_divisor(alignment, unit);
        }
    }
    model->unit = tn_max(unit, 1);
    for (uint32_t i = 0; i < model->item_count; i++) {
        tn_item *item = &state->items[i];
        item->alignment = model->unit % item->alignment == 0 ? 1 : item->alignment;
    }
}

static void sort_items(builder *state, tn_variant *variant) {
    tn_model *model = state->model;
    tn_keyed *order = state->lowers;
    for (uint32_t i = 0; i < model->item_count; i++) {
        tn_item *item = &state->items[i];
        item->first = model->pieces[item->piece].first;
        item->end = model->pieces[item->piece + item->piece_count - 1].end;
        order[i] = (tn_keyed){(uint64_t)item->first << 32 | item->end, i};
    }
    tn_sort_keyed(order, state->spare, model->item_count);
    for (uint32_t i = 0; i < model->item_count; i++) {
        model->items[i] = state->items[order[i].index];
        variant->heads[i] = state->heads[order[i].index];
    }
}

tn_status tn_variant_build(const tn_links *links, tn_pile *pile, tn_variant *out_variant) {
    *out_variant = (tn_variant){.links = links};
    const tn_plan_input *input = links->input;
    tn_model *model = &out_variant->model;
    builder state = {.links = links, .model = model};
    TN_LOCAL_PILE(scratch);
    size_t most_pieces = input->count;
    for (uint32_t i = 0; i < input->count; i++) {
        most_pieces += 2 * input->buffers[i].gap_count;
    }
    TN_TAKE(pile, model->pieces, most_pieces);
    TN_TAKE(pile, model->items, input->count);
    TN_TAKE(pile, out_variant->heads, input->count);
    TN_TAKE(&scratch, state.items, input->count);
    TN_TAKE(&scratch, state.heads, input->count);
    TN_TAKE(&scratch, state.lowers, most_pieces);
    TN_TAKE(&scratch, state.uppers, most_pieces);
    TN_TAKE(&scratch, state.spare, most_pieces);
    TN_TRY(tn_pile_check(pile));
    TN_TRY(tn_pile_check(&scratch));
    for (uint32_t i = 0; i < input->count; i++) {
        if (!links->has_predecessor[i] && tn_plan_buffer_takes_room(&input->buffers[i])) {
            add_chain(&state, i);
        }
    }
    cut_sections(&state);
    round_sizes(&state);
    sort_items(&state, out_variant);
    tn_pile_free(&scratch);
    TN_TAKE(pile, model->floors, model->section_count);
    return tn_model_finish(model, pile);
}

void tn_variant_spread(const tn_variant *variant, const uint64_t *item_offsets,
                       uint64_t *out_buffer_offsets) {
    const tn_links *links = variant->links;
    for (uint32_t i = 0; i < links->input->count; i++) {
        out_buffer_offsets[i] = links->pins[i] == TN_NO_OFFSET ? 0 : links->pins[i];
    }
    for (uint32_t item = 0; item < variant->model.item_count; item++) {
        for (uint32_t i = variant->heads[item]; i != TN_NO_INDEX; i = links->successors[i]) {
            out_buffer_offsets[i] = item_offsets[item];
        }
    }
}
