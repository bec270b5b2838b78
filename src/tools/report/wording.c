#include "tools/report/wording.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/arithmetic.h"

enum {
    SHORT_RUN_US = 1000000,
    BRIEF_CLIMB_US = 250000,
};

const tn_kind_words tn_words_of_kind[] = {
    [TN_OBJECT_BLOCK] = {"pool", "block", "blocks"},
    [TN_OBJECT_CL_BUFFER] = {"opencl_buffer", "OpenCL buffer", "OpenCL buffers"},
    [TN_OBJECT_CL_EVENT] = {"opencl_event", "OpenCL event", "OpenCL events"},
    [TN_OBJECT_CL_KERNEL] = {"opencl_kernel", "OpenCL kernel", "OpenCL kernels"},
    [TN_OBJECT_CL_PROGRAM] = {"opencl_program", "OpenCL program", "OpenCL programs"},
    [TN_OBJECT_CL_QUEUE] = {"opencl_queue", "OpenCL queue", "OpenCL queues"},
    [TN_KIND_OUTSIDE] = {"outside", "", ""},
};

__attribute__((format(printf, 1, 2))) static tn_phrase say(const char *format, ...) {
    tn_phrase result;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

tn_size_text tn_time_format(uint64_t time_us) {
    tn_size_text result;
    double seconds = (double)time_us / 1e6;
    if (time_us < 1000) {
        (void)snprintf(result.text, sizeof result.text, "%.2g ms", seconds * 1000);
    } else if (seconds < 1) {
        (void)snprintf(result.text, sizeof result.text, "%.0f ms", seconds * 1000);
    } else if (seconds < 120) {
        (void)snprintf(result.text, sizeof result.text, "%.1f s", seconds);
    } else if (seconds < 7200) {
        (void)snprintf(result.text, sizeof result.text, "%.1f min", seconds / 60);
    } else {
        (void)snprintf(result.text, sizeof result.text, "%.1f h", seconds / 3600);
    }
    return result;
}

uint64_t tn_round_rate(double per_minute) {
    return per_minute < 0x1p62 ? (uint64_t)(per_minute + 0.5) : UINT64_C(1) << 62;
}

tn_phrase tn_say_amount(const tn_finding *finding) {
    const tn_kind_words *words = &tn_words_of_kind[finding->kind];
    uint64_t count = finding->trend.block_count;
    const char *noun = count == 1 ? words->singular : words->plural;
    if (finding->kind == TN_KIND_OUTSIDE) {
        return say("%s outside the pool", TN_SIZE(finding->trend.level));
    }
    if (tn_kind_has_size(finding->kind)) {
        return say("%s in %" PRIu64 " %s", TN_SIZE(finding->trend.level), count, noun);
    }
    return say("%" PRIu64 " %s", count, noun);
}

tn_phrase tn_say_rate(const tn_finding *finding) {
    double rate = finding->trend.level_per_minute;
    if (tn_kind_has_size(finding->kind)) {
        return say("%s per minute", TN_SIZE(tn_round_rate(rate)));
    }
    return rate < 10 ? say("%.2g per minute", rate) : say("%.0f per minute", rate);
}

/* The findings of the kinds from `first` to `last` as one. Its process count counts them. */
static tn_finding sum_of(const tn_findings *list, uint32_t first, uint32_t last) {
    tn_finding sum = {.kind = first};
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i].kind >= first && list->items[i].kind <= last) {
            sum.process_count++;
            sum.trend.level += list->items[i].trend.level;
            sum.trend.level_per_minute += list->items[i].trend.level_per_minute;
        }
    }
    return sum;
}

static void say_growth(const tn_report *report, tn_verdict *verdict) {
    tn_finding sized = sum_of(&report->growing, TN_OBJECT_BLOCK, TN_OBJECT_CL_BUFFER);
    tn_finding counted = sum_of(&report->growing, TN_OBJECT_CL_EVENT, TN_OBJECT_CL_QUEUE);
    tn_finding outside = sum_of(&report->growing, TN_KIND_OUTSIDE, TN_KIND_OUTSIDE);
    if (sized.process_count > 0) {
        verdict->sentences[verdict->count++] =
            say("Growing: %s so far, %s, at %" PRIu32 " call site%s.", TN_SIZE(sized.trend.level),
                tn_say_rate(&sized).text, sized.process_count, sized.process_count == 1 ? "" : "s");
    }
    if (counted.process_count > 0) {
        verdict->sentences[verdict->count++] = say(
            "Growing by count: %" PRIu64 " OpenCL objects so far, %s, at %" PRIu32 " call site%s.",
            counted.trend.level, tn_say_rate(&counted).text, counted.process_count,
            counted.process_count == 1 ? "" : "s");
    }
    if (outside.process_count > 0) {
        verdict->sentences[verdict->count++] =
            say("Growing outside the pool: %s so far, %s, in requests under 64 KiB or another "
                "allocator.",
                TN_SIZE(outside.trend.level), tn_say_rate(&outside).text);
    }
}

