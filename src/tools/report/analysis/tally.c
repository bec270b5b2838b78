#include "base/arithmetic.h"
#include "tools/report/analysis/passes.h"

enum {
    MOST_SLICES = 1024
};

static uint64_t held_of(const tn_split *split) {
    return split->live_bytes + split->cached_bytes + split->stranded_bytes;
}

/* Keeps the fuller instant, and the higher of each other figure. */
static void merge_moment(tn_moment *kept, const tn_moment *other) {
    if (other->record_count == 0) {
        return;
    }
    if (kept->record_count == 0 || other->live_bytes > kept->live_bytes) {
        kept->record_count = other->record_count;
        kept->time_us = other->time_us;
        kept->live_bytes = other->live_bytes;
    }
    kept->held_bytes = tn_max(kept->held_bytes, other->held_bytes);
    kept->resident_bytes = tn_max(kept->resident_bytes, other->resident_bytes);
    kept->device_bytes = tn_max(kept->device_bytes, other->device_bytes);
    kept->device_object_count = tn_max(kept->device_object_count, other->device_object_count);
}

static void widen_slices(tn_tally *tally, tn_report *report) {
    tn_moment *moments = report->moments.items;
    for (uint32_t i = 1; i < report->moments.count; i++) {
        if (i % 2 == 0) {
            moments[i / 2] = moments[i];
        } else {
            merge_moment(&moments[i / 2], &moments[i]);
        }
    }
    report->moments.count = (report->moments.count + 1) / 2;
    tally->slice_shift++;
}

static tn_status note_moment(tn_tally *tally, tn_report *report, uint64_t record_count) {
    tn_moment now = {.record_count = record_count,
                     .time_us = report->duration_us,
                     .live_bytes = tally->live[TN_OBJECT_BLOCK].size_bytes,
                     .resident_bytes = tally->sampled.resident_bytes};
    now.held_bytes = tn_max(held_of(&tally->sampled), now.live_bytes);
    for (unsigned kind = TN_OBJECT_BLOCK + 1; kind < TN_OBJECT_KIND_COUNT; kind++) {
        now.device_bytes += tally->live[kind].size_bytes;
        now.device_object_count += tally->live[kind].count;
    }
    while (now.time_us >> tally->slice_shift >= MOST_SLICES) {
        widen_slices(tally, report);
    }
    uint64_t slice = now.time_us >> tally->slice_shift;
    uint32_t first_new = report->moments.count;
    TN_TRY(tn_vector_reach(&report->moments, slice + 1));
    if (first_new < slice) {
        /* Through a quiet stretch, what the last record left stays on show. */
        report->moments.items[first_new] = tally->latest;
        report->moments.items[first_new].time_us = (uint64_t)first_new << tally->slice_shift;
    }
    merge_moment(&report->moments.items[slice], &now);
    tally->latest = now;
    return TN_OK;
}

static void replace_sample(tn_tally *tally, tn_tally_process *process, const tn_split *next) {
    tn_split *tree = &tally->sampled;
    tree->live_bytes += next->live_bytes - process->sampled.live_bytes;
    tree->cached_bytes += next->cached_bytes - process->sampled.cached_bytes;
    tree->stranded_bytes += next->stranded_bytes - process->sampled.stranded_bytes;
    tree->outside_bytes += next->outside_bytes - process->sampled.outside_bytes;
    tree->resident_bytes += next->resident_bytes - process->sampled.resident_bytes;
    tree->time_us = next->time_us;
    process->sampled = *next;
}

