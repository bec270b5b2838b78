#include "tools/report/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "tools/report/gpu.h"

#define say tn_say_phrase

const tn_kind_words tn_words_of_kind[] = {
    [TN_OBJECT_BLOCK] = {"pool", "block", "blocks"},
    [TN_OBJECT_CL_BUFFER] = {"opencl_buffer", "OpenCL buffer", "OpenCL buffers"},
    [TN_OBJECT_CL_EVENT] = {"opencl_event", "OpenCL event", "OpenCL events"},
    [TN_OBJECT_CL_KERNEL] = {"opencl_kernel", "OpenCL kernel", "OpenCL kernels"},
    [TN_OBJECT_CL_PROGRAM] = {"opencl_program", "OpenCL program", "OpenCL programs"},
    [TN_OBJECT_CL_QUEUE] = {"opencl_queue", "OpenCL queue", "OpenCL queues"},
    [TN_OBJECT_SMALL] = {"small", "small object", "small objects"},
    [TN_OBJECT_MAPPING] = {"mapping", "", "of mappings"},
    [TN_OBJECT_SHARED] = {"shared", "", "of shared memory"},
    [TN_OBJECT_FILE] = {"file", "", "of mapped files"},
    [TN_OBJECT_THREAD_STACK] = {"thread_stack", "", "of thread stacks"},
    [TN_OBJECT_COPIED] = {"copied", "", "copied by forked workers"},
    [TN_OBJECT_CUDA] = {"cuda", "CUDA tensor", "CUDA tensors"},
    [TN_OBJECT_PINNED] = {"pinned", "pinned block", "pinned blocks"},
    [TN_KIND_OUTSIDE] = {"outside", "", "that no line explains"},
};

const tn_row_words tn_words_of_row[] = {
    [TN_ROW_BLOCKS] = {"blocks", "blocks", "of 64 KiB or more, as far as they are touched"},
    [TN_ROW_SMALL] = {"small", "small objects", "estimated from samples"},
    [TN_ROW_COPIED] = {"copied", "copied", "by forked workers; estimated"},
    [TN_ROW_CACHED] = {"cached", "cached", "free pages, which go back when idle"},
    [TN_ROW_STRANDED] = {"stranded", "stranded", "gaps beside blocks"},
    [TN_ROW_SMALL_ROOM] = {"small_room", "small room", "free among small objects"},
    [TN_ROW_MAPPINGS] = {"mappings", "mappings", "such as other allocators' arenas"},
    [TN_ROW_SHARED] = {"shared", "shared memory", ""},
    [TN_ROW_FILES] = {"files", "files", "code and mapped data, which the kernel can drop"},
    [TN_ROW_STACKS] = {"thread_stacks", "thread stacks", ""},
    [TN_ROW_GLOBALS] = {"globals", "globals", "of the program and its libraries"},
    [TN_ROW_UNEXPLAINED] = {"unexplained", "unexplained", ""},
};

const char *const tn_key_of_outcome[] = {
    [TN_NOT_GROWING] = "not_growing", [TN_GROWING] = "growing", [TN_CANNOT_TELL] = "cannot_tell"};

const char *const tn_key_of_doubt[] = {
    [TN_DOUBT_NONE] = "",           [TN_DOUBT_GAPS] = "incomplete",
    [TN_DOUBT_GPU] = "gpu_unseen",  [TN_DOUBT_UNEXPLAINED] = "unexplained",
    [TN_DOUBT_LOADING] = "loading", [TN_DOUBT_LATE] = "late",
    [TN_DOUBT_PAUSED] = "paused",   [TN_DOUBT_UNSTEADY] = "unsteady",
    [TN_DOUBT_GARBAGE] = "garbage", [TN_DOUBT_SHORT] = "too_short",
    [TN_DOUBT_PHASE] = "phase",
};

tn_phrase tn_say_phrase(const char *format, ...) {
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

uint64_t tn_round_error(double variance) {
    return variance > 0 ? tn_round_rate(sqrt(variance)) : 0;
}

tn_phrase tn_say_size(uint64_t size_bytes, double variance) {
    if (variance < 1 || size_bytes == 0) {
        return say("%s", TN_SIZE(size_bytes));
    }
    return say("%s +/- %.0f%%", TN_SIZE(size_bytes),
               ceil(200 * sqrt(variance) / (double)size_bytes));
}

tn_phrase tn_say_amount(const tn_finding *finding) {
    const tn_kind_words *words = &tn_words_of_kind[finding->kind];
    const char *noun = finding->count == 1 ? words->singular : words->plural;
    tn_phrase size = tn_say_size(finding->level, finding->variance);
    if (!tn_kind_has_count(finding->kind)) {
        return say("%s %s", size.text, words->plural);
    }
    if (tn_kind_has_size(finding->kind)) {
        return say("%s in %s%" PRIu64 " %s%s", size.text, finding->variance < 1 ? "" : "about ",
                   finding->count, noun, finding->spans_cells ? " from all cells" : "");
    }
    return say("%" PRIu64 " %s", finding->count, noun);
}

tn_phrase tn_say_rate(const tn_finding *finding) {
    double rate = finding->level_per_minute;
    char unit[2 * TN_MOST_MARK_BYTES] = "minute";
    if (finding->mark != NULL) {
        rate = tn_finding_per_mark(finding, rate);
        tn_text_escape(finding->mark, unit, sizeof unit);
    }
    bool has_size = tn_kind_has_size(finding->kind);
    if (rate < 10) {
        return say("%.2g%s per %s", rate, has_size ? " B" : "", unit);
    }
    return has_size ? say("%s per %s", TN_SIZE(tn_round_rate(rate)), unit)
                    : say("%.0f per %s", rate, unit);
}

/* The findings that have a size, or the others, as one. Its count is of their lines. */
static tn_finding sum_of(const tn_findings *list, bool has_size) {
    tn_finding sum = {.kind = has_size ? TN_OBJECT_BLOCK : TN_OBJECT_CL_EVENT};
    double per_mark = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const tn_finding *finding = &list->items[i];
        if (tn_kind_has_size(finding->kind) != has_size) {
            continue;
        }
        const tn_finding *same = list->items;
        while (same->owner != finding->owner || tn_kind_has_size(same->kind) != has_size) {
            same++;
        }
        sum.mark = sum.count == 0 || sum.mark == finding->mark ? finding->mark : NULL;
        per_mark += sum.mark == NULL ? 0 : tn_finding_per_mark(finding, finding->level_per_minute);
        sum.count += same == finding;
        sum.level += finding->level;
        sum.level_per_minute += finding->level_per_minute;
    }
    sum.mark = per_mark > 0 ? sum.mark : NULL;
    sum.marks_per_minute = per_mark > 0 ? sum.level_per_minute / per_mark : 0;
    return sum;
}

