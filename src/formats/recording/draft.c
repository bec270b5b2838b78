/* Replacing a recording by a thinned copy. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/libc.h"
#include "formats/recording/locks.h"
#include "formats/recording/writer.h"

/* A later run may have set the file aside under another name. */
static tn_status find_path(const tn_writer *writer, char out_path[PATH_MAX]) {
    return tn_os_find_open_file(writer->file, out_path) && tn_file_has_path(writer->file, out_path)
               ? TN_OK
               : tn_fail(TN_IO_ERROR, "it was removed");
}

void tn_draft_name(const char *path, uint64_t start_unix_ns, tn_draft *out_draft) {
    (void)snprintf(out_draft->path, sizeof out_draft->path, "%s.draft-%" PRIx64, path,
                   start_unix_ns);
}

tn_status tn_draft_begin(const tn_writer *writer, tn_draft *out_draft) {
    char path[PATH_MAX];
    *out_draft = (tn_draft){0};
    TN_TRY(find_path(writer, path));
    tn_draft_name(path, writer->info.start_unix_ns, out_draft);
    int file = open(out_draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        out_draft->path[0] = '\0';
        return tn_fail(TN_IO_ERROR, "cannot create a file beside it: %s", strerror(errno));
    }
    struct stat status;
    if (fstat(writer->file, &status) == 0) {
        (void)fchmod(file, status.st_mode & 0777);
    }
    if (writer->holds_command) {
        tn_lock_try(file, TN_LOCK_COMMAND);
    }
    if (writer->round != 0) {
        tn_lock_hold_rounds(file, writer->round);
    }
    TN_TRY(tn_writer_adopt(file, &out_draft->writer));
    out_draft->writer->info = writer->info;
    out_draft->writer->info.size_bytes = TN_HEADER_BYTES;
    return TN_OK;
}

/* The writer goes on in the copy's file, which has other numbers for its stacks. */
static void take_over(tn_writer *writer, tn_writer *copy) {
    int old_file = writer->file;
    writer->file = copy->file;
    copy->file = old_file;
    writer->info = copy->info;
    writer->previous = copy->previous;
    writer->text_count = copy->text_count;
    writer->frame_count = copy->frame_count;
    writer->stack_count = copy->stack_count;
    writer->process_count = copy->process_count;
    tn_entries *all[] = {&writer->catalog.texts, &writer->catalog.frames, &writer->catalog.stacks};
    for (size_t kind = 0; kind < TN_COUNT_OF(all); kind++) {
        for (uint32_t i = 0; i < all[kind]->count; i++) {
            tn_entry *entry = all[kind]->items[i];
            if (entry != NULL) {
                entry->mark = entry->size_bytes == 0;
            }
        }
    }
}

tn_status tn_draft_end(tn_draft *draft, tn_writer *writer, tn_status status) {
    int error = draft->writer != NULL ? draft->writer->error : errno;
    if (status == TN_OK) {
        char path[PATH_MAX];
        tn_lock_take(writer->file, TN_LOCK_NAME);
        status = find_path(writer, path);
        if (status == TN_OK && rename(draft->path, path) != 0) {
            error = errno;
            status = tn_fail(TN_IO_ERROR, "cannot replace it: %s", strerror(error));
        }
        tn_lock_release(writer->file, TN_LOCK_NAME);
    }
    if (status == TN_OK && draft->writer != NULL) {
        take_over(writer, draft->writer);
    } else {
        unlink(draft->path);
    }
    tn_writer_discard(draft->writer);
    errno = error;
    return status;
}
