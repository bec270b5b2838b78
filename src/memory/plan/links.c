#include "memory/plan/links.h"

#include "memory/plan/check.h"
#include "memory/plan/model/numbers.h"

/* So that the padding of 2^24 chains cannot overflow. */
#define MAX_COMBINED_ALIGNMENT (UINT64_C(1) << 32)

static const tn_plan_buffer *get_source(const tn_links *links, uint32_t output) {
    return &links->input->buffers[links->input->buffers[output].input_index];
}

static uint64_t get_saving(const tn_links *links, uint32_t output) {
    return tn_min(links->input->buffers[output].size_bytes, get_source(links, output)->size_bytes);
}

static tn_status list_outputs(tn_links *links) {
    TN_LOCAL_PILE(scratch);
    const tn_plan_input *input = links->input;
    tn_keyed *order = NULL;
    TN_TAKE(&scratch, order, 2 * (size_t)input->count);
    TN_TRY(tn_pile_check(&scratch));
    for (uint32_t i = 0; i < input->count; i++) {
        uint64_t pin = tn_plan_buffer_get_pin(&input->buffers[i]);
        links->has_gaps |= input->buffers[i].gap_count != 0 && pin == TN_NO_OFFSET;
        if (tn_plan_input_find_overwritten(input, i) != TN_NO_INDEX) {
            bool is_forced =
                pin != TN_NO_OFFSET && pin == tn_plan_buffer_get_pin(get_source(links, i));
            links->forced_count += is_forced;
            order[links->count++] = (tn_keyed){is_forced ? 0 : ~get_saving(links, i), i};
        }
    }
    tn_sort_keyed(order, order + links->count, links->count);
    for (uint32_t i = 0; i < links->count; i++) {
        links->outputs[i] = order[i].index;
    }
    return TN_OK;
}

tn_status tn_links_create(const tn_plan_input *input, tn_pile *pile, tn_links *out_links) {
    *out_links = (tn_links){.input = input};
    TN_TAKE(pile, out_links->outputs, input->count);
    TN_TAKE(pile, out_links->is_spare, input->count);
    TN_TAKE(pile, out_links->successors, input->count);
    TN_TAKE(pile, out_links->has_predecessor, input->count);
    TN_TAKE(pile, out_links->pins, input->count);
    TN_TAKE(pile, out_links->alignments, input->count);
    TN_TRY(tn_pile_check(pile));
    return list_outputs(out_links);
}

static void clear(tn_links *links) {
    links->fills_gaps = false;
    for (uint32_t i = 0; i < links->input->count; i++) {
        links->successors[i] = TN_NO_INDEX;
        links->has_predecessor[i] = false;
    }
}

/* An input goes to the first output that asks. */
static void take(tn_links *links, uint32_t output) {
    uint32_t *successor = &links->successors[links->input->buffers[output].input_index];
    if (*successor == TN_NO_INDEX) {
        *successor = output;
        links->has_predecessor[output] = true;
    }
}

/* Gives the chain that starts at `head` one pin and one alignment. The checker finds the members
 * that disagree with that pin. */
static tn_status unite(tn_links *links, uint32_t head) {
    uint64_t pin = TN_NO_OFFSET;
    uint64_t alignment = 1;
    for (uint32_t i = head; i != TN_NO_INDEX; i = links->successors[i]) {
        const tn_plan_buffer *buffer = &links->input->buffers[i];
        uint64_t own = tn_plan_buffer_get_alignment(buffer);
        uint64_t limit = tn_max(tn_max(own, alignment), MAX_COMBINED_ALIGNMENT);
        pin = tn_min(pin, tn_plan_buffer_get_pin(buffer));
        if (!tn_checked_multiply(alignment / tn_common_divisor(alignment, own), own, &alignment) ||
            alignment > limit) {
            alignment = 0;
            break;
        }
    }
    if (alignment == 0 && pin == TN_NO_OFFSET) {
        links->has_skipped = true;
        return tn_fail(TN_INVALID_ARGUMENT, "the alignments of a chain are too far apart");
    }
    links->alignments[head] = pin == TN_NO_OFFSET ? alignment : 1;
    for (uint32_t i = head; i != TN_NO_INDEX; i = links->successors[i]) {
        links->pins[i] = pin;
    }
    return TN_OK;
}

static tn_status unite_all(tn_links *links) {
    for (uint32_t i = 0; i < links->input->count; i++) {
        if (!links->has_predecessor[i]) {
            TN_TRY(unite(links, i));
        }
    }
    uint64_t arena_bytes = 0;
    return tn_plan_verify(links->input, links->pins, true, &arena_bytes);
}

tn_status tn_links_choose(tn_links *links, uint64_t dropped) {
    clear(links);
    for (uint32_t i = 0; i < links->count; i++) {
        uint32_t bit = links->count - 1 - i;
        if (i < links->forced_count || bit >= 64 || (dropped >> bit & 1) == 0) {
            take(links, links->outputs[i]);
        }
    }
    return unite_all(links);
}

