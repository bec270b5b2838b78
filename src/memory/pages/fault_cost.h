/* Noticing when fresh huge pages cost far more than small ones.
 *
 * On bare metal a huge page faults in several times faster than 512 small ones. But a virtual
 * machine that reports free pages hands whole free huge pages back to its hypervisor, and keeps the
 * fragments that small pages come from. There a huge page can take six times as long, which its
 * faster use repays only slowly. So now and then one fresh page is faulted in against the clock.
 *
 * This is only the decision; callers hold the space's `device_lock`. */
#ifndef TN_MEMORY_PAGES_FAULT_COST_H
#define TN_MEMORY_PAGES_FAULT_COST_H

#include <stdbool.h>
#include <stdint.h>

typedef enum tn_fault_trial {
    TN_TRIAL_NONE,
    TN_TRIAL_HUGE,
    TN_TRIAL_SMALL,
} tn_fault_trial;

/* All zeros starts with a trial. */
typedef struct tn_fault_cost {
    uint64_t pages_until_trial;
    uint64_t slow_huge_ns; /* Not zero while a small page has yet to be tried against it. */
    bool prefers_small;
} tn_fault_cost;

/* The kind of page that is due to be timed. */
tn_fault_trial tn_fault_cost_next_trial(const tn_fault_cost *cost);

/* Takes the result of that trial. */
void tn_fault_cost_record(tn_fault_cost *cost, uint64_t duration_ns);

/* Counts pages that were granted without one. */
void tn_fault_cost_pass(tn_fault_cost *cost, uint64_t page_count);

#endif
