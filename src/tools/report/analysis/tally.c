#include "tools/report/analysis/passes.h"

#include "base/os/libc.h"

enum {
    MOST_SLICES = 1024
};

typedef struct tn_tally_process {
    uint64_t live_bytes;
    uint64_t reading_gap_us;
    bool is_tearing_down;
} tn_tally_process;

void tn_tally_destroy(tn_tally *tally) {
    free(tally->processes.items);
    tn_splitter_destroy(tally->splitter);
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
    const tn_split *tree = tn_splitter_get_tree(tally->splitter);
    tn_moment now = {.record_count = record_count,
                     .time_us = report->duration_us,
                     .live_bytes = tally->owned_bytes,
                     .resident_bytes = tree->resident_bytes};
    uint64_t block_bytes = tally->live[TN_OBJECT_BLOCK].size_bytes;
    now.held_bytes =
        now.live_bytes +
        tn_excess(tree->live_bytes + tree->cached_bytes + tree->stranded_bytes, block_bytes);
    for (unsigned kind = TN_OBJECT_CL_BUFFER; kind <= TN_OBJECT_CL_QUEUE; kind++) {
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

static tn_status note_reading(tn_tally_process *process, tn_process *about, tn_reading now) {
    tn_reading *readings = about->readings.items;
    if (about->readings.count == TN_MOST_READINGS) {
        for (size_t i = 0; i < TN_MOST_READINGS; i += 2) {
            readings[i / 2] =
                (tn_reading){readings[i].time_us,
                             tn_max(readings[i].resident_bytes, readings[i + 1].resident_bytes)};
        }
        about->readings.count /= 2;
        process->reading_gap_us = (now.time_us - about->start_us) / about->readings.count;
    }
    tn_reading *last = about->readings.count == 0 ? NULL : tn_vector_last(&about->readings);
    if (last == NULL || now.time_us - last->time_us >= process->reading_gap_us) {
        return tn_vector_push(&about->readings, now);
    }
    last->resident_bytes = tn_max(last->resident_bytes, now.resident_bytes);
    return TN_OK;
}

static tn_status take_object(tn_tally *tally, tn_report *report, const tn_record *record) {
    tn_tally_process *process = &tally->processes.items[record->process];
    tn_process *about = &report->processes.items[record->process];
    tn_holding *live = &tally->live[record->object.kind];
    tn_object_totals *totals = &report->objects[record->object.kind];
    uint64_t change_bytes = -live->size_bytes;
    tn_holding_take(live, record);
    change_bytes += live->size_bytes;
    tally->owned_bytes += tn_kind_is_host(record->object.kind) ? change_bytes : 0;
    process->live_bytes += record->object.kind == TN_OBJECT_BLOCK ? change_bytes : 0;
    totals->made_count += record->kind == TN_RECORD_FREE ? 0 : tn_record_count_objects(record);
    totals->peak_count = tn_max(totals->peak_count, live->count);
    totals->peak_bytes = tn_max(totals->peak_bytes, live->size_bytes);
    about->peak_live_bytes = tn_max(about->peak_live_bytes, process->live_bytes);
    return tn_sites_reach(&report->sites, record->object.stack);
}

static tn_status take_start(tn_tally *tally, tn_report *report, const tn_record *record) {
    TN_TRY(tn_vector_extend(&tally->processes));
    return tn_vector_push(&report->processes,
                          (tn_process){.command = record->start.command,
                                       .pid = record->start.pid,
                                       .is_forked = record->start.origin == TN_PROCESS_FORKED,
                                       .start_us = record->time_ns / 1000});
}

/* Adds the device's objects that a process has left to its finding for their line. */
static tn_status note_leftovers(tn_report *report, const tn_matcher *matcher, uint32_t process) {
    tn_map positions = TN_MAP_OF(uint32_t);
    const tn_map *objects = &matcher->processes.items[process].objects;
    tn_status status = TN_OK;
    size_t cursor = 0;
    for (const tn_live_object *each; (each = tn_map_next(objects, &cursor)) != NULL;) {
        uint32_t kind = (uint32_t)tn_map_key_of(each).space;
        if (!tn_kind_is_opencl(kind)) {
            continue;
        }
        const tn_finding empty = {
            .kind = kind, .stack = each->stack, .process = process, .process_count = 1};
        uint32_t *position = tn_map_reach(
            &positions, (tn_key){report->sites.of_stack.items[each->stack].owner, kind});
        if (position == NULL ||
            (*position == 0 && tn_vector_push(&report->unreleased, empty) != TN_OK)) {
            status = TN_OUT_OF_MEMORY;
            break;
        }
        *position = *position == 0 ? report->unreleased.count : *position;
        uint64_t count = each->merged_count + UINT64_C(1);
        report->unreleased.items[*position - 1].count += count;
        report->unreleased.items[*position - 1].level +=
            tn_kind_has_size(kind) ? each->size_bytes : count;
        report->objects[kind].left_count += count;
        report->objects[kind].left_bytes += tn_kind_has_size(kind) ? each->size_bytes : 0;
    }
    tn_map_clear(&positions);
    return status;
}

static tn_status stop_watching(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                               uint32_t process) {
    if (tally->processes.items[process].is_tearing_down) {
        return TN_OK;
    }
    tally->processes.items[process].is_tearing_down = true;
    const tn_process *about = &report->processes.items[process];
    report->worked_us += about->clock.worked_us;
    if (about->marks[TN_WARM_SLOT].name != NULL && !tn_process_is_warmed(about)) {
        TN_TRY(tn_report_add_note(report, "a process worked for under half a second after its "
                                          "\"warm\" mark, so it is judged from its start"));
    }
    return note_leftovers(report, matcher, process);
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
    tn_sort_with(report->ranking.items, report->ranking.count, sizeof *report->ranking.items,
                 compare_processes, report->processes.items);
    return TN_OK;
}

static tn_status finish(tn_tally *tally, tn_report *report, const tn_matcher *matcher) {
    if (report->processes.count == 0) {
        const char *warning = tn_recording_get_warning(report->recording);
        if (report->notes.count > 0) {
            warning = *tn_vector_last(&report->notes);
        }
        return tn_fail(TN_INVALID_ARGUMENT, "no process is in the recording: %s",
                       warning != NULL ? warning : "was the program static, or did it not start?");
    }
    TN_TRY(rank_processes(report));
    for (uint32_t process = 0; process < report->processes.count; process++) {
        TN_TRY(stop_watching(tally, report, matcher, process));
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

static void take_mark(tn_process *about, const tn_record *record) {
    uint32_t slot = record->mark.slot;
    if (slot == TN_WARM_SLOT && about->marks[slot].name == NULL) {
        about->warm_us = record->time_ns / 1000;
        about->warm_worked_us = about->clock.worked_us;
    }
    about->marks[slot] = (tn_mark){record->mark.name, record->mark.count};
    if (slot != TN_WARM_SLOT && (about->unit_slot == TN_WARM_SLOT ||
                                 record->mark.count > about->marks[about->unit_slot].count)) {
        about->unit_slot = slot;
    }
}

bool tn_process_is_warmed(const tn_process *process) {
    return process->marks[TN_WARM_SLOT].name != NULL &&
           process->clock.worked_us - process->warm_worked_us >= TN_LEAST_WORK_US;
}

static tn_status take_record(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                             const tn_record *record) {
    tn_process *about = &report->processes.items[record->process];
    about->end_us = record->time_ns / 1000;
    if (tn_record_is_object(record)) {
        TN_TRY(take_object(tally, report, record));
    } else if (record->kind == TN_RECORD_SAMPLE) {
        about->peak_resident_bytes =
            tn_max(about->peak_resident_bytes,
                   tn_max(record->sample.resident_bytes, record->sample.peak_resident_bytes));
    } else if (record->kind == TN_RECORD_MARK) {
        take_mark(about, record);
    } else if (record->kind == TN_RECORD_TEARDOWN) {
        TN_TRY(stop_watching(tally, report, matcher, record->process));
    } else if (record->kind == TN_RECORD_END) {
        about->has_vanished = record->ending == TN_PROCESS_VANISHED;
        about->end_signal = record->end_signal;
    }
    tn_tally_process *process = &tally->processes.items[record->process];
    if (!process->is_tearing_down) {
        tn_report_advance(report, &about->clock, record);
    }
    TN_TRY(tn_splitter_take(tally, report, matcher->record_count, record));
    if (!report->options.for_page) {
        return TN_OK;
    }
    if (record->kind == TN_RECORD_SAMPLE) {
        const tn_split *own = tn_splitter_get_process(tally->splitter, record->process);
        TN_TRY(note_reading(process, about, (tn_reading){about->end_us, own->resident_bytes}));
    }
    return note_moment(tally, report, matcher->record_count);
}

tn_status tn_tally_take(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                        const tn_record *record) {
    if (record->kind == TN_RECORD_NONE) {
        TN_TRY(finish(tally, report, matcher));
        return tn_splitter_take(tally, report, matcher->record_count, record);
    }
    if (record->kind == TN_RECORD_NOTE) {
        return tn_report_add_note(report, record->note);
    }
    report->duration_us = tn_max(report->duration_us, record->time_ns / 1000);
    if (record->kind == TN_RECORD_PROCESS) {
        TN_TRY(take_start(tally, report, record));
    }
    return take_record(tally, report, matcher, record);
}
