#include "formats/trace/trace.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "formats/recording/matcher.h"

typedef struct row {
    uint64_t time_us;
    uint64_t id;
    uint64_t size_bytes;
    bool is_free;
} row;

typedef tn_status (*row_taker)(void *context, const row *next);

typedef struct converter {
    row_taker take;
    void *context;
    TN_VECTOR(row) orphans; /* Frees that only the end of a process implies. */
    uint64_t time_us;
} converter;

static tn_status convert_record(converter *state, const tn_matcher *matcher,
                                const tn_record *record) {
    /* Processes interleave only roughly by time, and a trace's times never fall. */
    state->time_us = tn_max(state->time_us, record->time_ns / 1000);
    const row next = {.time_us = state->time_us,
                      .id = matcher->serial,
                      .size_bytes = record->object.size_bytes,
                      .is_free = record->kind == TN_RECORD_FREE};
    if (matcher->held_back.kind == TN_RECORD_END) {
        return tn_vector_push(&state->orphans, next);
    }
    while (!next.is_free && state->orphans.count > 0) {
        row *orphan = &state->orphans.items[--state->orphans.count];
        orphan->time_us = state->time_us;
        TN_TRY(state->take(state->context, orphan));
    }
    return state->take(state->context, &next);
}

static tn_status convert(tn_recording *recording, row_taker take, void *context) {
    converter state = {.take = take, .context = context};
    tn_matcher matcher = tn_matcher_start(recording);
    tn_record record;
    tn_status status = TN_OK;
    do {
        status = tn_matcher_next(&matcher, &record);
        if (status == TN_OK &&
            (record.kind == TN_RECORD_ALLOCATE || record.kind == TN_RECORD_FREE) &&
            record.object.kind == TN_OBJECT_BLOCK) {
            status = convert_record(&state, &matcher, &record);
        }
    } while (status == TN_OK && record.kind != TN_RECORD_NONE);
    tn_matcher_destroy(&matcher);
    free(state.orphans.items);
    return status;
}

typedef struct collector {
    TN_VECTOR(tn_trace_event) events;
    uint32_t allocation_count;
    uint32_t max_events;
} collector;

static tn_status collect_row(void *context, const row *next) {
    collector *state = context;
    if (state->events.count == state->max_events) {
        return tn_fail(TN_LIMIT_EXCEEDED,
                       "the recording is longer than the limit of %" PRIu32
                       " events: export it with tenure report --csv and keep the first part",
                       state->max_events);
    }
    TN_TRY(
        tn_vector_push(&state->events, (tn_trace_event){.size_bytes = next->size_bytes,
                                                        .line = state->events.count + UINT64_C(1),
                                                        .allocation = (uint32_t)next->id,
                                                        .is_free = next->is_free}));
    state->allocation_count += !next->is_free;
    return TN_OK;
}

tn_status tn_trace_from_recording(tn_recording *recording, uint32_t max_events,
                                  tn_trace *out_trace) {
    *out_trace = (tn_trace){0};
    collector state = {.max_events = max_events};
    tn_status status = convert(recording, collect_row, &state);
    if (status == TN_OK && state.events.count == 0) {
        status = tn_fail(TN_INVALID_ARGUMENT, "the recording has no allocation of 64 KiB or more");
    }
    if (status != TN_OK) {
        free(state.events.items);
        return status;
    }
    *out_trace = (tn_trace){.events = state.events.items,
                            .event_count = state.events.count,
                            .allocation_count = state.allocation_count,
                            .warning = tn_trace_get_gaps(recording)};
    return TN_OK;
}

static tn_status print_row(void *stream, const row *next) {
    fprintf(stream, "%" PRIu64 ",%s,%" PRIu64 ",%" PRIu64 "\n", next->time_us,
            next->is_free ? "free" : "alloc", next->id, next->size_bytes);
    return TN_OK;
}

tn_status tn_trace_export(tn_recording *recording, FILE *stream) {
    fputs("time_us,event,id,bytes\n", stream);
    return convert(recording, print_row, stream);
}

const char *tn_trace_get_gaps(const tn_recording *recording) {
    if (tn_recording_get_info(recording)->thinning.until_ns != 0) {
        return "thinning dropped most short-lived blocks from the early part of the recording";
    }
    return tn_recording_get_warning(recording);
}
