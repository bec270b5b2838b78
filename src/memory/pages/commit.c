/* Taking new pages from the device, and on the host choosing between huge and small ones. */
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

tn_status tn_pages_commit(tn_space *space, tn_page_span span, uint64_t missing_count) {
    uint64_t huge_count = space->pages->may_use_huge ? tn_density_grant(space, missing_count) : 0;
    for (tn_page_span run = span; run.first < span.end; run.first = run.end) {
        run.end = run.first + 1;
        if (tn_page_is_backed(run.segment, run.first)) {
            continue;
        }
        while (run.end < span.end && !tn_page_is_backed(run.segment, run.end) &&
               run.end - run.first != huge_count) {
            run.end++;
        }
        TN_TRY(commit_run(space, run, huge_count > 0));
        huge_count = tn_excess(huge_count, run.end - run.first);
    }
    return TN_OK;
}
