#include "memory/heap/share/survey.h"

#include <string.h>
#include <sys/mman.h>

#include "memory/heap/share/barrier/hazards.h"

#define NO_MAPPINGS "cannot read its mappings in /proc"

typedef struct survey {
    const char *hazard;
    uint64_t mapping_count;
    uint32_t run_count;
    uint64_t plain_ends[TN_MOST_RUNS];
    bool is_loaded[TN_MOST_GLOBALS];
} survey;

static const char *find_writer(void) {
    return tn_board_has_remote_writer()
               ? "is in a run whose processes write to each other with process_vm_writev"
               : tn_hazard_of_process();
}

/* A program may have protected a part of a block, or mapped something over it. */
static void note_mapping(const tn_mapping *mapping, void *context) {
    survey *work = context;
    work->mapping_count++;
    work->hazard = work->hazard != NULL ? work->hazard : tn_hazard_of_mapping(mapping);
    for (size_t i = 0; i < TN_MOST_GLOBALS; i++) {
        work->is_loaded[i] = work->is_loaded[i] || tn_globals_follow(&tn_all_globals[i], mapping);
    }
    if (mapping->protection != (PROT_READ | PROT_WRITE) || !mapping->is_private ||
        (mapping->name[0] != '\0' &&
         strncmp(mapping->name, TN_COPY_PATH, strlen(TN_COPY_PATH)) != 0)) {
        return;
    }
    for (uint32_t i = 0; i < work->run_count; i++) {
        if (mapping->start <= work->plain_ends[i] && work->plain_ends[i] < mapping->end) {
            work->plain_ends[i] = mapping->end;
        }
    }
}

const char *tn_survey_process(void) {
    survey work = {.hazard = find_writer()};
    if (!tn_proc_visit_mappings(note_mapping, &work)) {
        return NO_MAPPINGS;
    }
    return work.mapping_count > tn_os_mapping_limit() / 2
               ? "has too many mappings for more (see vm.max_map_count)"
               : work.hazard;
}

const char *tn_survey_runs(tn_run *runs, uint32_t count) {
    survey work = {.hazard = find_writer(), .run_count = count};
    tn_address_range ranges[2 * TN_MOST_RUNS];
    uint32_t range_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tn_run *run = &runs[i];
        work.plain_ends[i] = run->address + run->done_bytes;
        ranges[range_count++] =
            (tn_address_range){work.plain_ends[i], run->address + run->size_bytes};
        if (run->first->globals != NULL) {
            ranges[range_count++] = (tn_address_range){run->first->block - 1, run->first->block};
        }
    }
    if (!tn_proc_visit_some_mappings(ranges, range_count, note_mapping, &work)) {
        return NO_MAPPINGS;
    }
    for (uint32_t i = 0; i < count; i++) {
        tn_run *run = &runs[i];
        const tn_globals *globals = run->first->globals;
        bool is_there = globals == NULL || work.is_loaded[globals - tn_all_globals];
        run->checked_bytes =
            tn_min(run->checked_bytes, is_there ? work.plain_ends[i] - run->address : 0);
    }
    return work.hazard;
}
