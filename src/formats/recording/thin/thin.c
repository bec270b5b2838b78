/* Tries plans until one fits, the gentlest first. */
#include <errno.h>
#include <fcntl.h>

#include "formats/recording/thin/thinning.h"

enum {
    MERGE_FACTOR = 4,
    USUAL_RECORD_BYTES = 14
};

/* The smallest level that may fit, going by the number of records alone. */
static unsigned guess_level(const thinning *work) {
    uint64_t counts[RECENT + 1] = {0};
    for (uint32_t index = 0; index < work->levels.count; index++) {
        counts[work->levels.items[index]]++;
    }
    unsigned level = tn_floor_log2(work->last_ns | 1) + 1;
    uint64_t kept_count = 0;
    for (unsigned i = level; i <= RECENT; i++) {
        kept_count += counts[i];
    }
    unsigned least = tn_floor_log2(work->writer->info.thinning.step_ns | 2);
    for (; level > least; level--) {
        kept_count += counts[level - 1];
        if (kept_count * USUAL_RECORD_BYTES > work->target_bytes) {
            break;
        }
    }
    return (unsigned)tn_max(level, least);
}

static tn_status try_plan(thinning *work, const plan *how) {
    tn_draft draft;
    tn_status status = tn_draft_begin(work->writer, &draft);
    status = status == TN_OK ? tn_thinning_copy(work, how, draft.writer) : status;
    return tn_draft_end(&draft, work->writer, status);
}

/* Ever coarser steps, and then ever larger groups. */
static tn_status try_plans(thinning *work, bool drops_stacks) {
    plan how = {.level = guess_level(work), .drops_stacks = drops_stacks};
    tn_status status = try_plan(work, &how);
    while (status == TN_LIMIT_EXCEEDED && (work->last_ns >> how.level) != 0) {
        how.level++;
        status = try_plan(work, &how);
    }
    uint64_t most_count = UINT64_MAX;
    while (status == TN_LIMIT_EXCEEDED && how.merge_count < most_count) {
        how.merge_count = MERGE_FACTOR * tn_max(how.merge_count, 1);
        TN_TRY(tn_thinning_count_families(work, &how, &most_count));
        status = try_plan(work, &how);
    }
    return status;
}

static tn_status thin(thinning *work) {
    /* The later ones are for a file that is too small for the program's stacks. */
    const struct {
        uint64_t recent_bytes;
        bool drops_stacks;
    } stages[] = {{work->target_bytes / 8, false},
                  {work->target_bytes / 128, false},
                  {work->target_bytes / 128, true},
                  {0, true}};
    TN_TRY(tn_writer_flush(work->writer, TN_RECORDING_OPEN));
    TN_TRY(tn_recording_adopt(fcntl(work->writer->file, F_DUPFD_CLOEXEC, 0), &work->old));
    tn_status status = TN_LIMIT_EXCEEDED;
    for (size_t i = 0; status == TN_LIMIT_EXCEEDED && i < TN_COUNT_OF(stages); i++) {
        work->recent_bytes = stages[i].recent_bytes;
        TN_TRY(tn_thinning_survey(work));
        TN_TRY(tn_thinning_survey(work));
        status = try_plans(work, stages[i].drops_stacks);
    }
    return status;
}

tn_status tn_writer_thin(tn_writer *writer, uint64_t target_bytes, uint32_t *processes,
                         size_t process_count) {
    thinning work = {.writer = writer,
                     .objects = TN_MAP_OF(object),
                     .families = TN_MAP_OF(family),
                     .gpus = TN_MAP_OF(gpu),
                     .target_bytes = target_bytes,
                     .until_ns = writer->info.thinning.until_ns};
    tn_status status = thin(&work);
    int error = errno;
    for (size_t i = 0; status == TN_OK && i < process_count; i++) {
        if (processes[i] < work.processes.count) {
            processes[i] = work.processes.items[processes[i]].new_number;
        }
    }
    tn_recording_close(work.old);
    tn_map_clear(&work.objects);
    tn_map_clear(&work.families);
    tn_map_clear(&work.gpus);
    free(work.levels.items);
    free(work.processes.items);
    free(work.new_stacks.items);
    errno = error;
    return status;
}
