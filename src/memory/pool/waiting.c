#include "memory/pool/waiting.h"

#include "base/os/poison.h"

enum {
    FIRST_CAPACITY = 256,
    /* Bounds on the search for reuse, so that a long list cannot slow a request. */
    MOST_CANDIDATES = 64,
    MOST_NEIGHBOURS = 32
};

bool tn_waiting_grow(tn_pool *pool) {
    uint64_t capacity = tn_max(FIRST_CAPACITY, 2 * (pool->holders + pool->waiting_count));
    tn_waiting *waiting = tn_os_table_allocate(capacity * sizeof *waiting);
    if (waiting == NULL) {
        return false;
    }
    for (uint32_t i = 0; i < pool->waiting_count; i++) {
        waiting[i] = pool->waiting[i];
    }
    tn_os_table_free(pool->waiting, pool->waiting_capacity * sizeof *waiting);
    pool->waiting = waiting;
    pool->waiting_capacity = capacity;
    return true;
}

void tn_waiting_add(tn_pool *pool, uint32_t id, const tn_point_set *points) {
    tn_range *range = tn_space_range(&pool->space, id);
    range->state = TN_RANGE_WAITING;
    range->previous = pool->waiting_count;
    pool->waiting[pool->waiting_count++] = (tn_waiting){.id = id, .points = *points};
    pool->space.waiting_bytes += range->value;
}

static void leave_list(tn_pool *pool, uint32_t id) {
    tn_range *range = tn_space_range(&pool->space, id);
    tn_waiting *entry = &pool->waiting[range->previous];
    *entry = pool->waiting[--pool->waiting_count];
    tn_space_range(&pool->space, entry->id)->previous = range->previous;
    pool->space.waiting_bytes -= range->value;
}

void tn_waiting_collect(tn_space *space) {
    tn_pool *pool = tn_pool_of(space);
    tn_spinlock_lock(&space->lock);
    bool any = pool->waiting_count > 0;
    tn_spinlock_unlock(&space->lock);
    if (!any) {
        return;
    }
    uint64_t epoch = tn_points_refresh();
    tn_spinlock_lock(&space->lock);
    for (uint32_t i = epoch == pool->collected_epoch ? 0 : pool->waiting_count; i-- > 0;) {
        tn_waiting *entry = &pool->waiting[i];
        uint32_t id = entry->id;
        tn_range *range = tn_space_range(space, id);
        tn_point_state state = tn_point_set_prune(&entry->points);
        if (state == TN_POINT_FAILED) {
            entry->set_aside = true;
            space->waiting_bytes -= range->value;
            range->value = 0;
        } else if (state != TN_POINT_PENDING) {
            if (space->poisons) {
                tn_poison(range->offset, range->size);
            }
            space->freed_bytes += range->size;
            leave_list(pool, id);
            space->calls->put(space, id);
        }
    }
    pool->collected_epoch = epoch;
    TN_DEBUG_CHECK(tn_pool_check(pool));
    tn_spinlock_unlock(&space->lock);
}

bool tn_waiting_find_earliest(tn_pool *pool, tn_point *out_point) {
    *out_point = (tn_point){0};
    tn_spinlock_lock(&pool->space.lock);
    for (uint32_t i = 0; i < pool->waiting_count; i++) {
        const tn_waiting *entry = &pool->waiting[i];
        for (uint32_t j = 0; j < entry->points.count && !entry->set_aside; j++) {
            tn_point point = entry->points.points[j];
            bool earlier = point.queue_id == out_point->queue_id && point.count < out_point->count;
            if ((out_point->queue_id == 0 || earlier) &&
                tn_point_peek(point) != TN_POINT_ABANDONED) {
                *out_point = point;
            }
        }
    }
    tn_spinlock_unlock(&pool->space.lock);
    return out_point->queue_id != 0;
}

static bool is_usable(const tn_pool *pool, uint32_t id, uint64_t queue_id) {
    const tn_range *range = tn_space_range(&pool->space, id);
    if (id == TN_RANGE_NONE || range->is_free || range->state != TN_RANGE_WAITING) {
        return range->is_free;
    }
    const tn_waiting *entry = &pool->waiting[range->previous];
    return !entry->set_aside && entry->points.count == 1 &&
           entry->points.points[0].queue_id == queue_id;
}

