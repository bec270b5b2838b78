/* Prints a recording as lines of JSON, for the tests. Each byte of a text is one character. */
#include <inttypes.h>
#include <stdio.h>

#include "formats/recording/recording.h"

static void print_text(const char *key, const char *text) {
    printf(", \"%s\": \"", key);
    for (const unsigned char *at = (const unsigned char *)text; *at != 0; at++) {
        printf(*at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    }
    putchar('"');
}

static void print_number(const char *key, uint64_t value) {
    printf(", \"%s\": %" PRIu64, key, value);
}

static void print_stack(const tn_recording *recording, uint32_t stack) {
    tn_frame_list list = tn_recording_get_stack(recording, stack);
    printf("{\"kind\": \"stack\", \"frames\": [");
    for (uint32_t i = 0; i < list.count; i++) {
        tn_frame frame = tn_recording_get_frame(recording, list.frames[i]);
        printf("%s{\"python\": %d", i == 0 ? "" : ", ", frame.is_python);
        print_text("file", frame.file);
        print_text("function", frame.function);
        print_text("build_id", frame.build_id);
        print_number("line", frame.line);
        print_number("address", frame.address);
        putchar('}');
    }
    puts("]}");
}

static void print_record(const tn_record *record) {
    static const char *const kinds[] = {"",         "process", "allocate", "free",   "sample",
                                        "teardown", "end",     "note",     "census", "kept",
                                        "cgroup",   "mark",    "gpu"};
    static const char *const types[TN_OBJECT_KIND_COUNT] = {
        "block",   "cl_buffer", "cl_event", "cl_kernel",    "cl_program", "cl_queue", "small",
        "mapping", "shared",    "file",     "thread_stack", "copied",     "cuda",     "pinned"};
    static const char *const parts[TN_PART_COUNT] = {"pool",  "small",  "mappings", "shared",
                                                     "files", "stacks", "globals",  "other"};
    static const char *const origins[] = {"started", "forked", "executed"};
    static const char *const endings[] = {"exited", "replaced", "vanished"};
    printf("{\"kind\": \"%s\"", kinds[record->kind]);
    print_number("process", record->process);
    print_number("time_ns", record->time_ns);
    if (record->kind == TN_RECORD_PROCESS) {
        print_number("pid", record->start.pid);
        print_number("parent", record->start.parent);
        print_text("origin", origins[record->start.origin]);
        print_text("command", record->start.command);
    } else if (record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE) {
        print_text("type", types[record->object.kind]);
        print_number("error", record->object.error_bytes);
        print_number("thread", record->object.thread);
        print_number("id", record->object.id);
        print_number("size", record->object.size_bytes);
        print_number("stack", record->object.stack);
        print_number("count", tn_record_count_objects(record));
    } else if (record->kind == TN_RECORD_SAMPLE) {
        print_number("resident", record->sample.resident_bytes);
        print_number("outside", record->sample.outside_bytes);
        print_number("proportional", record->sample.proportional_bytes);
        print_number("peak", record->sample.peak_resident_bytes);
        print_number("held", record->sample.held_bytes);
        print_number("live", record->sample.live_bytes);
        print_number("cached", record->sample.cached_bytes);
    } else if (record->kind == TN_RECORD_END) {
        print_text("ending", endings[record->ending]);
        print_number("signal", record->end_signal);
    } else if (record->kind == TN_RECORD_CENSUS) {
        print_number("round", record->census.round);
        for (size_t part = 0; part < TN_PART_COUNT; part++) {
            print_number(parts[part], record->census.part_bytes[part]);
        }
        print_number("untouched", record->census.untouched_shared_bytes);
        print_number("misses_small", record->census.misses_small_objects);
    } else if (record->kind == TN_RECORD_MARK) {
        print_text("name", record->mark.name);
        print_number("count", record->mark.count);
    } else if (record->kind == TN_RECORD_CGROUP) {
        print_number("limit", record->cgroup.limit_bytes);
        print_number("used", record->cgroup.used_bytes);
        print_number("kills", record->cgroup.kill_count);
    } else if (record->kind == TN_RECORD_NOTE) {
        print_text("note", record->note);
    }
    puts("}");
}

static tn_status print_recording(tn_recording *recording) {
    const char *warning = tn_recording_get_warning(recording);
    printf("{\"kind\": \"info\"");
    print_text("warning", warning == NULL ? "" : warning);
    print_number("dropped", tn_recording_get_info(recording)->thinning.dropped_count);
    puts("}");
    for (tn_record record;;) {
        TN_TRY(tn_recording_next(recording, &record));
        if (record.kind == TN_RECORD_NONE) {
            break;
        }
        print_record(&record);
    }
    for (uint32_t stack = 0; stack < tn_recording_count_stacks(recording); stack++) {
        print_stack(recording, stack);
    }
    return TN_OK;
}

int main(int count, char **arguments) {
    tn_recording *recording = NULL;
    tn_status status = tn_recording_open(count == 2 ? arguments[1] : "", &recording);
    status = status == TN_OK ? print_recording(recording) : status;
    tn_recording_close(recording);
    if (status != TN_OK) {
        (void)fprintf(stderr, "%s\n", tn_status_message());
    }
    return status != TN_OK;
}
