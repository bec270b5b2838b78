#include "memory/heap/large/reuse.h"

#include <string.h>

#include "memory/heap/large/way.h"

#define LEAST_MARKED_BYTES (64 * TN_KIB)
#define FIRST_PILE_BYTES (8 * TN_MIB)

enum {
    WATCHED_REQUESTS = 4096,
    /* So at worst one reserved block in this many gets cached pages. */
    FRESH_PER_UNWRITTEN_BLOCK = 64,
    FRESH_PER_LONE_BLOCK = 2,
    MARK_BYTES = 64
};

static const uint8_t zeros[MARK_BYTES];
static const uint8_t mark[MARK_BYTES] =
    "This part of a block from Tenure has not been written yet.";

static uint8_t *find_middle(const tn_marked_block *block) {
    return block->start + tn_round_down(block->size_bytes / 2, MARK_BYTES);
}

static bool is_live(tn_space *space, const tn_marked_block *block) {
    return block->start != NULL && tn_way_usable_bytes(space, block->start) == block->size_bytes;
}

/* Forgets the block if it was written or freed. */
static bool stays_unwritten(tn_space *space, tn_marked_block *block) {
    uint8_t found[MARK_BYTES];
    if (block->start != NULL && !(is_live(space, block) &&
                                  tn_os_read_samples(find_middle(block), 0, 1, MARK_BYTES, found) &&
                                  memcmp(found, block->zeroed ? zeros : mark, MARK_BYTES) == 0)) {
        *block = (tn_marked_block){0};
    }
    return block->start != NULL;
}

/* Of the marked blocks that have had no effect yet; one alone is no pile. */
static bool is_pile(const tn_reuse *reuse) {
    uint64_t count = 0;
    uint64_t size_bytes = 0;
    for (const tn_marked_block *at = reuse->blocks; at < reuse->blocks + TN_MARKED_BLOCK_COUNT;
         at++) {
        count += at->start != NULL && !at->took_effect;
        size_bytes += at->start != NULL && !at->took_effect ? at->size_bytes : 0;
    }
    return count > 1 && size_bytes >> reuse->pile_count >= FIRST_PILE_BYTES;
}

/* Forgets the marked blocks that were written or freed. With `counts`, the rest take effect. */
static void review(tn_reuse *reuse, tn_space *space, const uint8_t *skipped, bool counts) {
    tn_marked_block *end = reuse->blocks + TN_MARKED_BLOCK_COUNT;
    unsigned unwritten_count = 0;
    for (tn_marked_block *at = reuse->blocks; at < end; at++) {
        unwritten_count += at->start != skipped && stays_unwritten(space, at);
    }
    for (tn_marked_block *at = reuse->blocks; at < end && counts; at++) {
        if (at->start != NULL && at->start != skipped && !at->took_effect) {
            at->took_effect = true;
            at->was_alone = unwritten_count == 1;
            at->fresh_count = at->was_alone ? FRESH_PER_LONE_BLOCK : FRESH_PER_UNWRITTEN_BLOCK;
        }
    }
}

bool tn_reuse_wants_fresh(tn_reuse *reuse, tn_space *space, const tn_request *request) {
    if (!tn_mutex_try(&space->device_lock)) {
        return false;
    }
    if (is_pile(reuse)) {
        review(reuse, space, NULL, false);
    }
    if (is_pile(reuse)) {
        review(reuse, space, NULL, true);
        reuse->pile_count++;
    }
    bool wants_fresh = false;
    for (size_t i = 0; i < TN_MARKED_BLOCK_COUNT && !wants_fresh; i++) {
        tn_marked_block *block = &reuse->blocks[i];
        wants_fresh = block->fresh_count > 0 && block->zeroed == request->zeroed &&
                      request->span_bytes < 2 * block->size_bytes &&
                      block->size_bytes < 2 * request->span_bytes && stays_unwritten(space, block);
        if (wants_fresh && --block->fresh_count == 0 && !block->was_alone) {
            *block = (tn_marked_block){0};
        }
    }
    tn_mutex_unlock(&space->device_lock);
    return wants_fresh;
}

static bool is_resident(const uint8_t *middle) {
    return memcmp(middle, zeros, MARK_BYTES) != 0 || tn_os_count_resident(middle, 1).own_bytes > 0;
}

/* Written blocks are looked for last, since that takes a system call for each. */
static tn_marked_block *find_entry(tn_reuse *reuse, tn_space *space, const uint8_t *start) {
    tn_marked_block *entry = NULL;
    for (tn_marked_block *at = reuse->blocks; at < reuse->blocks + TN_MARKED_BLOCK_COUNT; at++) {
        if (at->start == start) {
            return at;
        }
        entry = entry == NULL && !is_live(space, at) ? at : entry;
    }
    for (size_t i = 0; i < TN_MARKED_BLOCK_COUNT && entry == NULL; i++) {
        entry = stays_unwritten(space, &reuse->blocks[i]) ? NULL : &reuse->blocks[i];
    }
    return entry;
}

void tn_reuse_note(tn_reuse *reuse, tn_space *space, tn_marked_block block, bool may_mark,
                   uint64_t held_bytes) {
    if (!tn_mutex_try(&space->device_lock)) {
        return;
    }
    uint32_t watch_count = atomic_load(&reuse->watch_count);
    bool has_grown = held_bytes > reuse->high_bytes;
    if (has_grown || held_bytes < reuse->high_bytes / 2) {
        reuse->high_bytes = held_bytes;
    }
    if (has_grown) {
        watch_count = WATCHED_REQUESTS;
        review(reuse, space, block.start, true);
    }
    if (may_mark && block.size_bytes >= LEAST_MARKED_BYTES && is_resident(find_middle(&block))) {
        tn_marked_block *entry = find_entry(reuse, space, block.start);
        if (entry != NULL) {
            *entry = block;
            memcpy(find_middle(&block), mark, MARK_BYTES);
        }
    }
    atomic_store(&reuse->watch_count, watch_count - (watch_count > 0));
    tn_mutex_unlock(&space->device_lock);
}
