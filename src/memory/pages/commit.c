/* Taking new pages from the device, and on the host choosing between huge and small ones. */
#include "memory/device/host/pages.h"
#include "memory/pages/density.h"
#include "memory/pages/pages.h"

static tn_status commit_run(tn_space *space, tn_page_span run, bool huge) {
    unsigned shift = space->pages->page_shift;
    uint64_t size_bytes = (run.end - run.first) << shift;
    TN_TRY(space->device->backend->pages->commit(space->device, &run.segment->block,
                                                 run.first << shift, size_bytes, huge));
    tn_spinlock_lock(&space->lock);
    TN_EACH_PAGE_WORD(index, run) {
        tn_page_word *word = &run.segment->table->words[index];
        uint64_t mask = tn_page_mask(run, index);
        word->backed |= mask;
        word->opened |= mask;
        word->dirty &= ~mask;
        word->unverified |= huge ? mask : 0;
        word->huge = huge ? word->huge | mask : word->huge & ~mask;
    }
    tn_space_add_held(space, size_bytes);
    space->device_allocation_count++;
    tn_spinlock_unlock(&space->lock);
    tn_idle_note_growth(&space->idle, size_bytes);
    return TN_OK;
}

/* Commits one page and times its faults, which the program would have taken anyway. */
static tn_status run_trial(tn_space *space, tn_page_span page, tn_fault_trial trial) {
    TN_TRY(commit_run(space, page, trial == TN_TRIAL_HUGE));
    uint64_t start_ns = tn_os_now_ns();
    tn_host_populate(page.segment->block.host_address + page.first * TN_HOST_PAGE_BYTES,
                     TN_HOST_PAGE_BYTES);
    tn_fault_cost_record(&space->pages->fault_cost, tn_os_now_ns() - start_ns);
    return TN_OK;
}

tn_status tn_pages_commit(tn_space *space, tn_page_span span, uint64_t missing_count, bool zeroed) {
    tn_fault_cost *cost = &space->pages->fault_cost;
    uint64_t trusted_count =
        space->pages->may_use_huge ? tn_density_grant(space, missing_count) : 0;
    /* Trials come only at a block's start, which is the part most surely used. */
    bool allows_trials = !zeroed && missing_count > 1;
    for (tn_page_span run = span; run.first < span.end; run.first = run.end) {
        run.end = run.first + 1;
        if (tn_page_is_backed(run.segment, run.first)) {
            continue;
        }
        tn_fault_trial trial = tn_fault_cost_next_trial(cost);
        if (allows_trials && trusted_count > 0 && trial != TN_TRIAL_NONE) {
            TN_TRY(run_trial(space, run, trial));
            trusted_count--;
            continue;
        }
        allows_trials = false;
        while (run.end < span.end && !tn_page_is_backed(run.segment, run.end) &&
               run.end - run.first != trusted_count) {
            run.end++;
        }
        TN_TRY(commit_run(space, run, trusted_count > 0 && !cost->prefers_small));
        tn_fault_cost_pass(cost, run.end - run.first);
        trusted_count = tn_excess(trusted_count, run.end - run.first);
    }
    return TN_OK;
}
