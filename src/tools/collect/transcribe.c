/* Turns a process's messages, and what /proc says of it, into records. */
#include <errno.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "formats/recording/command.h"
#include "tools/collect/census/named.h"
#include "tools/collect/collector.h"

#define YOUNG_SAMPLE_NS (100 * TN_NS_PER_MS)
#define OLD_SAMPLE_NS (500 * TN_NS_PER_MS)
/* A process that ends sooner may have been on its way to opening a channel. */
#define MISSED_FROM_NS TN_NS_PER_SECOND
#define MISSED_WHILE_RUNNING_FROM_NS (10 * TN_NS_PER_SECOND)
#define OUT_OF_REACH "was static, had a cleared environment, or could not reach the recorder"

static void define_frame(tn_collector *collector, tn_source *source, const tn_message *message,
                         const char *payload) {
    const char *second = payload + strlen(payload) + 1;
    tn_frame frame = {.file = payload, .build_id = second, .address = message->value};
    if (message->kind == TN_MESSAGE_PYTHON_FRAME) {
        frame = (tn_frame){true, payload, second, (uint32_t)message->value, NULL, 0};
    }
    source->is_damaged = message->id >= TN_FRAME_SLOTS;
    if (source->is_damaged ||
        !tn_output_check(collector, tn_vector_reach(&source->frames, message->id + 1))) {
        return;
    }
    uint32_t *number = &source->frames.items[message->id];
    *number = TN_OWN_FRAME;
    if (frame.is_python || strstr(frame.file, "/libtenure-opencl-layer.so") == NULL) {
        tn_output_check(collector, tn_writer_add_frame(collector->writer, &frame, number));
    }
}

/* Gives the number of frames. */
static uint32_t read_stack(tn_source *source, const tn_message *message, const char *payload,
                           uint32_t frames[TN_RECORDING_MOST_FRAMES]) {
    uint32_t count = 0;
    size_t slot_count = tn_min(message->payload_bytes / sizeof(uint16_t), TN_RECORDING_MOST_FRAMES);
    for (size_t i = 0; i < slot_count && !source->is_damaged; i++) {
        uint16_t slot = 0;
        memcpy(&slot, payload + i * sizeof slot, sizeof slot);
        source->is_damaged = slot >= source->frames.count;
        frames[count] = source->is_damaged ? TN_OWN_FRAME : source->frames.items[slot];
        count += frames[count] != TN_OWN_FRAME;
    }
    return count;
}

static bool is_sent(tn_object_kind kind) {
    return tn_object_is_exact(kind) || kind == TN_OBJECT_SMALL;
}

static tn_key key_on_gpu(const tn_message *message) {
    return (tn_key){tn_gpu_address_of(message->id), 0};
}

static tn_status put_gpu(tn_collector *collector, tn_source *source, tn_message message,
                         const char *payload) {
    tn_gpu_message tail = {.figures.event = TN_GPU_EVENT_COUNT};
    if (message.payload_bytes >= sizeof tail) {
        message.payload_bytes -= sizeof tail;
        memcpy(&tail, payload + message.payload_bytes, sizeof tail - 1);
    }
    uint32_t frames[TN_RECORDING_MOST_FRAMES];
    uint32_t count = read_stack(source, &message, payload, frames);
    source->is_damaged |= !tn_gpu_figures_are_valid(&tail.figures);
    if (source->is_damaged) {
        return TN_OK;
    }
    tn_record record = {TN_RECORD_GPU, 0, message.time_ns, .gpu = {tail.figures, 0, tail.library}};
    TN_TRY(tn_writer_add_stack(collector->writer, frames,
                               tail.figures.event == TN_GPU_REFUSED ? count : 0,
                               &record.gpu.stack));
    tn_output_put(collector, source, record);
    return TN_OK;
}

static tn_status put_allocation(tn_collector *collector, tn_source *source,
                                const tn_message *message, const char *payload) {
    uint32_t frames[TN_RECORDING_MOST_FRAMES];
    tn_known_object object = {.size_bytes = message->value,
                              .estimate_bytes = message->value,
                              .born_ns = message->time_ns,
                              .thread = message->thread,
                              .is_block = message->object_kind == TN_OBJECT_BLOCK,
                              .frame_count = read_stack(source, message, payload, frames)};
    source->is_damaged |= !is_sent(message->object_kind);
    if (source->is_damaged) {
        return TN_OK;
    }
    if (message->object_kind == TN_OBJECT_SMALL) {
        object.estimate_bytes = message->detail;
        return tn_known_add(&source->objects, message->id, object, frames);
    }
    TN_TRY(tn_writer_add_stack(collector->writer, frames, object.frame_count, &object.stack));
    tn_output_put(collector, source,
                  (tn_record){TN_RECORD_ALLOCATE, 0, message->time_ns,
                              .object = {message->object_kind, message->thread, message->id,
                                         message->value, object.stack, 0, 0}});
    if (tn_object_is_gpus(message->object_kind)) {
        tn_known_object *known = tn_map_reach(&source->gpu_blocks, key_on_gpu(message));
        TN_TRY_MEMORY(known);
        *known = object;
        known->device_plus_one = (uint16_t)(tn_gpu_device_of(message->id) + 1);
    }
    return message->object_kind == TN_OBJECT_BLOCK
               ? tn_known_add(&source->objects, message->id, object, NULL)
               : TN_OK;
}

