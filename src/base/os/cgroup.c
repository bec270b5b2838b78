#include "base/os/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

#define MOUNT "/sys/fs/cgroup"
/* Version 1 writes "no limit" as nearly 2^63. */
#define UNLIMITED_FROM_BYTES (UINT64_C(1) << 62)

enum {
    TEXT_BYTES = 4096
};

static const struct version {
    const char *limit;
    const char *usage;
    const char *events;
} versions[] = {
    {"memory.max", "memory.current", "memory.events"},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.oom_control"},
};

static bool read_file(const char *folder, const char *name, char *text, size_t capacity) {
    char path[TN_CGROUP_PATH_BYTES + 32];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
           tn_os_read_text(path, text, capacity);
}

static bool read_number(const char *folder, const char *name, uint64_t *out_value) {
    char text[32];
    if (!read_file(folder, name, text, sizeof text)) {
        return false;
    }
    bool is_max = strncmp(text, "max", strlen("max")) == 0;
    *out_value = is_max ? UINT64_MAX : strtoull(text, NULL, 10);
    return is_max || (text[0] >= '0' && text[0] <= '9');
}

/* Version 1 does not say how much of its kernel memory is cache, so the machine's figure bounds it.
 */
static uint64_t read_kernel_cache_bytes(const char *folder, char text[TEXT_BYTES]) {
    uint64_t cache_bytes = 0;
    uint64_t machine_kib = 0;
    if (!tn_os_find_number(text, "slab_reclaimable", &cache_bytes) &&
        read_number(folder, "memory.kmem.usage_in_bytes", &cache_bytes)) {
        (void)(tn_os_read_text("/proc/meminfo", text, TEXT_BYTES) &&
               tn_os_find_number(text, "SReclaimable:", &machine_kib));
        return tn_min(cache_bytes, machine_kib * TN_KIB);
    }
    return cache_bytes;
}

/* Shared memory is on the anonymous lists, so the two of files hold only what can be dropped. */
static uint64_t read_reclaimable_bytes(const char *folder) {
    static const char *const keys[][2] = {{"total_inactive_file", "inactive_file"},
                                          {"total_active_file", "active_file"}};
    char text[TEXT_BYTES];
    uint64_t reclaimable_bytes = 0;
    if (!read_file(folder, "memory.stat", text, sizeof text)) {
        return 0;
    }
    for (size_t i = 0; i < TN_COUNT_OF(keys); i++) {
        uint64_t value = 0;
        if (tn_os_find_number(text, keys[i][0], &value) ||
            tn_os_find_number(text, keys[i][1], &value)) {
            reclaimable_bytes += value;
        }
    }
    return reclaimable_bytes + read_kernel_cache_bytes(folder, text);
}

/* Narrows `room` by one level. False if the folder is not a memory cgroup. */
static bool read_level(const char *folder, tn_cgroup_room *room) {
    for (size_t i = 0; i < TN_COUNT_OF(versions); i++) {
        uint64_t limit_bytes = 0;
        uint64_t usage_bytes = 0;
        if (!read_number(folder, versions[i].limit, &limit_bytes)) {
            continue;
        }
        if (limit_bytes >= UNLIMITED_FROM_BYTES) {
            return true;
        }
        if (!read_number(folder, versions[i].usage, &usage_bytes)) {
            return false;
        }
        uint64_t free_bytes =
            tn_excess(limit_bytes, tn_excess(usage_bytes, read_reclaimable_bytes(folder)));
        if (free_bytes < room->free_bytes) {
            room->limit_bytes = limit_bytes;
            room->free_bytes = free_bytes;
            (void)snprintf(room->folder, sizeof room->folder, "%s", folder);
        }
        return true;
    }
    return false;
}

/* The process's own folder. Where both versions are mounted, memory belongs to version 1. */
static bool find_folder(char folder[TN_CGROUP_PATH_BYTES]) {
    char text[TEXT_BYTES] = "\n";
    if (!tn_os_read_text("/proc/self/cgroup", text + 1, sizeof text - 1)) {
        return false;
    }
    const char *first_version = strstr(text, ":memory:");
    const char *line = first_version != NULL ? first_version : strstr(text, "\n0::");
    const char *path = line == NULL ? NULL : strchr(line, '/');
    return path != NULL &&
           snprintf(folder, TN_CGROUP_PATH_BYTES, MOUNT "%s%.*s",
                    first_version != NULL ? "/memory" : "", (int)strcspn(path, "\n"), path) > 0;
}

bool tn_cgroup_read(const char *stand_in, tn_cgroup_room *out_room) {
    *out_room = (tn_cgroup_room){.limit_bytes = UINT64_MAX, .free_bytes = UINT64_MAX};
    if (stand_in != NULL) {
        return read_level(stand_in, out_room);
    }
    char folder[TN_CGROUP_PATH_BYTES];
    bool found = false;
    if (!find_folder(folder)) {
        return false;
    }
    /* A container may see its own cgroup mounted at the top, so missing levels are passed over. */
    while (strlen(folder) >= strlen(MOUNT)) {
        found = read_level(folder, out_room) || found;
        *strrchr(folder, '/') = '\0';
    }
    return found;
}

/* Sets the usage and the kills. False if the folder is not a memory cgroup. */
static bool read_own_level(const char *folder, tn_cgroup_use *use) {
    for (size_t i = 0; i < TN_COUNT_OF(versions); i++) {
        char text[TEXT_BYTES];
        if (read_number(folder, versions[i].usage, &use->used_bytes)) {
            (void)(read_file(folder, versions[i].events, text, sizeof text) &&
                   tn_os_find_number(text, "oom_kill", &use->kill_count));
            if (use->limit_bytes == UINT64_MAX) {
                use->used_bytes = tn_excess(use->used_bytes, read_reclaimable_bytes(folder));
            }
            return true;
        }
    }
    return false;
}

bool tn_cgroup_read_use(const char *stand_in, tn_cgroup_use *out_use) {
    tn_cgroup_room room;
    bool found = tn_cgroup_read(stand_in, &room);
    *out_use = (tn_cgroup_use){.limit_bytes = room.limit_bytes};
    char folder[TN_CGROUP_PATH_BYTES];
    if (stand_in != NULL) {
        (void)read_own_level(stand_in, out_use);
    } else if (find_folder(folder)) {
        while (strlen(folder) >= strlen(MOUNT) && !read_own_level(folder, out_use)) {
            *strrchr(folder, '/') = '\0';
        }
    }
    if (room.limit_bytes != UINT64_MAX) {
        out_use->used_bytes = room.limit_bytes - room.free_bytes;
    }
    return found;
}
