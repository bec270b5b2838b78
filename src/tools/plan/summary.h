/* What tenure plan prints. */
#ifndef TN_TOOLS_PLAN_SUMMARY_H
#define TN_TOOLS_PLAN_SUMMARY_H

#include "formats/lifetimes/table.h"
#include "memory/plan/plan.h"
#include "tools/plan/onnx.h"

typedef struct tn_plan_outcome {
    const tn_plan_table *table;
    const tn_plan *plan;
    tn_status fit; /* From tn_plan_judge. */
    bool is_interrupted;
    bool has_capacity;
    uint64_t search_us;
    const tn_onnx_model *model; /* NULL for other input. */
    uint32_t *peak_rows;        /* A model's tensors at the peak, largest first. */
    size_t peak_row_count;
} tn_plan_outcome;

/* For a model. The caller frees `peak_rows`. */
TN_MUST_CHECK tn_status tn_plan_find_peak_rows(tn_plan_outcome *outcome);

void tn_plan_print_text(FILE *stream, const tn_plan_outcome *outcome);
void tn_plan_print_json(FILE *stream, const tn_plan_outcome *outcome);

/* The arena's size over the lower bound. */
double tn_plan_find_ratio(const tn_plan_info *info);

#endif
