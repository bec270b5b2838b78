/* A snapshot says what keeps each block. The recording says what keeps the blocks of each stack,
 * which is shorter, and stays true when objects are thinned away. */
#include "base/arithmetic.h"
#include "tools/collect/collector.h"

#define LEAST_KEPT_BYTES (64 * TN_KIB)

typedef struct sum {
    uint64_t size_bytes;
    uint64_t late_bytes;
} sum;

static void flush(tn_collector *collector, tn_source *source, uint64_t time_ns) {
    size_t cursor = 0;
    for (const sum *each; (each = tn_map_next(&source->kept, &cursor)) != NULL;) {
        if (each->size_bytes >= LEAST_KEPT_BYTES) {
            tn_output_put(collector, source,
                          (tn_record){TN_RECORD_KEPT, 0, time_ns,
                                      .kept = {(uint32_t)tn_map_key_of(each).id, each->size_bytes,
                                               each->late_bytes, source->chain}});
        }
    }
    tn_map_clear(&source->kept);
    source->kept = TN_MAP_OF(sum);
    free(source->chain);
    source->chain = NULL;
}

/* An object that is younger than the snapshot only has the address of one that was in it. */
static tn_status add(tn_source *source, uint64_t address, uint64_t taken_ns) {
    const tn_known_object *object = tn_map_find(&source->objects.by_address, (tn_key){address, 0});
    uint32_t index = tn_mapped_find(&source->ranges, address);
    tn_known_object mapping = {.born_ns = taken_ns};
    if (object == NULL && index < source->ranges.count &&
        source->ranges.items[index].start == address) {
        mapping.stack = source->ranges.items[index].stack;
        mapping.estimate_bytes = source->ranges.items[index].end - address;
        object = &mapping;
    }
    if (object == NULL || object->frames != NULL || object->born_ns > taken_ns) {
        return TN_OK;
    }
    sum *total = tn_map_reach(&source->kept, (tn_key){object->stack, 0});
    TN_TRY_MEMORY(total);
    total->size_bytes += object->estimate_bytes;
    total->late_bytes +=
        object->born_ns >= source->start_ns / 2 + taken_ns / 2 ? object->estimate_bytes : 0;
    return TN_OK;
}

tn_status tn_kept_take(tn_collector *collector, tn_source *source, const tn_message *message,
                       const char *payload) {
    if (message->id == 0 || payload[0] != '\0') {
        flush(collector, source, message->time_ns);
    }
    if (message->id == 0) {
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_KEPT, 0, message->time_ns, .kept = {.text = payload}});
        return TN_OK;
    }
    if (payload[0] != '\0') {
        tn_round_flush(collector, source);
        source->chain = strdup(payload);
        TN_TRY_MEMORY(source->chain);
    }
    return source->chain == NULL ? TN_OK : add(source, message->id, message->value);
}
