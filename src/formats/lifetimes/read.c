#include "formats/lifetimes/table.h"

#include <inttypes.h>
#include <strings.h>

#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "formats/csv/csv.h"

/* Added to each step as it is read, which keeps negative ones in order. */
#define ZERO_STEP (UINT64_C(1) << 63)

enum {
    ID,
    LOWER,
    UPPER,
    SIZE,
    END,
    ALIGNMENT,
    OFFSET,
    HINT,
    GAPS,
    IN_PLACE
};

static const tn_csv_column columns[] = {
    [ID] = {.name = "id", .aliases = {"buffer", "buffer_id"}},
    [LOWER] = {.name = "lower", .aliases = {"start", "begin"}},
    [UPPER] = {.name = "upper", .is_optional = true},
    [SIZE] = {.name = "size"},
    [END] = {.name = "end", .is_optional = true},
    [ALIGNMENT] = {.name = "alignment", .is_optional = true},
    [OFFSET] = {.name = "offset", .is_optional = true},
    [HINT] = {.name = "hint", .is_optional = true},
    [GAPS] = {.name = "gaps", .is_optional = true},
    [IN_PLACE] = {.name = "in_place", .is_optional = true},
};

typedef struct reader {
    tn_csv *csv;
    tn_plan_table *table;
    uint64_t header_line;
    bool includes_end; /* With the column `end`, lifetimes and gaps include their last step. */
    bool has_negative_step;
    tn_map indices; /* From an id's hash, and a count of collisions, to its row. */
} reader;

static bool is_filled(const reader *state, size_t column) {
    const char *text = tn_csv_get_text(state->csv, column);
    return text != NULL && *text != '\0';
}

static bool is_guarded(const char *text) {
    return text[0] == '\'' && tn_plan_table_is_formula(text);
}

/* The row with this id, or else TN_NO_INDEX and the key that is free for it. */
static uint32_t find_row(const reader *state, const char *id, tn_key *out_key) {
    for (*out_key = (tn_key){tn_hash_bytes(0, id, strlen(id)), 0};; out_key->space++) {
        const uint32_t *index = tn_map_find(&state->indices, *out_key);
        if (index == NULL || strcmp(tn_plan_table_get_id(state->table, *index), id) == 0) {
            return index == NULL ? TN_NO_INDEX : *index;
        }
    }
}

static tn_status add_row(reader *state) {
    if (!is_filled(state, ID)) {
        return tn_csv_blame(state->csv, ID, "is empty");
    }
    tn_key key;
    uint32_t earlier = find_row(state, tn_csv_get_text(state->csv, ID), &key);
    if (earlier != TN_NO_INDEX) {
        char problem[80];
        (void)snprintf(problem, sizeof problem, "is a duplicate: line %" PRIu64 " has it too",
                       state->table->rows.items[earlier].line);
        return tn_csv_blame(state->csv, ID, problem);
    }
    TN_TRY(tn_plan_table_add_row(state->table, tn_csv_get_text(state->csv, ID),
                                 tn_csv_get_line(state->csv)));
    uint32_t *index = tn_map_reach(&state->indices, key);
    TN_TRY_MEMORY(index);
    *index = state->table->rows.count - 1;
    return TN_OK;
}

/* Reads `before`, unless it is zero, and then digits. */
static bool scan_number(const char **text, char before, uint64_t *out_value) {
    if (before != '\0' && *(*text)++ != before) {
        return false;
    }
    const char *start = *text;
    for (*out_value = 0; **text >= '0' && **text <= '9'; ++*text) {
        if (!tn_checked_multiply(*out_value, 10, out_value) ||
            !tn_checked_add(*out_value, (uint64_t)(**text - '0'), out_value)) {
            return false;
        }
    }
    return *text != start;
}

/* Reads `before`, unless it is zero, and then a step, as read_step does. */
static bool scan_step(reader *state, const char **text, char before, uint64_t *out_step) {
    if (before != '\0' && *(*text)++ != before) {
        return false;
    }
    bool is_negative = **text == '-';
    if (!scan_number(text, is_negative ? '-' : '\0', out_step) ||
        *out_step > (uint64_t)INT64_MAX + is_negative) {
        return false;
    }
    *out_step = is_negative ? ZERO_STEP - *out_step : ZERO_STEP + *out_step;
    state->has_negative_step |= is_negative;
    return true;
}

