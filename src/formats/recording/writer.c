#include "formats/recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/units.h"

tn_status tn_writer_adopt(int file, tn_writer **out_writer) {
    *out_writer = NULL;
    tn_writer *writer = calloc(1, sizeof *writer);
    if (writer == NULL) {
        close(file);
        return TN_FAIL_RECORDING_MEMORY();
    }
    writer->file = file;
    if (tn_catalog_initialize(&writer->catalog) != TN_OK) {
        tn_writer_discard(writer);
        return TN_OUT_OF_MEMORY;
    }
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    writer->info.start_unix_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    writer->info.size_bytes = TN_HEADER_BYTES;
    writer->most_bytes = UINT64_MAX;
    writer->catalog.texts.items[0]->mark = ++writer->text_count;
    writer->catalog.stacks.items[0]->mark = ++writer->stack_count;
    *out_writer = writer;
    return TN_OK;
}

tn_status tn_writer_create(const char *path, tn_writer **out_writer) {
    *out_writer = NULL;
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) {
        return tn_fail(TN_IO_ERROR, "cannot create it: %s", strerror(errno));
    }
    TN_TRY(tn_writer_adopt(file, out_writer));
    tn_status status = tn_writer_flush(*out_writer, TN_RECORDING_OPEN);
    if (status != TN_OK) {
        tn_writer_discard(*out_writer);
        *out_writer = NULL;
    }
    return status;
}

void tn_writer_discard(tn_writer *writer) {
    if (writer == NULL) {
        return;
    }
    close(writer->file);
    tn_catalog_destroy(&writer->catalog);
    free(writer);
}

tn_status tn_writer_close(tn_writer *writer) {
    tn_status status = writer == NULL ? TN_OK : tn_writer_flush(writer, TN_RECORDING_COMPLETE);
    tn_writer_discard(writer);
    return status;
}

/* Returns how many bytes reached the file. */
static size_t write_at(tn_writer *writer, const uint8_t *bytes, size_t size_bytes,
                       uint64_t position) {
    size_t done_bytes = 0;
    while (done_bytes < size_bytes) {
        ssize_t count = pwrite(writer->file, bytes + done_bytes, size_bytes - done_bytes,
                               (off_t)(position + done_bytes));
        if (count <= 0 && errno != EINTR) {
            writer->error = count < 0 ? errno : EIO;
            break;
        }
        done_bytes += count > 0 ? (size_t)count : 0;
    }
    return done_bytes;
}

static size_t count_whole_entries(const uint8_t *bytes, size_t size_bytes) {
    tn_cursor cursor = {bytes, bytes + size_bytes, false};
    for (;; cursor.at += size_bytes) {
        const uint8_t *first = cursor.at;
        tn_take_number(&cursor);
        size_bytes = tn_take_number(&cursor);
        if (cursor.is_bad || size_bytes > (size_t)(cursor.end - cursor.at)) {
            return (size_t)(first - bytes);
        }
    }
}

static tn_status report_error(const tn_writer *writer) {
    return writer->error == 0
               ? TN_OK
               : tn_fail(TN_IO_ERROR, "cannot write it: %s", strerror(writer->error));
}

tn_status tn_writer_flush(tn_writer *writer, tn_recording_state state) {
    TN_TRY(report_error(writer));
    tn_recording_info *info = &writer->info;
    size_t done_bytes = write_at(writer, writer->buffer, writer->buffered_bytes, info->size_bytes);
    writer->buffered_bytes = 0;
    info->state = state;
    if (writer->error != 0) {
        done_bytes = count_whole_entries(writer->buffer, done_bytes);
        info->state = writer->error == ENOSPC || writer->error == EDQUOT ? TN_RECORDING_DISK_FULL
                                                                         : TN_RECORDING_FAILED;
    }
    info->size_bytes += done_bytes;
    uint8_t header[TN_HEADER_BYTES];
    tn_header_encode(info, header);
    write_at(writer, header, sizeof header, 0);
    return report_error(writer);
}

static tn_status put_entry(tn_writer *writer, unsigned tag, const uint8_t *start,
                           const uint8_t *end) {
    size_t size_bytes = (size_t)(end - start);
    size_t framed_bytes = size_bytes + (size_bytes < 0x80 ? 2 : 3);
    if (writer->error != 0 || writer->buffered_bytes + framed_bytes > sizeof writer->buffer) {
        TN_TRY(tn_writer_flush(writer, TN_RECORDING_OPEN));
    }
    if (tn_writer_count_bytes(writer) + framed_bytes > writer->most_bytes) {
        return tn_fail(TN_LIMIT_EXCEEDED, "it has reached %s", TN_SIZE(writer->most_bytes));
    }
    uint8_t *at = writer->buffer + writer->buffered_bytes;
    memcpy(tn_put_number(tn_put_number(at, tag), size_bytes), start, size_bytes);
    writer->buffered_bytes += framed_bytes;
    return TN_OK;
}

