/* A space of pages, for the heap and the paged policy: addresses and memory are kept apart.
 *
 * Ranges are placed best-fit in reserved addresses. When a range lands on pages that are not
 * backed, wholly free pages move there from elsewhere, and the device is asked for more only when
 * there are none. So the pool holds little more than the most that was ever live at once.
 *
 * A warm request checks `ready` under `lock` and goes no further. Whoever holds `device_lock` may
 * clear a page's `ready` bit and then work on the page with `lock` dropped: a request that lands
 * there takes the cold path and waits for `device_lock`. */
#ifndef TN_MEMORY_PAGES_PAGES_H
#define TN_MEMORY_PAGES_PAGES_H

#include "memory/pages/space/space.h"

enum {
    TN_MOST_RESERVATIONS = 256,
    TN_REPEAT_SLOTS = 1024,
    /* A heap under a limit on addresses reserves the first share of it. Past that it takes only
     * blocks of less than the second. */
    TN_SCARCE_POOL_SHARE = 8,
    TN_SCARCE_BLOCK_SHARE = 1024
};

/* One bit for each of 64 pages. Written with `lock` held; the second group only with `device_lock`
 * too, so that either is enough to read it. */
typedef struct tn_page_word {
    uint64_t used;   /* A taken range overlaps it. */
    uint64_t ready;  /* Backed, and may be handed out without the device. */
    uint64_t recent; /* A range on it was freed since the idle clock ticked. */
    uint64_t dirty;  /* Its free bytes may not be zeros. */

    uint64_t stale; /* Split or shared with a child: to be dropped, not reused, once it is free. */
    uint64_t backed;
    uint64_t opened;     /* Backed at some time since its last decommit. */
    uint64_t moved;      /* May be a mapping of its own. */
    uint64_t huge;       /* This and the next need no `lock`. */
    uint64_t unverified; /* Made huge, and not yet seen densely written. */
    uint64_t evicting;   /* Under the range that is being placed, and still to be dropped. */
} tn_page_word;

/* What has happened to some part of a host page since it was backed. */
typedef enum tn_page_mark {
    TN_PAGE_ALTERED = 1, /* The program has changed its attributes. */
    TN_PAGE_SHARED = 2,  /* It has lain on a shared copy, so dropping it may not give zeros. */
} tn_page_mark;

/* Guarded by `device_lock`; `punched_bytes` is written with `lock` too. */
typedef struct tn_page {
    uint32_t punched_bytes; /* Given back from between live ranges. */
    uint8_t idle_ticks;
    uint8_t look_count;    /* How often it was inspected in vain since it was backed. */
    bool is_swept;         /* Considered for punching since a range on it was last freed. */
    _Atomic uint8_t marks; /* Needs no lock. */
} tn_page;

typedef struct tn_page_table {
    uint64_t page_count;
    uint64_t word_count;
    tn_page *pages;
    bool has_lost_page;
    tn_page_word words[];
} tn_page_table;

/* A reservation's bounds, readable without a lock. `end` is zero in an unused entry. */
typedef struct tn_reservation {
    _Atomic uint64_t start;
    _Atomic uint64_t end;
    tn_segment *segment;
    _Atomic unsigned lane;
} tn_reservation;

typedef struct tn_pages {
    unsigned page_shift;
    bool may_use_huge;
    atomic_bool moves_are_off;
    /* Under ulimit -v, addresses are too scarce to keep an empty reservation. Guarded by `lock`. */
    bool addresses_are_scarce;
    /* Guarded by `lock`: the largest range freed, and the two largest placed, the larger first. */
    uint64_t largest_freed_bytes;
    uint64_t largest_placed_bytes[2];

    /* Guarded by `device_lock`. */
    uint64_t reserved_bytes;
    uint64_t moved_page_count;
    uint64_t most_moved_pages; /* Zero until the first move. */
    bool limits_move_time;
    bool declines_when_scarce; /* Its owner can serve a block without it. */
    int64_t move_credit_ns;
    uint64_t move_credit_time_ns;
    struct {
        uint32_t key;
        uint32_t count;
    } repeats[TN_REPEAT_SLOTS];

    _Atomic uint32_t reservation_count; /* Entries ever used. */
    tn_reservation reservations[TN_MOST_RESERVATIONS];
} tn_pages;

/* Pages [first, end) of one segment. */
typedef struct tn_page_span {
    tn_segment *segment;
    uint64_t first;
    uint64_t end;
} tn_page_span;

static inline uint64_t tn_page_bit(uint64_t page) {
    return UINT64_C(1) << (page % 64);
}

static inline tn_page_word *tn_page_word_of(const tn_segment *segment, uint64_t page) {
    return &segment->table->words[page / 64];
}

static inline bool tn_page_is_backed(const tn_segment *segment, uint64_t page) {
    return (tn_page_word_of(segment, page)->backed & tn_page_bit(page)) != 0;
}

