/* A snapshot says what keeps each block. The recording says what keeps the blocks of each stack,
 * which is shorter, and stays true when objects are thinned away. */
#include "base/arithmetic.h"
#include "tools/collect/collector.h"

#define LEAST_KEPT_BYTES (64 * TN_KIB)

typedef struct sum {
    uint32_t stack;
    uint32_t device_plus_one;
    uint64_t size_bytes;
    uint64_t late_bytes;
} sum;

static void flush(tn_collector *collector, tn_source *source, uint64_t time_ns) {
    size_t cursor = 0;
    for (const sum *each; (each = tn_map_next(&source->kept, &cursor)) != NULL;) {
        if (each->size_bytes >= LEAST_KEPT_BYTES) {
            tn_output_put(collector, source,
                          (tn_record){TN_RECORD_KEPT, 0, time_ns,
                                      .kept = {each->stack, each->size_bytes, each->late_bytes,
                                               source->chain, each->device_plus_one}});
        }
    }
    tn_map_clear(&source->kept);
    source->kept = TN_MAP_OF(sum);
    free(source->chain);
    source->chain = NULL;
}

static tn_status remember(tn_source *source, uint64_t address, sum object) {
    sum *place = tn_map_reach(&source->in_snapshot, (tn_key){address, 0});
    TN_TRY_MEMORY(place);
    *place = object;
    return TN_OK;
}

static tn_status remember_objects(tn_source *source, const tn_map *objects, uint64_t time_ns) {
    size_t cursor = 0;
    for (const tn_known_object *object; (object = tn_map_next(objects, &cursor)) != NULL;) {
        bool is_late = object->born_ns >= source->start_ns / 2 + time_ns / 2;
        TN_TRY(remember(source, tn_map_key_of(object).id,
                        (sum){object->stack, object->device_plus_one, object->estimate_bytes,
                              is_late ? object->estimate_bytes : 0}));
    }
    return TN_OK;
}

/* The program goes on, and may have freed an object by the time that its chain is known. */
static tn_status begin(tn_source *source, uint64_t time_ns) {
    tn_map_clear(&source->in_snapshot);
    source->in_snapshot = TN_MAP_OF(sum);
    for (uint32_t i = 0; i < source->ranges.count; i++) {
        const tn_mapped_range *range = &source->ranges.items[i];
        uint64_t size_bytes = range->end - range->start;
        TN_TRY(remember(source, range->start, (sum){range->stack, 0, size_bytes, size_bytes}));
    }
    TN_TRY(remember_objects(source, &source->objects.by_address, time_ns));
    return remember_objects(source, &source->gpu_blocks, time_ns);
}

static tn_status add(tn_source *source, uint64_t address) {
    const sum *object = tn_map_find(&source->in_snapshot, (tn_key){address, 0});
    if (object != NULL && source->chain != NULL) {
        sum *total = tn_map_reach(&source->kept, (tn_key){object->stack, object->device_plus_one});
        TN_TRY_MEMORY(total);
        *total =
            (sum){object->stack, object->device_plus_one, total->size_bytes + object->size_bytes,
                  total->late_bytes + object->late_bytes};
    }
    return TN_OK;
}

void tn_kept_keep_stacks(const tn_source *source, tn_catalog *catalog) {
    const tn_map *maps[] = {&source->in_snapshot, &source->kept};
    for (size_t i = 0; i < TN_COUNT_OF(maps); i++) {
        size_t cursor = 0;
        for (const sum *each; (each = tn_map_next(maps[i], &cursor)) != NULL;) {
            tn_catalog_keep_stack(catalog, each->stack);
        }
    }
}

tn_status tn_kept_take(tn_collector *collector, tn_source *source, const tn_message *message,
                       const char *payload) {
    if (message->kind == TN_MESSAGE_SNAPSHOT) {
        tn_round_flush(collector, source);
        return begin(source, message->time_ns);
    }
    if (message->id == 0 || payload[0] != '\0') {
        flush(collector, source, message->time_ns);
    }
    if (message->id == 0) {
        tn_map_clear(&source->in_snapshot);
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_KEPT, 0, message->time_ns, .kept = {.text = payload}});
        return TN_OK;
    }
    if (payload[0] != '\0') {
        source->chain = strdup(payload);
        TN_TRY_MEMORY(source->chain);
    }
    return add(source, message->id);
}
