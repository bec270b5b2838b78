#include "memory/heap/objects.h"

#include "memory/heap/entry.h"

/* Caches and scattered free objects may then pin enough for the idle thread to look. */
#define GIVEN_PER_WAKE_BYTES (4 * TN_MIB)

_Atomic size_t tn_objects_below_bytes;
static atomic_bool is_collection_due;
static _Thread_local uint64_t given_since_wake_bytes;

/* Returns false for damage. */
static bool settle(tn_surplus surplus, bool may_start_thread) {
    while (surplus.empty_spans != NULL) {
        tn_free_object *span = surplus.empty_spans;
        surplus.empty_spans = span->next;
        tn_large_way.release(&tn_heap.space, span, may_start_thread && surplus.empty_spans == NULL);
    }
    given_since_wake_bytes += surplus.given_bytes;
    if (may_start_thread && given_since_wake_bytes >= GIVEN_PER_WAKE_BYTES) {
        given_since_wake_bytes = 0;
        is_collection_due = true;
        tn_spinlock_lock(&tn_heap.space.lock);
        tn_idle_request_tick(&tn_heap.space);
        tn_way_unlock_after_release(&tn_heap.space);
    }
    return !surplus.is_damaged;
}

void tn_objects_collect(void) {
    tn_surplus surplus = {0};
    if (tn_objects_below_bytes != 0) {
        tn_caches_empty(&surplus);
        settle(surplus, false);
    }
}

tn_status tn_objects_route(tn_heap_call *call) {
    uint64_t allowance_bytes = call->growth_allowance_bytes;
    if (!atomic_load_explicit(&is_collection_due, memory_order_relaxed)) {
        return tn_heap_route(call);
    }
    call->growth_allowance_bytes = 0;
    tn_status status = tn_heap_route(call);
    call->growth_allowance_bytes = allowance_bytes;
    if (call->needed_bytes == 0) {
        return status;
    }
    is_collection_due = false;
    tn_objects_collect();
    if (!call->is_span) {
        tn_large_punch_spans(&tn_heap);
    }
    return tn_heap_route(call);
}

static void collect_for_tick(void) {
    if (tn_heap_enter()) {
        tn_objects_collect();
        tn_heap_leave();
    }
}

static void end_thread(void *unused) {
    (void)unused;
    if (tn_heap_enter()) {
        tn_surplus surplus = {0};
        tn_cache_end(&surplus);
        settle(surplus, true);
        tn_heap_leave();
    }
    tn_idle_note_thread_end();
}

void tn_objects_start(void) {
    if (tn_caches_start(end_thread)) {
        tn_heap.space.idle.before_tick = collect_for_tick;
        tn_objects_below_bytes = TN_MOST_SMALL_BYTES;
    }
}

tn_status tn_objects_take_span(uint64_t size_bytes, void **out_start) {
    return tn_heap_serve((tn_heap_call){.size_bytes = size_bytes, .is_span = true}, out_start);
}

static tn_status refill(size_t size_class, void *new_span, void **out_object) {
    TN_ENTER_OR_FAIL();
    tn_surplus surplus = {0};
    *out_object = tn_cache_refill(size_class, new_span, &surplus);
    if (*out_object == NULL && new_span != NULL) {
        tn_large_way.release(&tn_heap.space, new_span, false);
    }
    settle(surplus, false);
    tn_heap_leave();
    return TN_OK;
}

tn_status tn_objects_allocate(size_t size_class, void **out_object) {
    TN_TRY(refill(size_class, NULL, out_object));
    if (*out_object == NULL) {
        void *span = NULL;
        TN_TRY(tn_objects_take_span(tn_class_span_bytes(size_class), &span));
        TN_TRY(refill(size_class, span, out_object));
    }
    return *out_object != NULL ? TN_OK : TN_FAIL_BOOKKEEPING();
}

bool tn_objects_free(void *pointer, size_t size_class, bool may_start_thread) {
    if (!tn_heap_enter()) {
        return true;
    }
    tn_surplus surplus = {0};
    tn_cache_spill(pointer, size_class, &surplus);
    bool is_sound = settle(surplus, may_start_thread);
    tn_heap_leave();
    return is_sound;
}