static tn_status add_text(tn_writer *writer, const char *text, uint32_t *out_text) {
    text = text == NULL ? "" : text;
    return tn_entries_add(&writer->catalog.texts, text,
                          strnlen(text, TN_RECORDING_MOST_TEXT_BYTES - 1), out_text);
}

tn_status tn_writer_add_frame(tn_writer *writer, const tn_frame *frame, uint32_t *out_frame) {
    tn_stored_frame stored = {
        .is_python = frame->is_python,
        .line = frame->line,
        .address_low = (uint32_t)frame->address,
        .address_high = (uint32_t)(frame->address >> 32),
    };
    TN_TRY(add_text(writer, frame->file, &stored.texts[0]));
    TN_TRY(add_text(writer, frame->function, &stored.texts[1]));
    TN_TRY(add_text(writer, frame->build_id, &stored.texts[2]));
    return tn_entries_add(&writer->catalog.frames, &stored, sizeof stored, out_frame);
}

tn_status tn_writer_add_stack(tn_writer *writer, const uint32_t *frames, uint32_t count,
                              uint32_t *out_stack) {
    count = (uint32_t)tn_min(count, TN_RECORDING_MOST_FRAMES);
    for (uint32_t i = 0; i < count; i++) {
        if (frames[i] >= writer->catalog.frames.count) {
            return tn_fail(TN_INVALID_ARGUMENT, "frame %u was never added", frames[i]);
        }
    }
    *out_stack = 0;
    return count == 0
               ? TN_OK
               : tn_entries_add(&writer->catalog.stacks, frames, count * sizeof *frames, out_stack);
}

/* Each of these three writes an entry unless the file has it, and appends its number at `*at`. */

static tn_status refer_to_text(tn_writer *writer, uint32_t text, uint8_t **at) {
    tn_entry *entry = writer->catalog.texts.items[text];
    if (entry->mark == 0) {
        const uint8_t *bytes = (const uint8_t *)entry->words;
        TN_TRY(put_entry(writer, TN_TAG_TEXT, bytes, bytes + entry->size_bytes));
        entry->mark = ++writer->text_count;
    }
    *at = tn_put_number(*at, entry->mark - 1);
    return TN_OK;
}

static tn_status refer_to_frame(tn_writer *writer, uint32_t frame, uint8_t **at) {
    tn_entry *entry = writer->catalog.frames.items[frame];
    if (entry->mark == 0) {
        const tn_stored_frame *stored = tn_catalog_frame(&writer->catalog, frame);
        uint8_t bytes[6 * TN_MOST_NUMBER_BYTES];
        uint8_t *end = tn_put_number(bytes, stored->is_python);
        for (size_t i = 0; i < TN_COUNT_OF(stored->texts); i++) {
            TN_TRY(refer_to_text(writer, stored->texts[i], &end));
        }
        end = tn_put_number(tn_put_number(end, stored->line), tn_stored_frame_address(stored));
        TN_TRY(put_entry(writer, TN_TAG_FRAME, bytes, end));
        entry->mark = ++writer->frame_count;
    }
    *at = tn_put_number(*at, entry->mark - 1);
    return TN_OK;
}

static tn_status refer_to_stack(tn_writer *writer, uint32_t stack, uint8_t **at) {
    if (stack >= writer->catalog.stacks.count) {
        return tn_fail(TN_INVALID_ARGUMENT, "stack %u was never added", stack);
    }
    tn_entry *entry = writer->catalog.stacks.items[stack];
    if (entry->mark == 0) {
        tn_frame_list list = tn_catalog_stack(&writer->catalog, stack);
        uint8_t bytes[TN_RECORDING_MOST_FRAMES * TN_MOST_NUMBER_BYTES];
        uint8_t *end = bytes;
        for (uint32_t i = 0; i < list.count; i++) {
            TN_TRY(refer_to_frame(writer, list.frames[i], &end));
        }
        TN_TRY(put_entry(writer, TN_TAG_STACK, bytes, end));
        entry->mark = ++writer->stack_count;
    }
    *at = tn_put_number(*at, entry->mark - 1);
    return TN_OK;
}

