#include "tools/watch/figures/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "formats/recording/matcher.h"
#include "tools/report/wording.h"

enum {
    MOST_PATH_BYTES = 200,
    /* The recorder writes a sample every second. */
    STOPPED_FROM_SECONDS = 60
};

typedef struct holding {
    uint32_t stack;
    uint64_t size_bytes;
    const char *device;
} holding;

typedef TN_VECTOR(holding) holding_list;

/* The end of a path says the most. */
static const char *shorten(const char *path) {
    const char *packages = strstr(path, "-packages/");
    path = packages == NULL ? path : packages + strlen("-packages/");
    return path + tn_excess(strlen(path), MOST_PATH_BYTES);
}

static tn_status name_line(tn_sites *sites, uint32_t stack, tn_line *line) {
    tn_call_path path;
    TN_TRY(tn_sites_reach(sites, stack));
    TN_TRY(tn_sites_expand(sites, stack, &path));
    if (path.count == 0) {
        (void)snprintf(line->place, sizeof line->place, "(no stack)");
        return TN_OK;
    }
    const tn_place *place = &sites->places.items[path.places[path.own]];
    bool has_file = place->file[0] != '\0';
    char file[sizeof line->place - 20];
    tn_text_escape(shorten(has_file ? place->file : place->module), file, sizeof file);
    (void)snprintf(line->place, sizeof line->place, has_file ? "%s:%" PRIu64 : "%s+0x%" PRIx64,
                   file, has_file ? place->line : place->address);
    tn_text_escape(place->function, line->function, sizeof line->function);
    return TN_OK;
}

static const char *name_device(uint64_t kind) {
    return tn_object_is_gpus(kind) ? tn_words_of_kind[kind].key : NULL;
}

static tn_status add_line(tn_sites *sites, uint32_t stack, tn_line line, tn_line_list *list) {
    TN_TRY(name_line(sites, stack, &line));
    for (tn_line *other = list->items; other < list->items + list->count; other++) {
        if (strcmp(other->place, line.place) == 0 && strcmp(other->function, line.function) == 0 &&
            other->device == line.device) {
            other->size_bytes += line.size_bytes;
            other->bytes_per_minute += line.bytes_per_minute;
            return TN_OK;
        }
    }
    if (list->count < TN_MOST_LINES) {
        list->items[list->count++] = line;
    }
    return TN_OK;
}

/* Mapped files are left out: the kernel can drop them, and most have no line. */
static tn_status add_process(tn_sites *sites, const tn_matcher_process *process,
                             holding_list *by_owner) {
    size_t cursor = 0;
    for (const tn_live_object *object; (object = tn_map_next(&process->objects, &cursor));) {
        uint64_t kind = tn_map_key_of(object).space;
        if (tn_kind_is_opencl((uint32_t)kind) || kind == TN_OBJECT_FILE) {
            continue;
        }
        TN_TRY(tn_sites_reach(sites, object->stack));
        /* Each owner has a place for the host, for CUDA and for pinned memory. */
        uint64_t place = UINT64_C(3) * sites->of_stack.items[object->stack].owner +
                         (tn_object_is_gpus(kind) ? 1 + kind - TN_OBJECT_CUDA : 0);
        TN_TRY(tn_vector_reach(by_owner, place + 1));
        holding *sum = &by_owner->items[place];
        *sum = (holding){object->stack, sum->size_bytes + object->size_bytes, name_device(kind)};
    }
    return TN_OK;
}

/* What is live where the file ends. */
static tn_status add_up(tn_report *report, tn_matcher *matcher, holding_list *by_owner) {
    tn_record record;
    do {
        TN_TRY(tn_matcher_next(matcher, &record));
    } while (record.kind != TN_RECORD_NONE);
    for (uint32_t i = 0; i < matcher->processes.count; i++) {
        TN_TRY(add_process(&report->sites, &matcher->processes.items[i], by_owner));
    }
    return TN_OK;
}

