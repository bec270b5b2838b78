/* Where the tree's resident memory was, at its peak and at the end.
 *
 * Samples give the total, and censuses divide it. The peak falls between samples: its size is that
 * of the highest, raised by what the kernel's high-water mark says was missed, and its owners are
 * those of the fullest instant since the sample before. Pages that were freed and are still cached
 * count in a later peak, which then keeps the owners that had them. */
#include <math.h>

#include "tools/report/analysis/passes.h"

enum {
    LATELY_COUNT = 4,
    SAME_MOMENT_US = 50000,
    SHUTDOWN_US = 10000000
};

typedef struct member {
    tn_split sampled; /* Its term of the tree's sum. */
    uint64_t part_bytes[TN_PART_COUNT];
    uint64_t untouched_bytes; /* Of shared memory. */
    uint64_t live_bytes;
    uint64_t shared_bytes; /* Resident here, but counted for another process. */
    uint64_t anonymous_bytes;
    uint64_t saved_bytes;
    uint64_t high_water_bytes;
    tn_split *lately; /* The tree at its last samples before tear-down, the latest first. */
    bool was_sampled;
    bool is_tearing_down;
} member;

/* The tally at one record. */
typedef struct instant {
    uint64_t record_count;
    uint64_t time_us;
    uint64_t owned_bytes;
    tn_holding blocks;
    tn_holding small;
    tn_holding copied;
} instant;

typedef struct tn_splitter {
    TN_VECTOR(member) members;
    tn_split tree;
    uint64_t part_bytes[TN_PART_COUNT];
    uint64_t saved_bytes;
    uint64_t counted_small_bytes; /* Sampled objects at the latest census. */
    instant fullest;              /* Since the latest samples. */
    instant of_peak;
    instant most_blocks;
    tn_split near_most_blocks; /* The fuller of the samples around that. */
    bool awaits_sample;
} splitter;

void tn_splitter_destroy(splitter *state) {
    for (uint32_t i = 0; state != NULL && i < state->members.count; i++) {
        free(state->members.items[i].lately);
    }
    free(state == NULL ? NULL : state->members.items);
    free(state);
}

const tn_split *tn_splitter_get_tree(const splitter *state) {
    return &state->tree;
}

const tn_split *tn_splitter_get_process(const splitter *state, uint32_t process) {
    return &state->members.items[process].sampled;
}

static uint64_t held_of(const tn_split *split) {
    return split->live_bytes + split->cached_bytes + split->stranded_bytes;
}

static uint64_t take_from(uint64_t *bytes, uint64_t wanted_bytes) {
    uint64_t taken_bytes = tn_min(*bytes, wanted_bytes);
    *bytes -= taken_bytes;
    return taken_bytes;
}

/* The latest censuses, brought up to `split`: what has come since goes to the objects that have
 * come since, and is otherwise unexplained. */
static void update_parts(const splitter *state, const tn_split *split, const instant *at,
                         uint64_t *parts) {
    uint64_t rest_bytes = split->resident_bytes;
    for (size_t part = TN_PART_COUNT; part-- > 0;) {
        parts[part] = take_from(&rest_bytes, state->part_bytes[part]);
    }
    parts[TN_PART_SMALL] +=
        take_from(&rest_bytes, tn_excess(at->small.size_bytes, state->counted_small_bytes));
    parts[TN_PART_POOL] += take_from(&rest_bytes, tn_excess(held_of(split), parts[TN_PART_POOL]));
    parts[TN_PART_OTHER] += rest_bytes;
}

