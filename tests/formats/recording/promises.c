/* Also the entry point for libFuzzer; docs/contributing/development.md has the command. */
#include "promises.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/containers/hash.h"
#include "formats/recording/recording.h"

#define PROMISE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "broken promise: %s\n", #condition), abort()))

static uint64_t hash_text(uint64_t hash, const char *text) {
    PROMISE(strlen(text) < TN_RECORDING_MOST_TEXT_BYTES);
    return tn_hash_bytes(hash, text, strlen(text));
}

static uint64_t hash_stack(uint64_t hash, const tn_recording *recording, uint32_t stack) {
    PROMISE(stack < tn_recording_count_stacks(recording));
    tn_frame_list list = tn_recording_get_stack(recording, stack);
    PROMISE(list.count <= TN_RECORDING_MOST_FRAMES);
    for (uint32_t i = 0; i < list.count; i++) {
        PROMISE(list.frames[i] < tn_recording_count_frames(recording));
        tn_frame frame = tn_recording_get_frame(recording, list.frames[i]);
        hash = hash_text(hash_text(hash_text(hash, frame.file), frame.function), frame.build_id);
    }
    return tn_hash_add(hash, stack);
}

static tn_status read_once(tn_recording *recording, uint64_t *hash) {
    uint32_t process_count = 0;
    tn_recording_rewind(recording);
    for (;;) {
        tn_record record;
        TN_TRY(tn_recording_next(recording, &record));
        uint64_t size_bytes = tn_recording_get_info(recording)->size_bytes;
        PROMISE(tn_recording_get_position(recording) <= size_bytes);
        if (record.kind == TN_RECORD_NONE) {
            PROMISE(tn_recording_get_position(recording) == size_bytes);
            return TN_OK;
        }
        if (record.kind == TN_RECORD_PROCESS) {
            PROMISE(record.process == process_count);
            PROMISE(record.start.parent == TN_NO_PROCESS || record.start.parent < process_count);
            *hash = hash_text(*hash, record.start.command);
            process_count++;
        } else if (record.kind == TN_RECORD_ALLOCATE || record.kind == TN_RECORD_FREE) {
            PROMISE(record.object.kind < TN_OBJECT_KIND_COUNT);
            *hash = hash_stack(*hash, recording, record.object.stack);
        } else if (record.kind == TN_RECORD_KEPT) {
            *hash = hash_text(hash_stack(*hash, recording, record.kept.stack), record.kept.text);
        } else if (record.kind == TN_RECORD_MARK) {
            PROMISE(record.mark.slot < TN_MARK_SLOTS);
            *hash = hash_text(*hash, record.mark.name);
        } else if (record.kind == TN_RECORD_NOTE) {
            *hash = hash_text(*hash, record.note);
        }
        PROMISE(record.process < process_count ||
                (record.kind == TN_RECORD_NOTE && record.process == TN_NO_PROCESS));
        *hash = tn_hash_add(*hash, record.time_ns);
    }
}

bool check_promises(const char *path) {
    tn_recording *recording = NULL;
    tn_status status = tn_recording_open(path, &recording);
    if (status == TN_OK) {
        uint64_t hashes[2] = {0};
        status = read_once(recording, &hashes[0]);
        tn_status second = read_once(recording, &hashes[1]);
        PROMISE(second == status && hashes[0] == hashes[1]);
        tn_recording_close(recording);
    }
    PROMISE(status == TN_OK || tn_status_message()[0] != '\0');
    return status == TN_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
    int file = memfd_create("recording", 0);
    PROMISE(write(file, bytes, size_bytes) == (ssize_t)size_bytes);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    check_promises(path);
    close(file);
    return 0;
}
