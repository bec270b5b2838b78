/* What keeps an owner's memory, as every form of the report says it. */
#ifndef TN_TOOLS_REPORT_KEPT_BY_H
#define TN_TOOLS_REPORT_KEPT_BY_H

#include "tools/chains/describe.h"
#include "tools/report/analysis/report.h"

typedef struct tn_kept_by {
    tn_keepers keepers;
    bool is_growing;
    bool is_copied;
    const char *problem; /* Why growth has no keeper, or NULL. */
} tn_kept_by;

tn_kept_by tn_kept_by_finding(const tn_report *report, const tn_finding *finding, bool is_growing);
tn_kept_by tn_kept_by_owner(const tn_report *report, const tn_owner *owner);
tn_kept_by tn_kept_by_gpu_holding(const tn_report *report, const tn_gpu *gpu,
                                  const tn_gpu_holding *holding);

/* A line for each chain, and one for each piece of advice if it is growing. */
void tn_kept_by_print(const tn_kept_by *kept, FILE *stream, const char *indent);

/* Adds the key `kept_by`, and `kept_by_problem` if there is one. */
void tn_kept_by_write(const tn_kept_by *kept, tn_json *json);

/* Adds the key `keepers`. Of two entries for one owner, the later counts. */
void tn_kept_by_write_for_page(const tn_report *report, tn_json *json);

#endif
