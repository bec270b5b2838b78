/* The parts of tenure plan. */
#ifndef TN_TOOLS_CLI_PLAN_PLAN_H
#define TN_TOOLS_CLI_PLAN_PLAN_H

#include "formats/lifetimes/table.h"
#include "memory/plan/plan.h"
#include "tools/cli/flags.h"
#include "tools/cli/plan/onnx.h"

typedef struct tn_plan_request {
    const char *input_path;
    const char *csv_path;
    const char *svg_path;
    const char *dimensions[TN_FLAG_MOST_REPEATS + 1];
    tn_plan_options options;
    bool json;
    bool validate;
} tn_plan_request;

typedef struct tn_plan_outcome {
    const tn_plan_table *table;
    const tn_plan *plan;
    tn_status fit; /* From tn_plan_judge. */
    bool is_interrupted;
    double seconds;
    const tn_onnx_model *model; /* NULL for other input. */
    uint32_t *peak_rows;        /* A model's tensors at the peak, largest first. */
    size_t peak_row_count;
} tn_plan_outcome;

/* Complains and gives false about a wrong command line. */
bool tn_plan_parse_request(int count, char **arguments, tn_plan_request *out_asked);

/* The summary, as text or JSON. */
void tn_plan_print(FILE *stream, const tn_plan_request *asked, const tn_plan_outcome *outcome);

/* For a model. The caller frees `peak_rows`. */
TN_MUST_CHECK tn_status tn_plan_find_peak_rows(tn_plan_outcome *outcome);

/* A model's part of the summary: more lines, or more members of the JSON object. */
void tn_plan_print_model_text(FILE *stream, const tn_plan_outcome *outcome);
void tn_plan_print_model_json(FILE *stream, const tn_plan_outcome *outcome);

/* The arena's size over the lower bound. */
double tn_plan_find_ratio(const tn_plan_info *info);

#endif
