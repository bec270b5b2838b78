#include "tools/report/kept_by.h"

#include "base/arithmetic.h"
#include "base/units.h"

enum {
    MOST_LINE_CHARACTERS = 400,
    MOST_PAGE_FINDINGS = 10
};

static const char *explain_absence(const tn_report *report, const tn_finding *finding) {
    const tn_kept_parts *kept = &report->kept;
    tn_snapshots snapshots = finding->process < kept->of_process.count
                                 ? kept->of_process.items[finding->process]
                                 : (tn_snapshots){0};
    if (finding->kind == TN_OBJECT_MAPPING) {
        return "chains do not cover private mappings (look for a missing munmap)";
    }
    if (finding->kind != TN_OBJECT_BLOCK && finding->kind != TN_OBJECT_SMALL &&
        !tn_object_is_gpus(finding->kind)) {
        return NULL;
    }
    if (snapshots.count > 0 && snapshots.problem[0] != '\0') {
        return snapshots.problem;
    }
    if (finding->was_released) {
        return "it was freed before the process ended (ask tenure why PID while it runs)";
    }
    return report->processes.items[finding->process].has_vanished
               ? "the process was killed (ask tenure why PID while it runs)"
               : "no snapshot has seen it (ask tenure why PID while it runs)";
}

/* The interpreter's own records of a thread say nothing. */
static void keep_globals(tn_keepers *keepers) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < keepers->count; i++) {
        if (keepers->items[i].chain[0] == TN_LINK_GLOBAL) {
            keepers->items[count++] = keepers->items[i];
        }
    }
    keepers->count = count;
}

tn_kept_by tn_kept_by_finding(const tn_report *report, const tn_finding *finding, bool is_growing) {
    tn_kept_by kept = {.is_growing = is_growing, .is_copied = finding->kind == TN_OBJECT_COPIED};
    if (finding->kind == TN_KIND_OUTSIDE || tn_kind_is_opencl(finding->kind)) {
        return kept;
    }
    /* A thread's stack is no block, but its line also made the object that stands for it. */
    uint64_t size_bytes = finding->kind == TN_OBJECT_THREAD_STACK
                              ? 0
                              : finding->level / tn_max(finding->process_count, 1);
    kept.keepers =
        tn_keepers_find(&report->kept, tn_finding_make_query(report, finding, size_bytes,
                                                             is_growing && !kept.is_copied));
    if (finding->kind == TN_OBJECT_THREAD_STACK) {
        keep_globals(&kept.keepers);
    }
    kept.problem = is_growing && kept.keepers.count == 0 ? explain_absence(report, finding) : NULL;
    return kept;
}

tn_kept_by tn_kept_by_owner(const tn_report *report, const tn_owner *owner) {
    tn_keepers_query query = {report->sites.of_stack.items[owner->stacks[0].holder].owner,
                              TN_NO_PROCESS, owner->total.size_bytes, false, 0};
    return (tn_kept_by){tn_keepers_find(&report->kept, query),
                        .is_copied = owner->total.kind == TN_OBJECT_COPIED};
}

tn_kept_by tn_kept_by_gpu_holding(const tn_report *report, const tn_gpu *gpu,
                                  const tn_gpu_holding *holding) {
    tn_keepers_query query = {tn_keepers_on_gpu(holding->owner), gpu->process, holding->size_bytes,
                              false, gpu->device + 1};
    return (tn_kept_by){.keepers = tn_keepers_find(&report->kept, query)};
}

static tn_cause read_chain(const tn_kept_by *kept, uint32_t index, tn_chain *out_chain) {
    tn_chain_read(kept->keepers.items[index].chain, out_chain);
    return kept->is_copied ? TN_CAUSE_COPIED : tn_chain_find_cause(out_chain, kept->is_growing);
}

void tn_kept_by_print(const tn_kept_by *kept, FILE *stream, const char *indent) {
    if (kept->problem != NULL) {
        fprintf(stream, "%swhat keeps it is not known: ", indent);
        tn_text_print(stream, kept->problem, MOST_LINE_CHARACTERS);
        fputc('\n', stream);
    }
    tn_cause said = TN_CAUSE_NONE;
    for (uint32_t i = 0; i < kept->keepers.count; i++) {
        tn_chain chain;
        tn_chain_line line;
        tn_cause cause = read_chain(kept, i, &chain);
        fputs(indent, stream);
        if (kept->keepers.count > 1 || !kept->is_growing) {
            fprintf(stream, "%s ", TN_SIZE(kept->keepers.items[i].size_bytes));
        }
        fputs("kept by ", stream);
        tn_text_print(stream, tn_chain_describe(&chain, &line), MOST_LINE_CHARACTERS);
        fputc('\n', stream);
        if (kept->is_growing && cause != said && tn_cause_get_advice(cause) != NULL) {
            fprintf(stream, "%s    %s\n", indent, tn_cause_get_advice(cause));
            said = cause;
        }
    }
}

void tn_kept_by_write(const tn_kept_by *kept, tn_json *json) {
    tn_json_array(json, "kept_by");
    for (uint32_t i = 0; i < kept->keepers.count; i++) {
        tn_chain chain;
        tn_cause cause = read_chain(kept, i, &chain);
        tn_chain_write_json(json, &chain, cause, kept->keepers.items[i].size_bytes);
    }
    tn_json_end(json);
    if (kept->problem != NULL) {
        tn_json_text(json, "kept_by_problem", kept->problem);
    }
}

static void write_for_owner(tn_json *json, uint32_t owner, tn_kept_by kept) {
    if (kept.keepers.count > 0 || kept.problem != NULL) {
        tn_json_object(json, NULL);
        tn_json_whole(json, "owner", owner);
        tn_json_bool(json, "isGrowing", kept.is_growing);
        tn_kept_by_write(&kept, json);
        tn_json_end(json);
    }
}

void tn_kept_by_write_for_page(const tn_report *report, tn_json *json) {
    const tn_holders *moments[] = {&report->peak_holders, &report->end_holders};
    const tn_findings *lists[] = {&report->doubtful, &report->growing};
    tn_json_array(json, "keepers");
    for (size_t i = 0; i < TN_COUNT_OF(moments); i++) {
        for (uint32_t at = 0; at < moments[i]->owner_count; at++) {
            const tn_owner *owner = &moments[i]->owners[at];
            write_for_owner(json, owner->total.holder, tn_kept_by_owner(report, owner));
        }
    }
    for (size_t i = 0; i < TN_COUNT_OF(lists); i++) {
        for (uint32_t at = (uint32_t)tn_min(lists[i]->count, MOST_PAGE_FINDINGS); at-- > 0;) {
            const tn_finding *finding = &lists[i]->items[at];
            write_for_owner(json, finding->owner, tn_kept_by_finding(report, finding, true));
        }
    }
    tn_json_end(json);
}
