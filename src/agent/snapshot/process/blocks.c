#include "agent/snapshot/process/blocks.h"

#include "agent/events/gpu.h"
#include "agent/snapshot/process/maps.h"
#include "memory/heap/small/spans.h"
#include "memory/heap/walk.h"

enum {
    ADDRESS_BITS = 48,
    MARK_SHIFT = 4,
    MARK_LEAF_SHIFT = 28,
    POOL_BYTES = 16 * 1024,
    MOST_POOL_CLASSES = 32
};

/* How CPython 3.10 and later start each pool of an arena. */
typedef struct pool {
    uint32_t live_count;
    uint32_t padding;
    uintptr_t first_free;
    uintptr_t neighbours[2];
    uint32_t arena;
    uint32_t size_class;
    uint32_t unused_offset;
    uint32_t last_offset;
} pool;

typedef TN_LIST(tn_extent) extent_list;

static extent_list spans;
static extent_list ranges; /* By address: large blocks, arenas and mappings. */
/* From a slot of the heap to the sampled object in it, which starts further on. */
static tn_map sampled = TN_PAGE_MAP_OF(uintptr_t);
static uint64_t **mark_leaves;

static uint64_t *find_marks(tn_mark mark, uintptr_t address) {
    uint64_t *leaf = address >> ADDRESS_BITS == 0 ? mark_leaves[address >> MARK_LEAF_SHIFT] : NULL;
    size_t word = (address % (1U << MARK_LEAF_SHIFT) >> MARK_SHIFT) / 64;
    return leaf == NULL ? NULL : leaf + word * TN_MARK_COUNT + mark;
}

bool tn_mark_is_set(tn_mark mark, uintptr_t address) {
    const uint64_t *marks = find_marks(mark, address);
    return marks != NULL && (*marks >> (address >> MARK_SHIFT) % 64 & 1) != 0;
}

bool tn_mark_set(tn_mark mark, uintptr_t address) {
    if (address >> ADDRESS_BITS != 0 || tn_mark_is_set(mark, address)) {
        return false;
    }
    if (mark_leaves[address >> MARK_LEAF_SHIFT] == NULL) {
        mark_leaves[address >> MARK_LEAF_SHIFT] =
            tn_copy_allocate((size_t)TN_MARK_COUNT << (MARK_LEAF_SHIFT - MARK_SHIFT - 3));
    }
    *find_marks(mark, address) |= UINT64_C(1) << (address >> MARK_SHIFT) % 64;
    return true;
}

static uint32_t measure_slot(size_t unit) {
    size_t size_class = tn_unit_class(unit);
    return size_class < TN_CLASS_COUNT ? tn_class_bytes(size_class) : TN_UNIT_BYTES;
}

static bool find_slot(uintptr_t address, size_t unit, tn_extent *out_extent) {
    uintptr_t span = tn_round_down(address, TN_UNIT_BYTES) - unit / 256 * TN_UNIT_BYTES;
    uint32_t size_bytes = measure_slot(unit);
    uintptr_t slot = address - (uint32_t)(address - span) % size_bytes;
    const uintptr_t *object =
        tn_mark_is_set(TN_MARK_SAMPLED, slot) ? tn_map_find(&sampled, (tn_key){slot, 0}) : NULL;
    uintptr_t start = object != NULL ? *object : slot;
    *out_extent = (tn_extent){start, slot + size_bytes - start, TN_EXTENT_SMALL};
    return object != NULL ? address >= start
                          : tn_object_is_live(tn_at(slot), tn_unit_of(tn_at(slot)));
}

/* The size of a pool's blocks, or zero if it has none. */
static uint32_t measure_pool(const tn_extent *arena, uintptr_t start) {
    const pool *head = tn_at(start);
    if (start < arena->start || start + POOL_BYTES > arena->start + arena->size_bytes) {
        return 0;
    }
    uint32_t size_bytes = (head->size_class + 1) * 16;
    return head->live_count != 0 && head->size_class < MOST_POOL_CLASSES &&
                   head->last_offset == POOL_BYTES - size_bytes && head->unused_offset <= POOL_BYTES
               ? size_bytes
               : 0;
}

static bool find_in_arena(const tn_extent *arena, uintptr_t address, tn_extent *out_extent) {
    uintptr_t start = tn_round_down(address, POOL_BYTES);
    uint32_t size_bytes = measure_pool(arena, start);
    uint32_t offset = (uint32_t)(address - start);
    if (size_bytes == 0 || offset < sizeof(pool) ||
        offset >= ((const pool *)tn_at(start))->unused_offset) {
        return false;
    }
    offset -= (offset - (uint32_t)sizeof(pool)) % size_bytes;
    *out_extent = (tn_extent){start + offset, size_bytes, TN_EXTENT_OF_PYTHON};
    return true;
}

static const tn_extent *find_range(uintptr_t address) {
    static size_t low;
    if (ranges.count == 0) {
        return NULL;
    }
    if (address - ranges.items[low].start >= ranges.items[low].size_bytes) {
        const tn_extent *last = &ranges.items[ranges.count - 1];
        if (address < ranges.items[0].start || address >= last->start + last->size_bytes) {
            return NULL;
        }
        low = 0;
        for (size_t high = ranges.count; high - low > 1;) {
            size_t middle = (low + high) / 2;
            *(ranges.items[middle].start <= address ? &low : &high) = middle;
        }
    }
    const tn_extent *range = &ranges.items[low];
    return address - range->start < range->size_bytes ? range : NULL;
}