static void fill_rows(const splitter *state, const instant *at, tn_split *split) {
    uint64_t parts[TN_PART_COUNT];
    update_parts(state, split, at, parts);
    uint64_t *rows = split->row_bytes;
    uint64_t *pool = &parts[TN_PART_POOL];
    uint64_t *small = &parts[TN_PART_SMALL];
    rows[TN_ROW_BLOCKS] = take_from(pool, split->live_bytes);
    rows[TN_ROW_SMALL] = take_from(small, at->small.size_bytes);
    rows[TN_ROW_COPIED] = take_from(small, at->copied.size_bytes);
    rows[TN_ROW_COPIED] += take_from(pool, at->copied.size_bytes - rows[TN_ROW_COPIED]);
    rows[TN_ROW_STRANDED] = take_from(pool, split->stranded_bytes);
    rows[TN_ROW_CACHED] = take_from(pool, split->cached_bytes);
    /* A census is older than a sample, and the pool's pages may have changed use since. */
    rows[TN_ROW_CACHED] += *pool;
    rows[TN_ROW_SMALL_ROOM] = *small;
    rows[TN_ROW_MAPPINGS] = parts[TN_PART_MAPPINGS];
    rows[TN_ROW_SHARED] = parts[TN_PART_SHARED];
    rows[TN_ROW_FILES] = parts[TN_PART_FILES];
    rows[TN_ROW_STACKS] = parts[TN_PART_STACKS];
    rows[TN_ROW_GLOBALS] = parts[TN_PART_GLOBALS];
    rows[TN_ROW_UNEXPLAINED] = parts[TN_PART_OTHER];
    split->row_error_bytes[TN_ROW_SMALL] = (uint64_t)fmin(sqrt(at->small.variance), 0x1p62);
    split->row_error_bytes[TN_ROW_COPIED] = (uint64_t)fmin(sqrt(at->copied.variance), 0x1p62);
}

/* The split at an instant near the samples that `split` sums. Its blocks had their cache in use. */
static tn_split split_at(const splitter *state, tn_split split, const instant *at) {
    uint64_t spare_bytes = tn_excess(held_of(&split), at->blocks.size_bytes);
    split.record_count = at->record_count;
    split.time_us = at->time_us;
    split.live_bytes = at->blocks.size_bytes;
    split.stranded_bytes = take_from(&spare_bytes, split.stranded_bytes);
    split.cached_bytes = spare_bytes;
    split.saved_bytes = state->saved_bytes;
    fill_rows(state, at, &split);
    return split;
}

static void replace_sample(tn_split *tree, member *process, const tn_split *next) {
    tree->live_bytes += next->live_bytes - process->sampled.live_bytes;
    tree->cached_bytes += next->cached_bytes - process->sampled.cached_bytes;
    tree->stranded_bytes += next->stranded_bytes - process->sampled.stranded_bytes;
    tree->outside_bytes += next->outside_bytes - process->sampled.outside_bytes;
    tree->resident_bytes += next->resident_bytes - process->sampled.resident_bytes;
    process->sampled = *next;
}

static void replace_census(splitter *state, member *process, const tn_process_census *census) {
    for (size_t part = 0; part < TN_PART_COUNT; part++) {
        uint64_t size_bytes = census->part_bytes[part] +
                              (part == TN_PART_SHARED ? census->untouched_shared_bytes : 0);
        state->part_bytes[part] += size_bytes - process->part_bytes[part];
        process->part_bytes[part] = size_bytes;
    }
    process->untouched_bytes = census->untouched_shared_bytes;
    state->saved_bytes += census->saved_bytes - process->saved_bytes;
    process->saved_bytes = census->saved_bytes;
}

/* What one process adds to the tree: neither the blocks nor the pages that it shares by fork. */
static tn_split own_part(member *process, const tn_sample *sample, bool is_forked, bool is_alone) {
    if (is_alone) {
        process->shared_bytes = 0;
    } else if (sample->proportional_bytes != 0) {
        process->shared_bytes = tn_excess(sample->resident_bytes, sample->proportional_bytes);
    } else if (is_forked && !process->was_sampled) {
        process->shared_bytes = tn_excess(sample->resident_bytes, process->live_bytes);
    } else if (!is_forked && sample->fault_count != 0) {
        /* Its first census will tell who else has its files. */
        process->shared_bytes = tn_excess(sample->resident_bytes, sample->anonymous_bytes);
    }
    tn_split part = {.live_bytes = sample->live_bytes,
                     .cached_bytes = sample->cached_bytes,
                     .stranded_bytes = sample->stranded_bytes,
                     .resident_bytes = tn_excess(sample->resident_bytes, process->shared_bytes) +
                                       process->untouched_bytes};
    if (is_forked) {
        part.live_bytes = tn_min(part.live_bytes, process->live_bytes);
    }
    uint64_t outside_bytes =
        tn_excess(sample->resident_bytes, sample->anonymous_bytes) + tn_sample_get_outside(sample);
    part.outside_bytes =
        process->shared_bytes == 0 ? outside_bytes : tn_excess(part.resident_bytes, held_of(&part));
    return part;
}