static void put_free(tn_collector *collector, tn_source *source, const tn_message *message) {
    tn_object_kind kind = message->object_kind;
    bool was_written = (kind == TN_OBJECT_BLOCK || kind == TN_OBJECT_SMALL) &&
                       tn_known_remove(&source->objects, message->id);
    source->is_damaged = !is_sent(kind);
    void *on_gpu =
        tn_object_is_gpus(kind) ? tn_map_find(&source->gpu_blocks, key_on_gpu(message)) : NULL;
    if (on_gpu != NULL) {
        tn_map_remove(&source->gpu_blocks, on_gpu);
    }
    if (!source->is_damaged && (was_written || kind != TN_OBJECT_SMALL)) {
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_FREE, 0, message->time_ns,
                                  .object = {kind, message->thread, message->id, 0, 0, 0, 0}});
    }
}

static tn_status change_ranges(tn_collector *collector, tn_source *source,
                               const tn_message *message, const char *payload) {
    tn_mapped_range range = {message->id,
                             tn_round_up(message->id + message->value, tn_os_page_bytes()),
                             message->detail, 0, message->object_kind};
    if (message->kind == TN_MESSAGE_UNMAP) {
        uint32_t first = tn_mapped_find(&source->ranges, range.start);
        collector->shared_change_bytes +=
            first < source->ranges.count ? source->ranges.items[first].filled_bytes : 0;
        return tn_mapped_remove(&source->ranges, range.start, range.end);
    }
    uint32_t frames[TN_RECORDING_MOST_FRAMES];
    uint32_t count = read_stack(source, message, payload, frames);
    source->is_damaged |= message->object_kind >= TN_MAPPING_USE_COUNT;
    if (source->is_damaged) {
        return TN_OK;
    }
    TN_TRY(tn_writer_add_stack(collector->writer, frames, count, &range.stack));
    if (range.use == TN_MAPPING_NAMED_MEMORY) {
        range.use = TN_MAPPING_SHARED_MEMORY;
        range.filled_bytes = 0;
        collector->shared_change_bytes += message->value;
        TN_TRY(tn_named_add(&collector->named_files, message->detail,
                            (tn_named_file){source->number, range.stack}));
    }
    collector->shared_change_bytes += range.filled_bytes;
    return tn_mapped_add(&source->ranges, range);
}

static void note_dropping(tn_collector *collector, const tn_source *source) {
    tn_output_note_gap(collector, source, "dropped events", "the recorder did not keep up");
}

/* A process that has dropped messages starts again under a new number, since what it had may have
 * been freed meanwhile. */
static void put_start(tn_collector *collector, tn_source *source, const tn_message *message,
                      const char *payload) {
    if (source->number != TN_NO_PROCESS) {
        note_dropping(collector, source);
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_END, 0, 0, .ending = TN_PROCESS_VANISHED});
        source->has_ended = false;
        source->is_tearing_down = false;
        source->number = TN_NO_PROCESS;
        tn_known_clear(&source->objects);
        tn_map_clear(&source->gpu_blocks);
        tn_slices_clear(&source->parts.slices);
    } else {
        const tn_source *parent = tn_collector_find_forker(collector, source);
        tn_output_check(collector,
                        parent == NULL ? TN_OK : tn_mapped_copy(&source->ranges, &parent->ranges));
        source->start_ns = message->time_ns;
    }
    uint64_t time_ns = message->time_ns;
    char command[TN_RECORDING_MOST_TEXT_BYTES];
    tn_command_redact(payload, message->payload_bytes, '\0', command);
    tn_process_origin origin = source->channel->is_forked != 0 ? TN_PROCESS_FORKED
                               : source->follows_exec          ? TN_PROCESS_EXECUTED
                                                               : TN_PROCESS_STARTED;
    tn_output_put(
        collector, source,
        (tn_record){TN_RECORD_PROCESS, 0, time_ns,
                    .start = {source->probe.pid, source->channel->parent_pid, 0, origin, command}});
    /* A process that lasts only moments is not worth a sample. */
    source->next_sample_ns = time_ns + YOUNG_SAMPLE_NS / 5;
}

/* The process waits for this. The end of the first is the end that a report shows. */
static void put_last_sample(tn_collector *collector, tn_source *source, uint64_t time_ns) {
    uint64_t round = collector->round;
    source->seen_ns = time_ns;
    tn_round_consider(collector, source->probe.pid == collector->top.pid);
    if (collector->round == round) {
        tn_round_sample(collector, source, true);
    }
}

