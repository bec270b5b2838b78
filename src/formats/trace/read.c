#include "formats/trace/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/os/os.h"
#include "formats/csv/csv.h"
#include "formats/trace/order.h"

enum {
    TIME,
    EVENT,
    ID,
    BYTES
};

static const tn_csv_column columns[] = {
    [TIME] = {.name = "time_us", .is_optional = true},
    [EVENT] = {.name = "event"},
    [ID] = {.name = "id"},
    [BYTES] = {.name = "bytes"},
};

typedef struct reader {
    tn_csv *csv;
    tn_trace trace;
    uint32_t capacity;
    uint32_t max_events;
    tn_map uses;   /* By id: the number of events up to the latest that named it. */
    uint64_t salt; /* So that no file can be made to collide there. */
    uint64_t live_bytes;
    tn_timeline timeline;
} reader;

static tn_status fail_for_memory(const reader *state) {
    return tn_fail(TN_OUT_OF_MEMORY, "line %" PRIu64 ": no host memory for more of the trace",
                   tn_csv_get_line(state->csv));
}

/* Times serve only to order the rows, so an inexact one passes. */
static tn_status read_time(reader *state) {
    const char *text = tn_csv_get_text(state->csv, TIME);
    if (text == NULL) {
        return TN_OK;
    }
    uint64_t time_us = 0;
    tn_number_kind kind = tn_number_parse(text, &time_us);
    if (kind == TN_NUMBER_NEGATIVE || kind == TN_NUMBER_TOO_LARGE || kind == TN_NUMBER_INVALID) {
        return tn_csv_get_whole(state->csv, TIME, &time_us);
    }
    return tn_timeline_add(&state->timeline, text, tn_csv_get_line(state->csv)) == TN_OK
               ? TN_OK
               : fail_for_memory(state);
}

static tn_status parse_row(reader *state, tn_trace_event *out_event, uint64_t *out_id) {
    const char *word = tn_csv_get_text(state->csv, EVENT);
    *out_event = (tn_trace_event){.line = tn_csv_get_line(state->csv),
                                  .is_free = strcasecmp(word, "free") == 0};
    if (!out_event->is_free && strcasecmp(word, "alloc") != 0) {
        return tn_csv_blame(state->csv, EVENT, "is unknown: use alloc or free");
    }
    TN_TRY(read_time(state));
    TN_TRY(tn_csv_get_whole(state->csv, ID, out_id));
    return tn_csv_get_whole(state->csv, BYTES, &out_event->size_bytes);
}

/* `previous` is the latest event with the same id, or NULL. */
static tn_status accept_alloc(reader *state, tn_trace_event *event,
                              const tn_trace_event *previous) {
    const char *id = tn_csv_get_text(state->csv, ID);
    if (previous != NULL && !previous->is_free) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": duplicate id %.40s: allocated on line %" PRIu64
                       " and still live",
                       event->line, id, previous->line);
    }
    if (!tn_checked_add(state->live_bytes, event->size_bytes, &state->live_bytes)) {
        return tn_fail(TN_INVALID_ARGUMENT, "line %" PRIu64 ": the live bytes overflow 64 bits",
                       event->line);
    }
    event->allocation = state->trace.allocation_count++;
    return TN_OK;
}

static tn_status accept_free(reader *state, tn_trace_event *event, const tn_trace_event *previous) {
    const char *id = tn_csv_get_text(state->csv, ID);
    if (previous == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": free of unknown id %.40s: no earlier row allocates it",
                       event->line, id);
    }
    if (previous->is_free) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": free of id %.40s, which line %" PRIu64 " already freed",
                       event->line, id, previous->line);
    }
    if (previous->size_bytes != event->size_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": size mismatch: id %.40s is freed with %" PRIu64
                       " bytes, but line %" PRIu64 " allocated %" PRIu64,
                       event->line, id, event->size_bytes, previous->line, previous->size_bytes);
    }
    state->live_bytes -= event->size_bytes;
    event->allocation = previous->allocation;
    return TN_OK;
}

static tn_status make_room(reader *state) {
    if (state->trace.event_count == state->max_events) {
        return tn_fail(TN_LIMIT_EXCEEDED,
                       "line %" PRIu64 ": the trace is longer than the limit of %" PRIu32
                       " events: keep its first part",
                       tn_csv_get_line(state->csv), state->max_events);
    }
    if (state->trace.event_count == state->capacity) {
        uint64_t capacity = tn_min(UINT64_C(2) * state->capacity + 1024, state->max_events);
        tn_trace_event *events = realloc(state->trace.events, capacity * sizeof *events);
        if (events == NULL) {
            return fail_for_memory(state);
        }
        state->trace.events = events;
        uint64_t *ids = realloc(state->trace.ids, capacity * sizeof *ids);
        if (ids == NULL) {
            return fail_for_memory(state);
        }
        state->trace.ids = ids;
        state->capacity = (uint32_t)capacity;
    }
    return TN_OK;
}

