/* The kernel's list of a process's memory: /proc/PID/smaps. */
#ifndef TN_TOOLS_COLLECT_CENSUS_REGIONS_H
#define TN_TOOLS_COLLECT_CENSUS_REGIONS_H

#include <stdbool.h>
#include <stdio.h>

#include "base/containers/map.h"

/* The kernel merges neighbouring mappings of one kind into one region. */
typedef struct tn_region {
    uint64_t start;
    uint64_t end;
    bool is_writable;
    bool is_shared;
    bool is_wiped_on_fork;
    tn_key file;   /* The inode and the device. Zeros for none. */
    char name[24]; /* Its start. */
    uint64_t resident_bytes;
    uint64_t proportional_bytes;
    uint64_t anonymous_bytes;
} tn_region;

/* Starts zeroed but for the stream. The owner closes that, and frees the line. */
typedef struct tn_region_reader {
    FILE *stream;
    char *line;
    size_t capacity;
    bool has_heading; /* In `line`. */
} tn_region_reader;

/* False at the end, which comes early and without an error if the process ends meanwhile. The
 * kernel walks each region's page tables, and lets go of the process's lock between regions. */
bool tn_region_next(tn_region_reader *reader, tn_region *out_region);

/* Says whether it maps a copy that `tenure run --share` has made. */
bool tn_region_is_shared_copy(const tn_region *region);

/* Its part of what such copies save: summed over all processes, all uses of a page but one. */
uint64_t tn_region_count_saved(const tn_region *region);

#endif
