#include "tools/collect/segments.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "tools/collect/probe.h"

#define LISTING "/proc/sysvipc/shm"

enum {
    MOST_COUNTERS_BYTES = 32 * 1024
};

/* The columns are the key, id, mode, size, creator, latest user and number attached. */
static tn_status add_line(tn_segment_list *segments, char *at) {
    tn_listed_segment segment = {0};
    (void)strtol(at, &at, 10);
    segment.id = (int)strtol(at, &at, 10);
    unsigned long mode = strtoul(at, &at, 8);
    segment.size_bytes = strtoull(at, &at, 10);
    segment.pid = (uint32_t)strtoul(at, &at, 10);
    (void)strtoul(at, &at, 10);
    segment.attached_count = strtoull(at, &at, 10);
    bool may_be_block = mode == (SHM_DEST | 0600) && segment.pid != 0 &&
                        segment.size_bytes >= TN_LEAST_COUNTERS_BYTES &&
                        segment.size_bytes <= MOST_COUNTERS_BYTES;
    return may_be_block ? tn_vector_push(segments, segment) : TN_OK;
}

tn_status tn_segments_list(tn_segment_list *segments) {
    segments->count = 0;
    FILE *stream = fopen(LISTING, "re");
    if (stream == NULL) {
        return tn_fail(TN_IO_ERROR, "cannot read " LISTING ": %s", strerror(errno));
    }
    tn_status status = TN_OK;
    for (char line[512]; status == TN_OK && fgets(line, sizeof line, stream) != NULL;) {
        status = add_line(segments, line);
    }
    (void)fclose(stream);
    return status;
}

tn_status tn_segment_attach(const tn_listed_segment *segment, const tn_counters **out_block) {
    *out_block = NULL;
    const tn_counters *block = shmat(segment->id, NULL, SHM_RDONLY);
    if ((intptr_t)block == -1) {
        return errno == EACCES ? tn_fail(TN_IO_ERROR,
                                         "no permission to read its counters: run this as its user")
                               : tn_fail(TN_UNAVAILABLE, "it has ended");
    }
    tn_status status = TN_OK;
    if (block->magic != TN_COUNTERS_MAGIC) {
        status = tn_fail(TN_UNAVAILABLE, "not under tenure run");
    } else if (block->version != TN_COUNTERS_VERSION) {
        status = tn_fail(TN_UNSUPPORTED,
                         "its counters are of version %" PRIu32 ": use that release's command",
                         block->version);
    }
    if (status != TN_OK) {
        shmdt(block);
        return status;
    }
    *out_block = block;
    return TN_OK;
}

void tn_counters_copy(const tn_counters *block, uint64_t size_bytes, tn_counters *out_copy) {
    const _Atomic uint64_t *words = (const void *)block;
    memset(out_copy, 0, sizeof *out_copy);
    for (size_t i = 0; i < tn_min(size_bytes, sizeof *block) / sizeof *words; i++) {
        uint64_t word = words[i];
        memcpy((char *)out_copy + i * sizeof word, &word, sizeof word);
    }
    out_copy->watch_key[TN_WATCH_KEY_BYTES - 1] = '\0';
    out_copy->recording[TN_RECORDING_PATH_BYTES - 1] = '\0';
    for (size_t i = 0; i < TN_MOST_COUNTED_DEVICES; i++) {
        out_copy->devices[i].name[TN_DEVICE_NAME_BYTES - 1] = '\0';
    }
}

/* The block from before an exec lasts while a reader or the child of a raw clone has it, so the
 * newest is the one. */
static tn_status read_listed(const tn_segment_list *segments, uint32_t pid, tn_counters *out_copy) {
    tn_status result = tn_fail(TN_UNAVAILABLE, "not under tenure run");
    for (uint32_t i = 0; i < segments->count; i++) {
        const tn_counters *block = NULL;
        if (segments->items[i].pid != pid) {
            continue;
        }
        tn_status status = tn_segment_attach(&segments->items[i], &block);
        if (status == TN_OK) {
            if (result != TN_OK || block->start_unix_ns > out_copy->start_unix_ns) {
                tn_counters_copy(block, segments->items[i].size_bytes, out_copy);
            }
            shmdt(block);
        }
        result = result == TN_OK ? TN_OK : status;
    }
    return result;
}

tn_status tn_counters_read(const tn_segment_list *segments, uint32_t pid, tn_counters *out_copy) {
    tn_status status = read_listed(segments, pid, out_copy);
    if (status != TN_UNAVAILABLE) {
        return status;
    }
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%" PRIu32 "/ns/ipc", pid);
    int ours = open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC);
    int theirs = open(path, O_RDONLY | O_CLOEXEC);
    if (ours >= 0 && setns(theirs, CLONE_NEWIPC) == 0) {
        tn_segment_list others = {0};
        status = tn_segments_list(&others);
        status = status == TN_OK ? read_listed(&others, pid, out_copy) : status;
        free(others.items);
        (void)setns(ours, CLONE_NEWIPC);
    }
    close(ours);
    close(theirs);
    return status;
}

void tn_counters_divide(const tn_shown_pool *pool, tn_sample *sample) {
    sample->held_bytes = pool->held_bytes;
    sample->live_bytes = pool->live_bytes;
    tn_sample_divide(
        sample, tn_excess(tn_excess(pool->held_bytes, pool->live_bytes), pool->stranded_bytes));
}