static tn_status read_step(reader *state, size_t column, uint64_t *out_step) {
    int64_t step = 0;
    TN_TRY(tn_csv_get_signed(state->csv, column, &step));
    *out_step = ZERO_STEP + (uint64_t)step;
    state->has_negative_step |= step < 0;
    return TN_OK;
}

static int compare_gaps(const void *left, const void *right) {
    const tn_plan_gap *a = left;
    const tn_plan_gap *b = right;
    return a->lower != b->lower ? tn_order(a->lower, b->lower) : tn_order(a->upper, b->upper);
}

static tn_status read_gaps(reader *state, tn_plan_buffer *buffer) {
    const char *text = tn_csv_get_text(state->csv, GAPS);
    for (text += is_guarded(text); *text != '\0'; text += strspn(text, " ")) {
        TN_TRY(tn_vector_extend(&state->table->gaps));
        tn_plan_gap *gap = tn_vector_last(&state->table->gaps);
        bool is_valid = scan_step(state, &text, '\0', &gap->lower) &&
                        scan_step(state, &text, '-', &gap->upper) &&
                        tn_checked_add(gap->upper, state->includes_end, &gap->upper);
        if (is_valid && *text == '@') {
            is_valid = scan_number(&text, '@', &gap->kept_from_bytes) &&
                       scan_number(&text, ':', &gap->kept_to_bytes);
        }
        if (!is_valid) {
            return tn_csv_blame(state->csv, GAPS,
                                "is malformed: write 3-5 or 3-5@0:64, with spaces between");
        }
        buffer->gap_count++;
        if (text[strspn(text, " ")] == '\0') {
            qsort(gap + 1 - buffer->gap_count, buffer->gap_count, sizeof *gap, compare_gaps);
        }
    }
    return TN_OK;
}

/* minimalloc writes -1 for no hint. */
static tn_status read_hint(reader *state, tn_plan_row *row) {
    const char *text = tn_csv_get_text(state->csv, HINT);
    if (strcmp(text, "-1") == 0) {
        return TN_OK;
    }
    return tn_plan_table_add_text(state->table, text + is_guarded(text), &row->hint);
}

static tn_status read_optional_columns(reader *state, tn_plan_buffer *buffer, tn_plan_row *row) {
    if (is_filled(state, ALIGNMENT)) {
        TN_TRY(tn_csv_get_whole(state->csv, ALIGNMENT, &buffer->alignment_bytes));
    }
    if (is_filled(state, OFFSET)) {
        buffer->flags |= TN_PLAN_PINNED;
        TN_TRY(tn_csv_get_whole(state->csv, OFFSET, &buffer->offset_bytes));
    }
    if (is_filled(state, HINT)) {
        TN_TRY(read_hint(state, row));
    }
    if (is_filled(state, IN_PLACE)) {
        buffer->flags |= TN_PLAN_IN_PLACE;
        TN_TRY(tn_plan_table_add_text(state->table, tn_csv_get_text(state->csv, IN_PLACE),
                                      &row->input_id));
    }
    return is_filled(state, GAPS) ? read_gaps(state, buffer) : TN_OK;
}

/* A spreadsheet's row of totals would pass for one more buffer. */
static tn_status refuse_total(const reader *state) {
    if (strcasecmp(tn_csv_get_text(state->csv, ID), "total") != 0) {
        return TN_OK;
    }
    const tn_plan_buffer *buffers = state->table->buffers.items;
    uint32_t last = state->table->buffers.count - 1;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < last; i++) {
        sum += buffers[i].size_bytes;
    }
    return last >= 2 && sum == buffers[last].size_bytes
               ? tn_csv_blame(state->csv, ID,
                              "sums the sizes above it: remove the row, or rename it")
               : TN_OK;
}