/* Rows that contradict each other may only be out of order, which a later one can show. */
static tn_status blame_order(reader *state, tn_status status) {
    if (status == TN_OK) {
        return TN_OK;
    }
    char cause[TN_MESSAGE_BYTES];
    (void)snprintf(cause, sizeof cause, "%s", tn_status_message());
    bool has_row = state->timeline.moments.count != 0;
    while (has_row && tn_timeline_find_disorder(&state->timeline) == 0) {
        has_row = state->timeline.moments.count < state->max_events &&
                  tn_csv_next(state->csv, &has_row) == TN_OK && has_row &&
                  read_time(state) == TN_OK;
    }
    return has_row
               ? tn_fail(status,
                         "%.300s (time_us goes backwards on line %" PRIu64 ": sort the rows by it)",
                         cause, tn_timeline_find_disorder(&state->timeline))
               : tn_fail(status, "%s", cause);
}

static tn_status read_event(reader *state) {
    TN_TRY(make_room(state));
    uint64_t id = 0;
    tn_trace_event *event = &state->trace.events[state->trace.event_count];
    TN_TRY(parse_row(state, event, &id));
    uint32_t *use = tn_map_reach(&state->uses, (tn_key){id ^ state->salt, 0});
    if (use == NULL) {
        return fail_for_memory(state);
    }
    const tn_trace_event *previous = *use == 0 ? NULL : &state->trace.events[*use - 1];
    TN_TRY(blame_order(state, event->is_free ? accept_free(state, event, previous)
                                             : accept_alloc(state, event, previous)));
    state->trace.ids[event->allocation] = id;
    *use = ++state->trace.event_count;
    return TN_OK;
}

static tn_status read_events(reader *state) {
    uint64_t header_line = tn_csv_get_line(state->csv);
    for (bool has_row = true; has_row;) {
        TN_TRY(tn_csv_next(state->csv, &has_row));
        TN_TRY(has_row ? read_event(state) : TN_OK);
    }
    if (state->trace.event_count == 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": the trace is empty: no events follow the header",
                       header_line);
    }
    state->trace.unordered_line = tn_timeline_find_disorder(&state->timeline);
    return state->trace.unordered_line == 0 ? TN_OK
                                            : tn_timeline_sort(&state->timeline, &state->trace);
}

tn_status tn_trace_read(FILE *stream, uint32_t max_events, tn_trace *out_trace) {
    *out_trace = (tn_trace){0};
    reader state = {.max_events = max_events, .uses = TN_MAP_OF(uint32_t), .salt = tn_os_now_ns()};
    TN_TRY(tn_csv_open(stream, columns, TN_COUNT_OF(columns), &state.csv));
    tn_status status = read_events(&state);
    tn_map_clear(&state.uses);
    free(state.timeline.moments.items);
    tn_csv_close(state.csv);
    if (status != TN_OK) {
        tn_trace_destroy(&state.trace);
    }
    *out_trace = state.trace;
    return status;
}

bool tn_trace_is_recording(const char *path) {
    /* Reading from a pipe would take the bytes from its real reader. */
    struct stat about;
    FILE *stream = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rbe") : NULL;
    if (stream == NULL) {
        return false;
    }
    char start[TN_RECORDING_MAGIC_BYTES];
    size_t size_bytes = fread(start, 1, sizeof start, stream);
    (void)fclose(stream);
    return tn_recording_has_magic(start, size_bytes);
}

static tn_status load_recording(const char *path, tn_trace *out_trace) {
    tn_recording *recording = NULL;
    TN_TRY(tn_recording_open(path, &recording));
    tn_status status = tn_trace_from_recording(recording, TN_TRACE_MAX_EVENTS, out_trace);
    tn_recording_close(recording);
    return status;
}

tn_status tn_trace_load(const char *path, tn_trace *out_trace) {
    *out_trace = (tn_trace){0};
    if (strcmp(path, "-") == 0) {
        return tn_trace_read(stdin, TN_TRACE_MAX_EVENTS, out_trace);
    }
    if (tn_trace_is_recording(path)) {
        return load_recording(path, out_trace);
    }
    FILE *stream = fopen(path, "rbe");
    if (stream == NULL) {
        return tn_fail(TN_IO_ERROR, "cannot open the file: %s", strerror(errno));
    }
    tn_status status = tn_trace_read(stream, TN_TRACE_MAX_EVENTS, out_trace);
    (void)fclose(stream);
    return status;
}

void tn_trace_destroy(tn_trace *trace) {
    free(trace->events);
    free(trace->ids);
    *trace = (tn_trace){0};
}
