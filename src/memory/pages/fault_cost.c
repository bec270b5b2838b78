#include "memory/pages/fault_cost.h"

#include "base/arithmetic.h"

enum {
    /* About ten times what clearing a huge page takes. */
    SLOW_HUGE_NS = 1500000,
    /* While huge pages are in use their trial is free; otherwise it costs one slow page. */
    PAGES_BETWEEN_FREE_TRIALS = 4,
    PAGES_BETWEEN_COSTLY_TRIALS = 48
};

tn_fault_trial tn_fault_cost_next_trial(const tn_fault_cost *cost) {
    if (cost->slow_huge_ns != 0) {
        return TN_TRIAL_SMALL;
    }
    return cost->pages_until_trial == 0 ? TN_TRIAL_HUGE : TN_TRIAL_NONE;
}

void tn_fault_cost_record(tn_fault_cost *cost, uint64_t duration_ns) {
    if (cost->slow_huge_ns == 0 && duration_ns >= SLOW_HUGE_NS) {
        cost->slow_huge_ns = duration_ns;
        return;
    }
    cost->prefers_small = 2 * duration_ns < cost->slow_huge_ns;
    cost->pages_until_trial =
        cost->slow_huge_ns != 0 ? PAGES_BETWEEN_COSTLY_TRIALS : PAGES_BETWEEN_FREE_TRIALS;
    cost->slow_huge_ns = 0;
}

void tn_fault_cost_pass(tn_fault_cost *cost, uint64_t page_count) {
    cost->pages_until_trial = tn_excess(cost->pages_until_trial, page_count);
}
