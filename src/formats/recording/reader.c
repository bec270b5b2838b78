/* Reads a recording as a stream, and checks every reference in it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/containers/vector.h"
#include "formats/recording/catalog.h"
#include "formats/recording/command.h"
#include "formats/recording/encoding.h"
#include "formats/recording/locks.h"

#define ANY_32_BITS (UINT64_C(1) << 32)

enum {
    MOST_TRIES = 100, /* To open a file that thinning keeps replacing. */
    BUFFER_BYTES = 256 * 1024,
    MOST_FRAMED_BYTES = TN_MOST_ENTRY_BYTES + 2 * TN_MOST_NUMBER_BYTES
};

typedef TN_VECTOR(uint32_t) number_list;

typedef struct process_state {
    uint64_t time_ns;
    bool has_ended;
    bool is_tearing_down;
} process_state;

struct tn_recording {
    int file;
    tn_recording_info info;
    tn_catalog catalog;
    /* From the file's numbers to the catalog's, which differ if the file repeats itself. */
    number_list texts;
    number_list frames;
    number_list stacks;
    TN_VECTOR(process_state) processes;
    tn_previous previous;
    uint64_t position; /* In the file, of `buffer[used_bytes]`. */
    size_t used_bytes;
    size_t filled_bytes;
    uint8_t buffer[BUFFER_BYTES];
};

static tn_status start(tn_recording *recording) {
    struct stat file;
    if (fstat(recording->file, &file) != 0) {
        return tn_fail(TN_IO_ERROR, "cannot open it: %s", strerror(errno));
    }
    if (!S_ISREG(file.st_mode)) {
        return tn_fail(TN_INVALID_ARGUMENT, "a recording has to be a regular file, and this is %s",
                       S_ISDIR(file.st_mode) ? "a folder" : "a pipe or a device");
    }
    /* The size is taken after the header, which a writer may just have raised. */
    ssize_t count = pread(recording->file, recording->buffer, TN_HEADER_BYTES, 0);
    if (count < 0 || fstat(recording->file, &file) != 0) {
        return tn_fail(TN_IO_ERROR, "cannot read it: %s", strerror(errno));
    }
    tn_recording_info *info = &recording->info;
    TN_TRY(tn_header_decode(recording->buffer, (size_t)count, info));
    info->is_truncated = (uint64_t)file.st_size < info->size_bytes;
    info->size_bytes = tn_max(tn_min(info->size_bytes, (uint64_t)file.st_size), TN_HEADER_BYTES);
    TN_TRY(tn_catalog_initialize(&recording->catalog));
    TN_TRY(tn_vector_extend(&recording->texts));
    return tn_vector_extend(&recording->stacks);
}

tn_status tn_recording_adopt(int file, tn_recording **out_recording) {
    *out_recording = NULL;
    tn_recording *recording = calloc(1, sizeof *recording);
    if (recording == NULL) {
        close(file);
        return TN_FAIL_RECORDING_MEMORY();
    }
    recording->file = file;
    tn_status status = start(recording);
    if (status != TN_OK) {
        tn_recording_close(recording);
        return status;
    }
    tn_recording_rewind(recording);
    *out_recording = recording;
    return TN_OK;
}

tn_status tn_recording_open(const char *path, tn_recording **out_recording) {
    for (int tries = 1;; tries++) {
        int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (file < 0) {
            *out_recording = NULL;
            return tn_fail(TN_IO_ERROR, "cannot open it: %s", strerror(errno));
        }
        bool has_writer = tn_lock_await_writer(file) && tn_lock_has_writer(file);
        if (tries == MOST_TRIES || tn_file_has_path(file, path)) {
            TN_TRY(tn_recording_adopt(file, out_recording));
            tn_recording_info *info = &(*out_recording)->info;
            info->is_abandoned = info->state == TN_RECORDING_OPEN && !has_writer;
            return TN_OK;
        }
        close(file);
    }
}

void tn_recording_close(tn_recording *recording) {
    if (recording == NULL) {
        return;
    }
    close(recording->file);
    tn_catalog_destroy(&recording->catalog);
    free(recording->texts.items);
    free(recording->frames.items);
    free(recording->stacks.items);
    free(recording->processes.items);
    free(recording);
}

void tn_recording_rewind(tn_recording *recording) {
    recording->texts.count = 1;
    recording->frames.count = 0;
    recording->stacks.count = 1;
    recording->processes.count = 0;
    recording->previous = (tn_previous){0};
    recording->position = TN_HEADER_BYTES;
    recording->used_bytes = 0;
    recording->filled_bytes = 0;
}

