/* Turns a process's messages, and what /proc says of it, into records. */
#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/units.h"
#include "formats/recording/command.h"
#include "tools/collect/collector.h"

#define YOUNG_SAMPLE_NS (100 * TN_NS_PER_MS)
#define OLD_SAMPLE_NS (500 * TN_NS_PER_MS)
#define OWN_FRAME UINT32_MAX
#define OLD_FROM_NS (60 * TN_NS_PER_SECOND)
/* A process that ends sooner may have been on its way to opening a channel. */
#define MISSED_FROM_NS TN_NS_PER_SECOND
#define OUT_OF_REACH "was static, had a cleared environment, or could not reach the recorder"

enum {
    MOST_GAP_NOTES = 8,
    /* Surveys of all processes together get one part in this many of a core. */
    SURVEY_SHARE_DIVISOR = 100
};

/* Keeps the first failure. */
static bool succeeds(tn_collector *collector, tn_status status) {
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
    return succeeds(collector, status);
}

static void note_gap(tn_collector *collector, const tn_source *source, const char *what,
                     const char *why) {
    collector->writer->info.has_gaps = true;
    if (collector->stop != TN_RECORDING_OPEN || collector->gap_count++ > MOST_GAP_NOTES) {
        return;
    }
    char note[TN_MESSAGE_BYTES + sizeof source->command];
    bool is_named = source->command[0] != '\0';
    (void)snprintf(note, sizeof note, "process %" PRIu32 "%s%s%s %s: %s", source->probe.pid,
                   is_named ? " (" : "", source->command, is_named ? ")" : "", what, why);
    write_record(collector, NULL,
                 &(tn_record){TN_RECORD_NOTE, 0, tn_os_now_ns() - collector->start_ns,
                              .note = collector->gap_count > MOST_GAP_NOTES
                                          ? "more processes or events are missing"
                                          : note});
}

