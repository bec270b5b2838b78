/* The process's one host heap, with the manners of malloc. A request passes the guard against
 * re-entry and the budget, and is then served in one of three ways: on pages, as a mapping of its
 * own, or guarded. Small objects are in objects.h. Nothing here calls malloc, and every call is
 * thread-safe.
 *
 * A signal handler may interrupt its thread inside the heap. Its requests then fail with
 * TN_UNAVAILABLE, and its other calls do nothing. */
#ifndef TN_MEMORY_HEAP_HEAP_H
#define TN_MEMORY_HEAP_HEAP_H

#include "memory/heap/host_table.h"
#include "memory/heap/large/large.h"
#include "memory/heap/share/share.h"
#include "memory/heap/small/classes.h"

#pragma GCC visibility push(hidden)

enum {
    /* From this size a request is a large block. Lower gains nothing on real workloads. */
    TN_LARGE_BYTES = TN_MOST_SMALL_BYTES
};

typedef struct tn_heap_options {
    tn_large_options large;
    bool follows_cgroup;       /* Grow only into the room that the cgroup has at that moment. */
    const char *cgroup_folder; /* NULL for the process's own. */
} tn_heap_options;

/* Once, before any other thread uses the heap. */
bool tn_heap_start(const tn_heap_options *options);

/* After that, and before the program has other threads. See share/share.h. */
void tn_heap_start_sharing(const tn_share_options *options, char key[TN_BOARD_KEY_BYTES]);

/* Brings sharing's thread back after a fork or a pause. */
void tn_heap_carry_on_sharing(void);

/* Registers the heap's fork handlers, before or after the start. If it is called again, the later
 * ones do the work, and so run before any that came between. */
bool tn_heap_watch_forks(bool serves_malloc);

/* A plain allocation from memory that is ready, or NULL if it takes tn_heap_allocate. */
void *tn_heap_allocate_warm(uint64_t size_bytes);

/* The host table's calls of the same names. `contains` takes no lock, and works before the start.
 */
TN_MUST_CHECK tn_status tn_heap_allocate(uint64_t size_bytes, uint64_t alignment_bytes,
                                         uint32_t flags, void **out_block);
TN_MUST_CHECK tn_status tn_heap_resize(void *block, uint64_t size_bytes, void **out_block);
bool tn_heap_release(void *block);
bool tn_heap_contains(const void *pointer);
TN_MUST_CHECK tn_status tn_heap_get_stats(tn_pool_stats *stats);
TN_MUST_CHECK tn_status tn_heap_set_limit(uint64_t limit_bytes);
tn_status tn_heap_trim(uint64_t keep_bytes, uint64_t *out_released_bytes);
uint64_t tn_heap_get_alignment(void);
TN_MUST_CHECK tn_status tn_heap_get_pressure(double *out_pressure);
TN_MUST_CHECK tn_status tn_heap_share_now(uint64_t *out_shared_bytes);

/* The table of those, given the calls that its owner may wrap. */
#define TN_HEAP_TABLE(...)                                                                         \
    {                                                                                              \
        .struct_size = sizeof(tn_host_table), .version = TN_HOST_TABLE_VERSION,                    \
        .get_message = tn_status_message, .contains = tn_heap_contains,                            \
        .get_stats = tn_heap_get_stats, .set_limit = tn_heap_set_limit, .trim = tn_heap_trim,      \
        .get_alignment = tn_heap_get_alignment, .get_pressure = tn_heap_get_pressure,              \
        .share = tn_heap_share_now, __VA_ARGS__                                                    \
    }

typedef enum tn_heap_freed {
    TN_HEAP_FREED,
    TN_HEAP_NOT_LIVE,
    TN_HEAP_FOREIGN
} tn_heap_freed;

tn_heap_freed tn_heap_free(void *pointer, bool may_start_thread);

/* Zero if `block` is not live. */
uint64_t tn_heap_usable_bytes(const void *block);

/* What the heap held after the latest request that may have made it grow. Takes no lock. */
uint64_t tn_heap_recall_held_bytes(void);

/* What this thread was doing when a signal or fork handler came to ask. */
bool tn_heap_is_interrupted(void);
bool tn_heap_is_forking(void);

/* What the program asks of the system. Marking page attributes is safe in a signal handler. Advice
 * returns false if it is the system's to take. A moved page would lose the lock of mlockall. */
void tn_heap_mark_altered(const void *start, uint64_t size_bytes);
bool tn_heap_advise_huge(const void *start, uint64_t size_bytes);
void tn_heap_stop_moves(void);
void tn_heap_shed_addresses(void);

/* Call after the system has dropped pages for the program, so that shared ones are zeros too. Safe
 * in a signal handler. */
void tn_heap_discard_shared(void *start, uint64_t size_bytes);
bool tn_heap_may_be_shared(const void *address);

/* Ends the heap's threads and gives back what they would have. If it returns true, resume follows.
 */
bool tn_heap_pause(void);
void tn_heap_resume(void);

#pragma GCC visibility pop

#endif
