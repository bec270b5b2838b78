#include "formats/trace/order.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "formats/csv/number.h"

static double read_time(const tn_moment *moment, bool is_grouped) {
    /* Rounded, so that 1,001 equals 1001. */
    return moment->is_ambiguous && is_grouped ? (double)(uint32_t)(moment->time_us * 1000 + 0.25)
                                              : moment->time_us;
}

tn_status tn_timeline_add(tn_timeline *timeline, const char *text, uint64_t line) {
    uint64_t whole = 0;
    tn_number_kind kind = tn_number_parse(text, &whole);
    TN_TRY(tn_vector_extend(&timeline->moments));
    tn_moment *moment = tn_vector_last(&timeline->moments);
    *moment = (tn_moment){kind == TN_NUMBER_WHOLE ? (double)whole : tn_number_estimate(text),
                          timeline->moments.count - 1, kind == TN_NUMBER_AMBIGUOUS};
    timeline->has_fractions |= kind == TN_NUMBER_FRACTION;
    for (int reading = 0; reading < 2 && moment->event > 0; reading++) {
        if (timeline->unordered_lines[reading] == 0 &&
            read_time(moment, reading) < read_time(moment - 1, reading)) {
            timeline->unordered_lines[reading] = line;
        }
    }
    return TN_OK;
}

uint64_t tn_timeline_find_disorder(const tn_timeline *timeline) {
    const uint64_t *lines = timeline->unordered_lines;
    return lines[0] == 0 || lines[1] == 0 ? 0 : tn_max(lines[0], lines[1]);
}

/* The column that only rises or only falls, or NULL. */
static const char *find_sort_column(const tn_trace *trace) {
    static const char *const names[] = {"id", "bytes", "event"};
    bool rises[TN_COUNT_OF(names)] = {0};
    bool falls[TN_COUNT_OF(names)] = {0};
    for (const tn_trace_event *at = trace->events + 1; at < trace->events + trace->event_count;
         at++) {
        const int steps[] = {tn_order(trace->ids[at->allocation], trace->ids[at[-1].allocation]),
                             tn_order(at->size_bytes, at[-1].size_bytes),
                             tn_order(at->is_free, at[-1].is_free)};
        for (size_t i = 0; i < TN_COUNT_OF(names); i++) {
            rises[i] |= steps[i] > 0;
            falls[i] |= steps[i] < 0;
        }
    }
    for (size_t i = 0; i < TN_COUNT_OF(names); i++) {
        if (rises[i] != falls[i]) {
            return names[i];
        }
    }
    return NULL;
}

static int compare_moments(const void *left, const void *right) {
    const tn_moment *a = left;
    const tn_moment *b = right;
    return a->time_us != b->time_us ? (a->time_us > b->time_us) - (a->time_us < b->time_us)
                                    : tn_order(a->event, b->event);
}

/* `places` is scratch, with an item for each allocation. */
static void reorder(tn_timeline *timeline, const tn_trace *trace, uint32_t *places,
                    tn_trace *sorted) {
    tn_moment *moments = timeline->moments.items;
    for (uint32_t i = 0; i < trace->event_count; i++) {
        uint32_t *place = &places[trace->events[i].allocation];
        moments[i].time_us = read_time(&moments[i], !timeline->has_fractions);
        if (!trace->events[i].is_free) {
            *place = i;
        } else if (moments[i].time_us < moments[*place].time_us) {
            moments[i].time_us = moments[*place].time_us;
        }
    }
    tn_vector_sort(&timeline->moments, compare_moments);
    for (uint32_t i = 0, count = 0; i < trace->event_count; i++) {
        tn_trace_event event = trace->events[moments[i].event];
        if (!event.is_free) {
            sorted->ids[count] = trace->ids[event.allocation];
            places[event.allocation] = count++;
        }
        event.allocation = places[event.allocation];
        sorted->events[i] = event;
    }
}

/* Compares the highest and the lowest peak that any order of rows with equal times gives. */
static tn_status check_peak(const tn_moment *moments, const tn_trace *trace, const char *column) {
    uint64_t live_bytes = 0;
    uint64_t lowest_bytes = 0;
    uint64_t highest_bytes = 0;
    uint64_t highest_line = 0;
    for (uint32_t from = 0, to = 0, count = 0; from < trace->event_count; from = to) {
        uint32_t older_count = count;
        uint64_t most_bytes = live_bytes;
        uint64_t lasting_bytes = live_bytes;
        uint64_t brief_bytes = 0;
        for (; to < trace->event_count && moments[to].time_us == moments[from].time_us; to++) {
            const tn_trace_event *event = &trace->events[to];
            count += !event->is_free;
            live_bytes += event->is_free ? 0 - event->size_bytes : event->size_bytes;
            if (event->is_free && event->allocation < older_count) {
                lasting_bytes -= event->size_bytes;
            } else if (event->is_free) {
                brief_bytes = tn_max(brief_bytes, event->size_bytes);
            } else if (!tn_checked_add(most_bytes, event->size_bytes, &most_bytes)) {
                return tn_fail(TN_INVALID_ARGUMENT,
                               "line %" PRIu64 ": the live bytes overflow 64 bits", event->line);
            }
        }
        lowest_bytes = tn_max(lowest_bytes, tn_max(live_bytes, lasting_bytes + brief_bytes));
        highest_line = most_bytes > highest_bytes ? trace->events[from].line : highest_line;
        highest_bytes = tn_max(highest_bytes, most_bytes);
    }
    if (column != NULL && highest_bytes != lowest_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": the rows are sorted by %s, and the peak depends on the "
                       "order of those with this line's time_us: use the unsorted file",
                       highest_line, column);
    }
    return TN_OK;
}

tn_status tn_timeline_sort(tn_timeline *timeline, tn_trace *trace) {
    tn_trace sorted = *trace;
    sorted.events = calloc(trace->event_count, sizeof *sorted.events);
    sorted.ids = calloc(trace->allocation_count, sizeof *sorted.ids);
    uint32_t *places = calloc(trace->allocation_count, sizeof *places);
    tn_status status = TN_OK;
    if (sorted.events == NULL || sorted.ids == NULL || places == NULL) {
        status = tn_fail(TN_OUT_OF_MEMORY, "no host memory to put the trace in order of time");
    } else {
        reorder(timeline, trace, places, &sorted);
        status = check_peak(timeline->moments.items, &sorted, find_sort_column(trace));
    }
    free(places);
    tn_trace_destroy(trace);
    *trace = sorted;
    return status;
}