/* What one process adds to the tree: neither the blocks nor the pages that it shares by fork. */
static tn_split own_part(tn_tally_process *process, const tn_sample *sample, bool is_alone) {
    if (is_alone) {
        process->shared_bytes = 0;
    } else if (sample->proportional_bytes != 0) {
        process->shared_bytes = tn_excess(sample->resident_bytes, sample->proportional_bytes);
    } else if (process->is_forked && !process->was_sampled) {
        process->shared_bytes = tn_excess(sample->resident_bytes, process->live_bytes);
    }
    process->was_sampled = true;
    tn_split part = {.live_bytes = sample->live_bytes,
                     .cached_bytes = sample->cached_bytes,
                     .stranded_bytes = sample->stranded_bytes,
                     .resident_bytes = tn_excess(sample->resident_bytes, process->shared_bytes)};
    if (process->is_forked) {
        part.live_bytes = tn_min(part.live_bytes, process->live_bytes);
    }
    uint64_t outside_bytes =
        tn_excess(sample->resident_bytes, sample->anonymous_bytes) + tn_sample_get_outside(sample);
    part.outside_bytes =
        process->shared_bytes == 0 ? outside_bytes : tn_excess(part.resident_bytes, held_of(&part));
    return part;
}

static void take_sample(tn_tally *tally, tn_report *report, const tn_record *record) {
    tn_tally_process *process = &tally->processes.items[record->process];
    tn_split part = own_part(process, &record->sample, tally->running_count == 1);
    part.time_us = report->duration_us;
    replace_sample(tally, process, &part);
    if (!process->is_tearing_down) {
        memmove(process->tree_lately + 1, process->tree_lately,
                sizeof process->tree_lately - sizeof *process->tree_lately);
        process->tree_lately[0] = tally->sampled;
    }
    if (tally->awaits_peak_sample && record->process == tally->peak_process) {
        tally->awaits_peak_sample = false;
        if (held_of(&tally->sampled) >= held_of(&tally->near_peak)) {
            tally->near_peak = tally->sampled;
        }
    }
    tn_process *about = &report->processes.items[record->process];
    about->peak_resident_bytes = tn_max(about->peak_resident_bytes, record->sample.resident_bytes);
}

static void take_object(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                        const tn_record *record) {
    tn_tally_process *process = &tally->processes.items[record->process];
    tn_holding *live = &tally->live[record->object.kind];
    tn_object_totals *totals = &report->objects[record->object.kind];
    bool is_block = record->object.kind == TN_OBJECT_BLOCK;
    uint64_t size_bytes = record->object.size_bytes;
    if (record->kind == TN_RECORD_FREE) {
        live->size_bytes -= size_bytes;
        live->count -= tn_record_count_objects(record);
        process->live_bytes -= is_block ? size_bytes : 0;
        return;
    }
    live->size_bytes += size_bytes;
    live->count += tn_record_count_objects(record);
    process->live_bytes += is_block ? size_bytes : 0;
    if (is_block && live->size_bytes > totals->peak_bytes) {
        report->peak_record_count = matcher->record_count;
        report->at_peak.time_us = report->duration_us;
        tally->near_peak = tally->sampled;
        tally->peak_process = record->process;
        tally->awaits_peak_sample = true;
    }
    totals->made_count += tn_record_count_objects(record);
    totals->peak_count = tn_max(totals->peak_count, live->count);
    totals->peak_bytes = tn_max(totals->peak_bytes, live->size_bytes);
    tn_process *about = &report->processes.items[record->process];
    about->peak_live_bytes = tn_max(about->peak_live_bytes, process->live_bytes);
}

static tn_status take_start(tn_tally *tally, tn_report *report, const tn_record *record) {
    TN_TRY(tn_vector_extend(&tally->processes));
    TN_TRY(tn_vector_extend(&report->processes));
    tn_vector_last(&tally->processes)->is_forked = record->start.origin == TN_PROCESS_FORKED;
    *tn_vector_last(&report->processes) = (tn_process){.command = record->start.command,
                                                       .pid = record->start.pid,
                                                       .start_us = record->time_ns / 1000};
    tally->running_count++;
    return TN_OK;
}

static int compare_processes(const void *left, const void *right, void *processes) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const tn_process *all = processes;
    int order = tn_order(all[b].peak_resident_bytes, all[a].peak_resident_bytes);
    return order != 0 ? order : tn_order(a, b);
}

