#include "memory/pages/space/segment.h"

enum {
    SEGMENTS_PER_STORE = 200
};

typedef struct tn_segment_store {
    struct tn_segment_store *next;
    tn_segment segments[SEGMENTS_PER_STORE];
} tn_segment_store;

tn_segment *tn_segment_create(tn_space *space) {
    if (space->spare_segments == NULL) {
        tn_segment_store *store = tn_os_table_allocate(sizeof *store);
        if (store == NULL) {
            return NULL;
        }
        store->next = space->segment_stores;
        space->segment_stores = store;
        for (size_t i = 0; i < SEGMENTS_PER_STORE; i++) {
            tn_segment_discard(space, &store->segments[i]);
        }
    }
    tn_segment *segment = space->spare_segments;
    space->spare_segments = segment->older;
    *segment = (tn_segment){0};
    return segment;
}

void tn_segment_discard(tn_space *space, tn_segment *segment) {
    segment->older = space->spare_segments;
    space->spare_segments = segment;
}

bool tn_segment_link(tn_space *space, tn_segment *segment, unsigned lane) {
    /* One node for the area, and two for the request that it is for. */
    if (!tn_ranges_prepare(&space->ranges, 3)) {
        return false;
    }
    const tn_block *block = &segment->block;
    segment->origin =
        block->host_address != NULL ? (uintptr_t)block->host_address : block->device_address;
    segment->first_range =
        tn_ranges_add_area(&space->ranges, segment, lane, segment->origin, block->size_bytes);
    segment->older = space->newest_segment;
    if (segment->older != NULL) {
        segment->older->newer = segment;
    }
    space->newest_segment = segment;
    return true;
}

void tn_segment_unlink(tn_space *space, tn_segment *segment) {
    tn_ranges_remove_area(&space->ranges, segment->first_range);
    if (segment->older != NULL) {
        segment->older->newer = segment->newer;
    }
    if (segment->newer != NULL) {
        segment->newer->older = segment->older;
    } else {
        space->newest_segment = segment->older;
    }
}

void tn_segment_free_stores(tn_space *space) {
    while (space->segment_stores != NULL) {
        tn_segment_store *store = space->segment_stores;
        space->segment_stores = store->next;
        tn_os_table_free(store, sizeof *store);
    }
}
