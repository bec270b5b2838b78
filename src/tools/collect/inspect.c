#include "tools/collect/inspect.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "formats/live/settings.h"

typedef struct relation {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t depth;
} relation;

typedef TN_VECTOR(relation) relation_list;

static tn_status list_processes(relation_list *all) {
    DIR *folder = opendir("/proc");
    if (folder == NULL) {
        return tn_fail(TN_IO_ERROR, "cannot list /proc: %s", strerror(errno));
    }
    tn_status status = TN_OK;
    for (tn_probe probe; status == TN_OK && tn_probe_next(folder, &probe);) {
        status = tn_vector_push(all, (relation){probe.pid, probe.parent_pid, 0});
    }
    closedir(folder);
    return status;
}

static bool has_preload(const tn_probe *probe) {
    FILE *maps = tn_probe_open_stream(probe, "maps");
    if (maps == NULL) {
        return false;
    }
    char *line = NULL;
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getline(&line, &capacity, maps) > 0;) {
        is_found = strstr(line, "/" TN_PRELOAD_NAME) != NULL;
    }
    free(line);
    (void)fclose(maps);
    return is_found;
}

static tn_status read_pool(const tn_segment_list *segments, const tn_probe *probe,
                           tn_inspected *process, tn_pool_spans *out_spans) {
    tn_status status = tn_counters_read(segments, probe->pid, &process->counters);
    if (status == TN_UNAVAILABLE && has_preload(probe)) {
        return tn_fail(TN_UNSUPPORTED, "no counters in sight: its pool is off, it runs an older "
                                       "release, or it is in another IPC namespace");
    }
    TN_TRY(status);
    tn_counters_divide(&process->counters.devices[0].pool, &process->sample);
    out_spans->count = TN_MOST_SHOWN_RANGES;
    for (size_t i = 0; i < TN_MOST_SHOWN_RANGES; i++) {
        out_spans->items[i].start = process->counters.ranges[i].start;
        out_spans->items[i].end = process->counters.ranges[i].end;
    }
    return TN_OK;
}

/* A process that has ended meanwhile is left out. */
static tn_status add_process(const tn_segment_list *segments, relation place,
                             tn_inspected_list *processes) {
    TN_TRY(tn_vector_extend(processes));
    tn_inspected *process = tn_vector_last(processes);
    tn_probe probe = tn_probe_make(place.pid);
    process->pid = place.pid;
    process->parent_pid = place.parent_pid;
    process->depth = place.depth;
    tn_probe_command(&probe, process->command);
    tn_pool_spans spans = {0};
    process->status = read_pool(segments, &probe, process, &spans);
    if (process->status != TN_OK) {
        (void)snprintf(process->problem, sizeof process->problem, "%s", tn_status_message());
    }
    process->shared_bytes = tn_probe_survey(&probe, &spans, &process->sample);
    if (process->counters.devices[0].pool.shared_bytes != 0) {
        process->saved_bytes = tn_probe_count_copies(&probe).saved_bytes;
    }
    processes->count -= !tn_probe_sample(&probe, &process->sample);
    return TN_OK;
}

/* Moves the processes that match from `all` to the top of `waiting`, the lowest id last. */
static tn_status take(relation_list *all, relation_list *waiting, uint32_t pid, bool wants_children,
                      uint32_t depth) {
    for (uint32_t i = all->count; i-- > 0;) {
        relation *each = &all->items[i];
        if (each->pid != 0 && (wants_children ? each->parent_pid : each->pid) == pid) {
            TN_TRY(tn_vector_push(waiting, (relation){each->pid, each->parent_pid, depth}));
            each->pid = 0;
        }
    }
    return TN_OK;
}

static tn_status require_a_pool(const tn_inspected_list *processes) {
    const tn_inspected *blamed = NULL;
    for (uint32_t i = processes->count; i-- > 0;) {
        if (processes->items[i].status == TN_OK) {
            return TN_OK;
        }
        blamed = processes->items[i].status == TN_UNAVAILABLE ? blamed : &processes->items[i];
    }
    if (blamed != NULL) {
        return tn_fail(blamed->status, "process %" PRIu32 ": %s", blamed->pid, blamed->problem);
    }
    return tn_fail(TN_UNAVAILABLE,
                   "neither process %" PRIu32
                   " nor a descendant has a pool: start it with tenure run",
                   processes->items[0].pid);
}

static bool is_listed(const relation_list *all, uint32_t pid) {
    for (uint32_t i = 0; i < all->count; i++) {
        if (all->items[i].pid == pid) {
            return true;
        }
    }
    return false;
}

static bool is_readable(const tn_segment_list *segments, uint32_t pid) {
    tn_counters counters;
    return tn_counters_read(segments, pid, &counters) == TN_OK;
}

static tn_status walk(uint32_t pid, relation_list *all, relation_list *waiting,
                      tn_segment_list *segments, tn_inspected_list *processes) {
    TN_TRY(list_processes(all));
    TN_TRY(tn_segments_list(segments));
    for (uint32_t i = 0; i < all->count && pid == TN_ALL_PROCESSES; i++) {
        relation *each = &all->items[i];
        each->parent_pid = is_listed(all, each->parent_pid) ? each->parent_pid : 0;
    }
    TN_TRY(take(all, waiting, pid, pid == TN_ALL_PROCESSES, 0));
    while (waiting->count > 0) {
        relation place = waiting->items[--waiting->count];
        bool is_shown = pid != TN_ALL_PROCESSES || is_readable(segments, place.pid);
        TN_TRY(is_shown ? add_process(segments, place, processes) : TN_OK);
        TN_TRY(take(all, waiting, place.pid, true, place.depth + is_shown));
    }
    if (pid == TN_ALL_PROCESSES && processes->count == 0) {
        return tn_fail(TN_UNAVAILABLE, "no process of yours has a pool: start one with tenure run");
    }
    return processes->count > 0
               ? require_a_pool(processes)
               : tn_fail(TN_INVALID_ARGUMENT, "no running process has the id %" PRIu32, pid);
}

tn_status tn_inspect_tree(uint32_t pid, tn_inspected_list *out_processes) {
    relation_list all = {0};
    relation_list waiting = {0};
    tn_segment_list segments = {0};
    *out_processes = (tn_inspected_list){0};
    tn_status status = walk(pid, &all, &waiting, &segments, out_processes);
    free(segments.items);
    free(all.items);
    free(waiting.items);
    return status;
}

/* The pages of a pool that are shared are its live blocks, before all else. */
tn_sample tn_inspect_add_up(const tn_inspected_list *processes) {
    tn_sample total = {0};
    for (uint32_t i = 0; i < processes->count; i++) {
        const tn_inspected *process = &processes->items[i];
        tn_sample own = process->sample;
        own.held_bytes = tn_excess(own.held_bytes, process->shared_bytes);
        own.live_bytes = tn_excess(own.live_bytes, process->shared_bytes);
        tn_sample_divide(&own, own.cached_bytes);
        bool is_divided = processes->count > 1 && own.proportional_bytes != 0;
        total.resident_bytes += is_divided ? own.proportional_bytes : own.resident_bytes;
        total.held_bytes += own.held_bytes;
        total.live_bytes += own.live_bytes;
        total.cached_bytes += own.cached_bytes;
        total.stranded_bytes += own.stranded_bytes;
    }
    return total;
}