bool tn_blocks_find(uintptr_t address, tn_extent *out_extent) {
    if (address >> ADDRESS_BITS != 0) {
        return false;
    }
    size_t unit = tn_unit_of(tn_at(address));
    if (unit != 0) {
        return find_slot(address, unit, out_extent);
    }
    const tn_extent *range = find_range(address);
    if (range != NULL && range->kind == TN_EXTENT_OF_PYTHON) {
        return find_in_arena(range, address, out_extent);
    }
    *out_extent = range != NULL ? *range : (tn_extent){0};
    return range != NULL;
}

static void visit_range(const tn_extent *range, void (*visit)(tn_extent extent)) {
    if (range->kind != TN_EXTENT_OF_PYTHON) {
        visit(*range);
        return;
    }
    uintptr_t end = range->start + range->size_bytes;
    for (uintptr_t start = tn_round_up(range->start, POOL_BYTES); start < end;
         start += POOL_BYTES) {
        uint32_t size_bytes = measure_pool(range, start);
        uint32_t used_bytes = size_bytes == 0 ? 0 : ((const pool *)tn_at(start))->unused_offset;
        for (uint32_t offset = sizeof(pool); offset < used_bytes; offset += size_bytes) {
            visit((tn_extent){start + offset, size_bytes, TN_EXTENT_OF_PYTHON});
        }
    }
}

void tn_blocks_visit(void (*visit)(tn_extent extent)) {
    for (const tn_extent *span = spans.items; span < spans.items + spans.count; span++) {
        uint32_t size_bytes = measure_slot(tn_unit_of(tn_at(span->start)));
        for (uint64_t used = size_bytes; used <= span->size_bytes; used += size_bytes) {
            tn_extent extent;
            if (tn_blocks_find(span->start + used - 1, &extent)) {
                visit(extent);
            }
        }
    }
    for (size_t i = 0; i < ranges.count; i++) {
        visit_range(&ranges.items[i], visit);
    }
}

static void mark_free_blocks(const tn_extent *arena) {
    uintptr_t end = arena->start + arena->size_bytes;
    for (uintptr_t start = tn_round_up(arena->start, POOL_BYTES); start < end;
         start += POOL_BYTES) {
        uintptr_t at =
            measure_pool(arena, start) == 0 ? 0 : ((const pool *)tn_at(start))->first_free;
        while (at - start < POOL_BYTES && tn_mark_set(TN_MARK_REACHED, at)) {
            at = tn_word_at(at);
        }
    }
}

static void add_range(void *unused, tn_heap_range range) {
    (void)unused;
    if (tn_unit_of(tn_at(range.start)) != 0) {
        *tn_list_add(&spans) = (tn_extent){range.start, range.size_bytes, TN_EXTENT_SMALL};
    } else {
        *tn_list_add(&ranges) = (tn_extent){range.start, range.size_bytes,
                                            range.is_span ? TN_EXTENT_OF_PYTHON : TN_EXTENT_LARGE};
    }
}

static void add_sampled(uintptr_t address) {
    size_t unit = tn_unit_of(tn_at(address));
    tn_extent slot;
    if (unit != 0) {
        (void)find_slot(address, unit, &slot);
        *(uintptr_t *)tn_copy_reach(&sampled, (tn_key){slot.start, 0}) = address;
        tn_mark_set(TN_MARK_SAMPLED, slot.start);
    }
    tn_mark_set(TN_MARK_SAMPLED, address);
}

static void add_gpu_block(uintptr_t start, uint64_t size_bytes) {
    *tn_list_add(&ranges) = (tn_extent){start, size_bytes, TN_EXTENT_OF_GPU};
}

static void add_gpu_blocks(uintptr_t unused) {
    (void)unused;
    tn_gpu_visit(add_gpu_block);
}

void tn_blocks_gather(const tn_job *job) {
    mark_leaves = tn_copy_allocate(sizeof *mark_leaves << (ADDRESS_BITS - MARK_LEAF_SHIFT));
    tn_heap_walk(add_range, NULL);
    tn_heap_wipe_table();
    (void)tn_copy_attempt(add_gpu_blocks, 0);
    for (size_t i = 0; i < job->sampled_count; i++) {
        add_sampled(~job->sampled[i]);
    }
    size_t count = 0;
    const tn_region *regions = tn_maps_get_regions(&count);
    for (const tn_region *at = regions; at < regions + count; at++) {
        if (at->is_shared && at->is_writable && at->start != (uintptr_t)job->answer &&
            !tn_heap_reserves(at->start) && strstr(at->path, "memfd:tenure") == NULL &&
            (strncmp(at->path, "/dev/shm/", 9) == 0 || strstr(at->path, " (deleted)") != NULL)) {
            *tn_list_add(&ranges) = (tn_extent){at->start, at->end - at->start, TN_EXTENT_MAPPING};
        }
    }
    tn_copy_sort(ranges.items, ranges.count, sizeof *ranges.items);
    for (size_t i = 0; i < ranges.count; i++) {
        if (ranges.items[i].kind == TN_EXTENT_OF_PYTHON) {
            mark_free_blocks(&ranges.items[i]);
        }
    }
}