/* The place at the start of the gap that holds the waiting range `id`; no place if it is short. */
static tn_place measure_gap(const tn_pool *pool, const tn_request *request, uint32_t id) {
    uint32_t first = id;
    uint32_t last = id;
    for (int i = 0; i < MOST_NEIGHBOURS; i++) {
        uint32_t before = tn_space_range(&pool->space, first)->before;
        uint32_t after = tn_space_range(&pool->space, last)->after;
        bool widens_down = is_usable(pool, before, request->queue_id);
        bool widens_up = is_usable(pool, after, request->queue_id);
        if (!widens_down && !widens_up) {
            break;
        }
        first = widens_down ? before : first;
        last = widens_up ? after : last;
    }
    uint64_t start = tn_space_range(&pool->space, first)->offset;
    uint64_t end =
        tn_space_range(&pool->space, last)->offset + tn_space_range(&pool->space, last)->size;
    bool fits = (start & (request->alignment_bytes - 1)) == 0 && end - start >= request->span_bytes;
    return (tn_place){fits ? first : TN_RANGE_NONE, start, end - start};
}

static bool stays_within_limit(const tn_space *space, const tn_request *request,
                               const tn_place *place) {
    uint64_t end = place->offset + request->span_bytes;
    uint64_t used_bytes =
        space->live_bytes + space->waiting_bytes + space->promised_bytes + request->size_bytes;
    for (uint32_t id = place->id; id != TN_RANGE_NONE && tn_space_range(space, id)->offset < end;
         id = tn_space_range(space, id)->after) {
        const tn_range *range = tn_space_range(space, id);
        used_bytes -= range->is_free ? 0 : tn_min(range->value, end - range->offset);
    }
    return used_bytes <= space->limit_bytes;
}

/* Frees the waiting ranges under the place, which ends up inside one free range. */
static void clear_place(tn_pool *pool, tn_request *request, tn_place *place) {
    uint64_t end = place->offset + request->span_bytes;
    for (uint32_t id = place->id;
         id != TN_RANGE_NONE && tn_space_range(&pool->space, id)->offset < end;
         id = tn_space_range(&pool->space, id)->after) {
        tn_range *range = tn_space_range(&pool->space, id);
        if (!range->is_free) {
            tn_point_set points = pool->waiting[range->previous].points;
            request->inherited.queue_id = request->queue_id;
            request->inherited.count = tn_max(request->inherited.count, points.points[0].count);
            leave_list(pool, id);
            if (range->offset + range->size > end) {
                uint32_t rest = tn_ranges_split(&pool->space.ranges, id, end - range->offset);
                tn_space_range(&pool->space, rest)->value = tn_excess(range->value, range->size);
                tn_waiting_add(pool, rest, &points);
            }
            id = tn_ranges_release(&pool->space.ranges, id);
        }
        place->id = id;
    }
}

bool tn_waiting_reuse(tn_space *space, tn_request *request, tn_place_test is_ready,
                      tn_place *place) {
    tn_pool *pool = tn_pool_of(space);
    if (pool->waiting_count == 0 || !tn_ranges_prepare(&space->ranges, 3)) {
        return false;
    }
    bool found = false;
    for (uint32_t i = (uint32_t)tn_excess(pool->waiting_count, MOST_CANDIDATES);
         i < pool->waiting_count; i++) {
        if (!is_usable(pool, pool->waiting[i].id, request->queue_id) ||
            tn_space_range(space, pool->waiting[i].id)->lane != tn_request_lane(space, request)) {
            continue;
        }
        tn_place gap = measure_gap(pool, request, pool->waiting[i].id);
        bool is_tighter = place->id == TN_RANGE_NONE || gap.gap_bytes <= place->gap_bytes;
        if (gap.id != TN_RANGE_NONE && is_tighter && stays_within_limit(space, request, &gap) &&
            is_ready(space, request, &gap)) {
            *place = gap;
            found = true;
        }
    }
    if (found) {
        clear_place(pool, request, place);
    }
    return found;
}
