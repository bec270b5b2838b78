/* The inside of a writer, for thinning and for the recorder. */
#ifndef TN_FORMATS_RECORDING_WRITER_H
#define TN_FORMATS_RECORDING_WRITER_H

#include <limits.h>

#include "formats/recording/catalog.h"
#include "formats/recording/encoding.h"

enum {
    TN_WRITER_BUFFER_BYTES = 128 * 1024
};

struct tn_writer {
    int file;
    int error; /* The errno of the failure that stopped it, or zero. */
    tn_recording_info info;
    /* A record that would take the file past this fails with TN_LIMIT_EXCEEDED, and
     * can be written again after thinning. */
    uint64_t most_bytes;
    /* An entry's mark is its number in the file plus one. Each is written on its first use, and
     * again if it was forgotten meanwhile. */
    tn_catalog catalog;
    uint32_t text_count;
    uint32_t frame_count;
    uint32_t stack_count;
    uint32_t process_count;
    tn_previous previous;
    /* The locks that a thinned copy has to take over. */
    bool holds_command;
    uint64_t round;
    /* If set, called every few milliseconds of thinning. It must not use the writer. */
    void (*keep_up)(void *context);
    void *keep_up_context;
    size_t buffered_bytes;
    uint8_t buffer[TN_WRITER_BUFFER_BYTES];
};

/* A writer on a file that is open for reading and writing, which it owns even if this fails.
 * Nothing is written yet. */
TN_MUST_CHECK tn_status tn_writer_adopt(int file, tn_writer **out_writer);

/* In draft.c. A draft is a second file beside the recording, wherever that has been moved. */

typedef struct tn_draft {
    char path[PATH_MAX + 32];
    tn_writer *writer;
} tn_draft;

void tn_draft_name(const char *path, uint64_t start_unix_ns, tn_draft *out_draft);

/* End the draft even if this fails. */
TN_MUST_CHECK tn_status tn_draft_begin(const tn_writer *writer, tn_draft *out_draft);

/* If `status` is TN_OK, the draft replaces the recording and `writer` goes on in it. Otherwise it
 * is removed. Returns the first failure, with errno as the system set it. */
TN_MUST_CHECK tn_status tn_draft_end(tn_draft *draft, tn_writer *writer, tn_status status);

/* Frees a writer without flushing it. Takes NULL. */
void tn_writer_discard(tn_writer *writer);

/* The size that the file would have after a flush. */
static inline uint64_t tn_writer_count_bytes(const tn_writer *writer) {
    return writer->info.size_bytes + writer->buffered_bytes;
}

#endif
