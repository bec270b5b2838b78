/* Large host blocks, on pages that can move. Blocks own whole small pages, as glibc's large blocks
 * do, so a program may mprotect or mlock one without touching a neighbour. Thread-safe. */
#ifndef TN_MEMORY_HEAP_LARGE_LARGE_H
#define TN_MEMORY_HEAP_LARGE_LARGE_H

#include "memory/heap/large/reuse.h"
#include "memory/heap/large/shown.h"
#include "memory/heap/large/way.h"
#include "memory/pages/pages.h"

typedef struct tn_large {
    tn_space space;
    tn_pages pages;
    tn_device device;
    atomic_bool has_altered_pages;
    bool limits_spans; /* A limit that came with the options counts them, and a later one does not.
                        */
    /* Larger blocks have their protection reset when they are freed. Guarded by `lock`. */
    uint64_t recycled_bytes;
    uint64_t count_at_release; /* Of allocations, at the latest free. Guarded by `lock`. */
    tn_shown_pool *shown;      /* These two are guarded by `lock`. This is never NULL. */
    tn_shown_range *shown_ranges;
    tn_reuse reuse;
    tn_shown_pool unseen;
    uint64_t shared_bytes; /* On shared copies, as of sharing's latest look. Guarded by `lock`. */
    void (*on_shared_release)(void); /* Is called with no lock held, and may start a thread. */
} tn_large;

#define TN_KEEP_FOREVER UINT64_MAX

typedef struct tn_large_options {
    uint64_t limit_bytes; /* Zero for none. */
    uint64_t keep_ms;     /* Zero gives back within the free. */
    bool keep_adapts;
    bool no_huge_pages;
} tn_large_options;

/* `large` is zeroed storage that lasts as long as the process. */
TN_MUST_CHECK tn_status tn_large_initialize(tn_large *large, const tn_large_options *options);

/* Its space is a tn_large's. Where addresses are scarce it may decline, with TN_UNSUPPORTED. */
extern const tn_heap_way tn_large_way;

/* A plain allocation from memory that is ready, or NULL if it takes the way's `serve`. */
void *tn_large_allocate_warm(tn_large *large, uint64_t size_bytes);

/* Serves a span, which the way's `release` frees. */
TN_MUST_CHECK tn_status tn_large_serve_span(tn_large *large, tn_heap_call *call);

/* Gives back the gaps between spans, which large blocks cannot use, if they amount to much. */
void tn_large_punch_spans(tn_large *large);

/* `lock` held. Sets the limit for large blocks from the stated one. Where spans count, blocks leave
 * them some headroom, since few programs survive the failure of a small request. */
void tn_large_settle_limit(tn_large *large);

/* `lock` held. What is live and does not count against the stated limit. */
static inline uint64_t tn_large_get_exempt_bytes(const tn_large *large) {
    return large->limits_spans ? 0 : large->space.span_bytes;
}

/* `lock` held. Brings the copy of the figures up to date. The cache is counted only if that is
 * asked for, or what is held has changed. Warm requests and releases see to their own part. */
void tn_large_show(tn_large *large, bool must_count);

/* `lock` held. Moves that copy, or with NULLs puts it out of sight. */
void tn_large_show_at(tn_large *large, tn_shown_pool *pool, tn_shown_range *ranges);

/* Copies a live block into zeros that another way has served, and frees it. */
void tn_large_move_out(tn_large *large, void *block, uint8_t *to);

/* Gives back the cache and the gaps around survivors. Returns the bytes that went back. */
uint64_t tn_large_trim(tn_large *large);

/* Gives up the cache and the addresses that are not in use, for a process that now has few. */
void tn_large_shed_addresses(tn_large *large);

/* What a program does to its pages must not outlive its block. This notes that it has changed page
 * attributes in a range, and is safe in a signal handler. */
void tn_large_mark_altered(tn_large *large, const void *start, uint64_t size_bytes);

/* Says whether a page under a range has that mark. Safe in a signal handler. */
bool tn_large_has_mark(tn_large *large, const void *start, uint64_t size_bytes, tn_page_mark mark);

/* `device_lock` held, which then keeps the bytes from being reused. Notes that a part of a block
 * may be put on a shared copy. False if that is no longer a part of a live block. */
bool tn_large_mark_shared(tn_large *large, uint64_t block, uint64_t address, uint64_t size_bytes);

/* Grants a program's request for huge pages, in whole ones. */
void tn_large_advise_huge(tn_large *large, const void *start, uint64_t size_bytes);

/* The rest is for this folder. */

TN_MUST_CHECK tn_status tn_large_place(tn_large *large, tn_heap_call *call, tn_request *request,
                                       uint32_t *out_id);
TN_MUST_CHECK tn_status tn_large_resize(tn_large *large, tn_heap_call *call);

/* Makes a block that was just placed read as zeros. */
void tn_large_clear(tn_large *large, tn_segment *segment, uint8_t *start, uint64_t size_bytes);

static inline bool tn_large_resets(const tn_range *range) {
    return range->state >= TN_RANGE_RESETS && range->state <= TN_RANGE_SHARED;
}

/* Undoes what was set on a live block past `kept_bytes`. False if that cannot be used again. */
bool tn_large_restore(tn_large *large, const tn_range *range, uint64_t kept_bytes);

#endif
