/* Writes the collector's records, and makes room for them. */
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/units.h"
#include "tools/collect/collector.h"

enum {
    MOST_GAP_NOTES = 8
};

bool tn_output_check(tn_collector *collector, tn_status status) {
    if (status != TN_OK && collector->stop == TN_RECORDING_OPEN) {
        int error = collector->writer->error != 0 ? collector->writer->error : errno;
        bool is_full = status == TN_IO_ERROR && (error == ENOSPC || error == EDQUOT);
        collector->stop = is_full ? TN_RECORDING_DISK_FULL : TN_RECORDING_FAILED;
        if (status == TN_LIMIT_EXCEEDED) {
            collector->stop = TN_RECORDING_OUTGROWN;
            tn_status_set_message("its processes do not fit in half of %s (raise --record-max)",
                                  TN_SIZE(collector->writer->most_bytes));
        }
    }
    return collector->stop == TN_RECORDING_OPEN;
}

static tn_status make_room(tn_collector *collector) {
    uint32_t count = collector->source_count;
    uint32_t *numbers = calloc(count, sizeof *numbers);
    if (numbers == NULL) {
        return TN_FAIL_RECORDING_MEMORY();
    }
    tn_source *source = collector->sources;
    for (uint32_t i = 0; i < count; i++, source = source->next) {
        numbers[i] = source->number;
    }
    errno = 0;
    tn_status status =
        tn_writer_thin(collector->writer, collector->writer->most_bytes / 2, numbers, count);
    source = collector->sources;
    for (uint32_t i = 0; i < count; i++, source = source->next) {
        source->number = numbers[i];
    }
    free(numbers);
    int error = errno;
    malloc_trim(0);
    errno = error;
    return status;
}

static tn_status try_to_write(tn_collector *collector, tn_source *source, tn_record *record) {
    record->process = source == NULL ? TN_NO_PROCESS : source->number;
    if (record->kind == TN_RECORD_PROCESS) {
        record->process = collector->writer->process_count;
        record->start.parent = TN_NO_PROCESS;
        for (const tn_source *older = collector->sources; older != source; older = older->next) {
            if (older->probe.pid == record->start.parent_pid && older->number != TN_NO_PROCESS) {
                record->start.parent = older->number;
            }
        }
    }
    return tn_writer_write(collector->writer, record);
}

static bool write_record(tn_collector *collector, tn_source *source, tn_record *record) {
    tn_status status = try_to_write(collector, source, record);
    if (status == TN_LIMIT_EXCEEDED) {
        status = make_room(collector);
        status = status == TN_OK ? try_to_write(collector, source, record) : status;
    }
    return tn_output_check(collector, status);
}

void tn_output_put_for_tree(tn_collector *collector, tn_record record) {
    record.time_ns = tn_os_now_ns() - collector->start_ns;
    if (collector->stop == TN_RECORDING_OPEN) {
        write_record(collector, NULL, &record);
    }
}

void tn_output_note_gap(tn_collector *collector, const tn_source *source, const char *what,
                        const char *why) {
    collector->writer->info.has_gaps = true;
    if (collector->stop != TN_RECORDING_OPEN || collector->gap_count++ > MOST_GAP_NOTES) {
        return;
    }
    char note[TN_MESSAGE_BYTES + sizeof source->command];
    bool is_named = source->command[0] != '\0';
    (void)snprintf(note, sizeof note, "process %" PRIu32 "%s%s%s %s: %s", source->probe.pid,
                   is_named ? " (" : "", source->command, is_named ? ")" : "", what, why);
    tn_output_put_for_tree(collector,
                           (tn_record){.kind = TN_RECORD_NOTE,
                                       .note = collector->gap_count > MOST_GAP_NOTES
                                                   ? "more processes or events are missing"
                                                   : note});
}

void tn_output_put(tn_collector *collector, tn_source *source, tn_record record) {
    if (collector->stop != TN_RECORDING_OPEN || source->has_ended) {
        return;
    }
    source->last_ns =
        tn_max(source->last_ns, tn_min(tn_excess(record.time_ns, collector->start_ns), INT64_MAX));
    record.time_ns = source->last_ns;
    if (write_record(collector, source, &record)) {
        source->number = record.process;
        source->has_ended = record.kind == TN_RECORD_END;
    }
}

void tn_output_flush(tn_collector *collector, tn_recording_state state) {
    tn_writer *writer = collector->writer;
    state = collector->stop == TN_RECORDING_OPEN ? state : collector->stop;
    if (writer->error == 0 && (writer->buffered_bytes != 0 || writer->info.state != state)) {
        tn_output_check(collector, tn_writer_flush(writer, state));
    }
}