static tn_status read_row(reader *state) {
    state->includes_end = tn_csv_get_text(state->csv, END) != NULL;
    if (state->includes_end == (tn_csv_get_text(state->csv, UPPER) != NULL)) {
        return tn_fail(TN_INVALID_ARGUMENT, "line %" PRIu64 ": the header has %s",
                       state->header_line,
                       state->includes_end ? "both 'upper' and 'end': remove one"
                                           : "no column 'upper' (expected id,lower,upper,size)");
    }
    TN_TRY(add_row(state));
    tn_plan_buffer *buffer = tn_vector_last(&state->table->buffers);
    TN_TRY(read_step(state, LOWER, &buffer->lower));
    TN_TRY(read_step(state, state->includes_end ? END : UPPER, &buffer->upper));
    if (state->includes_end && buffer->upper < buffer->lower) {
        return tn_csv_blame(state->csv, END, "is before the start: the lifetime is reversed");
    }
    if (!tn_checked_add(buffer->upper, state->includes_end, &buffer->upper)) {
        return tn_csv_blame(state->csv, END, "is too large");
    }
    TN_TRY(tn_csv_get_whole(state->csv, SIZE, &buffer->size_bytes));
    TN_TRY(refuse_total(state));
    return read_optional_columns(state, buffer, tn_vector_last(&state->table->rows));
}

/* Without negative steps, the planner gets the file's own. */
static void settle_steps(const reader *state) {
    tn_plan_table *table = state->table;
    if (state->has_negative_step) {
        table->zero_step = ZERO_STEP;
        return;
    }
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        table->buffers.items[i].lower -= ZERO_STEP;
        table->buffers.items[i].upper -= ZERO_STEP;
    }
    for (uint32_t i = 0; i < table->gaps.count; i++) {
        table->gaps.items[i].lower -= ZERO_STEP;
        table->gaps.items[i].upper -= ZERO_STEP;
    }
}

/* Only now have the gaps stopped moving, and all ids been seen. */
static tn_status link_rows(reader *state) {
    tn_plan_table *table = state->table;
    uint64_t gap_count = 0;
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        tn_plan_buffer *buffer = &table->buffers.items[i];
        buffer->gaps = buffer->gap_count == 0 ? NULL : &table->gaps.items[gap_count];
        gap_count += buffer->gap_count;
        if ((buffer->flags & TN_PLAN_IN_PLACE) == 0) {
            continue;
        }
        tn_key key;
        const char *id = table->text.items + table->rows.items[i].input_id;
        buffer->input_index = find_row(state, id, &key);
        if (buffer->input_index == TN_NO_INDEX) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "line %" PRIu64 ": in_place '%.60s' is not the id of any row",
                           table->rows.items[i].line, id);
        }
    }
    return TN_OK;
}

/* Beside the id +A1, the apostrophe of '+A1 is no guard: it tells the two apart. */
static void drop_guards(const reader *state) {
    for (uint32_t i = 0; i < state->table->rows.count; i++) {
        const char *id = tn_plan_table_get_id(state->table, i);
        tn_key key;
        state->table->rows.items[i].id +=
            is_guarded(id) && find_row(state, id + strspn(id, "'"), &key) == TN_NO_INDEX;
    }
}

static tn_status read_rows(reader *state) {
    state->header_line = tn_csv_get_line(state->csv);
    for (bool has_row = true; has_row;) {
        TN_TRY(tn_csv_next(state->csv, &has_row));
        TN_TRY(has_row ? read_row(state) : TN_OK);
    }
    settle_steps(state);
    TN_TRY(link_rows(state));
    drop_guards(state);
    return TN_OK;
}

tn_status tn_plan_table_read(FILE *stream, tn_plan_table *table) {
    reader state = {.table = table, .indices = TN_MAP_OF(uint32_t)};
    TN_TRY(tn_csv_open(stream, columns, TN_COUNT_OF(columns), &state.csv));
    tn_status status = read_rows(&state);
    tn_map_clear(&state.indices);
    tn_csv_close(state.csv);
    return status;
}

bool tn_plan_table_has_header(FILE *stream) {
    tn_csv *csv = NULL;
    bool has_header = tn_csv_open(stream, columns, TN_COUNT_OF(columns), &csv) == TN_OK;
    tn_csv_close(csv);
    return has_header;
}
