#include "formats/lifetimes/table.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/csv/csv.h"
#include "memory/plan/plan.h"

/* The optional columns that some row uses. */
typedef struct extras {
    bool alignment;
    bool hint;
    bool gaps;
    bool in_place;
} extras;

/* Where semicolons separate, a spreadsheet would start a cell after each. */
static bool needs_quotes(const char *text) {
    const char *at = strchr(text, ';');
    while (at != NULL && !tn_plan_table_is_formula(at + 1)) {
        at = strchr(at + 1, ';');
    }
    return at != NULL || strpbrk(text, ",\"\r\n\t") != NULL;
}

static void write_text(FILE *stream, const char *text, bool is_terminal) {
    const char *quote = needs_quotes(text) ? "\"" : "";
    (void)fprintf(stream, "%s%s", quote, tn_plan_table_is_formula(text) ? "'" : "");
    static char shown[4 * TN_CSV_MAX_ROW_BYTES + 1];
    for (text = is_terminal ? tn_text_escape(text, shown, sizeof shown) : text; *text != '\0';
         text++) {
        if (*text == '"') {
            (void)putc('"', stream);
        }
        (void)putc(*text, stream);
    }
    (void)fputs(quote, stream);
}

static void write_gaps(FILE *stream, const tn_plan_table *table, const tn_plan_buffer *buffer) {
    for (uint64_t i = 0; i < buffer->gap_count; i++) {
        const tn_plan_gap *gap = &buffer->gaps[i];
        int64_t lower = tn_plan_table_get_step(table, gap->lower);
        const char *guard = lower < 0 ? "'" : ""; /* -9--7 is a formula. */
        (void)fprintf(stream, "%s%" PRId64 "-%" PRId64, i == 0 ? guard : " ", lower,
                      tn_plan_table_get_step(table, gap->upper));
        if (gap->kept_to_bytes != 0) {
            (void)fprintf(stream, "@%" PRIu64 ":%" PRIu64, gap->kept_from_bytes,
                          gap->kept_to_bytes);
        }
    }
}

static void write_extras(FILE *stream, const tn_plan_table *table, uint32_t index, extras used,
                         bool is_terminal) {
    const tn_plan_buffer *buffer = &table->buffers.items[index];
    uint32_t hint = table->rows.items[index].hint;
    if (used.alignment) {
        (void)fprintf(stream, "%" PRIu64 ",", tn_plan_buffer_get_alignment(buffer));
    }
    if (used.hint) {
        write_text(stream, hint == 0 ? "-1" : table->text.items + hint, is_terminal);
        (void)putc(',', stream);
    }
    write_gaps(stream, table, buffer);
    (void)fputs(used.gaps ? "," : "", stream);
    if ((buffer->flags & TN_PLAN_IN_PLACE) != 0) {
        write_text(stream, tn_plan_table_get_id(table, (uint32_t)buffer->input_index), is_terminal);
    }
    (void)fputs(used.in_place ? "," : "", stream);
}

void tn_plan_table_write(FILE *stream, const tn_plan_table *table, const tn_plan *plan) {
    bool is_terminal = isatty(fileno(stream));
    extras used = {0};
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        const tn_plan_buffer *buffer = &table->buffers.items[i];
        used.alignment |= buffer->alignment_bytes > 1;
        used.hint |= table->rows.items[i].hint != 0;
        used.gaps |= buffer->gap_count != 0;
        used.in_place |= (buffer->flags & TN_PLAN_IN_PLACE) != 0;
    }
    (void)fprintf(stream, "id,lower,upper,size,%s%s%s%soffset\n",
                  used.alignment ? "alignment," : "", used.hint ? "hint," : "",
                  used.gaps ? "gaps," : "", used.in_place ? "in_place," : "");
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        const tn_plan_buffer *buffer = &table->buffers.items[i];
        write_text(stream, tn_plan_table_get_id(table, i), is_terminal);
        (void)fprintf(stream, ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",",
                      tn_plan_table_get_step(table, buffer->lower),
                      tn_plan_table_get_step(table, buffer->upper), buffer->size_bytes);
        write_extras(stream, table, i, used, is_terminal);
        (void)fprintf(stream, "%" PRIu64 "\n", plan->offsets[i]);
    }
}