/* Buffers a whole entry, if the file has one. */
static tn_status fill(tn_recording *recording) {
    size_t have_bytes = recording->filled_bytes - recording->used_bytes;
    uint64_t left_bytes = recording->info.size_bytes - recording->position;
    if (TN_LIKELY(have_bytes >= MOST_FRAMED_BYTES || have_bytes == left_bytes)) {
        return TN_OK;
    }
    size_t wanted_bytes = tn_min(left_bytes, BUFFER_BYTES);
    recording->used_bytes = 0;
    for (recording->filled_bytes = 0; recording->filled_bytes < wanted_bytes;) {
        size_t filled_bytes = recording->filled_bytes;
        ssize_t count =
            pread(recording->file, recording->buffer + filled_bytes, wanted_bytes - filled_bytes,
                  (off_t)(recording->position + filled_bytes));
        if (count <= 0) {
            return tn_fail(TN_IO_ERROR, "cannot read it: %s",
                           count < 0 ? strerror(errno) : "it has shrunk since it was opened");
        }
        recording->filled_bytes += (size_t)count;
    }
    return TN_OK;
}

static uint32_t take_reference(tn_cursor *entry, const number_list *numbers) {
    uint32_t number = tn_take_below(entry, numbers->count);
    return entry->is_bad ? 0 : numbers->items[number];
}

static const char *take_text(tn_recording *recording, tn_cursor *entry) {
    return tn_catalog_text(&recording->catalog, take_reference(entry, &recording->texts));
}

static tn_status define(const tn_cursor *entry, tn_entries *entries, number_list *numbers,
                        const void *bytes, size_t size_bytes) {
    uint32_t number = 0;
    if (entry->is_bad) {
        return TN_OK;
    }
    TN_TRY(tn_entries_add(entries, bytes, size_bytes, &number));
    return tn_vector_push(numbers, number);
}

static tn_status read_text(tn_recording *recording, tn_cursor *entry) {
    size_t size_bytes = (size_t)(entry->end - entry->at);
    entry->is_bad =
        size_bytes >= TN_RECORDING_MOST_TEXT_BYTES || memchr(entry->at, 0, size_bytes) != NULL;
    return define(entry, &recording->catalog.texts, &recording->texts, entry->at, size_bytes);
}

static tn_status read_frame(tn_recording *recording, tn_cursor *entry) {
    tn_stored_frame frame = {.is_python = tn_take_below(entry, 2)};
    for (size_t i = 0; i < TN_COUNT_OF(frame.texts); i++) {
        frame.texts[i] = take_reference(entry, &recording->texts);
    }
    frame.line = tn_take_below(entry, ANY_32_BITS);
    uint64_t address = tn_take_number(entry);
    frame.address_low = (uint32_t)address;
    frame.address_high = (uint32_t)(address >> 32);
    return define(entry, &recording->catalog.frames, &recording->frames, &frame, sizeof frame);
}

static tn_status read_stack(tn_recording *recording, tn_cursor *entry) {
    uint32_t frames[TN_RECORDING_MOST_FRAMES];
    size_t count = 0;
    while (entry->at < entry->end && count < TN_COUNT_OF(frames)) {
        frames[count++] = take_reference(entry, &recording->frames);
    }
    entry->is_bad |= entry->at < entry->end;
    return define(entry, &recording->catalog.stacks, &recording->stacks, frames,
                  count * sizeof *frames);
}

static void take_census(tn_cursor *entry, tn_process_census *census) {
    census->round = tn_take_number(entry);
    for (size_t part = 0; part < TN_PART_COUNT; part++) {
        census->part_bytes[part] = tn_take_number(entry);
    }
    census->untouched_shared_bytes = tn_take_number(entry);
    census->saved_bytes = tn_take_number(entry);
    census->misses_small_objects = tn_take_below(entry, 2) != 0;
}

static void take_gpu(tn_recording *recording, tn_cursor *entry, tn_record *record) {
    uint64_t *fields[] = TN_GPU_FIELDS(&record->gpu.figures);
    for (size_t i = 0; i < TN_COUNT_OF(fields); i++) {
        *fields[i] = tn_take_number(entry);
    }
    entry->is_bad |= !tn_gpu_figures_are_valid(&record->gpu.figures);
    record->gpu.stack = take_reference(entry, &recording->stacks);
    record->gpu.library = take_text(recording, entry);
}

