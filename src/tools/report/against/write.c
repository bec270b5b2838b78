/* The changes as text and as JSON. The keys are public. */
#include <inttypes.h>

#include "base/arithmetic.h"

#include "tools/report/against/changes.h"
#include "tools/report/wording.h"
#include "tools/report/write.h"

enum {
    MOST_ROWS = 15,
    MOST_NOTES = 7
};

typedef struct notes {
    char texts[MOST_NOTES][512];
    uint32_t count;
} notes;

static const char *const side_keys[] = {[TN_SIDE_HOST] = "host", [TN_SIDE_DEVICE] = "device"};

static void add_note(notes *all, const char *subject, const char *text) {
    if (text != NULL) {
        (void)snprintf(all->texts[all->count++], sizeof *all->texts, "%s: %s", subject, text);
    }
}

static void add_notes_of(notes *all, const char *subject, const tn_highs *highs) {
    const tn_recording *recording = highs->sites.recording;
    const char *warning = tn_recording_get_warning(recording);
    add_note(all, subject,
             warning == NULL && highs->has_gaps ? "some small objects were not sampled" : warning);
    add_note(all, subject,
             tn_recording_get_info(recording)->thinning.until_ns != 0
                 ? "it was thinned, so a line's figure may be too low"
                 : NULL);
    add_note(all, subject, tn_symbols_get_warning(highs->sites.symbols));
}

static notes say_notes(const tn_changes *changes) {
    notes all = {0};
    add_note(&all, "one recording is of version 1",
             changes->is_exact_only ? "only blocks and device buffers are compared" : NULL);
    add_notes_of(&all, "the old recording", &changes->before);
    add_notes_of(&all, "the new recording", &changes->after);
    return all;
}

static uint64_t bytes_of(const tn_line *line) {
    return line == NULL ? 0 : line->high.size_bytes;
}

static tn_phrase say_change(const tn_change *change) {
    tn_phrase result;
    uint64_t error_bytes = 2 * tn_round_error(change->variance);
    (void)snprintf(result.text, sizeof result.text, "%c%s%s%s",
                   change->change_bytes < 0 ? '-' : '+',
                   TN_SIZE((uint64_t)imaxabs(change->change_bytes)),
                   error_bytes == 0 ? "" : " +/- ", error_bytes == 0 ? "" : TN_SIZE(error_bytes));
    return result;
}

static void print_total(const tn_change *total, const char *side, FILE *stream) {
    const char *verdict = !tn_highs_differ(&total->before->high, &total->after->high)
                              ? "About the same"
                          : total->change_bytes > 0 ? "More"
                                                    : "Less";
    fprintf(stream, "%s %s memory: at most %s held at once, against %s before (%s).\n", verdict,
            side, TN_SIZE(bytes_of(total->after)), TN_SIZE(bytes_of(total->before)),
            say_change(total).text);
}

static void print_change(const tn_change *change, FILE *stream) {
    const tn_line *line = change->line;
    fprintf(stream, "  %-24s %10s %10s  %s%s", say_change(change).text,
            change->before == NULL ? "new" : TN_SIZE(bytes_of(change->before)),
            change->after == NULL ? "gone" : TN_SIZE(bytes_of(change->after)),
            tn_say_place(&line->place).text, line->side == TN_SIDE_DEVICE ? ", on a device" : "");
    if (change->before != NULL && change->before->place.line != line->place.line) {
        fprintf(stream, " (was line %" PRIu32 ")", change->before->place.line);
    }
    fputc('\n', stream);
}

static void print_changes(const char *title, const tn_change *list, uint32_t count, FILE *stream) {
    if (count > 0) {
        fprintf(stream, "\n%-26s %10s %10s\n", title, "before", "now");
    }
    for (uint32_t i = 0; i < tn_min(count, MOST_ROWS); i++) {
        print_change(&list[i], stream);
    }
    if (count > MOST_ROWS) {
        fprintf(stream, "  and %" PRIu32 " more (see --json)\n", count - MOST_ROWS);
    }
}

void tn_changes_write_text(const tn_changes *changes, FILE *stream) {
    for (size_t side = 0; side < TN_SIDE_COUNT; side++) {
        const tn_change *total = &changes->totals[side];
        if (side == TN_SIDE_HOST || bytes_of(total->before) + bytes_of(total->after) > 0) {
            print_total(total, side_keys[side], stream);
        }
    }
    if (changes->more.count + changes->less.count == 0) {
        fputs("No one line holds clearly more or less.\n", stream);
    }
    print_changes("Lines that hold more", changes->more.items, changes->more.count, stream);
    print_changes("Lines that hold less", changes->less.items, changes->less.count, stream);
    notes all = say_notes(changes);
    for (uint32_t i = 0; i < all.count; i++) {
        fputs(i == 0 ? "\nNote: " : "Note: ", stream);
        tn_text_print(stream, all.texts[i], SIZE_MAX);
        fputc('\n', stream);
    }
}

static void write_figures(tn_json *json, const tn_change *change) {
    tn_json_whole(json, "old_bytes", bytes_of(change->before));
    tn_json_whole(json, "new_bytes", bytes_of(change->after));
    tn_json_signed(json, "change_bytes", change->change_bytes);
    tn_json_whole(json, "error_bytes", tn_round_error(change->variance));
}

static void write_place(tn_json *json, const char *key, const tn_line *line) {
    if (line == NULL) {
        tn_json_null(json, key);
    } else {
        tn_report_write_place(json, key, &line->place);
    }
}

static void write_changes(tn_json *json, const char *key, const tn_change *list, uint32_t count) {
    tn_json_array(json, key);
    for (uint32_t i = 0; i < count; i++) {
        const tn_change *change = &list[i];
        tn_json_object(json, NULL);
        tn_json_text(json, "memory", side_keys[change->line->side]);
        write_figures(json, change);
        write_place(json, "old", change->before);
        write_place(json, "new", change->after);
        tn_json_end(json);
    }
    tn_json_end(json);
}

void tn_changes_write_json(const tn_changes *changes, FILE *stream) {
    tn_json json = {.stream = stream, .line_depth = 2};
    tn_json_object(&json, NULL);
    for (size_t side = 0; side < TN_SIDE_COUNT; side++) {
        tn_json_object(&json, side_keys[side]);
        write_figures(&json, &changes->totals[side]);
        tn_json_end(&json);
    }
    write_changes(&json, "more", changes->more.items, changes->more.count);
    write_changes(&json, "less", changes->less.items, changes->less.count);
    tn_json_bool(&json, "complete", !changes->before.has_gaps && !changes->after.has_gaps);
    notes all = say_notes(changes);
    tn_json_array(&json, "notes");
    for (uint32_t i = 0; i < all.count; i++) {
        tn_json_text(&json, NULL, all.texts[i]);
    }
    tn_json_end(&json);
    tn_json_end(&json);
}