static void say_growth(const tn_report *report, tn_verdict *verdict) {
    tn_finding sized = sum_of(&report->growing, true);
    tn_finding counted = sum_of(&report->growing, false);
    if (sized.count > 0) {
        verdict->sentences[verdict->count++] =
            say("Growing: %s so far, %s, at %" PRIu64 " call site%s.", TN_SIZE(sized.level),
                tn_say_rate(&sized).text, sized.count, sized.count == 1 ? "" : "s");
    }
    if (counted.count > 0) {
        verdict->sentences[verdict->count++] = say(
            "Growing by count: %" PRIu64 " OpenCL objects so far, %s, at %" PRIu64 " call site%s.",
            counted.level, tn_say_rate(&counted).text, counted.count,
            counted.count == 1 ? "" : "s");
    }
    if (report->growing.items->has_stopped) {
        verdict->sentences[verdict->count++] =
            say("The first finding grew only until %s, when other work began.",
                TN_TIME(report->growing.items->last_us));
    }
    /* IPython empties a notebook's variables as it ends. */
    if (report->growing.items->was_released && !report->growing.items->spans_cells) {
        verdict->sentences[verdict->count++] =
            say("The first finding was released just before the end, as the locals of a main "
                "function are. It is no leak if the program meant to gather it.");
    }
}

static tn_phrase say_doubt(const tn_report *report) {
    if (report->doubt == TN_DOUBT_GAPS) {
        return say("Cannot tell: part of the run was not recorded (see the notes).");
    }
    if (report->doubt == TN_DOUBT_GPU) {
        return tn_say_unseen(report, report->gpu.unseen.items);
    }
    if (report->doubt == TN_DOUBT_SHORT) {
        return say("Cannot tell: the run was too short, with %s of work after its imports. Record "
                   "for longer.",
                   TN_TIME(report->worked_us));
    }
    const tn_finding *first = report->doubtful.items;
    if (report->doubt == TN_DOUBT_UNEXPLAINED) {
        return say("Cannot tell: memory kept rising, by %s, and no line explains it.",
                   tn_say_rate(first).text);
    }
    if (report->doubt == TN_DOUBT_PHASE) {
        return say("Cannot tell: a line with %s rose steadily until other work began. That is a "
                   "leak unless the later work needs it; if so, call tenure.mark(\"warm\") there.",
                   tn_say_amount(first).text);
    }
    static const char *const reasons[] = {
        [TN_DOUBT_LOADING] = "rose to the end, but the program may only have been loading",
        [TN_DOUBT_LATE] = "began to rise only shortly before the end",
        [TN_DOUBT_PAUSED] = "stopped rising, but the program may only have gone idle",
        [TN_DOUBT_UNSTEADY] = "still rose of late, though not steadily, as a cache may",
        [TN_DOUBT_GARBAGE] = "rose, but that was garbage which Python had yet to collect",
    };
    return say("Cannot tell: a line with %s %s. Record for longer, with the program at work.",
               tn_say_amount(first).text, reasons[report->doubt]);
}

tn_verdict tn_say_verdict(const tn_report *report) {
    tn_verdict verdict = {0};
    tn_say_gpu_refusal(report, &verdict);
    if (report->outcome == TN_GROWING) {
        say_growth(report, &verdict);
    } else if (report->outcome == TN_CANNOT_TELL) {
        verdict.sentences[verdict.count++] = say_doubt(report);
    } else {
        verdict.sentences[verdict.count++] =
            say("Not growing: no memory kept rising to the end of these %s.",
                TN_TIME(report->duration_us));
    }
    if (report->is_fragmented) {
        verdict.sentences[verdict.count++] = say(
            "Fragmented: %s is stranded beside %s of live blocks.",
            TN_SIZE(report->at_end.row_bytes[TN_ROW_STRANDED]), TN_SIZE(report->at_end.live_bytes));
    }
    tn_say_gpu_remarks(report, &verdict);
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
    add_note(out_notes, report->gpu.gpus.count == 0
                            ? NULL
                            : "on a GPU only PyTorch's allocator is watched, and not what the "
                              "context, NCCL or other libraries take");
    add_note(out_notes, tn_recording_get_warning(report->recording));
    add_note(out_notes, tn_symbols_get_warning(report->sites.symbols));
}
