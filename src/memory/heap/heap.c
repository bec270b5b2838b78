/* Starting the heap, and the path of a request through it. */
#include "memory/heap/heap.h"

#include "memory/check/arenas.h"
#include "memory/check/damage.h"
#include "memory/check/mode.h"
#include "memory/heap/budget.h"
#include "memory/heap/entry.h"
#include "memory/heap/figures.h"
#include "memory/heap/guarded.h"
#include "memory/heap/mapped.h"
#include "memory/heap/objects.h"
#include "memory/heap/small/glibc.h"

tn_large tn_heap;
_Thread_local volatile unsigned tn_thread_doing;

static const tn_heap_way *first_way;
static bool follows_cgroup;
static _Atomic uint64_t latest_held_bytes;

static void on_tick(bool is_last) {
    if (follows_cgroup) {
        tn_budget_relieve();
    }
    tn_small_tick(tn_heap_get_figures().held_bytes, is_last);
    tn_heap_show(true);
    tn_heap_publish();
}

bool tn_heap_start(const tn_heap_options *options) {
    if (tn_large_initialize(&tn_heap, &options->large) != TN_OK) {
        return false;
    }
    tn_heap.space.idle.on_tick = on_tick;
    first_way = tn_check_is_on() ? tn_guarded_way_start(&tn_heap.space) : &tn_large_way;
    follows_cgroup = options->follows_cgroup;
    tn_budget_initialize(options->cgroup_folder);
    return true;
}

static inline const tn_heap_way *find_way(const void *pointer) {
    if (tn_pages_contains(&tn_heap.pages, (uintptr_t)pointer)) {
        return &tn_large_way;
    }
    return tn_mapped_contains(pointer)  ? &tn_mapped_way
           : tn_arenas_contain(pointer) ? first_way
                                        : NULL;
}

bool tn_heap_contains(const void *pointer) {
    return find_way(pointer) != NULL && tn_unit_of(pointer) == 0;
}

tn_status tn_heap_route(tn_heap_call *call) {
    tn_space *space = &tn_heap.space;
    void *resized = call->resized;
    const tn_heap_way *way = resized == NULL ? first_way : find_way(resized);
    call->needed_bytes = 0;
    if (call->is_span) {
        return tn_large_serve_span(&tn_heap, call);
    }
    TN_TRY(tn_request_check(space, call->size_bytes, call->alignment_bytes));
    tn_status status = way == NULL ? TN_FAIL_NOT_LIVE(resized) : way->serve(space, call);
    if (status == TN_UNSUPPORTED) {
        call->resized = NULL;
        status = tn_mapped_way.serve(space, call);
        call->resized = resized;
        if (status == TN_OK && resized != NULL) {
            tn_large_move_out(&tn_heap, resized, call->result);
        }
    }
    return status;
}

tn_status tn_heap_serve(tn_heap_call call, void **out_block) {
    *out_block = NULL;
    TN_ENTER_OR_FAIL();
    call.growth_allowance_bytes = UINT64_MAX;
    bool is_forking = tn_heap_is_forking();
    tn_status status =
        follows_cgroup && !is_forking ? tn_budget_serve(&call) : tn_objects_route(&call);
    if (status == TN_LIMIT_EXCEEDED && !follows_cgroup && tn_objects_below_bytes != 0) {
        tn_objects_collect();
        status = tn_heap_route(&call);
    }
    if (status == TN_OK && !is_forking) {
        atomic_store_explicit(&latest_held_bytes, call.held_bytes, memory_order_relaxed);
        tn_small_note_held(call.held_bytes);
    } else if (status == TN_LIMIT_EXCEEDED) {
        tn_heap.shown->refusal_count++;
    }
    tn_heap_show(false);
    if (TN_UNLIKELY(tn_share_is_on) && status == TN_OK && !is_forking && !call.is_span) {
        tn_share_note_growth(call.held_bytes);
    }
    tn_heap_leave();
    *out_block = status == TN_OK ? call.result : NULL;
    return status;
}

void *tn_heap_allocate_warm(uint64_t size_bytes) {
    if (!tn_heap_enter()) {
        return NULL;
    }
    void *block = tn_large_allocate_warm(&tn_heap, size_bytes);
    tn_heap_leave();
    return block;
}

tn_status tn_heap_allocate(uint64_t size_bytes, uint64_t alignment_bytes, uint32_t flags,
                           void **out_block) {
    bool zeroed = (flags & TN_HOST_ZEROED) != 0;
    *out_block = !zeroed && alignment_bytes < TN_HOST_BLOCK_ALIGNMENT
                     ? tn_heap_allocate_warm(size_bytes)
                     : NULL;
    if (*out_block == NULL) {
        tn_heap_call call = {
            .size_bytes = size_bytes, .alignment_bytes = alignment_bytes, .zeroed = zeroed};
        TN_TRY(tn_heap_serve(call, out_block));
    }
    if ((flags & TN_HOST_HUGE_PAGES) != 0) {
        tn_heap_advise_huge(*out_block, size_bytes);
    }
    return TN_OK;
}

tn_status tn_heap_resize(void *block, uint64_t size_bytes, void **out_block) {
    return tn_heap_serve((tn_heap_call){.resized = block, .size_bytes = size_bytes}, out_block);
}

tn_heap_freed tn_heap_free(void *pointer, bool may_start_thread) {
    const tn_heap_way *way = find_way(pointer);
    if (way == NULL) {
        return TN_HEAP_FOREIGN;
    }
    if (!tn_heap_enter()) {
        return TN_HEAP_FREED;
    }
    bool was_live = way->release(&tn_heap.space, pointer, may_start_thread);
    if (TN_UNLIKELY(way != &tn_large_way)) {
        tn_heap_show(false);
    }
    tn_heap_leave();
    return was_live ? TN_HEAP_FREED : TN_HEAP_NOT_LIVE;
}

bool tn_heap_release(void *block) {
    bool was_live = tn_heap_free(block, true) == TN_HEAP_FREED;
    if (TN_UNLIKELY(!was_live)) {
        tn_damage_explain_release("a release", block);
    }
    return was_live;
}

uint64_t tn_heap_usable_bytes(const void *block) {
    const tn_heap_way *way = find_way(block);
    if (way == NULL || !tn_heap_enter()) {
        return 0;
    }
    uint64_t size_bytes = way->usable_bytes(&tn_heap.space, block);
    tn_heap_leave();
    return size_bytes;
}

uint64_t tn_heap_get_alignment(void) {
    return tn_heap.space.granule_bytes;
}

uint64_t tn_heap_recall_held_bytes(void) {
    return atomic_load_explicit(&latest_held_bytes, memory_order_relaxed);
}

bool tn_heap_is_interrupted(void) {
    return (tn_thread_doing & TN_THREAD_INSIDE) != 0;
}

bool tn_heap_is_forking(void) {
    return (tn_thread_doing & TN_THREAD_FORKING) != 0;
}
