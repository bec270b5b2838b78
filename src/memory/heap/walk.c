#include "memory/heap/walk.h"

#include "memory/heap/entry.h"

tn_heap_use tn_heap_recall_use(void) {
    const volatile tn_space *space = &tn_heap.space;
    return (tn_heap_use){space->live_bytes, space->span_bytes};
}

void tn_heap_walk(void (*visit)(void *context, tn_heap_range range), void *context) {
    const tn_space *space = &tn_heap.space;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        for (uint32_t id = segment->first_range; id != TN_RANGE_NONE;) {
            const tn_range *range = tn_space_range(space, id);
            bool is_span = range->state == TN_RANGE_SPAN;
            if (!range->is_free &&
                (is_span || range->state == TN_RANGE_LIVE || range->state == TN_RANGE_RESETS)) {
                visit(context,
                      (tn_heap_range){(uintptr_t)tn_way_address_of(range), range->value, is_span});
            }
            id = range->after;
        }
    }
}

bool tn_heap_reserves(uintptr_t address) {
    return tn_pages_contains(&tn_heap.pages, address);
}

void tn_heap_wipe_table(void) {
    tn_ranges *ranges = &tn_heap.space.ranges;
    for (uint32_t id = 0; id < ranges->first_unused; id++) {
        ranges->nodes[id].offset = 0;
    }
}