static uint64_t owned_of(const tn_split *split) {
    return split->row_bytes[TN_ROW_BLOCKS] + split->row_bytes[TN_ROW_SMALL];
}

/* The owners are those that account for more of the pages: today's, or the former peak's. */
static void raise_peak(splitter *state, tn_split *peak, const tn_split *tree) {
    tn_split present = split_at(state, *tree, &state->fullest);
    tn_split former = split_at(state, *tree, &state->of_peak);
    if (tn_min(owned_of(&former), owned_of(peak)) > owned_of(&present) + tree->resident_bytes / 8) {
        *peak = former;
    } else {
        *peak = present;
        state->of_peak = state->fullest;
    }
}

static void consider_peak(splitter *state, tn_report *report, member *process,
                          const tn_sample *sample, const instant *now) {
    tn_split tree = state->tree;
    if (!process->is_tearing_down && sample->peak_resident_bytes > process->high_water_bytes) {
        tree.resident_bytes += tn_excess(sample->peak_resident_bytes, sample->resident_bytes);
        process->high_water_bytes = sample->peak_resident_bytes;
    }
    uint64_t margin_bytes = process->is_tearing_down ? tree.resident_bytes / 32 : 0;
    if (tree.resident_bytes - margin_bytes > report->at_peak.resident_bytes) {
        raise_peak(state, &report->at_peak, &tree);
    }
    if (now->time_us - state->fullest.time_us >= SAME_MOMENT_US || tree.process_count == 1) {
        state->fullest = *now;
    }
    if (state->awaits_sample && held_of(&state->tree) >= held_of(&state->near_most_blocks)) {
        state->near_most_blocks = state->tree;
    }
    state->awaits_sample = false;
}

static tn_status take_sample(splitter *state, tn_report *report, const tn_record *record,
                             const instant *now) {
    member *process = &state->members.items[record->process];
    bool is_alone = state->tree.process_count == 1 && record->sample.fault_count == 0;
    tn_split part = own_part(process, &record->sample,
                             report->processes.items[record->process].is_forked, is_alone);
    /* Exit handlers page in code after the owners have gone, which makes no peak of interest. */
    if (process->is_tearing_down && process->was_sampled) {
        part.resident_bytes =
            tn_min(part.resident_bytes,
                   process->sampled.resident_bytes +
                       tn_excess(record->sample.anonymous_bytes, process->anonymous_bytes));
    }
    process->anonymous_bytes = record->sample.anonymous_bytes;
    process->was_sampled = true;
    replace_sample(&state->tree, process, &part);
    consider_peak(state, report, process, &record->sample, now);
    if (process->is_tearing_down) {
        return TN_OK;
    }
    if (process->lately == NULL) {
        process->lately = calloc(LATELY_COUNT, sizeof *process->lately);
        TN_REQUIRE_MEMORY(process->lately, "no host memory to follow another process");
    }
    memmove(process->lately + 1, process->lately, (LATELY_COUNT - 1) * sizeof *process->lately);
    *process->lately = split_at(state, state->tree, now);
    return TN_OK;
}

/* A program lets go of its memory as its main function returns, a moment before any tear-down is
 * noticed. So this goes back over the samples in which memory was falling. */
