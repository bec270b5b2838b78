#include "memory/check/guard.h"

#include <string.h>
#include <sys/mman.h>

#include "base/os/lock.h"
#include "base/os/os.h"
#include "base/os/pages.h"
#include "memory/check/arenas.h"
#include "memory/check/damage.h"
#include "memory/check/mode.h"

#define GUARD_BYTES (64 * TN_KIB) /* The largest page that Linux uses on our platforms. */
#define MOST_POISON_BYTES TN_MIB  /* So that a huge, sparse block stays small. */
#define LARGE_FROM_BYTES (256 * TN_KIB)

enum {
    MARGIN_BYTE = 0xa5,
    POISON_BYTE = 0xff, /* NaN as a float of any width. */
    OPEN_MARGIN_BYTES = 64,
    MOST_QUARANTINED = 1 << 16,
    MOST_LOCK_TRIES = 2000
};

typedef struct quarantine {
    uint32_t oldest;
    uint32_t newest;
    uint32_t count;
    uint64_t size_bytes;
} quarantine;

static tn_mutex lock;
static tn_guard_block *blocks; /* By their ranges' numbers. */
static uint64_t block_capacity;
static quarantine quarantines[TN_RANGE_LANE_COUNT];
static uint64_t guarded_count;
static uint64_t guarded_budget;

void tn_guard_lock(void) {
    tn_mutex_lock(&lock);
}

void tn_guard_unlock(void) {
    tn_mutex_unlock(&lock);
}

/* Restores what it finds changed, so that one write is reported once. A program may have protected
 * or unmapped the pages around its block. */
static void compare(const tn_guard_block *block, uint8_t *from, uint64_t size_bytes, uint8_t byte) {
    if (size_bytes == 0 || (block->has_guard_pages && !tn_os_is_readable(from)) ||
        (from[0] == byte && memcmp(from, from + 1, size_bytes - 1) == 0)) {
        return;
    }
    const uint8_t *changed = from;
    while (*changed == byte) {
        changed++;
    }
    tn_damage_note(block, changed);
    memset(from, byte, size_bytes);
}

static void inspect(const tn_guard_block *block) {
    if (block->is_released && block->has_guard_pages) {
        return;
    }
    compare(block, block->start - block->margin_before_bytes, block->margin_before_bytes,
            MARGIN_BYTE);
    compare(block, block->start + block->size_bytes, block->margin_after_bytes, MARGIN_BYTE);
    if (block->is_released) {
        compare(block, block->start, tn_min(block->size_bytes, MOST_POISON_BYTES), POISON_BYTE);
    }
}

static void evict_oldest(quarantine *queue) {
    uint32_t id = queue->oldest;
    inspect(&blocks[id]);
    queue->oldest = blocks[id].next_in_quarantine;
    queue->count--;
    queue->size_bytes -= tn_arenas_get(id)->size;
    blocks[id].start = NULL;
    tn_arenas_release(id);
}

static void enter_quarantine(uint32_t id) {
    const tn_range *range = tn_arenas_get(id);
    quarantine *queue = &quarantines[range->lane];
    uint64_t most_bytes = tn_min(range->lane == TN_LANE_GUARDED ? 64 * TN_GIB : 64 * TN_MIB,
                                 tn_os_address_limit_bytes() / 16);
    *(queue->count == 0 ? &queue->oldest : &blocks[queue->newest].next_in_quarantine) = id;
    queue->newest = id;
    queue->count++;
    queue->size_bytes += range->size;
    while (queue->count > MOST_QUARANTINED || queue->size_bytes > most_bytes) {
        evict_oldest(queue);
    }
}

static bool make_record(uint32_t id) {
    if (id < block_capacity) {
        return true;
    }
    uint64_t capacity = tn_max(2 * (uint64_t)id, 1024);
    tn_guard_block *grown =
        tn_os_table_grow(blocks, block_capacity * sizeof *blocks, capacity * sizeof *blocks);
    if (grown != NULL) {
        blocks = grown;
        block_capacity = capacity;
    }
    return grown != NULL;
}

static uint32_t take_addresses(tn_arena_lane lane, uint64_t size_bytes, uint64_t alignment_bytes) {
    uint32_t id = tn_arenas_take(lane, size_bytes, alignment_bytes);
    if (id == TN_RANGE_NONE && tn_os_address_limit_bytes() != UINT64_MAX) {
        while (quarantines[lane].count > 0) {
            evict_oldest(&quarantines[lane]);
        }
        id = tn_arenas_take(lane, size_bytes, alignment_bytes);
    }
    if (id != TN_RANGE_NONE && !make_record(id)) {
        tn_arenas_release(id);
        return TN_RANGE_NONE;
    }
    return id;
}

static uint32_t place_guarded(tn_guard_block *block, uint64_t alignment_bytes) {
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t used_bytes =
        tn_round_up(block->size_bytes + tn_check.slack_bytes, tn_min(alignment_bytes, page_bytes));
    uint64_t held_bytes = tn_round_up(used_bytes, page_bytes);
    uint64_t lead_bytes = tn_max(alignment_bytes, GUARD_BYTES);
    uint32_t id = take_addresses(TN_LANE_GUARDED, lead_bytes + held_bytes + GUARD_BYTES,
                                 tn_max(alignment_bytes, page_bytes));
    if (id == TN_RANGE_NONE) {
        return TN_RANGE_NONE;
    }
    uint8_t *pages = (uint8_t *)(tn_arenas_get(id)->offset + lead_bytes);
    if (mprotect(pages, held_bytes, PROT_READ | PROT_WRITE) != 0) {
        tn_arenas_release(id);
        return TN_RANGE_NONE;
    }
    block->margin_before_bytes = (uint32_t)(held_bytes - used_bytes);
    block->margin_after_bytes = (uint32_t)(used_bytes - block->size_bytes);
    block->start = pages + block->margin_before_bytes;
    block->has_guard_pages = true;
    guarded_count++;
    return id;
}

