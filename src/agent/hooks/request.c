#include "agent/hooks/request.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "agent/events/recorder.h"
#include "agent/hooks/host_table.h"
#include "agent/process/next.h"
#include "agent/process/process_tree.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "memory/check/damage.h"
#include "memory/heap/budget.h"
#include "memory/heap/small/glibc.h"

enum {
    FREE_REFUSAL_LINES = 20,
    LOADER_SPAN_BYTES = 256 * 1024
};

_Atomic uintptr_t tn_large_alignment_mask = TN_LARGE_ALIGNMENT - 1;

static _Noreturn void abort_on_bad_block(const char *call, const void *pointer) {
    if (!tn_damage_explain_release(call, pointer)) {
        tn_say("%s(%p): not a live block; it may have been freed twice", call, pointer);
    }
    abort();
}

/* One request may be refused several times on its way through operator new, and gets one line. A
 * program that retries for ever gets a line a second after the first few. */
static void explain_refusal(uint64_t size_bytes) {
    static _Atomic uint64_t line_count;
    static _Atomic uint64_t last_line_ns;
    static _Thread_local uint64_t last_request;
    uint64_t request = size_bytes ^ (tn_heap_get_figures(&tn_state.heap).allocation_count << 40);
    bool is_new = request != last_request;
    last_request = request;
    uint64_t now_ns = tn_os_now_ns();
    if ((is_new && atomic_fetch_add(&line_count, 1) < FREE_REFUSAL_LINES) ||
        now_ns - atomic_load(&last_line_ns) > 1000 * TN_NS_PER_MS) {
        atomic_store(&last_line_ns, now_ns);
        tn_say("%s (%s)", tn_status_message(),
               tn_state.settings.limit_is_auto ? "--limit auto" : "raise --limit");
    }
}

static tn_large_result serve(tn_heap_call call) {
    if (!tn_state_enter()) {
        return (tn_large_result){.is_refused = call.resized != NULL};
    }
    int saved_errno = errno;
    call.growth_allowance_bytes = UINT64_MAX;
    tn_status status = tn_state.settings.limit_is_auto && !tn_state_is_forking()
                           ? tn_budget_serve(&call)
                           : tn_heap_serve(&tn_state.heap, &call);
    if (status == TN_LIMIT_EXCEEDED) {
        explain_refusal(call.size_bytes);
    }
    if (status == TN_OK) {
        tn_small_heap_note_held(call.held_bytes);
        tn_tree_note_held(call.held_bytes);
    }
    tn_state_leave();
    if (status == TN_INVALID_ARGUMENT && call.resized != NULL) {
        abort_on_bad_block("realloc", call.resized);
    }
    errno = saved_errno;
    bool is_impossible = call.size_bytes > tn_state.heap.device.max_allocation_bytes;
    return (tn_large_result){status == TN_OK ? call.result : NULL,
                             status == TN_LIMIT_EXCEEDED || is_impossible};
}

static void note_allocation(void *block, uint64_t size_bytes) {
    tn_recorder_note_pool();
    tn_recorder_object_made(TN_OBJECT_BLOCK, (uintptr_t)block, size_bytes);
    tn_watcher_note_allocation(block, size_bytes);
}

static void note_release(void *block) {
    tn_watcher_note_release(block);
    tn_recorder_object_released(TN_OBJECT_BLOCK, (uintptr_t)block);
}

/* A resize may free the old address for another thread at any point, so that is noted first. */
static tn_large_result serve_watched(tn_heap_call call) {
    if (call.resized != NULL) {
        note_release(call.resized);
    }
    tn_large_result result = serve(call);
    if (result.block != NULL) {
        note_allocation(result.block, call.size_bytes);
    } else if (call.resized != NULL) {
        note_allocation(call.resized, tn_large_usable_size(call.resized));
    }
    return result;
}

__attribute__((noinline)) static tn_large_result serve_slowly(size_t size, size_t alignment,
                                                              bool zeroed, void *resized) {
    if (!tn_state_is_on()) {
        tn_state_start();
        if (!tn_state_is_on()) {
            return (tn_large_result){0};
        }
    }
    tn_heap_call call = {
        .resized = resized, .size_bytes = size, .alignment_bytes = alignment, .zeroed = zeroed};
    bool is_interrupting = (tn_thread_doing & TN_THREAD_INSIDE) != 0;
    return tn_state_is_unwatched() || is_interrupting ? serve(call) : serve_watched(call);
}

tn_large_result tn_large_allocate(size_t size, size_t alignment, bool zeroed) {
    if (TN_LIKELY(tn_state_is_unwatched() && alignment < TN_LARGE_ALIGNMENT && !zeroed &&
                  tn_state_enter())) {
        void *block = tn_heap_allocate_warm(&tn_state.heap, size);
        tn_state_leave();
        if (TN_LIKELY(block != NULL)) {
            return (tn_large_result){block, false};
        }
    }
    return serve_slowly(size, alignment, zeroed, NULL);
}

tn_large_result tn_large_resize(void *block, size_t size) {
    return serve_slowly(size, 0, false, block);
}

bool tn_large_owns(const void *pointer) {
    return tn_state_is_on() && tn_heap_contains(&tn_state.heap, pointer);
}

__attribute__((always_inline)) static inline void release(void *pointer, const void *caller) {
    /* The loader frees thread-local storage under a lock that starting a thread needs. */
    static _Atomic uintptr_t loader_start;
    uintptr_t loader = atomic_load_explicit(&loader_start, memory_order_relaxed);
    if (TN_UNLIKELY(loader == 0)) {
        loader = getauxval(AT_BASE) | 1;
        atomic_store_explicit(&loader_start, loader, memory_order_relaxed);
    }
    if (!tn_state_enter()) {
        return;
    }
    int saved_errno = errno;
    bool was_live =
        tn_heap_free(&tn_state.heap, pointer, (uintptr_t)caller - loader >= LOADER_SPAN_BYTES);
    tn_state_leave();
    if (TN_UNLIKELY(!was_live)) {
        abort_on_bad_block("free", pointer);
    }
    errno = saved_errno;
}

__attribute__((noinline)) static bool free_slowly(void *pointer, const void *caller) {
    if (!tn_large_owns(pointer)) {
        return tn_next_is_early_block(pointer);
    }
    note_release(pointer);
    release(pointer, caller);
    tn_recorder_note_pool();
    return true;
}

bool tn_large_free(void *pointer, const void *caller) {
    if (TN_UNLIKELY(!tn_state_is_unwatched())) {
        return free_slowly(pointer, caller);
    }
    if (!tn_heap_contains(&tn_state.heap, pointer)) {
        return tn_next_is_early_block(pointer);
    }
    release(pointer, caller);
    return true;
}

size_t tn_large_usable_size(const void *block) {
    if (!tn_state_enter()) {
        return TN_LARGE_BYTES;
    }
    size_t size = tn_heap_usable_bytes(&tn_state.heap, block);
    tn_state_leave();
    if (size == 0) {
        abort_on_bad_block("realloc or malloc_usable_size", block);
    }
    return size;
}