static tn_status rank_processes(tn_report *report) {
    TN_TRY(tn_vector_reach(&report->ranking, report->processes.count));
    for (uint32_t i = 0; i < report->ranking.count; i++) {
        report->ranking.items[i] = i;
    }
    qsort_r(report->ranking.items, report->ranking.count, sizeof *report->ranking.items,
            compare_processes, report->processes.items);
    return TN_OK;
}

/* A program lets go of its memory as its main function returns, a moment before any tear-down is
 * noticed. So this goes back over the samples in which memory was falling. */
static tn_split before_release(const tn_tally_process *process) {
    const tn_split *at = process->tree_lately;
    const tn_split *oldest = at + TN_COUNT_OF(process->tree_lately) - 1;
    for (; process->is_tearing_down && at < oldest; at++) {
        uint64_t now_bytes = at[0].live_bytes + at[0].outside_bytes;
        uint64_t before_bytes = at[1].live_bytes + at[1].outside_bytes;
        bool is_same_moment = at[0].time_us - at[1].time_us < 50000;
        if (before_bytes < now_bytes + (is_same_moment ? 0 : TN_MIB)) {
            break;
        }
    }
    return *at;
}

/* The peak falls between samples. Its live bytes are exact; the rest is from the fuller of the two
 * samples around it, whose cache the peak's blocks had in use. */
static tn_status finish(const tn_tally *tally, tn_report *report) {
    if (report->processes.count == 0) {
        const char *warning = tn_recording_get_warning(report->recording);
        if (report->notes.count > 0) {
            warning = *tn_vector_last(&report->notes);
        }
        return tn_fail(TN_INVALID_ARGUMENT, "no process is in the recording: %s",
                       warning != NULL ? warning : "was the program static, or did it not start?");
    }
    TN_TRY(rank_processes(report));
    const tn_split *near = &tally->near_peak;
    tn_split *peak = &report->at_peak;
    peak->live_bytes = report->objects[TN_OBJECT_BLOCK].peak_bytes;
    uint64_t spare_bytes = tn_excess(held_of(near), peak->live_bytes);
    peak->stranded_bytes = tn_min(near->stranded_bytes, spare_bytes);
    peak->cached_bytes = spare_bytes - peak->stranded_bytes;
    peak->outside_bytes = near->outside_bytes;
    peak->resident_bytes = near->resident_bytes;
    report->at_end = before_release(&tally->processes.items[report->ranking.items[0]]);
    if (peak->live_bytes == 0) {
        *peak = report->at_end;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < report->moments.count; i++) {
        if (report->moments.items[i].record_count != 0) {
            report->moments.items[kept++] = report->moments.items[i];
        }
    }
    report->moments.count = kept;
    return TN_OK;
}

tn_status tn_tally_take(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                        const tn_record *record) {
    if (record->kind == TN_RECORD_NONE) {
        return finish(tally, report);
    }
    if (record->kind == TN_RECORD_NOTE) {
        return tn_report_add_note(report, record->note);
    }
    report->duration_us = tn_max(report->duration_us, record->time_ns / 1000);
    if (record->kind == TN_RECORD_PROCESS) {
        TN_TRY(take_start(tally, report, record));
    } else if (record->kind == TN_RECORD_SAMPLE) {
        take_sample(tally, report, record);
    } else if (record->kind == TN_RECORD_TEARDOWN) {
        tally->processes.items[record->process].is_tearing_down = true;
    } else if (record->kind == TN_RECORD_END) {
        replace_sample(tally, &tally->processes.items[record->process], &(tn_split){0});
        tally->running_count--;
    } else {
        take_object(tally, report, matcher, record);
    }
    report->processes.items[record->process].end_us = record->time_ns / 1000;
    return note_moment(tally, report, matcher->record_count);
}
