/* Divides a process's resident memory among its owners. */
#ifndef TN_TOOLS_COLLECT_CENSUS_PARTS_H
#define TN_TOOLS_COLLECT_CENSUS_PARTS_H

#include "tools/collect/census/ranges.h"
#include "tools/collect/census/regions.h"
#include "tools/collect/census/slices.h"

/* One process's figures in one round. */
typedef struct tn_parts {
    tn_process_census census;
    uint64_t outside_bytes; /* As in a sample. */
    tn_slices slices;
} tn_parts;

/* The files of shared memory that a round has met. */
tn_map tn_shared_files_start(void);

/* Adds to `parts` what `smaps` lists, for process `pid`. */
TN_MUST_CHECK tn_status tn_parts_count(tn_parts *parts, uint32_t pid, FILE *smaps,
                                       const tn_mapped_ranges *ranges, tn_map *shared_files);

/* Says that a file holds so much, whether or not it is mapped. */
TN_MUST_CHECK tn_status tn_shared_files_add(tn_map *shared_files, tn_key file,
                                            uint64_t filled_bytes, tn_parts *owner, uint32_t stack);

/* After all processes: what none has touched of a file goes to the one that mapped most of it. */
TN_MUST_CHECK tn_status tn_shared_files_settle(const tn_map *shared_files);

#endif
