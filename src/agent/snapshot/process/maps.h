/* The snapshot's address space, and the libraries in it. */
#ifndef TN_AGENT_SNAPSHOT_PROCESS_MAPS_H
#define TN_AGENT_SNAPSHOT_PROCESS_MAPS_H

#include "agent/snapshot/process/copy.h"

#pragma GCC visibility push(hidden)

typedef struct tn_region {
    uintptr_t start;
    uintptr_t end;
    const char *path; /* Empty if it is no file's. */
    bool is_shared;
    bool is_writable;
    bool may_read; /* Never if it is shared or a device's, since a read may be felt outside. */
} tn_region;

/* A writable segment of a program or library. */
typedef struct tn_segment_of_data {
    uintptr_t start;
    uintptr_t end;
    uintptr_t bias;
    uintptr_t image_start; /* The first and last of all that file's segments. */
    uintptr_t image_end;
} tn_segment_of_data;

/* Before the snapshot maps anything else. */
void tn_maps_read(void);

const tn_region *tn_maps_get_regions(size_t *out_count);
const tn_region *tn_maps_find(uintptr_t address); /* Or NULL. */
bool tn_maps_may_read(uintptr_t address);

const tn_segment_of_data *tn_maps_get_data(size_t *out_count);

/* That of the file which holds an address, or NULL. */
const tn_segment_of_data *tn_maps_find_data(uintptr_t address);

const char *tn_maps_find_path(uintptr_t address); /* Likewise. Empty if there is none. */

/* Visits a range by pages. In a long one, it passes over those that were never touched. */
void tn_maps_visit_touched(uintptr_t start, uintptr_t end, void (*visit)(uintptr_t, uintptr_t));

#pragma GCC visibility pop

#endif