/* These two say so where the run cannot tell a leak from weights or a cache. */
static void doubt_growth(const tn_finding *first, tn_verdict *verdict) {
    uint64_t span_us = first->trend.last_us - first->trend.first_us;
    if (first->trend.was_released) {
        verdict->sentences[verdict->count++] =
            say("The first finding was released just before the end, as the locals of a main "
                "function are. It is no leak if the program meant to gather it.");
    } else if (first->kind == TN_OBJECT_BLOCK && span_us < BRIEF_CLIMB_US) {
        verdict->sentences[verdict->count++] =
            say("The climb lasted only %s. Weights or a cache that filled just before the end "
                "look the same: record for longer to be sure.",
                TN_TIME(span_us));
    }
}

static void doubt_levelling(const tn_findings *levelled, tn_verdict *verdict) {
    for (uint32_t i = 0; i < levelled->count; i++) {
        if (levelled->items[i].trend.is_only_idle) {
            verdict->sentences[verdict->count++] =
                say("But one line gained %s until the program stopped allocating. It is listed as "
                    "levelled off: unless it loads weights or fills a cache, it leaks.",
                    tn_say_amount(&levelled->items[i]).text);
            return;
        }
    }
}

tn_verdict tn_say_verdict(const tn_report *report) {
    tn_verdict verdict = {0};
    say_growth(report, &verdict);
    if (verdict.count == 0 && report->slight.count > 0) {
        verdict.sentences[verdict.count++] = say("Not growing in the pool.");
        verdict.sentences[verdict.count++] =
            say("Other memory rose by %s, %s of late. A framework's caches do that while they "
                "fill: record for longer to tell.",
                TN_SIZE(report->slight.items->trend.level), tn_say_rate(report->slight.items).text);
    } else if (verdict.count == 0) {
        verdict.sentences[verdict.count++] =
            report->processes.items[report->ranking.items[0]].watched_us < SHORT_RUN_US
                ? say("Not growing in the pool. The run is too short to judge other memory.")
                : say("Not growing: no memory kept rising to the end of these %s.",
                      TN_TIME(report->duration_us));
    }
    if (report->growing.count > 0) {
        doubt_growth(report->growing.items, &verdict);
    } else {
        doubt_levelling(&report->levelled, &verdict);
    }
    const tn_split *end = &report->at_end;
    if (end->stranded_bytes >= tn_max(16 * TN_MIB, end->live_bytes / 3) &&
        end->stranded_bytes >= report->at_peak.resident_bytes / 20) {
        verdict.sentences[verdict.count++] =
            say("Fragmented: %s is stranded beside %s of live blocks.",
                TN_SIZE(end->stranded_bytes), TN_SIZE(end->live_bytes));
    }
    return verdict;
}

static tn_phrase say_thinning(const tn_thinning *thinning) {
    if (thinning->has_merged) {
        return say("too much was live for the size of the recording (raise --record-max): blocks "
                   "from the first %s were merged, so figures are estimates where those were freed",
                   TN_TIME(thinning->until_ns / 1000));
    }
    return say("the first %s were thinned to fit the recording's size: there, live memory is exact "
               "at the peak and once every %s, and may be too low in between",
               TN_TIME(thinning->until_ns / 1000), TN_TIME(tn_max(thinning->step_ns / 1000, 1)));
}

static void add_note(tn_notes *notes, const char *text) {
    if (text != NULL) {
        notes->texts[notes->count++] = text;
    }
}

void tn_say_notes(const tn_report *report, tn_notes *out_notes) {
    const tn_thinning *thinning = &tn_recording_get_info(report->recording)->thinning;
    *out_notes = (tn_notes){.thinning = say_thinning(thinning)};
    add_note(out_notes, thinning->until_ns != 0 ? out_notes->thinning.text : NULL);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        add_note(out_notes, report->notes.items[i]);
    }
    add_note(out_notes, tn_recording_get_warning(report->recording));
    add_note(out_notes, tn_symbols_get_warning(report->sites.symbols));
}