static void take_details(tn_recording *recording, tn_cursor *entry, tn_record *record) {
    tn_sample *sample = &record->sample;
    bool is_first_version = recording->info.version == 1;
    if (record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE) {
        record->object.kind = (tn_object_kind)tn_take_below(entry, TN_OBJECT_KIND_COUNT);
        record->object.thread = (uint32_t)tn_take_step(entry, &recording->previous.thread);
        record->object.id = tn_take_step(entry, &recording->previous.id);
        if (record->kind == TN_RECORD_ALLOCATE) {
            record->object.size_bytes = tn_take_number(entry);
            record->object.stack = take_reference(entry, &recording->stacks);
            bool is_exact = tn_object_is_exact(record->object.kind);
            if (entry->at < entry->end && (recording->info.thinning.has_merged || !is_exact)) {
                record->object.merged_count = tn_take_below(entry, ANY_32_BITS);
            }
            if (entry->at < entry->end && !is_exact) {
                record->object.error_bytes = tn_take_number(entry);
            }
        }
    } else if (record->kind == TN_RECORD_PROCESS) {
        record->start.pid = tn_take_below(entry, ANY_32_BITS);
        record->start.parent_pid = tn_take_below(entry, ANY_32_BITS);
        record->start.parent = tn_take_below(entry, (uint64_t)record->process + 1) - 1;
        record->start.origin = (tn_process_origin)tn_take_below(entry, TN_PROCESS_EXECUTED + 1);
        record->start.command = take_text(recording, entry);
    } else if (record->kind == TN_RECORD_SAMPLE) {
        uint64_t *fields[] = TN_SAMPLE_FIELDS(sample);
        size_t count = is_first_version ? TN_FIRST_VERSION_SAMPLE_FIELDS : TN_COUNT_OF(fields);
        for (size_t i = 0; i < count; i++) {
            *fields[i] = tn_take_number(entry);
        }
    } else if (record->kind == TN_RECORD_END) {
        record->ending = (tn_process_ending)tn_take_below(entry, TN_PROCESS_VANISHED + 1);
        record->end_signal = is_first_version ? 0 : tn_take_below(entry, ANY_32_BITS);
    } else if (record->kind == TN_RECORD_CENSUS) {
        take_census(entry, &record->census);
    } else if (record->kind == TN_RECORD_GPU) {
        take_gpu(recording, entry, record);
    } else if (record->kind == TN_RECORD_KEPT) {
        record->kept.stack = take_reference(entry, &recording->stacks);
        record->kept.size_bytes = tn_take_number(entry);
        record->kept.late_bytes = tn_take_number(entry);
        record->kept.device_plus_one = tn_take_below(entry, TN_GPU_PINNED + 2);
        record->kept.text = take_text(recording, entry);
    } else if (record->kind == TN_RECORD_MARK) {
        record->mark.slot = tn_take_below(entry, TN_MARK_SLOTS);
        record->mark.count = tn_take_number(entry);
        record->mark.name = take_text(recording, entry);
    } else if (record->kind == TN_RECORD_CGROUP) {
        record->cgroup.limit_bytes = tn_take_number(entry);
        record->cgroup.used_bytes = tn_take_number(entry);
        record->cgroup.kill_count = tn_take_number(entry);
    } else if (record->kind == TN_RECORD_NOTE) {
        record->note = take_text(recording, entry);
    }
}

static tn_status redact(tn_recording *recording, const char **command) {
    char redacted[TN_RECORDING_MOST_TEXT_BYTES];
    uint32_t number = 0;
    tn_command_redact(*command, strlen(*command), ' ', redacted);
    TN_TRY(tn_entries_add(&recording->catalog.texts, redacted, strlen(redacted), &number));
    *command = tn_catalog_text(&recording->catalog, number);
    return TN_OK;
}

static tn_status read_record(tn_recording *recording, tn_cursor *entry, tn_record *record) {
    record->time_ns = tn_take_step(entry, &recording->previous.time_ns);
    if (record->kind == TN_RECORD_PROCESS) {
        TN_TRY(tn_vector_extend(&recording->processes));
    }
    record->process = tn_take_below(entry, ANY_32_BITS);
    if (record->kind == TN_RECORD_CGROUP ||
        (record->kind == TN_RECORD_NOTE && record->process == TN_NO_PROCESS)) {
        entry->is_bad |= record->process != TN_NO_PROCESS;
        take_details(recording, entry, record);
        return TN_OK;
    }
    entry->is_bad |= record->process >= recording->processes.count;
    if (entry->is_bad) {
        return TN_OK;
    }
    process_state *process = &recording->processes.items[record->process];
    bool tears_down = record->kind == TN_RECORD_TEARDOWN;
    entry->is_bad =
        process->has_ended || record->time_ns < process->time_ns || record->time_ns > INT64_MAX ||
        (tears_down && process->is_tearing_down) ||
        (record->kind == TN_RECORD_PROCESS && record->process + 1 != recording->processes.count);
    process->time_ns = record->time_ns;
    process->has_ended = record->kind == TN_RECORD_END;
    process->is_tearing_down |= tears_down;
    take_details(recording, entry, record);
    return record->kind == TN_RECORD_PROCESS && recording->info.version == 1
               ? redact(recording, &record->start.command)
               : TN_OK;
}

