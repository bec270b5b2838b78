/* MADV_DONTNEED is only a hint here, after which a page keeps its bytes, so zeros come from mapping
 * afresh. But a page that leaves the middle of a mapping still belongs to the kernel's object
 * behind it, so it is first marked as free to take. There are no huge pages, and no moves. */
#include "base/os/pages.h"

#include <mach/vm_inherit.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

bool tn_os_map_afresh(void *start, uint64_t size_bytes, int protection) {
    madvise(start, size_bytes, MADV_FREE_REUSABLE);
    if (mmap(start, size_bytes, protection, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) ==
        MAP_FAILED) {
        madvise(start, size_bytes, MADV_FREE_REUSE);
        return false;
    }
    return true;
}

bool tn_os_discard_pages(void *start, uint64_t size_bytes) {
    return tn_os_map_afresh(start, size_bytes, PROT_READ | PROT_WRITE);
}

/* An address without MAP_FIXED is a hint, which never replaces a mapping. */
bool tn_os_refill_hole(void *start, uint64_t size_bytes) {
    void *mapped = mmap(start, size_bytes, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (mapped != start && mapped != MAP_FAILED) {
        munmap(mapped, size_bytes);
    }
    return mapped == start;
}

bool tn_os_move_pages(void *source, uint64_t size_bytes, void *target) {
    (void)source;
    (void)size_bytes;
    (void)target;
    return false;
}

void *tn_os_resize_mapping(void *start, uint64_t old_bytes, uint64_t new_bytes) {
    void *resized = tn_os_table_allocate(new_bytes);
    if (resized != NULL) {
        memcpy(resized, start, tn_min(old_bytes, new_bytes));
        munmap(start, old_bytes);
    }
    return resized;
}

void tn_os_populate(void *start, uint64_t size_bytes) {
    madvise(start, size_bytes, MADV_WILLNEED);
}

bool tn_os_reset_protection(void *start, uint64_t size_bytes) {
    minherit(start, size_bytes, VM_INHERIT_COPY);
    return mprotect(start, size_bytes, PROT_READ | PROT_WRITE) == 0;
}

void tn_os_advise_huge(void *start, uint64_t size_bytes, bool huge) {
    (void)start;
    (void)size_bytes;
    (void)huge;
}

void tn_os_split_huge_page(void *start) {
    (void)start;
}
