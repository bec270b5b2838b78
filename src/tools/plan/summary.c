#include "tools/plan/summary.h"

#include <inttypes.h>

#include "base/os/libc.h"
#include "base/units.h"
#include "formats/json/writer.h"

enum {
    MOST_SHOWN = 20
};

/* The tensors at the peak add up to the lower bound, so an input that the peak's step overwrites is
 * left out. */
static size_t find_overwritten(const tn_plan_outcome *outcome) {
    for (size_t row = 0; row < outcome->table->buffers.count; row++) {
        const tn_plan_buffer *buffer = &outcome->table->buffers.items[row];
        if (buffer->lower == outcome->plan->info.peak_step &&
            (buffer->flags & TN_PLAN_IN_PLACE) != 0) {
            return buffer->input_index;
        }
    }
    return SIZE_MAX;
}

static int compare_sizes(const void *left, const void *right, void *context) {
    const tn_plan_buffer *buffers = context;
    uint32_t one = *(const uint32_t *)left;
    uint32_t other = *(const uint32_t *)right;
    int order = tn_order(buffers[other].size_bytes, buffers[one].size_bytes);
    return order != 0 ? order : tn_order(one, other);
}

tn_status tn_plan_find_peak_rows(tn_plan_outcome *outcome) {
    const tn_plan_table *table = outcome->table;
    outcome->peak_rows = calloc(table->buffers.count + 1, sizeof *outcome->peak_rows);
    TN_REQUIRE_MEMORY(outcome->peak_rows, "no memory to list the tensors at the peak");
    uint64_t step = outcome->plan->info.peak_step;
    size_t overwritten = find_overwritten(outcome);
    for (uint32_t row = 0; row < table->buffers.count; row++) {
        const tn_plan_buffer *buffer = &table->buffers.items[row];
        if (buffer->lower <= step && step < buffer->upper && row != overwritten) {
            outcome->peak_rows[outcome->peak_row_count++] = row;
        }
    }
    tn_sort_with(outcome->peak_rows, outcome->peak_row_count, sizeof *outcome->peak_rows,
                 compare_sizes, table->buffers.items);
    return TN_OK;
}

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

static void print_model_json(tn_json *json, const tn_plan_outcome *outcome) {
    const tn_onnx_model *model = outcome->model;
    tn_json_whole(json, "weight_bytes", model->weight_bytes);
    tn_json_text(json, "peak_node", tn_onnx_get_step_name(model, outcome->plan->info.peak_step));
    tn_json_array(json, "peak_tensors");
    for (size_t i = 0; i < outcome->peak_row_count; i++) {
        uint32_t row = outcome->peak_rows[i];
        tn_json_object(json, NULL);
        tn_json_text(json, "name", tn_plan_table_get_id(outcome->table, row));
        tn_json_text(json, "type", tn_onnx_get_type_name(model, row));
        tn_json_whole(json, "size_bytes", outcome->table->buffers.items[row].size_bytes);
        tn_json_end(json);
    }
    tn_json_end(json);
}

void tn_plan_print_json(FILE *stream, const tn_plan_outcome *outcome) {
    const tn_plan_info *info = &outcome->plan->info;
    const char *miss = outcome->fit == TN_LIMIT_EXCEEDED ? "cannot_fit" : "not_found";
    tn_json json = {.stream = stream};
    tn_json_object(&json, NULL);
    tn_json_text(&json, "result", outcome->fit == TN_OK ? "planned" : miss);
    tn_json_whole(&json, "buffer_count", info->buffer_count);
    tn_json_whole(&json, "arena_bytes", info->arena_bytes);
    tn_json_whole(&json, "lower_bound_bytes", info->lower_bound_bytes);
    tn_json_signed(&json, "peak_step", get_peak_step(outcome));
    tn_json_bool(&json, "optimal", (info->flags & TN_PLAN_OPTIMAL) != 0);
    tn_json_bool(&json, "interrupted", outcome->is_interrupted);
    tn_json_seconds(&json, "seconds", outcome->search_us);
    if (outcome->model != NULL) {
        print_model_json(&json, outcome);
    }
    tn_json_end(&json);
}

static void print_model_text(FILE *stream, const tn_plan_outcome *outcome) {
    const tn_onnx_model *model = outcome->model;
    (void)fprintf(stream, "weights      %s (%" PRIu64 " bytes), beside the arena\n",
                  TN_SIZE(model->weight_bytes), model->weight_bytes);
    (void)fputs("\nLive at the peak, in ", stream);
    tn_text_print(stream, tn_onnx_get_step_name(model, outcome->plan->info.peak_step), SIZE_MAX);
    (void)fputs(":\n", stream);
    for (size_t i = 0; i < outcome->peak_row_count && i < MOST_SHOWN; i++) {
        uint32_t row = outcome->peak_rows[i];
        (void)fprintf(stream, "%11s  %-24s ",
                      TN_SIZE(outcome->table->buffers.items[row].size_bytes),
                      tn_onnx_get_type_name(model, row));
        tn_text_print(stream, tn_plan_table_get_id(outcome->table, row), SIZE_MAX);
        (void)putc('\n', stream);
    }
    if (outcome->peak_row_count > MOST_SHOWN) {
        (void)fprintf(stream, "and %zu more, which --json lists\n",
                      outcome->peak_row_count - MOST_SHOWN);
    }
}

static const char *describe_result(const tn_plan_outcome *outcome) {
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
    return outcome->has_capacity ? "fits the capacity; a smaller plan may exist"
                                 : "the best found in time; a smaller plan may exist";
}

void tn_plan_print_text(FILE *stream, const tn_plan_outcome *outcome) {
    const tn_plan_info *info = &outcome->plan->info;
    (void)fprintf(stream, "buffers      %" PRIu64 "\n", info->buffer_count);
    (void)fprintf(stream, "arena        %s (%" PRIu64 " bytes), %.4fx the lower bound\n",
                  TN_SIZE(info->arena_bytes), info->arena_bytes, tn_plan_find_ratio(info));
    (void)fprintf(stream, "lower bound  %s (%" PRIu64 " bytes), peak at step %" PRId64 "\n",
                  TN_SIZE(info->lower_bound_bytes), info->lower_bound_bytes,
                  get_peak_step(outcome));
    (void)fprintf(stream, "result       %s (%.2f s)\n", describe_result(outcome),
                  (double)outcome->search_us / 1e6);
    if (outcome->model != NULL) {
        print_model_text(stream, outcome);
    }
}
