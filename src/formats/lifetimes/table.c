#include "formats/lifetimes/table.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/text.h"

enum {
    MAX_SHOWN_BYTES = 60
};

void tn_plan_table_destroy(tn_plan_table *table) {
    free(table->buffers.items);
    free(table->rows.items);
    free(table->gaps.items);
    free(table->text.items);
    *table = (tn_plan_table){0};
}

tn_status tn_plan_table_add_text(tn_plan_table *table, const char *text, uint32_t *out_start) {
    size_t size_bytes = strlen(text) + 1;
    *out_start = table->text.count;
    TN_TRY(tn_vector_reach(&table->text, *out_start + size_bytes));
    memcpy(table->text.items + *out_start, text, size_bytes);
    return TN_OK;
}

tn_status tn_plan_table_add_row(tn_plan_table *table, const char *id, uint64_t line) {
    if (table->rows.count == TN_PLAN_MAX_BUFFERS) {
        return tn_fail(TN_LIMIT_EXCEEDED, "line %" PRIu64 ": past the limit of %" PRIu32 " buffers",
                       line, TN_PLAN_MAX_BUFFERS);
    }
    TN_TRY(tn_vector_extend(&table->buffers));
    TN_TRY(tn_vector_extend(&table->rows));
    tn_vector_last(&table->buffers)->struct_size = sizeof(tn_plan_buffer);
    tn_plan_row *row = tn_vector_last(&table->rows);
    *row = (tn_plan_row){.line = line};
    return tn_plan_table_add_text(table, id, &row->id);
}

static tn_plan_name name_row(const void *context, uint32_t index) {
    const tn_plan_table *table = context;
    const char *id = tn_plan_table_get_id(table, index);
    int shown = tn_text_fit(id, MAX_SHOWN_BYTES);
    tn_plan_name name;
    (void)snprintf(name.text, sizeof name.text, "line %" PRIu64 " (id '%.*s%s')",
                   table->rows.items[index].line, shown, id, id[shown] == '\0' ? "" : "...");
    return name;
}

tn_plan_input tn_plan_table_as_input(const tn_plan_table *table) {
    return (tn_plan_input){table->buffers.items, table->buffers.count, name_row, table,
                           table->zero_step};
}

bool tn_plan_table_is_formula(const char *text) {
    /* East Asian spreadsheets take the full-width forms too. */
    static const char *const prefixes[] = {"=",      "+",      "-",      "@",
                                           "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    text += strspn(text, "' \t\r\n");
    if (text[0] == '-' && text[1 + strspn(text + 1, "0123456789")] == '\0') {
        return false; /* A plain negative number. */
    }
    for (size_t i = 0; i < TN_COUNT_OF(prefixes); i++) {
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}
