/* _dl_find_object, which glibc has had since 2.35, also in a build against an older one. */
#ifndef TN_BASE_STACKS_FIND_OBJECT_H
#define TN_BASE_STACKS_FIND_OBJECT_H

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

#if !__GLIBC_PREREQ(2, 35)
/* As on x86-64 and aarch64. */
struct dl_find_object {
    uint64_t dlfo_flags;
    void *dlfo_map_start;
    void *dlfo_map_end;
    struct link_map *dlfo_link_map;
    void *dlfo_eh_frame;
    uint64_t reserved[7];
};

int _dl_find_object(void *address, struct dl_find_object *out_found);
#endif

#endif
