/* How much more memory the process's cgroup allows, in version 1 or 2. Never calls malloc. */
#ifndef TN_BASE_OS_CGROUP_H
#define TN_BASE_OS_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TN_CGROUP_PATH_BYTES = 512
};

typedef struct tn_cgroup_room {
    uint64_t limit_bytes;              /* UINT64_MAX if no level has one. */
    uint64_t free_bytes;               /* What the kernel can reclaim counts as free. */
    char folder[TN_CGROUP_PATH_BYTES]; /* Of the level with the least room. */
} tn_cgroup_room;

/* Reads the process's cgroup and those above it, or only `stand_in` if that is not NULL. False if
 * there are no such files to read. */
bool tn_cgroup_read(const char *stand_in, tn_cgroup_room *out_room);

typedef struct tn_cgroup_use {
    /* Those of the level with the least room, or if none has a limit, of the process's own. */
    uint64_t limit_bytes;
    uint64_t used_bytes; /* Less what the kernel can reclaim. */
    uint64_t kill_count; /* Processes of its own level that were killed for lack of memory. */
} tn_cgroup_use;

bool tn_cgroup_read_use(const char *stand_in, tn_cgroup_use *out_use);

#endif
