/* Lifetime tables: minimalloc's CSV, and allocation traces seen as one. Messages start with the
 * line, where there is one, and omit the path. */
#ifndef TN_FORMATS_LIFETIMES_TABLE_H
#define TN_FORMATS_LIFETIMES_TABLE_H

#include <stdio.h>

#include "base/containers/vector.h"
#include "memory/plan/model/input.h"

typedef struct tn_plan_row {
    uint64_t line;
    uint32_t id;       /* Where it starts in `text`. */
    uint32_t input_id; /* Likewise, with TN_PLAN_IN_PLACE. */
    uint32_t hint;     /* Likewise, or zero for none. Only copied. */
} tn_plan_row;

/* Starts zeroed. */
typedef struct tn_plan_table {
    TN_VECTOR(tn_plan_buffer) buffers;
    TN_VECTOR(tn_plan_row) rows; /* One for each buffer. */
    TN_VECTOR(tn_plan_gap) gaps;
    TN_VECTOR(char) text;
    uint64_t
        zero_step; /* Added to every step of the file, since the planner has no negative ones. */
    const char *warning; /* Static, or NULL. */
} tn_plan_table;

/* Reads a lifetime table, a trace or a recording; "-" is standard input. */
TN_MUST_CHECK tn_status tn_plan_table_load(const char *path, tn_plan_table *table);

/* Reads a lifetime table from a stream, which stays open. */
TN_MUST_CHECK tn_status tn_plan_table_read(FILE *stream, tn_plan_table *table);

/* Whether the stream starts with a lifetime table's header. */
bool tn_plan_table_has_header(FILE *stream);

/* Needed after a failed read too. */
void tn_plan_table_destroy(tn_plan_table *table);

TN_MUST_CHECK tn_status tn_plan_table_add_text(tn_plan_table *table, const char *text,
                                               uint32_t *out_start);

/* Adds a row, whose buffer is all zeros but for its struct_size. */
TN_MUST_CHECK tn_status tn_plan_table_add_row(tn_plan_table *table, const char *id, uint64_t line);

static inline const char *tn_plan_table_get_id(const tn_plan_table *table, uint32_t index) {
    return table->text.items + table->rows.items[index].id;
}

/* A step as the file has it. */
static inline int64_t tn_plan_table_get_step(const tn_plan_table *table, uint64_t step) {
    return (int64_t)(step - table->zero_step);
}

/* The planner's input, which borrows the table and names buffers by their line and id. */
tn_plan_input tn_plan_table_as_input(const tn_plan_table *table);

/* Whether a spreadsheet would run this cell, or would without its leading apostrophes. It is then
 * written after one more, which the reader drops. */
bool tn_plan_table_is_formula(const char *text);

/* Neither reports errors: check the stream. A table keeps every byte of its text, but on a
 * terminal. */
void tn_plan_table_write(FILE *stream, const tn_plan_table *table, const tn_plan *plan);
void tn_plan_table_draw(FILE *stream, const tn_plan_table *table, const tn_plan *plan);

#endif