tn_status tn_links_choose_safely(tn_links *links) {
    clear(links);
    for (uint32_t i = 0; i < links->count; i++) {
        const tn_plan_buffer *output = &links->input->buffers[links->outputs[i]];
        const tn_plan_buffer *source = get_source(links, links->outputs[i]);
        bool is_safe = ((output->flags | source->flags) & TN_PLAN_PINNED) == 0 &&
                       output->alignment_bytes == source->alignment_bytes;
        if (i < links->forced_count || is_safe) {
            take(links, links->outputs[i]);
        }
    }
    return unite_all(links);
}

tn_status tn_links_choose_sparingly(tn_links *links) {
    clear(links);
    for (uint32_t i = 0; i < links->count; i++) {
        if (!links->is_spare[i]) {
            take(links, links->outputs[i]);
        }
    }
    return unite_all(links);
}

tn_status tn_links_choose_plainly(tn_links *links) {
    clear(links);
    links->fills_gaps = true;
    for (uint32_t i = 0; i < links->forced_count; i++) {
        take(links, links->outputs[i]);
    }
    return unite_all(links);
}

/* Changes in the live bytes. Sums wrap, so a fall is the negative of its size. */
typedef struct changes {
    tn_keyed *steps;
    uint64_t *amounts;
    uint32_t count;
} changes;

static void add_span(changes *list, uint64_t lower, uint64_t upper, uint64_t amount) {
    list->steps[list->count] = (tn_keyed){lower, list->count};
    list->amounts[list->count++] = amount;
    list->steps[list->count] = (tn_keyed){upper, list->count};
    list->amounts[list->count++] = 0 - amount;
}

static void list_changes(tn_links *links, changes *list) {
    clear(links);
    for (uint32_t i = 0; i < links->count; i++) {
        take(links, links->outputs[i]);
    }
    for (uint32_t i = 0; i < links->input->count; i++) {
        const tn_plan_buffer *buffer = &links->input->buffers[i];
        add_span(list, buffer->lower, buffer->upper, buffer->size_bytes);
        if (links->has_predecessor[i]) {
            add_span(list, buffer->lower, buffer->lower + 1, 0 - get_saving(links, i));
        }
        for (uint64_t j = 0; j < buffer->gap_count; j++) {
            const tn_plan_gap *gap = &buffer->gaps[j];
            add_span(list, gap->lower, gap->upper,
                     gap->kept_to_bytes - gap->kept_from_bytes - buffer->size_bytes);
        }
    }
}

/* The last of the sorted changes at `step`, which must have one. */
static const tn_keyed *find_last_change(const changes *list, uint64_t step) {
    uint32_t low = 0;
    for (uint32_t high = list->count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        if (list->steps[middle].key <= step) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return &list->steps[low];
}

/* Each amount must by now be the live bytes after its change. */
static void find_spares(tn_links *links, changes *list, uint64_t bound_bytes) {
    for (uint32_t i = links->count; i-- > links->forced_count;) {
        uint32_t output = links->outputs[i];
        uint64_t step = links->input->buffers[output].lower;
        uint64_t *live_bytes = &list->amounts[find_last_change(list, step)->index];
        uint64_t cost_bytes = links->has_predecessor[output] ? get_saving(links, output) : 0;
        if (*live_bytes + cost_bytes <= bound_bytes) {
            *live_bytes += cost_bytes;
            links->is_spare[i] = true;
            links->spare_count++;
        }
    }
}

static tn_status find_peak(tn_links *links, tn_plan_info *info) {
    size_t most = 2 * ((size_t)links->input->count + links->count);
    for (uint32_t i = 0; i < links->input->count; i++) {
        most += 2 * links->input->buffers[i].gap_count;
    }
    changes list = {0};
    TN_LOCAL_PILE(scratch);
    TN_TAKE(&scratch, list.steps, 2 * most);
    TN_TAKE(&scratch, list.amounts, most);
    TN_TRY(tn_pile_check(&scratch));
    list_changes(links, &list);
    tn_sort_keyed(list.steps, list.steps + list.count, list.count);
    uint64_t live_bytes = 0;
    for (uint32_t i = 0; i + 1 < list.count; i++) {
        live_bytes += list.amounts[list.steps[i].index];
        list.amounts[list.steps[i].index] = live_bytes;
        if (list.steps[i + 1].key != list.steps[i].key && live_bytes > info->lower_bound_bytes) {
            info->lower_bound_bytes = live_bytes;
            info->peak_step = list.steps[i].key;
        }
    }
    find_spares(links, &list, info->lower_bound_bytes);
    return TN_OK;
}

tn_status tn_links_find_bound(tn_links *links, tn_plan_info *info) {
    TN_TRY(find_peak(links, info));
    for (uint32_t i = 0; i < links->input->count; i++) {
        const tn_plan_buffer *buffer = &links->input->buffers[i];
        if (tn_plan_buffer_takes_room(buffer)) {
            uint64_t lowest = (buffer->flags & TN_PLAN_PINNED) != 0 ? buffer->offset_bytes : 0;
            info->lower_bound_bytes = tn_max(info->lower_bound_bytes, lowest + buffer->size_bytes);
        }
    }
    return TN_OK;
}
