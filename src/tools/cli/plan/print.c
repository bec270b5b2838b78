/* What tenure plan prints. */
#include "tools/cli/plan/plan.h"

#include <inttypes.h>

#include "base/units.h"

double tn_plan_find_ratio(const tn_plan_info *info) {
    return info->lower_bound_bytes == 0
               ? 1
               : (double)info->arena_bytes / (double)info->lower_bound_bytes;
}

/* If nothing is ever live, there is no such step. */
static int64_t get_peak_step(const tn_plan_outcome *outcome) {
    const tn_plan_info *info = &outcome->plan->info;
    return info->lower_bound_bytes == 0 ? 0
                                        : tn_plan_table_get_step(outcome->table, info->peak_step);
}

static void print_json(FILE *stream, const tn_plan_outcome *outcome) {
    const tn_plan_info *info = &outcome->plan->info;
    const char *miss = outcome->fit == TN_LIMIT_EXCEEDED ? "cannot_fit" : "not_found";
    (void)fprintf(stream,
                  "{\"result\": \"%s\", \"buffer_count\": %" PRIu64 ", \"arena_bytes\": %" PRIu64
                  ", \"lower_bound_bytes\": %" PRIu64 ", \"peak_step\": %" PRId64
                  ", \"optimal\": %s, \"interrupted\": %s, \"seconds\": %.6f",
                  outcome->fit == TN_OK ? "planned" : miss, info->buffer_count, info->arena_bytes,
                  info->lower_bound_bytes, get_peak_step(outcome),
                  (info->flags & TN_PLAN_OPTIMAL) != 0 ? "true" : "false",
                  outcome->is_interrupted ? "true" : "false", outcome->seconds);
    if (outcome->model != NULL) {
        tn_plan_print_model_json(stream, outcome);
    }
    (void)fputs("}\n", stream);
}

static const char *describe_result(const tn_plan_request *asked, const tn_plan_outcome *outcome) {
    const tn_plan_info *info = &outcome->plan->info;
    if (info->arena_bytes == info->lower_bound_bytes) {
        return "optimal: it meets the lower bound";
    }
    if ((info->flags & TN_PLAN_OPTIMAL) != 0) {
        return "optimal: proved that no plan is smaller";
    }
    if (outcome->is_interrupted) {
        return "interrupted; a smaller plan may exist";
    }
    return asked->options.capacity_bytes != 0 ? "fits the capacity; a smaller plan may exist"
                                              : "the best found in time; a smaller plan may exist";
}

static void print_text(FILE *stream, const tn_plan_request *asked, const tn_plan_outcome *outcome) {
    const tn_plan_info *info = &outcome->plan->info;
    (void)fprintf(stream, "buffers      %" PRIu64 "\n", info->buffer_count);
    (void)fprintf(stream, "arena        %s (%" PRIu64 " bytes), %.4fx the lower bound\n",
                  TN_SIZE(info->arena_bytes), info->arena_bytes, tn_plan_find_ratio(info));
    (void)fprintf(stream, "lower bound  %s (%" PRIu64 " bytes), peak at step %" PRId64 "\n",
                  TN_SIZE(info->lower_bound_bytes), info->lower_bound_bytes,
                  get_peak_step(outcome));
    (void)fprintf(stream, "result       %s (%.2f s)\n", describe_result(asked, outcome),
                  outcome->seconds);
    if (outcome->model != NULL) {
        tn_plan_print_model_text(stream, outcome);
    }
}

void tn_plan_print(FILE *stream, const tn_plan_request *asked, const tn_plan_outcome *outcome) {
    if (asked->json) {
        print_json(stream, outcome);
    } else if (outcome->fit == TN_OK || outcome->is_interrupted) {
        print_text(stream, asked, outcome);
    }
}