/* Zeroes a block of the open lane, and gives its whole pages back. */
static void clear(const tn_guard_block *block) {
    uintptr_t start = (uintptr_t)block->start;
    uintptr_t end = start + block->size_bytes;
    uintptr_t first = tn_round_up(start, tn_os_page_bytes());
    uintptr_t last = tn_round_down(end, tn_os_page_bytes());
    if (first < last && tn_os_map_afresh((void *)first, last - first, PROT_READ | PROT_WRITE)) {
        memset(block->start, 0, first - start);
        memset((void *)last, 0, end - last);
    } else {
        memset(block->start, 0, block->size_bytes);
    }
}

static uint32_t place_open(tn_guard_block *block, uint64_t alignment_bytes) {
    uint64_t lead_bytes = tn_max(alignment_bytes, OPEN_MARGIN_BYTES);
    uint64_t used_bytes = tn_round_up(block->size_bytes + OPEN_MARGIN_BYTES, OPEN_MARGIN_BYTES);
    uint32_t id = take_addresses(TN_LANE_OPEN, lead_bytes + used_bytes, lead_bytes);
    if (id != TN_RANGE_NONE) {
        block->margin_before_bytes = OPEN_MARGIN_BYTES;
        block->margin_after_bytes = (uint32_t)(used_bytes - block->size_bytes);
        block->start = (uint8_t *)(tn_arenas_get(id)->offset + lead_bytes);
        clear(block);
    }
    return id;
}

/* Guards may take half of the mappings. Small blocks leave the last quarter of that to large ones.
 */
static bool may_guard(uint64_t size_bytes) {
    if (guarded_budget == 0) {
        guarded_budget = tn_os_mapping_limit() / 4;
    }
    return guarded_count <
           (size_bytes < LARGE_FROM_BYTES ? guarded_budget / 4 * 3 : guarded_budget);
}

uint32_t tn_guard_allocate(uint64_t size_bytes, uint64_t alignment_bytes, bool zeroed,
                           tn_guard_block *out_block) {
    tn_guard_block block = {.size_bytes = size_bytes, .allocated = tn_stack_trace_capture()};
    tn_mutex_lock(&lock);
    uint32_t id = may_guard(size_bytes) ? place_guarded(&block, alignment_bytes) : TN_RANGE_NONE;
    if (id == TN_RANGE_NONE && (id = place_open(&block, alignment_bytes)) != TN_RANGE_NONE) {
        tn_damage_note_lack_of_guards();
    }
    if (id != TN_RANGE_NONE) {
        memset(block.start - block.margin_before_bytes, MARGIN_BYTE, block.margin_before_bytes);
        memset(block.start + size_bytes, MARGIN_BYTE, block.margin_after_bytes);
        blocks[id] = block;
    }
    tn_mutex_unlock(&lock);
    if (id != TN_RANGE_NONE && !zeroed && tn_check.poisons_new_blocks) {
        memset(block.start, POISON_BYTE, tn_min(size_bytes, MOST_POISON_BYTES));
    }
    *out_block = block;
    return id;
}

void tn_guard_note_release(uint32_t id) {
    const tn_stack_trace *trace = tn_stack_trace_capture();
    tn_mutex_lock(&lock);
    blocks[id].released = trace;
    tn_mutex_unlock(&lock);
}

void tn_guard_note_reuse(uint32_t id) {
    const tn_stack_trace *trace = tn_stack_trace_capture();
    tn_mutex_lock(&lock);
    blocks[id].allocated = trace;
    blocks[id].released = NULL;
    tn_mutex_unlock(&lock);
}

uint64_t tn_guard_release(uint32_t id) {
    const tn_stack_trace *trace = tn_stack_trace_capture();
    tn_mutex_lock(&lock);
    tn_guard_block *block = &blocks[id];
    uint64_t held_bytes = tn_guard_held_bytes(block);
    block->released = block->released != NULL ? block->released : trace;
    inspect(block);
    block->is_released = true;
    if (!block->has_guard_pages) {
        clear(block);
        memset(block->start, POISON_BYTE, tn_min(block->size_bytes, MOST_POISON_BYTES));
        enter_quarantine(id);
    } else if (tn_os_map_afresh(block->start - block->margin_before_bytes, held_bytes, PROT_NONE)) {
        guarded_count--;
        enter_quarantine(id);
    } else {
        /* The process has no mapping to spare. These addresses are never used again. */
        tn_os_discard_pages(block->start - block->margin_before_bytes, held_bytes);
    }
    tn_mutex_unlock(&lock);
    return held_bytes;
}

/* The caller may have interrupted the holder. */
static bool try_to_lock(void) {
    for (int tries = 0; !tn_mutex_try(&lock); tries++) {
        if (tries == MOST_LOCK_TRIES) {
            return false;
        }
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    return true;
}

void tn_guard_sweep(void) {
    if (!try_to_lock()) {
        return;
    }
    for (uint64_t id = 0; id < block_capacity; id++) {
        if (blocks[id].start != NULL) {
            inspect(&blocks[id]);
        }
    }
    tn_mutex_unlock(&lock);
}

bool tn_guard_find(const void *address, tn_guard_block *out_block) {
    if (!tn_arenas_contain(address) || !try_to_lock()) {
        return false;
    }
    bool found = false;
    for (uint32_t id = 0; id < block_capacity && !found; id++) {
        *out_block = blocks[id];
        found = out_block->start != NULL &&
                (uintptr_t)address - tn_arenas_get(id)->offset < tn_arenas_get(id)->size;
    }
    tn_mutex_unlock(&lock);
    return found;
}
