#include "tools/collect/census/objects.h"

#include <math.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tools/collect/census/pages.h"

/* Each object that a sample stands for had the chance size / estimate of being taken. */
static double variance_of(const tn_known_object *object) {
    return (double)object->estimate_bytes *
           (double)tn_excess(object->estimate_bytes, object->size_bytes);
}

tn_status tn_known_add(tn_known_objects *objects, uint64_t address, tn_known_object object,
                       const uint32_t *frames) {
    tn_known_object *place = tn_map_reach(&objects->by_address, (tn_key){address, 0});
    TN_TRY_MEMORY(place);
    free(place->frames);
    *place = object;
    if (frames == NULL) {
        return TN_OK;
    }
    place->frames = calloc(object.frame_count + 1, sizeof *frames);
    if (place->frames == NULL) {
        return tn_fail(TN_OUT_OF_MEMORY, "no memory for a sampled object");
    }
    memcpy(place->frames, frames, object.frame_count * sizeof *frames);
    return tn_vector_push(&objects->waiting, address);
}

bool tn_known_remove(tn_known_objects *objects, uint64_t address) {
    tn_known_object *object = tn_map_find(&objects->by_address, (tn_key){address, 0});
    if (object == NULL) {
        return false;
    }
    bool was_written = object->frames == NULL;
    free(object->frames);
    tn_map_remove(&objects->by_address, object);
    return was_written;
}

tn_status tn_known_flush(tn_known_objects *objects, tn_writer *writer, tn_record_taker take,
                         void *context) {
    for (uint32_t i = 0; i < objects->waiting.count; i++) {
        uint64_t address = objects->waiting.items[i];
        tn_known_object *object = tn_map_find(&objects->by_address, (tn_key){address, 0});
        if (object == NULL || object->frames == NULL) {
            continue;
        }
        TN_TRY(tn_writer_add_stack(writer, object->frames, object->frame_count, &object->stack));
        free(object->frames);
        object->frames = NULL;
        uint64_t count =
            (object->estimate_bytes + object->size_bytes / 2) / tn_max(object->size_bytes, 1);
        take(context, (tn_record){.kind = TN_RECORD_ALLOCATE,
                                  .object = {TN_OBJECT_SMALL, object->thread, address,
                                             object->estimate_bytes, object->stack,
                                             (uint32_t)tn_excess(count, 1),
                                             (uint64_t)sqrt(variance_of(object))}});
    }
    objects->waiting.count = 0;
    return TN_OK;
}

static int compare_addresses(const void *left, const void *right) {
    return tn_order(*(const uint64_t *)left, *(const uint64_t *)right);
}

tn_status tn_known_add_stray_blocks(const tn_known_objects *objects, tn_mapped_ranges *ranges) {
    TN_VECTOR(uint64_t) strays = {0};
    tn_status status = TN_OK;
    size_t cursor = 0;
    for (const tn_known_object *object;
         status == TN_OK && (object = tn_map_next(&objects->by_address, &cursor)) != NULL;) {
        uint64_t address = tn_map_key_of(object).id;
        if (object->is_block && tn_mapped_get_use(ranges, address) != TN_MAPPING_POOL) {
            status = tn_vector_push(&strays, address);
        }
    }
    tn_vector_sort(&strays, compare_addresses);
    for (uint32_t i = 0; status == TN_OK && i < strays.count; i++) {
        uint64_t address = strays.items[i];
        const tn_known_object *block = tn_map_find(&objects->by_address, (tn_key){address, 0});
        status = tn_mapped_add(
            ranges,
            (tn_mapped_range){.start = tn_round_down(address, tn_os_page_bytes()),
                              .end = tn_round_up(address + block->size_bytes, tn_os_page_bytes()),
                              .use = TN_MAPPING_POOL});
    }
    free(strays.items);
    return status;
}

/* The part of an object's pages that both processes have, each for itself. */
static double find_copied_part(tn_pagemap *ancestor, tn_pagemap *child, uint64_t address,
                               uint64_t size_bytes) {
    uint64_t first = address / tn_os_page_bytes();
    uint64_t count = (address + tn_excess(size_bytes, 1)) / tn_os_page_bytes() + 1 - first;
    uint64_t copied_count = 0;
    for (uint64_t page = first; page < first + count; page++) {
        copied_count += tn_pagemap_has(child, page, TN_PAGEMAP_PRESENT | TN_PAGEMAP_EXCLUSIVE) &&
                        tn_pagemap_has(ancestor, page, TN_PAGEMAP_PRESENT);
    }
    return (double)copied_count / (double)count;
}

tn_status tn_known_count_copies(const tn_known_objects *objects, uint32_t ancestor,
                                uint64_t fork_ns, const tn_known_objects *own, uint32_t child,
                                tn_slices *slices) {
    TN_VECTOR(uint64_t) inherited = {0};
    tn_status status = TN_OK;
    size_t cursor = 0;
    for (const tn_known_object *object;
         status == TN_OK && (object = tn_map_next(&objects->by_address, &cursor)) != NULL;) {
        tn_key key = tn_map_key_of(object);
        if (object->born_ns < fork_ns && tn_map_find(&own->by_address, key) == NULL) {
            status = tn_vector_push(&inherited, key.id);
        }
    }
    tn_vector_sort(&inherited, compare_addresses);
    tn_pagemap theirs;
    tn_pagemap ours;
    tn_pagemap_open(ancestor, &theirs);
    tn_pagemap_open(child, &ours);
    for (uint32_t i = 0; status == TN_OK && i < inherited.count; i++) {
        uint64_t address = inherited.items[i];
        const tn_known_object *object = tn_map_find(&objects->by_address, (tn_key){address, 0});
        double part = find_copied_part(&theirs, &ours, address, object->size_bytes);
        if (part > 0) {
            status = tn_slices_count(slices, TN_OBJECT_COPIED, object->stack,
                                     (uint64_t)(part * (double)object->estimate_bytes),
                                     part * part * variance_of(object));
        }
    }
    tn_pagemap_close(&theirs);
    tn_pagemap_close(&ours);
    free(inherited.items);
    return status;
}

void tn_known_clear(tn_known_objects *objects) {
    size_t cursor = 0;
    for (tn_known_object *object; (object = tn_map_next(&objects->by_address, &cursor)) != NULL;) {
        free(object->frames);
    }
    tn_map_clear(&objects->by_address);
    free(objects->waiting.items);
    *objects = (tn_known_objects){.by_address = objects->by_address};
}