static tn_status put_text(tn_writer *writer, const char *text, uint8_t **at) {
    uint32_t number = 0;
    TN_TRY(add_text(writer, text, &number));
    return refer_to_text(writer, number, at);
}

static uint8_t *put_census(uint8_t *at, const tn_process_census *census) {
    at = tn_put_number(at, census->round);
    for (size_t part = 0; part < TN_PART_COUNT; part++) {
        at = tn_put_number(at, census->part_bytes[part]);
    }
    at = tn_put_number(at, census->untouched_shared_bytes);
    at = tn_put_number(at, census->saved_bytes);
    return tn_put_number(at, census->misses_small_objects);
}

static tn_status put_gpu(tn_writer *writer, const tn_record *record, uint8_t **at) {
    const uint64_t *fields[] = TN_GPU_FIELDS(&record->gpu.figures);
    for (size_t i = 0; i < TN_COUNT_OF(fields); i++) {
        *at = tn_put_number(*at, *fields[i]);
    }
    TN_TRY(refer_to_stack(writer, record->gpu.stack, at));
    return put_text(writer, record->gpu.library, at);
}

static tn_status put_details(tn_writer *writer, const tn_record *record, tn_previous *previous,
                             uint8_t **at) {
    const uint64_t *fields[] = TN_SAMPLE_FIELDS(&record->sample);
    switch (record->kind) {
    case TN_RECORD_PROCESS:
        *at = tn_put_number(tn_put_number(*at, record->start.pid), record->start.parent_pid);
        *at = tn_put_number(tn_put_number(*at, record->start.parent + 1), record->start.origin);
        return put_text(writer, record->start.command, at);
    case TN_RECORD_ALLOCATE:
    case TN_RECORD_FREE:
        *at = tn_put_number(*at, record->object.kind);
        *at = tn_put_step(*at, &previous->thread, record->object.thread);
        *at = tn_put_step(*at, &previous->id, record->object.id);
        if (record->kind == TN_RECORD_FREE) {
            return TN_OK;
        }
        *at = tn_put_number(*at, record->object.size_bytes);
        TN_TRY(refer_to_stack(writer, record->object.stack, at));
        if (record->object.merged_count != 0 || record->object.error_bytes != 0) {
            *at = tn_put_number(*at, record->object.merged_count);
        }
        if (record->object.error_bytes != 0) {
            *at = tn_put_number(*at, record->object.error_bytes);
        }
        return TN_OK;
    case TN_RECORD_SAMPLE:
        for (size_t i = 0; i < TN_COUNT_OF(fields); i++) {
            *at = tn_put_number(*at, *fields[i]);
        }
        return TN_OK;
    case TN_RECORD_END:
        *at = tn_put_number(tn_put_number(*at, record->ending), record->end_signal);
        return TN_OK;
    case TN_RECORD_CENSUS:
        *at = put_census(*at, &record->census);
        return TN_OK;
    case TN_RECORD_GPU:
        return put_gpu(writer, record, at);
    case TN_RECORD_KEPT:
        TN_TRY(refer_to_stack(writer, record->kept.stack, at));
        *at = tn_put_number(tn_put_number(*at, record->kept.size_bytes), record->kept.late_bytes);
        *at = tn_put_number(*at, record->kept.device_plus_one);
        return put_text(writer, record->kept.text, at);
    case TN_RECORD_MARK:
        *at = tn_put_number(tn_put_number(*at, record->mark.slot), record->mark.count);
        return put_text(writer, record->mark.name, at);
    case TN_RECORD_CGROUP:
        *at = tn_put_number(*at, record->cgroup.limit_bytes);
        *at = tn_put_number(*at, record->cgroup.used_bytes);
        *at = tn_put_number(*at, record->cgroup.kill_count);
        return TN_OK;
    case TN_RECORD_NOTE:
        return put_text(writer, record->note, at);
    case TN_RECORD_TEARDOWN:
        return TN_OK;
    default:
        return tn_fail(TN_INVALID_ARGUMENT, "%d is no kind of record", (int)record->kind);
    }
}

tn_status tn_writer_write(tn_writer *writer, const tn_record *record) {
    uint8_t bytes[16 * TN_MOST_NUMBER_BYTES];
    tn_previous previous = writer->previous;
    uint8_t *end = tn_put_step(bytes, &previous.time_ns, record->time_ns);
    end = tn_put_number(end, record->process);
    TN_TRY(put_details(writer, record, &previous, &end));
    TN_TRY(put_entry(writer, record->kind, bytes, end));
    writer->previous = previous;
    writer->process_count += record->kind == TN_RECORD_PROCESS;
    return TN_OK;
}
