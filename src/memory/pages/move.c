#include "memory/pages/move.h"

#include "base/os/poison.h"

enum {
    /* Typical costs of one host page, beside a busy thread. */
    MOVE_NS = 10000,
    REFAULT_NS = 150000,
    /* A program that allocates far faster than it writes would spend its time on those. So a heap
     * gives them a fiftieth of the time, from a token bucket, and beyond that it grows. */
    CREDIT_DIVISOR = 50,
    MOST_CREDIT_NS = 20000000,
    /* More than the layers of a small model, which repeat their requests within one step. */
    REPEATS_BEFORE_GROWTH = 8
};

static bool has_credit(tn_pages *pages) {
    uint64_t now_ns = tn_os_now_ns();
    uint64_t earned_ns =
        tn_min((now_ns - pages->move_credit_time_ns) / CREDIT_DIVISOR, MOST_CREDIT_NS);
    pages->move_credit_time_ns = now_ns;
    pages->move_credit_ns += (int64_t)earned_ns;
    pages->move_credit_ns =
        pages->move_credit_ns < MOST_CREDIT_NS ? pages->move_credit_ns : MOST_CREDIT_NS;
    return pages->move_credit_ns > 0;
}

static void spend_credit(tn_pages *pages, uint64_t cost_ns) {
    if (pages->limits_move_time) {
        /* One huge block must not stop moves for long after it. */
        pages->move_credit_ns -= (int64_t)tn_min(cost_ns, MOST_CREDIT_NS);
    }
}

/* A loop that needs pages moved to the same range on every turn would pay for ever. */
static bool keeps_repeating(tn_pages *pages, uint64_t offset, uint64_t size_bytes, bool is_retry) {
    uint64_t hash = (offset ^ (size_bytes << 20) ^ size_bytes) * UINT64_C(0x9e3779b97f4a7c15);
    size_t slot = (size_t)(hash >> 48) % TN_REPEAT_SLOTS;
    uint32_t key = (uint32_t)(hash >> 16);
    /* A few slots on, so that two ranges of one loop do not keep displacing each other. */
    size_t weakest = slot;
    for (size_t i = 0; i < 4 && pages->repeats[slot].key != key; i++) {
        slot = (slot + 1) % TN_REPEAT_SLOTS;
        weakest = pages->repeats[slot].count < pages->repeats[weakest].count ? slot : weakest;
    }
    if (pages->repeats[slot].key != key) {
        slot = weakest;
        pages->repeats[slot].key = key;
        pages->repeats[slot].count = 0;
    }
    pages->repeats[slot].count += !is_retry || pages->repeats[slot].count == 0;
    return pages->repeats[slot].count > REPEATS_BEFORE_GROWTH;
}

bool tn_move_is_worthwhile(tn_space *space, const tn_request *request, uint64_t offset) {
    tn_pages *pages = space->pages;
    if (space->device->is_host) {
        return !pages->limits_move_time || has_credit(pages);
    }
    return !keeps_repeating(pages, offset, request->span_bytes, request->is_retry);
}

/* Each moved host page can cost a mapping, and the program needs most of those for itself. */
static bool can_move(tn_space *space) {
    tn_pages *pages = space->pages;
    if (pages->most_moved_pages == 0) {
        pages->most_moved_pages = space->device->is_host ? tn_os_mapping_limit() / 4 : UINT64_MAX;
    }
    return !pages->moves_are_off && pages->moved_page_count < pages->most_moved_pages;
}

/* Takes the highest cached page out of use: best fit comes to those last. `donor->first` is the
 * page, and the search goes on below it. */
