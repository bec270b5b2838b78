#include "agent/hooks/request.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>

#include "agent/events/recorder.h"
#include "agent/hooks/refusal.h"
#include "agent/hooks/sampled.h"
#include "agent/process/next.h"
#include "agent/process/process_tree.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "agent/snapshot/why.h"
#include "memory/check/damage.h"
#include "memory/device/host/pages.h"
#include "memory/heap/budget.h"

enum {
    LOADER_SPAN_BYTES = 256 * 1024,
    GLIBC_ARENA_BYTES = 64 * 1024 * 1024
};

_Atomic uintptr_t tn_hook_alignment_mask = TN_HOST_BLOCK_ALIGNMENT - 1;
_Atomic size_t tn_hook_small_below_bytes;
static const tn_host_watcher *_Atomic watcher;

static _Noreturn void abort_on_bad_block(const char *call, const void *pointer) {
    if (!tn_damage_explain_release(call, pointer)) {
        tn_say("%s(%p): not a live block; it may have been freed twice", call, pointer);
    }
    abort();
}

static void note_allocation(void *block, uint64_t size_bytes) {
    const tn_host_watcher *told = atomic_load_explicit(&watcher, memory_order_relaxed);
    tn_heap_publish();
    tn_recorder_object_made(TN_OBJECT_BLOCK, (uintptr_t)block, size_bytes);
    if (told != NULL) {
        told->on_allocate(block, size_bytes);
    }
}

/* Before the block can be reused. */
static void note_release(void *block) {
    const tn_host_watcher *told = atomic_load_explicit(&watcher, memory_order_relaxed);
    if (told != NULL) {
        told->on_release(block);
    }
    tn_recorder_object_released(TN_OBJECT_BLOCK, (uintptr_t)block);
}

static bool start(void) {
    if (!tn_state_is_on()) {
        tn_hook_start();
    }
    return tn_state_is_on();
}

static void report(tn_status status, uint64_t size_bytes) {
    const char *unreadable = tn_budget_take_unreadable();
    if (unreadable != NULL) {
        tn_say("--limit auto has no effect: cannot read a memory cgroup in %s", unreadable);
    }
    if (status == TN_OK) {
        tn_tree_note_growth();
        tn_why_note_request();
    } else if (status == TN_LIMIT_EXCEEDED) {
        tn_refusal_explain(size_bytes);
    }
}

/* A resize may free the old address for another thread at any point, so that is noted first. */
__attribute__((noinline)) static tn_status serve(void *resized, uint64_t size_bytes,
                                                 uint64_t alignment_bytes, uint32_t flags,
                                                 void **out_block) {
    if (!start()) {
        return TN_UNAVAILABLE;
    }
    int saved_errno = errno;
    bool is_watched = !tn_state_is_unwatched() && !tn_heap_is_interrupted();
    if (is_watched && resized != NULL) {
        note_release(resized);
    }
    tn_status status = resized != NULL
                           ? tn_heap_resize(resized, size_bytes, out_block)
                           : tn_heap_allocate(size_bytes, alignment_bytes, flags, out_block);
    report(status, size_bytes);
    if (is_watched && status == TN_OK) {
        note_allocation(*out_block, size_bytes);
    } else if (is_watched && resized != NULL && status != TN_INVALID_ARGUMENT) {
        note_allocation(resized, tn_heap_usable_bytes(resized));
    }
    errno = saved_errno;
    return status;
}

/* Whether glibc is not to try. Out of addresses it would fail too, but first make an arena that it
 * never gives back, since the process has our thread. */
static bool is_refusal(tn_status status, uint64_t size_bytes) {
    bool lacks_addresses = status == TN_OUT_OF_MEMORY && size_bytes >= GLIBC_ARENA_BYTES &&
                           tn_os_address_limit_bytes() != UINT64_MAX;
    return status == TN_LIMIT_EXCEEDED || lacks_addresses ||
           (tn_state_is_on() && size_bytes > TN_HOST_MOST_BYTES);
}

__attribute__((noinline)) static tn_hook_result serve_small(size_t size, bool is_span) {
    int saved_errno = errno;
    void *block = NULL;
    tn_status status = is_span ? tn_objects_take_span(size, &block)
                               : tn_objects_allocate(tn_class_of(size), &block);
    report(status, size);
    errno = saved_errno;
    return (tn_hook_result){block, status == TN_LIMIT_EXCEEDED};
}

tn_hook_result tn_hook_take_span(size_t size) {
    return serve_small(size, true);
}

tn_hook_result tn_hook_allocate_small(size_t size, size_t alignment) {
    if (size >= atomic_load_explicit(&tn_objects_below_bytes, memory_order_acquire)) {
        return (tn_hook_result){0};
    }
    size = tn_round_up(tn_max(size, 1), tn_max(alignment, 1));
    void *object = tn_cache_take(tn_class_of(size));
    return object != NULL ? (tn_hook_result){object, false} : serve_small(size, false);
}

