#include "base/os/pages.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/os.h"

/* The kernel's values, for C libraries older than the kernel. */
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLD
#define MADV_COLD 20
#endif

enum {
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
    MOVE_FLAGS = MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP
};

bool tn_os_discard_pages(void *start, uint64_t size_bytes) {
    return madvise(start, size_bytes, MADV_DONTNEED) == 0;
}

bool tn_os_map_afresh(void *start, uint64_t size_bytes, int protection) {
    return mmap(start, size_bytes, protection, ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

bool tn_os_refill_hole(void *start, uint64_t size_bytes) {
    void *mapped = mmap(start, size_bytes, PROT_READ, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    /* Kernels before 4.17 take the address as a hint. */
    if (mapped != start && mapped != MAP_FAILED) {
        munmap(mapped, size_bytes);
    }
    return mapped == start;
}

/* UCX hooks the C library's mremap and drops its last argument, so this goes straight to the
 * kernel. But such hooks keep a network card from using pages that have left an address, so they
 * are then told of that, by a call that finds nothing left to do. */
bool tn_os_move_pages(void *source, uint64_t size_bytes, void *target) {
    if (syscall(SYS_mremap, source, size_bytes, size_bytes, (long)MOVE_FLAGS, target) !=
        (long)target) {
        return false;
    }
    madvise(source, size_bytes, MADV_DONTNEED);
    return true;
}

void *tn_os_resize_mapping(void *start, uint64_t old_bytes, uint64_t new_bytes) {
    void *resized = mremap(start, old_bytes, new_bytes, MREMAP_MAYMOVE);
    return resized == MAP_FAILED ? NULL : resized;
}

/* From Linux 5.14. */
void tn_os_populate(void *start, uint64_t size_bytes) {
    madvise(start, size_bytes, MADV_POPULATE_WRITE);
}

bool tn_os_reset_protection(void *start, uint64_t size_bytes) {
    madvise(start, size_bytes, MADV_DOFORK);
    madvise(start, size_bytes, MADV_KEEPONFORK);
    return mprotect(start, size_bytes, PROT_READ | PROT_WRITE) == 0;
}

void tn_os_advise_huge(void *start, uint64_t size_bytes, bool huge) {
    madvise(start, size_bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void tn_os_split_huge_page(void *start) {
    madvise(start, tn_os_page_bytes(), MADV_COLD);
}