static tn_split before_release(const member *process) {
    if (process->lately == NULL) {
        return (tn_split){0};
    }
    const tn_split *at = process->lately;
    for (; process->is_tearing_down && at < process->lately + LATELY_COUNT - 1; at++) {
        uint64_t now_bytes = at[0].live_bytes + at[0].outside_bytes;
        uint64_t before_bytes = at[1].live_bytes + at[1].outside_bytes;
        bool is_same_moment = at[0].time_us - at[1].time_us < SAME_MOMENT_US;
        if (before_bytes < now_bytes + (is_same_moment ? 0 : TN_MIB)) {
            break;
        }
    }
    return *at;
}

/* The largest process, unless a like one took its place, as in a pool of workers. */
static uint32_t choose_last(const tn_report *report) {
    const tn_process *all = report->processes.items;
    uint32_t chosen = report->ranking.items[0];
    uint64_t least_bytes = all[chosen].peak_resident_bytes / 2;
    for (uint32_t i = 1; i < report->ranking.count; i++) {
        const tn_process *next = &all[report->ranking.items[i]];
        if (next->peak_resident_bytes >= least_bytes &&
            next->end_us > all[chosen].end_us + tn_min(report->duration_us / 8, SHUTDOWN_US)) {
            chosen = report->ranking.items[i];
        }
    }
    return chosen;
}

static void finish(const splitter *state, tn_report *report) {
    report->at_end = before_release(&state->members.items[choose_last(report)]);
    if (!report->has_census) {
        report->at_peak = state->most_blocks.blocks.size_bytes == 0
                              ? report->at_end
                              : split_at(state, state->near_most_blocks, &state->most_blocks);
    }
}

static void take_allocation(splitter *state, const instant *now) {
    if (now->owned_bytes > state->fullest.owned_bytes) {
        state->fullest = *now;
    }
    if (now->blocks.size_bytes > state->most_blocks.blocks.size_bytes) {
        state->most_blocks = *now;
        state->near_most_blocks = state->tree;
        state->awaits_sample = true;
    }
}

tn_status tn_splitter_take(tn_tally *tally, tn_report *report, uint64_t record_count,
                           const tn_record *record) {
    if (record->kind == TN_RECORD_PROCESS && tally->splitter == NULL) {
        tally->splitter = calloc(1, sizeof *tally->splitter);
        TN_REQUIRE_MEMORY(tally->splitter, "no host memory for a report");
    }
    splitter *state = tally->splitter;
    if (record->kind == TN_RECORD_NONE) {
        finish(state, report);
        return TN_OK;
    }
    if (record->kind == TN_RECORD_PROCESS) {
        state->tree.process_count++;
        return tn_vector_extend(&state->members);
    }
    member *process = &state->members.items[record->process];
    const instant now = {record_count,
                         report->duration_us,
                         tally->owned_bytes,
                         tally->live[TN_OBJECT_BLOCK],
                         tally->live[TN_OBJECT_SMALL],
                         tally->live[TN_OBJECT_COPIED]};
    if (tn_record_is_object(record) && record->object.kind == TN_OBJECT_BLOCK) {
        uint64_t size_bytes = record->object.size_bytes;
        process->live_bytes += record->kind == TN_RECORD_FREE ? -size_bytes : size_bytes;
    }
    if (record->kind == TN_RECORD_ALLOCATE) {
        take_allocation(state, &now);
    } else if (record->kind == TN_RECORD_CENSUS) {
        report->has_census = true;
        state->counted_small_bytes = now.small.size_bytes;
        replace_census(state, process, &record->census);
        report->saved_bytes = tn_max(report->saved_bytes, state->saved_bytes);
    } else if (record->kind == TN_RECORD_TEARDOWN) {
        process->is_tearing_down = true;
    } else if (record->kind == TN_RECORD_END) {
        replace_sample(&state->tree, process, &(tn_split){0});
        replace_census(state, process, &(tn_process_census){0});
        state->tree.process_count--;
    }
    return record->kind == TN_RECORD_SAMPLE ? take_sample(state, report, record, &now) : TN_OK;
}
