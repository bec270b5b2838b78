/* Tells the kinds of input apart. A pipe cannot be rewound, so its start is kept and replayed. */
#include "formats/lifetimes/table.h"

#include <errno.h>
#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/os/libc.h"
#include "formats/csv/csv.h"
#include "formats/trace/trace.h"

typedef struct peeked {
    FILE *rest;
    size_t length;
    size_t replayed;
    char start[4 * TN_CSV_MAX_ROW_BYTES];
} peeked;

static ssize_t replay(void *context, char *to, size_t capacity) {
    peeked *source = context;
    size_t count = tn_min(capacity, source->length - source->replayed);
    memcpy(to, source->start + source->replayed, count);
    source->replayed += count;
    count = count != 0 || feof(source->rest) ? count : fread(to, 1, capacity, source->rest);
    return count == 0 && ferror(source->rest) ? -1 : (ssize_t)count;
}

static bool starts_as_trace(peeked *source) {
    FILE *stream = fmemopen(source->start, source->length, "rb");
    if (stream == NULL) {
        return false;
    }
    static const tn_csv_column event = {.name = "event"};
    tn_csv *csv = NULL;
    bool is_trace = !tn_plan_table_has_header(stream) && fseek(stream, 0, SEEK_SET) == 0 &&
                    tn_csv_open(stream, &event, 1, &csv) == TN_OK;
    tn_csv_close(csv);
    (void)fclose(stream);
    return is_trace;
}

/* A trace may use an id again once it is freed, and a lifetime table may not: 7, then 7#2. */
static tn_status add_allocation(const tn_trace *trace, const tn_trace_event *event,
                                tn_map *use_counts, tn_plan_table *table) {
    uint64_t number = trace->ids != NULL ? trace->ids[event->allocation] : event->allocation;
    uint32_t unique_count = 0; /* Without ids, no number comes twice. */
    uint32_t *use_count =
        trace->ids != NULL ? tn_map_reach(use_counts, (tn_key){number, 0}) : &unique_count;
    TN_TRY_MEMORY(use_count);
    char id[32];
    if (++*use_count == 1) {
        (void)snprintf(id, sizeof id, "%" PRIu64, number);
    } else {
        (void)snprintf(id, sizeof id, "%" PRIu64 "#%" PRIu32, number, *use_count);
    }
    return tn_plan_table_add_row(table, id, event->line);
}

/* A step is an event. Consumes the trace. */
static tn_status convert_trace(tn_trace *trace, tn_plan_table *table) {
    table->warning = trace->unordered_line != 0
                         ? "time_us goes backwards; the rows count in order of time"
                         : trace->warning;
    tn_map use_counts = TN_MAP_OF(uint32_t);
    tn_status status = TN_OK;
    for (uint32_t step = 0; step < trace->event_count && status == TN_OK; step++) {
        const tn_trace_event *event = &trace->events[step];
        if (event->is_free) {
            table->buffers.items[event->allocation].upper = step;
            continue;
        }
        status = add_allocation(trace, event, &use_counts, table);
        if (status == TN_OK) {
            tn_plan_buffer *buffer = tn_vector_last(&table->buffers);
            buffer->size_bytes = event->size_bytes;
            buffer->lower = step;
            buffer->upper = trace->event_count;
        }
    }
    tn_map_clear(&use_counts);
    tn_trace_destroy(trace);
    return status;
}

static tn_status read_either(peeked *source, tn_plan_table *table) {
    source->length = fread(source->start, 1, sizeof source->start, source->rest);
    if (ferror(source->rest)) {
        return tn_fail(TN_IO_ERROR, "cannot read the file: %s", strerror(errno));
    }
    tn_stream_source replayed = {replay, source};
    FILE *stream = tn_os_open_stream(&replayed);
    if (stream == NULL) {
        return tn_fail_for_plan_memory();
    }
    tn_status status = TN_OK;
    if (starts_as_trace(source)) {
        tn_trace trace;
        status = tn_trace_read(stream, TN_TRACE_MAX_EVENTS, &trace);
        status = status == TN_OK ? convert_trace(&trace, table) : status;
    } else {
        status = tn_plan_table_read(stream, table);
    }
    (void)fclose(stream);
    return status;
}

tn_status tn_plan_table_load(const char *path, tn_plan_table *table) {
    bool is_standard = strcmp(path, "-") == 0;
    if (!is_standard && tn_trace_is_recording(path)) {
        tn_trace trace;
        TN_TRY(tn_trace_load(path, &trace));
        return convert_trace(&trace, table);
    }
    FILE *stream = is_standard ? stdin : fopen(path, "rbe");
    if (stream == NULL) {
        return tn_fail(TN_IO_ERROR, "cannot open the file: %s", strerror(errno));
    }
    peeked *source = calloc(1, sizeof *source);
    tn_status status = TN_OK;
    if (source == NULL) {
        status = tn_fail_for_plan_memory();
    } else {
        source->rest = stream;
        status = read_either(source, table);
    }
    free(source);
    if (!is_standard) {
        (void)fclose(stream);
    }
    return status;
}
