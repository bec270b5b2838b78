#include "memory/pages/segment.h"

enum {
    SEGMENTS_PER_STORE = 200
};

typedef struct tn_segment_store {
    struct tn_segment_store *next;
    tn_segment segments[SEGMENTS_PER_STORE];
} tn_segment_store;

tn_segment *tn_segment_create(tn_pool *pool) {
    if (pool->spare_segments == NULL) {
        tn_segment_store *store = tn_os_table_allocate(sizeof *store);
        if (store == NULL) {
            return NULL;
        }
        store->next = pool->segment_stores;
        pool->segment_stores = store;
        for (size_t i = 0; i < SEGMENTS_PER_STORE; i++) {
            tn_segment_discard(pool, &store->segments[i]);
        }
    }
    tn_segment *segment = pool->spare_segments;
    pool->spare_segments = segment->older;
    *segment = (tn_segment){0};
    return segment;
}

void tn_segment_discard(tn_pool *pool, tn_segment *segment) {
    segment->older = pool->spare_segments;
    pool->spare_segments = segment;
}

bool tn_segment_link(tn_pool *pool, tn_segment *segment, unsigned lane) {
    /* One node for the area, and two for the request that it is for. */
    if (!tn_ranges_prepare(&pool->ranges, 3)) {
        return false;
    }
    const tn_block *block = &segment->block;
    segment->origin =
        block->host_address != NULL ? (uintptr_t)block->host_address : block->device_address;
    segment->first_range =
        tn_ranges_add_area(&pool->ranges, segment, lane, segment->origin, block->size_bytes);
    segment->older = pool->newest_segment;
    if (segment->older != NULL) {
        segment->older->newer = segment;
    }
    pool->newest_segment = segment;
    return true;
}

void tn_segment_unlink(tn_pool *pool, tn_segment *segment) {
    tn_ranges_remove_area(&pool->ranges, segment->first_range);
    if (segment->older != NULL) {
        segment->older->newer = segment->newer;
    }
    if (segment->newer != NULL) {
        segment->newer->older = segment->older;
    } else {
        pool->newest_segment = segment->older;
    }
}

void tn_segment_free_stores(tn_pool *pool) {
    while (pool->segment_stores != NULL) {
        tn_segment_store *store = pool->segment_stores;
        pool->segment_stores = store->next;
        tn_os_table_free(store, sizeof *store);
    }
}
