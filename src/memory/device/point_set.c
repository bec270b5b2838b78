#include "memory/device/point.h"

tn_point_state tn_point_set_prune(tn_point_set *set) {
    bool failed = false;
    bool pending = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        tn_point_state state = tn_point_peek(set->points[i]);
        failed |= state == TN_POINT_FAILED;
        pending |= state == TN_POINT_PENDING;
        if (state != TN_POINT_COMPLETE) {
            set->points[kept++] = set->points[i];
        }
    }
    set->count = kept;
    if (kept == 0) {
        return TN_POINT_COMPLETE;
    }
    if (failed) {
        return TN_POINT_FAILED;
    }
    return pending ? TN_POINT_PENDING : TN_POINT_ABANDONED;
}

bool tn_point_set_add(tn_point_set *set, tn_point point) {
    if (tn_point_peek(point) == TN_POINT_COMPLETE) {
        return true;
    }
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->points[i].queue_id == point.queue_id) {
            if (point.count > set->points[i].count) {
                set->points[i] = point;
            }
            return true;
        }
    }
    if (set->count == TN_POINT_SET_CAPACITY) {
        tn_point_set_prune(set);
    }
    if (set->count == TN_POINT_SET_CAPACITY) {
        return false;
    }
    set->points[set->count++] = point;
    return true;
}
