/* Zeros for the shared pages that a program drops. */
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "memory/heap/share/globals.h"
#include "memory/heap/share/share.h"
#include "memory/heap/share/store/copies.h"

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
static void discard(tn_large *large, uint64_t start, uint64_t end) {
    tn_share_mark_altered(large, (void *)start, end - start);
    if (!tn_proc_visit_mappings(replace_if_shared, &(tn_mapping){.start = start, .end = end})) {
        map_afresh(start, end, PROT_READ | PROT_WRITE);
    }
    syscall(SYS_madvise, start, end - start, (long)MADV_DONTNEED);
}

void tn_share_mark_altered(tn_large *large, const void *start, uint64_t size_bytes) {
    if (tn_pages_contains(&large->pages, (uintptr_t)start)) {
        tn_large_mark_altered(large, start, size_bytes);
    } else {
        tn_globals_mark_altered((uintptr_t)start, size_bytes);
    }
}

bool tn_share_may_hold(tn_large *large, const void *address) {
    bool is_found = tn_pages_contains(&large->pages, (uintptr_t)address);
    for (const tn_globals *at = tn_all_globals; at < tn_all_globals + TN_MOST_GLOBALS; at++) {
        is_found = is_found || (at->is_shared && at->start <= (uintptr_t)address &&
                                (uintptr_t)address < at->end);
    }
    return is_found;
}

void tn_share_discard(tn_large *large, void *start, uint64_t size_bytes) {
    uint64_t end = (uintptr_t)start + tn_round_up(size_bytes, tn_os_page_bytes());
    if (tn_large_has_mark(large, start, size_bytes, TN_PAGE_SHARED)) {
        discard(large, (uintptr_t)start, end);
    }
    for (const tn_globals *at = tn_all_globals; at < tn_all_globals + TN_MOST_GLOBALS; at++) {
        uint64_t from = tn_max((uintptr_t)start, at->start);
        uint64_t to = tn_min(end, at->end);
        if (from < to && at->is_shared) {
            discard(large, from, to);
        }
    }
}
