/* Releases that wait for points.
 *
 * Each is filed under one unsettled point, which is moved to the front of its set, in a skew heap
 * of that point's slot. So a collection looks at one item per queue, and at those that are due. */

#include "memory/device/point_slot.h"

/* Grows whenever a collected item has been run or filed again. */
static _Atomic uint64_t handled_count;
static _Atomic uint64_t filed_count;
static _Thread_local unsigned collection_depth;

static bool is_settled(tn_point_state state) {
    return state == TN_POINT_COMPLETE || state == TN_POINT_ABANDONED;
}

static tn_deferred *merge(tn_deferred *a, tn_deferred *b) {
    tn_deferred *root = NULL;
    tn_deferred **link = &root;
    while (a != NULL && b != NULL) {
        bool a_first = a->points.points[0].count <= b->points.points[0].count;
        tn_deferred *first = a_first ? a : b;
        b = a_first ? b : a;
        a = first->other;
        first->other = first->next;
        *link = first;
        link = &first->next;
    }
    *link = a != NULL ? a : b;
    return root;
}

/* False if `point` has settled. That is checked under the lock, so that a collection which follows
 * the settling cannot miss the item. */
static bool file_under(tn_deferred *deferred, tn_point point) {
    tn_slot *slot = tn_slot_of(point.queue_id);
    if (tn_slot_is_forked(slot)) {
        return true; /* It never settles here, and the lock may be held for good. */
    }
    tn_mutex_lock(&slot->deferred_lock);
    bool filed = !is_settled(tn_point_peek(point));
    if (filed) {
        deferred->next = NULL;
        deferred->other = NULL;
        slot->deferred = merge(slot->deferred, deferred);
        atomic_fetch_add(&filed_count, 1);
    }
    tn_mutex_unlock(&slot->deferred_lock);
    return filed;
}

void tn_defer(tn_deferred *deferred) {
    tn_point *points = deferred->points.points;
    for (uint32_t i = 0; i < deferred->points.count; i++) {
        tn_point point = points[i];
        if (is_settled(tn_point_update(point))) {
            continue;
        }
        points[i] = points[0];
        points[0] = point;
        if (file_under(deferred, point)) {
            return;
        }
    }
    deferred->run(deferred);
}

/* Appends the slot's due items to a list, and returns the list's new end. */
static tn_deferred **take_due(tn_slot *slot, tn_deferred **end) {
    tn_mutex_lock(&slot->deferred_lock);
    while (slot->deferred != NULL && is_settled(tn_point_peek(slot->deferred->points.points[0]))) {
        tn_deferred *due = slot->deferred;
        slot->deferred = merge(due->next, due->other);
        atomic_fetch_add(&slot->collected_count, 1);
        atomic_fetch_sub(&filed_count, 1);
        due->next = NULL;
        *end = due;
        end = &due->next;
    }
    tn_mutex_unlock(&slot->deferred_lock);
    return end;
}

/* All that is due is taken before any of it runs, so callbacks that collect do not nest deeply. */
void tn_collect(void) {
    TN_KEEP_MESSAGE();
    tn_points_refresh();
    tn_deferred *due = NULL;
    tn_deferred **end = &due;
    uint32_t used = atomic_load(&tn_slots_used);
    for (uint32_t index = 0; index < used; index++) {
        if (!tn_slot_is_forked(&tn_slots[index])) {
            end = take_due(&tn_slots[index], end);
        }
    }
    collection_depth++;
    while (due != NULL) {
        tn_deferred *next = due->next;
        tn_slot *slot = tn_slot_of(due->points.points[0].queue_id);
        tn_defer(due);
        atomic_fetch_add(&handled_count, 1);
        atomic_fetch_sub(&slot->collected_count, 1);
        due = next;
    }
    collection_depth--;
}

void tn_deferred_collect_if_any(void) {
    if (atomic_load_explicit(&filed_count, memory_order_relaxed) != 0) {
        tn_collect();
    }
}

bool tn_deferred_find_pending(tn_point *out_point) {
    bool found = false;
    bool is_moving = false;
    uint64_t handled_before = atomic_load(&handled_count);
    uint32_t used = atomic_load(&tn_slots_used);
    for (uint32_t index = 0; index < used && !found; index++) {
        tn_slot *slot = &tn_slots[index];
        if (tn_slot_is_forked(slot)) {
            continue;
        }
        tn_mutex_lock(&slot->deferred_lock);
        if (slot->deferred != NULL) {
            *out_point = slot->deferred->points.points[0];
            found = tn_point_peek(*out_point) != TN_POINT_FAILED;
        }
        is_moving = is_moving || atomic_load(&slot->collected_count) != 0;
        tn_mutex_unlock(&slot->deferred_lock);
    }
    if (found) {
        return true;
    }
    /* A callback would be waiting for itself. */
    *out_point = (tn_point){0};
    return collection_depth == 0 && (is_moving || atomic_load(&handled_count) != handled_before);
}
