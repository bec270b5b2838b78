/* Files in /dev/shm that the tree was the first to fill. One takes memory until it is unlinked,
 * though nobody has it mapped. */
#ifndef TN_TOOLS_COLLECT_CENSUS_NAMED_H
#define TN_TOOLS_COLLECT_CENSUS_NAMED_H

#include "tools/collect/census/parts.h"

/* In a map, by tn_identify_file. */
typedef struct tn_named_file {
    uint32_t process; /* That first mapped it, by its number in the recording. */
    uint32_t stack;
} tn_named_file;

TN_MUST_CHECK tn_status tn_named_add(tn_map *files, uint64_t identity, tn_named_file file);

/* Who answers for the files of `process` in this round. NULL if nobody is left. */
typedef tn_parts *(*tn_heir_finder)(void *context, uint32_t process);

/* Adds those that are still there to a round's `shared_files`, and forgets the rest. */
TN_MUST_CHECK tn_status tn_named_count(tn_map *files, tn_map *shared_files,
                                       tn_heir_finder find_heir, void *context);

#endif
