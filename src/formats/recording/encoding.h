/* The bytes of a recording.
 *
 * A header of 56 bytes, with little-endian numbers, is rewritten in place after each addition:
 *
 *     magic[8] version:32 state:16 has_gaps:8 has_merged:8 size:64 start_unix_ns:64
 *     until_ns:64 step_ns:64 dropped_count:64
 *
 * `size` counts the bytes that are whole, so a reader never meets half an entry, whenever the
 * writer died. Entries follow: a tag, a count of bytes and that many bytes. Every number in an
 * entry is unsigned LEB128, and a step is a difference in zigzag form.
 *
 *     TEXT       its bytes
 *     FRAME      is_python, file, function, build_id, line, address
 *     STACK      its frames
 *     a record   the step in time from the record before, process, and then by its kind:
 *       PROCESS    pid, parent_pid, parent + 1, origin, command
 *       ALLOCATE   kind, steps in thread and id from the object before, size_bytes, stack,
 *                  then merged_count and error_bytes, as far as they are not zero
 *       FREE       kind, the same two steps
 *       SAMPLE     the fields of tn_sample, in order
 *       END        ending, end_signal
 *       NOTE       note
 *       MARK       slot, count, name
 *       CENSUS     the fields of tn_process_census, in order
 *       KEPT       stack, size_bytes, late_bytes, text
 *       CGROUP     the fields of tn_cgroup_figures, in order
 *       GPU        the fields of tn_gpu_figures, in order, then stack and library
 *
 * Texts, frames and stacks are each numbered as they come, before their first use. Text 0 and stack
 * 0 are the empty ones, and are not written. A reader skips unknown tags, and numbers past those it
 * knows, so additions of those two kinds need no new version.
 *
 * Version 1 has no gaps, no census, only exact objects and nothing merged. Its samples end with
 * stranded_bytes, and its ends with ending. It has whole command lines, which a reader redacts. */
#ifndef TN_FORMATS_RECORDING_ENCODING_H
#define TN_FORMATS_RECORDING_ENCODING_H

#include "formats/recording/recording.h"

#define TN_RECORDING_MAGIC "\x89TENURE\n"

enum {
    TN_HEADER_BYTES = 56,
    TN_MOST_NUMBER_BYTES = 10,
    TN_MOST_ENTRY_BYTES = 8192, /* Without its tag and count. */
    TN_FIRST_VERSION_SAMPLE_FIELDS = 9,
    /* A record's tag is its kind. */
    TN_TAG_TEXT = 32,
    TN_TAG_FRAME = 33,
    TN_TAG_STACK = 34
};

/* Pointers to the fields of a sample, in the file's order. */
#define TN_SAMPLE_FIELDS(sample)                                                                   \
    {                                                                                              \
        &(sample)->resident_bytes, &(sample)->anonymous_bytes, &(sample)->outside_bytes,           \
            &(sample)->proportional_bytes, &(sample)->processor_ns, &(sample)->held_bytes,         \
            &(sample)->live_bytes, &(sample)->cached_bytes, &(sample)->stranded_bytes,             \
            &(sample)->peak_resident_bytes, &(sample)->fault_count, &(sample)->is_asleep           \
    }

/* What the steps in a record are taken from. */
typedef struct tn_previous {
    uint64_t time_ns;
    uint64_t thread;
    uint64_t id;
} tn_previous;

/* Bytes being read. Past their end every number is zero, and `is_bad` is set. */
typedef struct tn_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool is_bad;
} tn_cursor;

static inline uint8_t *tn_put_number(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at++ = (uint8_t)value;
    return at;
}

static inline uint64_t tn_take_number(tn_cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor->is_bad = true;
    return 0;
}

/* A number that has to be below `bound`, which is at most 2^32. */
static inline uint32_t tn_take_below(tn_cursor *cursor, uint64_t bound) {
    uint64_t value = tn_take_number(cursor);
    cursor->is_bad |= value >= bound;
    return cursor->is_bad ? 0 : (uint32_t)value;
}

static inline uint8_t *tn_put_step(uint8_t *at, uint64_t *previous, uint64_t value) {
    uint64_t step = value - *previous;
    *previous = value;
    return tn_put_number(at, (step << 1) ^ (0 - (step >> 63)));
}

static inline uint64_t tn_take_step(tn_cursor *cursor, uint64_t *previous) {
    uint64_t zigzag = tn_take_number(cursor);
    *previous += (zigzag >> 1) ^ (0 - (zigzag & 1));
    return *previous;
}

void tn_header_encode(const tn_recording_info *info, uint8_t header[TN_HEADER_BYTES]);

/* `size_bytes` of the header were there to read. */
TN_MUST_CHECK tn_status tn_header_decode(const uint8_t *header, size_t size_bytes,
                                         tn_recording_info *out_info);

#endif
