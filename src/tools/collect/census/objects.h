/* A process's live blocks and sampled objects. Nearly all samples die young, so each waits here,
 * and is written only if it lives until the process's memory is next measured. */
#ifndef TN_TOOLS_COLLECT_CENSUS_OBJECTS_H
#define TN_TOOLS_COLLECT_CENSUS_OBJECTS_H

#include "base/containers/vector.h"
#include "tools/collect/census/ranges.h"
#include "tools/collect/census/slices.h"

typedef struct tn_known_object {
    uint64_t size_bytes;
    uint64_t estimate_bytes; /* Of all that it stands for. */
    uint64_t born_ns;
    uint32_t thread;
    uint32_t stack;   /* Once it is written. */
    uint32_t *frames; /* Until then. */
    uint32_t frame_count;
    bool is_block;
    uint16_t device_plus_one; /* Zero on the host. */
} tn_known_object;

typedef struct tn_known_objects {
    tn_map by_address; /* Starts as TN_MAP_OF(tn_known_object), and the rest zeroed. */
    TN_VECTOR(uint64_t) waiting;
} tn_known_objects;

/* With `frames`, which are copied, it is a sample that waits. */
TN_MUST_CHECK tn_status tn_known_add(tn_known_objects *objects, uint64_t address,
                                     tn_known_object object, const uint32_t *frames);

/* Says whether it had been written. */
bool tn_known_remove(tn_known_objects *objects, uint64_t address);

/* Gives the allocations of those that wait, without times. */
TN_MUST_CHECK tn_status tn_known_flush(tn_known_objects *objects, tn_writer *writer,
                                       tn_record_taker take, void *context);

/* Adds the blocks that `ranges` does not give to the pool. In checked mode, or under a limit on
 * addresses, they have mappings of their own. */
TN_MUST_CHECK tn_status tn_known_add_stray_blocks(const tn_known_objects *objects,
                                                  tn_mapped_ranges *ranges);

/* Counts, as TN_OBJECT_COPIED, what process `child` has copied of the objects that process
 * `ancestor` made before `fork_ns`. `own` are the child's. */
TN_MUST_CHECK tn_status tn_known_count_copies(const tn_known_objects *objects, uint32_t ancestor,
                                              uint64_t fork_ns, const tn_known_objects *own,
                                              uint32_t child, tn_slices *slices);

void tn_known_clear(tn_known_objects *objects);

#endif