tn_hook_result tn_hook_allocate(size_t size, size_t alignment, bool zeroed) {
    if (size < TN_LARGE_BYTES) {
        if (alignment <= TN_UNIT_BYTES) {
            return tn_hook_is_small(size) ? tn_hook_allocate_small(size, alignment)
                                          : (tn_hook_result){0};
        }
        if (tn_objects_below_bytes == 0) {
            return (tn_hook_result){0};
        }
        size = TN_LARGE_BYTES;
    }
    if (TN_LIKELY(tn_state_is_unwatched() && alignment < TN_HOST_BLOCK_ALIGNMENT && !zeroed)) {
        void *block = tn_heap_allocate_warm(size);
        if (TN_LIKELY(block != NULL)) {
            return (tn_hook_result){block, false};
        }
    }
    void *block = NULL;
    tn_status status = serve(NULL, size, alignment, zeroed ? TN_HOST_ZEROED : 0, &block);
    return (tn_hook_result){block, is_refusal(status, size)};
}

tn_hook_result tn_hook_resize(void *block, size_t size) {
    void *result = NULL;
    tn_status status = serve(block, size, 0, 0, &result);
    if (status == TN_INVALID_ARGUMENT) {
        abort_on_bad_block("realloc", block);
    }
    return (tn_hook_result){result, is_refusal(status, size) || status == TN_UNAVAILABLE};
}

/* The loader frees thread-local storage under a lock that starting a thread needs. */
static inline bool is_loader(const void *caller) {
    return (uintptr_t)caller - _r_debug.r_ldbase < LOADER_SPAN_BYTES;
}

__attribute__((noinline)) static void free_small(void *pointer, size_t unit, const void *caller) {
    int saved_errno = errno;
    if (!tn_object_is_live(pointer, unit) || tn_cache_took_last(pointer, unit)) {
        abort_on_bad_block("free", pointer);
    }
    if (!tn_cache_put(pointer, unit) &&
        !tn_objects_free(pointer, tn_unit_class(unit), !is_loader(caller))) {
        tn_say("free(%p): a block of this size was written to after it was freed", pointer);
        abort();
    }
    errno = saved_errno;
}

bool tn_hook_free(void *pointer, const void *caller) {
    size_t unit = tn_unit_of(pointer);
    if (unit != 0) {
        pointer = tn_sampled_release(pointer, unit);
        unit = tn_unit_of(pointer);
        free_small(pointer, unit, caller);
        return true;
    }
    bool is_watched = !tn_state_is_unwatched() && tn_heap_contains(pointer);
    int saved_errno = errno;
    if (TN_UNLIKELY(is_watched)) {
        note_release(pointer);
    }
    tn_heap_freed freed = tn_heap_free(pointer, !is_loader(caller));
    if (TN_UNLIKELY(freed == TN_HEAP_NOT_LIVE)) {
        abort_on_bad_block("free", pointer);
    }
    if (TN_UNLIKELY(is_watched)) {
        tn_heap_publish();
    }
    errno = saved_errno;
    return freed == TN_HEAP_FREED || tn_next_is_early_block(pointer);
}

/* Zero if it is not live. */
static size_t measure_small(const char *object, size_t unit) {
    const char *slot =
        tn_object_is_live(object, unit) ? object : tn_sampled_find_slot(object, unit);
    return slot == NULL ? 0 : tn_class_bytes(tn_unit_class(unit)) - (size_t)(object - slot);
}

size_t tn_hook_usable_size(const void *block) {
    size_t unit = tn_unit_of(block);
    size_t size = unit != 0                  ? measure_small(block, unit)
                  : tn_heap_is_interrupted() ? TN_LARGE_BYTES
                                             : tn_heap_usable_bytes(block);
    if (size == 0) {
        abort_on_bad_block("realloc or malloc_usable_size", block);
    }
    return size;
}

/* Through the table, a linked libtenure and the Python module take the same path as malloc, so
 * their blocks are limited, recorded and checked alike. */

static tn_status allocate(uint64_t size_bytes, uint64_t alignment_bytes, uint32_t flags,
                          void **out_block) {
    return serve(NULL, size_bytes, alignment_bytes, flags, out_block);
}

static tn_status resize(void *block, uint64_t size_bytes, void **out_block) {
    return serve(block, size_bytes, 0, 0, out_block);
}

static bool release(void *block) {
    int saved_errno = errno;
    if (!tn_state_is_unwatched() && tn_heap_usable_bytes(block) != 0) {
        note_release(block);
    }
    bool was_live = tn_heap_release(block);
    tn_heap_publish();
    errno = saved_errno;
    return was_live;
}

static void watch(const tn_host_watcher *new_watcher) {
    atomic_store(&watcher, new_watcher);
    tn_state_begin_watching();
}

TN_INTERPOSE const tn_host_table tenure_host_table =
    TN_HEAP_TABLE(.start = start, .allocate = allocate, .resize = resize, .release = release,
                  .watch = watch);
