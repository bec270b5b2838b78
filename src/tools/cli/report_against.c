/* tenure report --against: says which lines hold more or less than in an earlier recording. */
#include "tools/cli/report_against.h"

#include "tools/cli/flags.h"
#include "tools/report/against/changes.h"

static bool succeeds(const char *path, tn_status status) {
    if (status != TN_OK) {
        tn_complain("%s: %s", path, tn_status_message());
    }
    return status == TN_OK;
}

static int gate(const tn_against *asked, const tn_changes *changes) {
    tn_outcome outcome =
        asked->bound == NULL ? TN_NOT_GROWING : tn_changes_gate(changes, asked->bound_bytes);
    (void)fflush(stdout);
    if (outcome == TN_GROWING) {
        tn_complain("the increase exceeds --fail-on-increase %s", asked->bound);
        return TN_EXIT_PAST_BOUND;
    }
    if (outcome == TN_CANNOT_TELL) {
        tn_complain("cannot tell whether the increase exceeds --fail-on-increase %s: %s",
                    asked->bound,
                    changes->before.has_gaps || changes->after.has_gaps
                        ? "part of a run was not recorded"
                        : "it does so by less than the sampling error");
        return TN_EXIT_CANNOT_TELL;
    }
    return 0;
}

int tn_report_against(const tn_against *asked, const char *new_path, bool as_json) {
    tn_recording *before = NULL;
    tn_recording *after = NULL;
    tn_changes changes = {0};
    int exit_status = TN_EXIT_FAILURE;
    if (succeeds(asked->path, tn_recording_open(asked->path, &before)) &&
        succeeds(new_path, tn_recording_open(new_path, &after))) {
        changes.is_exact_only = tn_recording_get_info(before)->version == 1 ||
                                tn_recording_get_info(after)->version == 1;
        if (succeeds(asked->path, tn_highs_find(before, changes.is_exact_only, &changes.before)) &&
            succeeds(new_path, tn_highs_find(after, changes.is_exact_only, &changes.after)) &&
            succeeds(new_path, tn_changes_find(&changes))) {
            (as_json ? tn_changes_write_json : tn_changes_write_text)(&changes, stdout);
            exit_status = gate(asked, &changes);
        }
    }
    tn_changes_destroy(&changes);
    tn_recording_close(before);
    tn_recording_close(after);
    return exit_status;
}
