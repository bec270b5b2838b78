/* What tenure plan adds for an ONNX model: its weights, and the tensors that are live at the peak.
 * Their sizes add up to the lower bound, so an input that the peak's step overwrites is left out.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "tools/cli/plan/plan.h"

enum {
    MOST_SHOWN = 20
};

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
    if (buffers[one].size_bytes != buffers[other].size_bytes) {
        return buffers[one].size_bytes > buffers[other].size_bytes ? -1 : 1;
    }
    return one < other ? -1 : 1;
}

tn_status tn_plan_find_peak_rows(tn_plan_outcome *outcome) {
    const tn_plan_table *table = outcome->table;
    outcome->peak_rows = calloc(table->buffers.count + 1, sizeof *outcome->peak_rows);
    if (outcome->peak_rows == NULL) {
        return tn_fail(TN_OUT_OF_MEMORY, "no memory to list the tensors at the peak");
    }
    uint64_t step = outcome->plan->info.peak_step;
    size_t overwritten = find_overwritten(outcome);
    for (uint32_t row = 0; row < table->buffers.count; row++) {
        const tn_plan_buffer *buffer = &table->buffers.items[row];
        if (buffer->lower <= step && step < buffer->upper && row != overwritten) {
            outcome->peak_rows[outcome->peak_row_count++] = row;
        }
    }
    qsort_r(outcome->peak_rows, outcome->peak_row_count, sizeof *outcome->peak_rows, compare_sizes,
            table->buffers.items);
    return TN_OK;
}

void tn_plan_print_model_json(FILE *stream, const tn_plan_outcome *outcome) {
    const tn_onnx_model *model = outcome->model;
    (void)fprintf(stream, ", \"weight_bytes\": %" PRIu64 ", \"peak_node\": ", model->weight_bytes);
    tn_text_print_json(stream, tn_onnx_get_step_name(model, outcome->plan->info.peak_step),
                       SIZE_MAX);
    (void)fputs(", \"peak_tensors\": [", stream);
    for (size_t i = 0; i < outcome->peak_row_count; i++) {
        uint32_t row = outcome->peak_rows[i];
        (void)fputs(i == 0 ? "{\"name\": " : ", {\"name\": ", stream);
        tn_text_print_json(stream, tn_plan_table_get_id(outcome->table, row), SIZE_MAX);
        (void)fprintf(stream, ", \"type\": \"%s\", \"size_bytes\": %" PRIu64 "}",
                      tn_onnx_get_type_name(model, row),
                      outcome->table->buffers.items[row].size_bytes);
    }
    (void)fputs("]", stream);
}

void tn_plan_print_model_text(FILE *stream, const tn_plan_outcome *outcome) {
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