/* `record.time_ns` is the clock's own. */
static void put(tn_collector *collector, tn_source *source, tn_record record) {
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

static void sample(tn_collector *collector, tn_source *source, uint64_t now_ns, bool is_last) {
    tn_sample figures = source->sample;
    tn_source_read_pool(source, &figures);
    if (!tn_probe_sample(&source->probe, &figures)) {
        return;
    }
    if (is_last || now_ns >= source->next_survey_ns) {
        uint64_t start_ns = tn_os_processor_ns();
        tn_probe_survey(&source->probe, &source->channel->heap.spans, &figures);
        source->next_survey_ns = now_ns + (tn_os_processor_ns() - start_ns) * SURVEY_SHARE_DIVISOR *
                                              collector->source_count;
    }
    bool is_same = memcmp(&figures, &source->sample, sizeof figures) == 0;
    source->sample = figures;
    if (is_last || !is_same || now_ns - source->sampled_ns >= TN_NS_PER_SECOND) {
        source->sampled_ns = now_ns;
        put(collector, source, (tn_record){TN_RECORD_SAMPLE, 0, now_ns, .sample = figures});
    }
}

static void define_frame(tn_collector *collector, tn_source *source, const tn_message *message,
                         const char *payload) {
    const char *second = payload + strlen(payload) + 1;
    tn_frame frame = {.file = payload, .build_id = second, .address = message->value};
    if (message->kind == TN_MESSAGE_PYTHON_FRAME) {
        frame = (tn_frame){true, payload, second, (uint32_t)message->value, NULL, 0};
    }
    source->is_damaged = message->id >= TN_FRAME_SLOTS;
    if (source->is_damaged ||
        !succeeds(collector, tn_vector_reach(&source->frames, message->id + 1))) {
        return;
    }
    uint32_t *number = &source->frames.items[message->id];
    *number = OWN_FRAME;
    if (frame.is_python || strstr(frame.file, "/libtenure-opencl-layer.so") == NULL) {
        succeeds(collector, tn_writer_add_frame(collector->writer, &frame, number));
    }
}

static void put_event(tn_collector *collector, tn_source *source, const tn_message *message,
                      const char *payload) {
    tn_record record = {
        message->kind == TN_MESSAGE_FREE ? TN_RECORD_FREE : TN_RECORD_ALLOCATE, 0, message->time_ns,
        .object = {message->object_kind, message->thread, message->id, message->value, 0, 0, 0}};
    uint32_t frames[TN_RECORDING_MOST_FRAMES];
    uint32_t count = 0;
    size_t slot_count = tn_min(message->payload_bytes / sizeof(uint16_t), TN_COUNT_OF(frames));
    source->is_damaged = message->object_kind >= TN_OBJECT_KIND_COUNT;
    for (size_t i = 0; i < slot_count && !source->is_damaged; i++) {
        uint16_t slot = 0;
        memcpy(&slot, payload + i * sizeof slot, sizeof slot);
        source->is_damaged = slot >= source->frames.count;
        frames[count] = source->is_damaged ? OWN_FRAME : source->frames.items[slot];
        count += frames[count] != OWN_FRAME;
    }
    if (!source->is_damaged &&
        succeeds(collector,
                 tn_writer_add_stack(collector->writer, frames, count, &record.object.stack))) {
        put(collector, source, record);
    }
}

static void note_dropping(tn_collector *collector, const tn_source *source) {
    note_gap(collector, source, "dropped events", "the recorder did not keep up");
}

/* A process that has dropped messages starts again under a new number, since what it had may have
 * been freed meanwhile. */
static void put_start(tn_collector *collector, tn_source *source, const tn_message *message,
                      const char *payload) {
    if (source->number != TN_NO_PROCESS) {
        note_dropping(collector, source);
        put(collector, source, (tn_record){TN_RECORD_END, 0, 0, .ending = TN_PROCESS_VANISHED});
        source->has_ended = false;
        source->is_tearing_down = false;
        source->number = TN_NO_PROCESS;
    }
    uint64_t time_ns = message->time_ns;
    char command[TN_RECORDING_MOST_TEXT_BYTES];
    tn_command_redact(payload, message->payload_bytes, '\0', command);
    tn_process_origin origin = source->channel->is_forked != 0 ? TN_PROCESS_FORKED
                               : source->follows_exec          ? TN_PROCESS_EXECUTED
                                                               : TN_PROCESS_STARTED;
    put(collector, source,
        (tn_record){TN_RECORD_PROCESS, 0, time_ns,
                    .start = {source->probe.pid, source->channel->parent_pid, 0, origin, command}});
    /* A process that lasts only moments is not worth a sample. */
    source->next_sample_ns = time_ns + YOUNG_SAMPLE_NS / 5;
}

static void handle(tn_collector *collector, tn_source *source, const tn_message *message,
                   const char *payload) {
    uint64_t time_ns = message->time_ns;
    tn_message_kind kind = message->kind;
    if ((kind != TN_MESSAGE_START && source->number == TN_NO_PROCESS) || kind > TN_MESSAGE_EXIT) {
        source->is_damaged = true;
    } else if (kind == TN_MESSAGE_START) {
        put_start(collector, source, message, payload);
    } else if (kind == TN_MESSAGE_NATIVE_FRAME || kind == TN_MESSAGE_PYTHON_FRAME) {
        define_frame(collector, source, message, payload);
    } else if (kind == TN_MESSAGE_ALLOCATE || kind == TN_MESSAGE_FREE) {
        put_event(collector, source, message, payload);
    } else if (kind == TN_MESSAGE_NOTE) {
        put(collector, source, (tn_record){TN_RECORD_NOTE, 0, time_ns, .note = payload});
    } else if (kind == TN_MESSAGE_SAMPLE) {
        sample(collector, source, time_ns, true);
    } else if (kind == TN_MESSAGE_TEARDOWN && !source->is_tearing_down) {
        source->is_tearing_down = true;
        put(collector, source, (tn_record){.kind = TN_RECORD_TEARDOWN, .time_ns = time_ns});
    } else if (kind == TN_MESSAGE_EXIT) {
        put(collector, source, (tn_record){TN_RECORD_END, 0, time_ns, .ending = TN_PROCESS_EXITED});
    }
}

static void follow_unconnected(tn_collector *collector, tn_source *source, uint64_t now_ns,
                               bool is_due) {
    if (is_due && source->presence == TN_PRESENT) {
        char command[TN_RECORDING_MOST_TEXT_BYTES];
        tn_probe_command(&source->probe, command);
        if (command[0] != '\0') {
            (void)snprintf(source->command, sizeof source->command, "%.95s", command);
        }
    }
    source->has_ended = source->presence != TN_PRESENT;
    bool was_missed = source->presence == TN_GONE && now_ns - source->found_ns >= MISSED_FROM_NS;
    if (!source->is_noted && (source->error != 0 || was_missed)) {
        source->is_noted = true;
        note_gap(collector, source, "was not recorded",
                 source->error == EFBIG ? "the limit on file sizes (ulimit -f) is too low"
                 : source->error != 0   ? strerror(source->error)
                                        : "it " OUT_OF_REACH);
    }
}

static void put_end(tn_collector *collector, tn_source *source, uint64_t now_ns) {
    if (source->is_damaged) {
        note_gap(collector, source, "lacks its later events",
                 "it wrote over the recorder's memory");
    } else if (source->channel->is_dropping != 0) {
        note_dropping(collector, source);
    }
    if (source->number != TN_NO_PROCESS) {
        tn_process_ending how =
            source->presence == TN_REPLACED ? TN_PROCESS_REPLACED : TN_PROCESS_VANISHED;
        put(collector, source, (tn_record){TN_RECORD_END, 0, now_ns, .ending = how});
    }
    source->has_ended = true;
}

/* Until a process has ended, its count may include a start that is about to fail. */
static void note_unreached(tn_collector *collector, tn_source *source) {
    const tn_channel *channel = source->channel;
    if (source->has_ended && !source->is_noted && channel->unreached_count != 0) {
        source->is_noted = true;
        char why[TN_MESSAGE_BYTES / 2];
        (void)snprintf(why, sizeof why, "%.*s " OUT_OF_REACH, (int)sizeof channel->unreached_name,
                       channel->unreached_name);
        note_gap(collector, source, "started a program that was not recorded", why);
    }
}

void tn_transcribe(tn_collector *collector, tn_source *source, bool must_look) {
    /* These are read before the ring, so that no event is older than a sample or later than an end.
     */
    uint64_t now_ns = tn_os_now_ns();
    bool is_due = now_ns >= source->next_sample_ns;
    if (is_due) {
        source->next_sample_ns =
            now_ns + (now_ns - collector->start_ns < OLD_FROM_NS ? YOUNG_SAMPLE_NS : OLD_SAMPLE_NS);
    }
    if ((is_due || must_look) && source->presence == TN_PRESENT) {
        source->presence = tn_probe_presence(&source->probe);
    }
    if (source->channel == NULL) {
        follow_unconnected(collector, source, now_ns, is_due);
        return;
    }
    bool is_present = source->presence == TN_PRESENT;
    bool was_known = source->number != TN_NO_PROCESS;
    tn_source_pull(source);

    tn_message message;
    char payload[TN_MOST_PAYLOAD_BYTES + 2];
    while (collector->stop == TN_RECORDING_OPEN && tn_source_next(source, &message, payload)) {
        handle(collector, source, &message, payload);
    }
    if (!source->has_ended && (source->is_damaged || !is_present)) {
        put_end(collector, source, now_ns);
    } else if (!source->has_ended && is_due && was_known) {
        sample(collector, source, now_ns, false);
    }
    note_unreached(collector, source);
}

void tn_transcribe_flush(tn_collector *collector, tn_recording_state state) {
    tn_writer *writer = collector->writer;
    state = collector->stop == TN_RECORDING_OPEN ? state : collector->stop;
    if (writer->error == 0 && (writer->buffered_bytes != 0 || writer->info.state != state)) {
        succeeds(collector, tn_writer_flush(writer, state));
    }
}