static bool claim_donor(tn_space *space, tn_page_span *donor) {
    tn_spinlock_lock(&space->lock);
    while (donor->segment != NULL) {
        tn_page_table *table = donor->segment->table;
        for (uint64_t index = tn_min(donor->first / 64 + 1, table->word_count); index-- > 0;) {
            uint64_t cached = table->words[index].ready & ~table->words[index].used;
            if (cached != 0) {
                donor->first = index * 64 + tn_floor_log2(cached);
                table->words[index].ready &= ~tn_page_bit(donor->first);
                tn_spinlock_unlock(&space->lock);
                return true;
            }
        }
        donor->segment = donor->segment->older;
        donor->first = UINT64_MAX;
    }
    tn_spinlock_unlock(&space->lock);
    return false;
}

static void record_move(tn_space *space, tn_move_result result, tn_page_span from,
                        tn_page_span to) {
    tn_page_word *source = tn_page_word_of(from.segment, from.first);
    tn_page_word *target = tn_page_word_of(to.segment, to.first);
    uint64_t source_bit = tn_page_bit(from.first);
    uint64_t target_bit = tn_page_bit(to.first);
    tn_spinlock_lock(&space->lock);
    if (result == TN_MOVE_DONE) {
        space->moved_bytes += space->device->page_bytes;
        space->pages->moved_page_count += (target->moved & target_bit) == 0;
        target->backed |= target_bit;
        target->opened |= target_bit;
        target->moved |= target_bit;
        target->dirty |= target_bit;
        target->huge = (target->huge & ~target_bit) | (source->huge & source_bit ? target_bit : 0);
        target->unverified |= source->unverified & source_bit ? target_bit : 0;
    }
    if (result == TN_MOVE_DONE || result == TN_MOVE_DROPPED) {
        source->backed &= ~source_bit;
        source->unverified &= ~source_bit;
        space->held_bytes -= result == TN_MOVE_DROPPED ? space->device->page_bytes : 0;
    } else {
        source->ready |= source_bit;
    }
    tn_spinlock_unlock(&space->lock);
}

/* A block that is only partly used is used from its start, so that is where cached pages go. */
static tn_page_span reach_of_cache(tn_space *space, tn_page_span span) {
    tn_spinlock_lock(&space->lock);
    uint64_t cached_count = tn_pages_count_cached(space) >> space->pages->page_shift;
    tn_spinlock_unlock(&space->lock);
    uint64_t end = span.first;
    for (; end < span.end && cached_count > 0; end++) {
        cached_count -= !tn_page_is_backed(span.segment, end);
    }
    return (tn_page_span){span.segment, span.first, end};
}

bool tn_move_pages(tn_space *space, tn_page_span span, uint64_t *out_lost_page) {
    tn_device *device = space->device;
    unsigned shift = space->pages->page_shift;
    tn_page_span donor = {space->newest_segment, UINT64_MAX, 0};
    tn_move_result result = TN_MOVE_DONE;
    uint64_t moved_count = 0;
    span = reach_of_cache(space, span);
    /* Downwards, like the donors, so that neighbours stay neighbours and their mappings merge. */
    for (uint64_t page = span.end; result == TN_MOVE_DONE && page-- > span.first;) {
        if (tn_page_is_backed(span.segment, page)) {
            continue;
        }
        if (!can_move(space) || !claim_donor(space, &donor)) {
            break;
        }
        if (space->poisons) {
            tn_unpoison(donor.segment->origin + (donor.first << shift), device->page_bytes);
        }
        result = device->backend->pages->move(device, &donor.segment->block, donor.first << shift,
                                              &span.segment->block, page << shift);
        record_move(space, result, donor, (tn_page_span){span.segment, page, page + 1});
        *out_lost_page = page;
        moved_count++;
    }
    spend_credit(space->pages, moved_count * MOVE_NS);
    return result != TN_MOVE_LOST;
}

void tn_move_by_dropping(tn_space *space, uint64_t page_count) {
    uint64_t held_bytes = space->held_bytes;
    tn_pages_drop(space, page_count);
    spend_credit(space->pages,
                 ((held_bytes - space->held_bytes) >> space->pages->page_shift) * REFAULT_NS);
}