static tn_status read_entry(tn_recording *recording, uint64_t tag, tn_cursor *entry,
                            tn_record *record) {
    if (tag >= TN_RECORD_PROCESS && tag <= TN_RECORD_GPU) {
        record->kind = (tn_record_kind)tag;
        return read_record(recording, entry, record);
    }
    switch (tag) {
    case TN_TAG_TEXT:
        return read_text(recording, entry);
    case TN_TAG_FRAME:
        return read_frame(recording, entry);
    case TN_TAG_STACK:
        return read_stack(recording, entry);
    default:
        entry->is_bad = tag == 0;
        return TN_OK;
    }
}

tn_status tn_recording_next(tn_recording *recording, tn_record *out_record) {
    memset(out_record, 0, sizeof *out_record);
    while (out_record->kind == TN_RECORD_NONE && recording->position < recording->info.size_bytes) {
        TN_TRY(fill(recording));
        const uint8_t *first = recording->buffer + recording->used_bytes;
        tn_cursor entry = {first, recording->buffer + recording->filled_bytes, false};
        uint64_t tag = tn_take_number(&entry);
        uint64_t size_bytes = tn_take_number(&entry);
        bool is_cut =
            entry.is_bad ? entry.at == entry.end : size_bytes > (uint64_t)(entry.end - entry.at);
        if (is_cut && size_bytes <= TN_MOST_ENTRY_BYTES && recording->info.is_truncated) {
            recording->position = recording->info.size_bytes;
            return TN_OK;
        }
        entry.is_bad |= is_cut || size_bytes > TN_MOST_ENTRY_BYTES;
        if (!entry.is_bad) {
            entry.end = entry.at + size_bytes;
            TN_TRY(read_entry(recording, tag, &entry, out_record));
        }
        if (entry.is_bad) {
            out_record->kind = TN_RECORD_NONE;
            return tn_fail(TN_INVALID_ARGUMENT,
                           "the recording is damaged at byte %" PRIu64
                           " (a copy cut off there can be read)",
                           recording->position);
        }
        recording->used_bytes += (size_t)(entry.end - first);
        recording->position += (uint64_t)(entry.end - first);
    }
    return TN_OK;
}

const tn_recording_info *tn_recording_get_info(const tn_recording *recording) {
    return &recording->info;
}

const char *tn_recording_get_warning(const tn_recording *recording) {
    static const char *const by_state[] = {
        [TN_RECORDING_OPEN] = "the recording is unfinished: the program is still running",
        [TN_RECORDING_DISK_FULL] = "the recording stopped early because the disk was full",
        [TN_RECORDING_FAILED] = "the recording stopped early because it could not be written",
        [TN_RECORDING_OUTGROWN] =
            "the recording stopped early because what was live did not fit in --record-max",
    };
    const tn_recording_info *info = &recording->info;
    if (info->is_truncated) {
        return "the recording is truncated: its end is missing";
    }
    if (info->is_abandoned) {
        return "the recording is unfinished: its recorder was killed or is stuck, or this is a "
               "copy that was made while the program ran";
    }
    return info->state == TN_RECORDING_COMPLETE && info->has_gaps
               ? "the recording lacks some processes or events"
               : by_state[info->state];
}

uint64_t tn_recording_get_position(const tn_recording *recording) {
    return recording->position;
}

uint32_t tn_recording_count_stacks(const tn_recording *recording) {
    return recording->catalog.stacks.count;
}

uint32_t tn_recording_count_frames(const tn_recording *recording) {
    return recording->catalog.frames.count;
}

tn_frame_list tn_recording_get_stack(const tn_recording *recording, uint32_t stack) {
    return tn_catalog_stack(&recording->catalog, stack);
}

tn_frame tn_recording_get_frame(const tn_recording *recording, uint32_t frame) {
    const tn_catalog *catalog = &recording->catalog;
    const tn_stored_frame *stored = tn_catalog_frame(catalog, frame);
    return (tn_frame){
        .is_python = stored->is_python != 0,
        .file = tn_catalog_text(catalog, stored->texts[0]),
        .function = tn_catalog_text(catalog, stored->texts[1]),
        .build_id = tn_catalog_text(catalog, stored->texts[2]),
        .line = stored->line,
        .address = tn_stored_frame_address(stored),
    };
}