/* The small objects that wait to be written belong to the warm-up that such a mark ends. */
static void put_mark(tn_collector *collector, tn_source *source, const tn_message *message,
                     const char *name) {
    source->is_damaged = message->id >= TN_MARK_SLOTS;
    if (message->id == TN_WARM_SLOT) {
        source->seen_ns = message->time_ns;
        tn_round_flush(collector, source);
    }
    if (!source->is_damaged) {
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_MARK, 0, message->time_ns,
                                  .mark = {(uint32_t)message->id, message->value, name}});
    }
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
    } else if (kind == TN_MESSAGE_ALLOCATE) {
        tn_output_check(collector, put_allocation(collector, source, message, payload));
    } else if (kind == TN_MESSAGE_FREE) {
        put_free(collector, source, message);
    } else if (kind == TN_MESSAGE_MAP || kind == TN_MESSAGE_UNMAP) {
        tn_output_check(collector, change_ranges(collector, source, message, payload));
    } else if (kind == TN_MESSAGE_NOTE) {
        tn_output_put(collector, source, (tn_record){TN_RECORD_NOTE, 0, time_ns, .note = payload});
    } else if (kind == TN_MESSAGE_SNAPSHOT || kind == TN_MESSAGE_KEPT) {
        tn_output_check(collector, tn_kept_take(collector, source, message, payload));
    } else if (kind == TN_MESSAGE_MARK) {
        put_mark(collector, source, message, payload);
    } else if (kind == TN_MESSAGE_GPU) {
        tn_output_check(collector, put_gpu(collector, source, *message, payload));
    } else if (kind == TN_MESSAGE_SAMPLE) {
        put_last_sample(collector, source, time_ns);
    } else if (kind == TN_MESSAGE_TEARDOWN && !source->is_tearing_down) {
        source->is_tearing_down = true;
        source->seen_ns = time_ns;
        tn_round_flush(collector, source);
        tn_output_put(collector, source,
                      (tn_record){.kind = TN_RECORD_TEARDOWN, .time_ns = time_ns});
    } else if (kind == TN_MESSAGE_EXIT) {
        source->seen_ns = time_ns;
        tn_round_flush(collector, source);
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_END, 0, time_ns, .ending = TN_PROCESS_EXITED});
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
    bool was_missed = tn_excess(now_ns, source->found_ns) >=
                      (source->presence == TN_GONE ? MISSED_FROM_NS : MISSED_WHILE_RUNNING_FROM_NS);
    if (!source->is_noted && (source->error != 0 || was_missed)) {
        source->is_noted = true;
        tn_output_note_gap(collector, source, "was not recorded",
                           source->error == EFBIG ? "the limit on file sizes (ulimit -f) is too low"
                           : source->error != 0   ? strerror(source->error)
                                                  : "it " OUT_OF_REACH);
    }
}

static void put_end(tn_collector *collector, tn_source *source, uint64_t now_ns) {
    if (source->is_damaged) {
        tn_output_note_gap(collector, source, "lacks its later events",
                           "it wrote over the recorder's memory");
    } else if (source->channel->is_dropping != 0) {
        note_dropping(collector, source);
    }
    if (source->number != TN_NO_PROCESS) {
        tn_process_ending how =
            source->presence == TN_REPLACED ? TN_PROCESS_REPLACED : TN_PROCESS_VANISHED;
        uint32_t signal = source->presence == TN_GONE
                              ? tn_probe_find_signal(&source->probe, source->end_watch)
                              : 0;
        tn_round_flush(collector, source);
        tn_cgroup_follow(collector, source->presence == TN_GONE);
        if (source->presence == TN_GONE) {
            tn_kills_note_vanished(collector, signal);
        }
        tn_output_put(collector, source,
                      (tn_record){TN_RECORD_END, 0, now_ns, .ending = how, .end_signal = signal});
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
        tn_output_note_gap(collector, source, "started a program that was not recorded", why);
    }
}

void tn_transcribe(tn_collector *collector, tn_source *source, bool must_look) {
    /* These are read before the ring, so that no event is older than a sample or later than an end.
     */
    uint64_t now_ns = tn_os_now_ns();
    bool is_due = now_ns >= source->next_sample_ns;
    if (is_due) {
        source->next_sample_ns =
            now_ns +
            (now_ns - collector->start_ns < TN_OLD_FROM_NS ? YOUNG_SAMPLE_NS : OLD_SAMPLE_NS);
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
    source->seen_ns = now_ns;
    if (!source->has_ended && (source->is_damaged || !is_present)) {
        put_end(collector, source, now_ns);
    } else if (!source->has_ended && is_due && was_known) {
        tn_round_sample(collector, source, false);
    }
    note_unreached(collector, source);
}
