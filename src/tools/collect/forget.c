/* Bounds the collector's memory. The writer's catalog gains every frame and stack that is ever met,
 * and generated code has no end of them. So each time it has doubled, whatever no running process
 * refers to is forgotten. Every place in a source that holds such a number is visited here. */
#include <malloc.h>

#include "base/arithmetic.h"
#include "tools/collect/census/named.h"
#include "tools/collect/collector.h"

#define LEAST_CATALOG_BYTES (2 * TN_MIB)

static void keep_frames(tn_catalog *catalog, const uint32_t *frames, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (frames[i] != TN_OWN_FRAME) {
            tn_catalog_keep_frame(catalog, frames[i]);
        }
    }
}

/* The map's keys have stacks for their ids. */
static void keep_keys(tn_catalog *catalog, const tn_map *map) {
    size_t cursor = 0;
    for (const void *value; (value = tn_map_next(map, &cursor)) != NULL;) {
        tn_catalog_keep_stack(catalog, (uint32_t)tn_map_key_of(value).id);
    }
}

static tn_status keep_source(tn_catalog *catalog, tn_source *source) {
    keep_frames(catalog, source->frames.items, source->frames.count);
    size_t cursor = 0;
    for (const tn_known_object *object;
         (object = tn_map_next(&source->objects.by_address, &cursor)) != NULL;) {
        keep_frames(catalog, object->frames, object->frames == NULL ? 0 : object->frame_count);
        tn_catalog_keep_stack(catalog, object->stack);
    }
    cursor = 0;
    for (const tn_known_object *block;
         (block = tn_map_next(&source->gpu_blocks, &cursor)) != NULL;) {
        tn_catalog_keep_stack(catalog, block->stack);
    }
    for (uint32_t i = 0; i < source->ranges.count; i++) {
        tn_catalog_keep_stack(catalog, source->ranges.items[i].stack);
    }
    tn_kept_keep_stacks(source, catalog);
    TN_TRY(tn_slices_drop_empty(&source->parts.slices));
    keep_keys(catalog, &source->parts.slices.piles);
    return TN_OK;
}

void tn_collector_forget(tn_collector *collector) {
    tn_catalog *catalog = &collector->writer->catalog;
    if (tn_catalog_count_bytes(catalog) <
        tn_max(2 * collector->catalog_bytes, LEAST_CATALOG_BYTES)) {
        return;
    }
    size_t cursor = 0;
    for (const tn_named_file *file;
         (file = tn_map_next(&collector->named_files, &cursor)) != NULL;) {
        tn_catalog_keep_stack(catalog, file->stack);
    }
    tn_status status = TN_OK;
    for (tn_source *source = collector->sources; source != NULL && status == TN_OK;
         source = source->next) {
        status = keep_source(catalog, source);
    }
    tn_output_check(collector, status == TN_OK ? tn_catalog_forget_rest(catalog) : status);
    collector->catalog_bytes = tn_catalog_count_bytes(catalog);
    malloc_trim(0);
}