static int larger_first(const void *a, const void *b) {
    return tn_order(((const holding *)b)->size_bytes, ((const holding *)a)->size_bytes);
}

static tn_status find_largest(tn_report *report, tn_line_list *list) {
    holding_list by_owner = {0};
    tn_matcher matcher = tn_matcher_start(report->recording);
    matcher.gives_all = true;
    tn_status status = add_up(report, &matcher, &by_owner);
    tn_matcher_destroy(&matcher);
    tn_vector_sort(&by_owner, larger_first);
    for (uint32_t i = 0; status == TN_OK && i < tn_min(by_owner.count, TN_MOST_LINES) &&
                         by_owner.items[i].size_bytes > 0;
         i++) {
        status = add_line(&report->sites, by_owner.items[i].stack,
                          (tn_line){.device = by_owner.items[i].device,
                                    .size_bytes = by_owner.items[i].size_bytes},
                          list);
    }
    free(by_owner.items);
    return status;
}

static int faster_first(const void *a, const void *b) {
    return tn_order(((const tn_line *)b)->bytes_per_minute, ((const tn_line *)a)->bytes_per_minute);
}

static tn_status find_growing(tn_report *report, tn_line_list *list) {
    for (uint32_t i = 0; i < report->growing.count; i++) {
        const tn_finding *finding = &report->growing.items[i];
        if (tn_kind_has_size(finding->kind)) {
            TN_TRY(add_line(&report->sites, finding->stack,
                            (tn_line){.device = name_device(finding->kind),
                                      .size_bytes = finding->level,
                                      .bytes_per_minute = tn_round_rate(finding->level_per_minute)},
                            list));
        }
    }
    qsort(list->items, list->count, sizeof *list->items, faster_first);
    return TN_OK;
}

static tn_status analyse(tn_recording *recording, tn_report *report, tn_lines *lines) {
    TN_TRY(tn_report_make(recording, &(tn_report_options){0}, report));
    lines->outcome = tn_key_of_outcome[report->outcome];
    tn_verdict verdict = tn_say_verdict(report);
    (void)snprintf(lines->verdict, sizeof lines->verdict, "%s", verdict.sentences[0].text);
    TN_TRY(find_growing(report, &lines->growing));
    return find_largest(report, &lines->largest);
}

/* One that has stopped would say the same for ever. */
static tn_status open_current(const char *path, uint64_t now_seconds,
                              tn_recording **out_recording) {
    struct stat about;
    if (stat(path, &about) == 0 && (uint64_t)about.st_mtime + STOPPED_FROM_SECONDS < now_seconds) {
        return tn_fail(TN_UNAVAILABLE,
                       "nothing has been recorded for over a minute (tenure report says why)");
    }
    TN_TRY(tn_recording_open(path, out_recording));
    const tn_recording_info *info = tn_recording_get_info(*out_recording);
    bool has_stopped = info->is_abandoned ||
                       (info->state != TN_RECORDING_OPEN && info->state != TN_RECORDING_COMPLETE);
    return has_stopped ? tn_fail(TN_UNAVAILABLE, "%s", tn_recording_get_warning(*out_recording))
                       : TN_OK;
}

void tn_lines_read(const char *path, tn_lines *out_lines) {
    uint64_t now_seconds = (uint64_t)time(NULL);
    *out_lines = (tn_lines){.unix_seconds = now_seconds};
    tn_recording *recording = NULL;
    tn_report report = {0};
    tn_status status = open_current(path, now_seconds, &recording);
    if ((status == TN_OK ? analyse(recording, &report, out_lines) : status) != TN_OK) {
        *out_lines =
            (tn_lines){.unix_seconds = now_seconds, .outcome = tn_key_of_outcome[TN_CANNOT_TELL]};
        (void)snprintf(out_lines->problem, sizeof out_lines->problem, "%s", tn_status_message());
    }
    tn_report_destroy(&report);
    tn_recording_close(recording);
}
