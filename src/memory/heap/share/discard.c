/* Zeros for the shared pages that a program drops. */
#include <string.h>
#include <sys/mman.h>

#include "memory/heap/share/barrier/proc.h"
#include "memory/heap/share/copies.h"
#include "memory/heap/share/share.h"

static void map_afresh(uint64_t start, uint64_t end, int protection) {
    if (start < end) {
        (void)mmap((void *)start, end - start, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                   -1, 0);
    }
}

static void replace_if_shared(const tn_mapping *mapping, void *context) {
    const tn_mapping *dropped = context;
    if (strncmp(mapping->name, TN_COPY_PATH, strlen(TN_COPY_PATH)) == 0) {
        map_afresh(tn_max(mapping->start, dropped->start), tn_min(mapping->end, dropped->end),
                   mapping->protection);
    }
}

/* The mark keeps the pages from being swapped meanwhile. A process that has no descriptor to spare
 * gets its zeros too, though not its protection. */
void tn_share_discard(tn_large *large, void *start, uint64_t size_bytes) {
    tn_mapping dropped = {.start = (uintptr_t)start,
                          .end = (uintptr_t)start + tn_round_up(size_bytes, tn_os_page_bytes())};
    tn_large_mark_altered(large, start, size_bytes);
    if (!tn_proc_visit_mappings(replace_if_shared, &dropped)) {
        map_afresh(dropped.start, dropped.end, PROT_READ | PROT_WRITE);
    }
    madvise(start, size_bytes, MADV_DONTNEED);
}