/* The bits of word `index` that lie in the span, which reaches into that word. */
static inline uint64_t tn_page_mask(tn_page_span span, uint64_t index) {
    uint64_t from_first = index == span.first / 64 ? UINT64_MAX << (span.first % 64) : UINT64_MAX;
    uint64_t to_last = index == (span.end - 1) / 64 ? UINT64_MAX >> (-span.end % 64) : UINT64_MAX;
    return from_first & to_last;
}

/* Runs its body with `index` at each word that the span, which is not empty, reaches into. */
#define TN_EACH_PAGE_WORD(index, span)                                                             \
    for (uint64_t index = (span).first / 64; (index) <= ((span).end - 1) / 64; (index)++)

static inline tn_page_span tn_pages_under(const tn_space *space, tn_segment *segment,
                                          uint64_t offset, uint64_t size_bytes) {
    unsigned shift = space->pages->page_shift;
    uint64_t start = offset - segment->origin;
    return (tn_page_span){segment, start >> shift, ((start + size_bytes - 1) >> shift) + 1};
}

extern const tn_space_calls tn_pages_calls;

/* `pages` is zeroed storage that lasts as long as the space. */
void tn_pages_initialize(tn_space *space, tn_pages *pages, bool allows_huge);

/* `lock` held. A large block may never be written, and cached pages under it would then be out of
 * use for good. So it gets fresh ones, which cost nothing, until blocks of a quarter of its size
 * recur: attention over twice the length takes four times the memory. */
static inline bool tn_pages_wants_fresh(const tn_space *space, const tn_request *request) {
    const tn_pages *pages = space->pages;
    return request->wants_fresh ||
           (request->span_bytes >= 32 * TN_MIB && space->device->is_host &&
            request->span_bytes >
                4 * tn_min(pages->largest_freed_bytes, pages->largest_placed_bytes[1]));
}

/* `lock` held. */
static inline void tn_pages_note_placed(tn_pages *pages, uint64_t size_bytes) {
    uint64_t *largest = pages->largest_placed_bytes;
    largest[1] = tn_max(largest[1], tn_min(largest[0], size_bytes));
    largest[0] = tn_max(largest[0], size_bytes);
}

/* `lock` held. */
void tn_pages_mark_used(tn_page_span span);
uint32_t tn_pages_take(tn_space *space, tn_request *request);
/* `lock` held. Frees a range and returns the free range that covers it. */
uint32_t tn_pages_release(tn_space *space, uint32_t id);
uint64_t tn_pages_count_cached(tn_space *space);
void tn_pages_check(tn_space *space);

/* The rest is called with `device_lock` held, and not `lock`. */

/* In reservation.c. */
TN_MUST_CHECK tn_status tn_pages_reserve(tn_space *space, const tn_request *request);
void tn_pages_unreserve_empty(tn_space *space);
/* Host only. Gives up the unused end of each reservation. */
void tn_pages_shed_addresses(tn_space *space);
void tn_pages_destroy(tn_space *space);

/* In grow.c. */
TN_MUST_CHECK tn_status tn_pages_grow(tn_space *space, tn_request *request, uint32_t *out_id);

/* In commit.c. Backs the `missing_count` unbacked pages of a span with new memory. */
TN_MUST_CHECK tn_status tn_pages_commit(tn_space *space, tn_page_span span, uint64_t missing_count);

/* In shrink.c. The first gives back the pages of word `index` in `mask`, none of which is
 * ready; the second up to `page_count` cached pages. */
TN_MUST_CHECK tn_status tn_pages_decommit(tn_space *space, tn_segment *segment, uint64_t index,
                                          uint64_t mask);
void tn_pages_drop(tn_space *space, uint64_t page_count);
void tn_pages_trim(tn_space *space, uint64_t keep_bytes);
bool tn_pages_age(tn_space *space);

/* In punch.c. Gives back the gaps in mostly free pages that have idled for `idle_ticks`. */
void tn_pages_punch(tn_space *space, tn_segment *segment, uint32_t idle_ticks);

/* The entry may be reused meanwhile, so its end is read on both sides of its start. */
static inline unsigned tn_reservation_holds(const tn_reservation *entry, uint64_t address) {
    unsigned holds = address < atomic_load(&entry->end);
    holds &= address >= atomic_load(&entry->start);
    return holds & (address < atomic_load(&entry->end));
}

/* Needs no lock, and has no branch that depends on the address: every free comes this way. */
static inline bool tn_pages_contains(const tn_pages *pages, uint64_t address) {
    unsigned found = 0;
    for (uint32_t i = atomic_load(&pages->reservation_count); i-- > 0;) {
        const tn_reservation *entry = &pages->reservations[i];
        found |= tn_reservation_holds(entry, address);
    }
    return found != 0;
}

/* Needs no lock. The segment that holds `address`, or NULL. */
static inline tn_segment *tn_pages_find_segment(const tn_pages *pages, uint64_t address) {
    for (uint32_t i = atomic_load(&pages->reservation_count); i-- > 0;) {
        const tn_reservation *entry = &pages->reservations[i];
        if (tn_reservation_holds(entry, address)) {
            return entry->segment;
        }
    }
    return NULL;
}

#endif
