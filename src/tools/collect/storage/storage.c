#include "tools/collect/storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "formats/recording/locks.h"
#include "formats/recording/writer.h"
#include "tools/collect/storage/earlier.h"

#define LEAST_EARLIER_BYTES TN_GIB

enum {
    EARLIER_BOUNDS = 4, /* What the earlier ones may take, in multiples of the bound. */
    MOST_TRIES = 100
};

tn_status tn_storage_fail(int error) {
    if (error == ENOSPC || error == EDQUOT) {
        return tn_fail(TN_LIMIT_EXCEEDED, "the disk is full");
    }
    return tn_fail(error == EFBIG ? TN_LIMIT_EXCEEDED : TN_IO_ERROR, "%s", strerror(error));
}

/* Adds the way out to the message. Only a full disk lets the program run unrecorded. */
static tn_status refuse(int error) {
    if (error == ENOSPC || error == EDQUOT) {
        return tn_storage_fail(error);
    }
    return tn_fail(TN_IO_ERROR, "%.200s (%s)", tn_status_message(),
                   error == EEXIST || error == ENAMETOOLONG
                       ? "choose another name"
                       : "record in a folder that you can write; in a container, mount the folder "
                         "and not the file");
}

tn_status tn_storage_parse_max(const char *text, uint64_t *most_bytes) {
    uint64_t size_bytes = *most_bytes;
    TN_TRY(text == NULL || text[0] == '\0' ? TN_OK : tn_size_parse(text, &size_bytes));
    if (size_bytes < TN_LEAST_RECORD_MAX_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT, "the least is %s", TN_SIZE(TN_LEAST_RECORD_MAX_BYTES));
    }
    *most_bytes = size_bytes;
    return TN_OK;
}

uint64_t tn_storage_earlier_bytes(uint64_t most_bytes) {
    return tn_min(most_bytes, UINT64_MAX / EARLIER_BOUNDS) * EARLIER_BOUNDS;
}

uint64_t tn_storage_find_bound(int file, uint64_t most_bytes) {
    struct stat status;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return UINT64_MAX;
    }
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t room_bytes =
        tn_min(tn_disk_find_share(file, (uint64_t)status.st_size), limit.rlim_cur);
    return tn_max(tn_min(most_bytes, room_bytes), TN_LEAST_RECORD_MAX_BYTES);
}

static tn_status set_aside(int file, const char *path, uint64_t start_ns, const char *stamp,
                           uint64_t most_bytes) {
    char real_path[PATH_MAX];
    char new_path[PATH_MAX + TN_STAMP_BYTES];
    if (realpath(path, real_path) == NULL) {
        return tn_storage_fail(errno);
    }
    (void)snprintf(new_path, sizeof new_path, "%s%s", real_path, stamp);
    /* A file of that name is a copy of this recording, perhaps a longer one. */
    int error = access(new_path, F_OK) == 0 ? EEXIST : rename(real_path, new_path) == 0 ? 0 : errno;
    if (error != 0) {
        tn_status_set_message("cannot add %s to the name of the earlier recording: %s", stamp,
                              strerror(error));
        return refuse(error);
    }
    if (!tn_lock_has_writer(file)) {
        tn_draft abandoned;
        tn_draft_name(real_path, start_ns, &abandoned);
        unlink(abandoned.path);
    }
    tn_earlier_make_room((tn_earlier_names){real_path, ""}, stamp,
                         tn_max(tn_storage_earlier_bytes(most_bytes), LEAST_EARLIER_BYTES));
    return TN_OK;
}

/* Unless the file is ours after this, the path has to be opened again. */
static tn_status claim(int file, const char *path, uint64_t most_bytes, bool *out_is_ours) {
    struct stat status = {0};
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        *out_is_ours = S_ISCHR(status.st_mode);
        return *out_is_ours ? TN_OK : tn_fail(TN_INVALID_ARGUMENT, "it is not a regular file");
    }
    tn_lock_await_writer(file);
    tn_lock_take(file, TN_LOCK_NAME);
    if (!tn_file_has_path(file, path)) {
        return TN_OK;
    }
    if (!tn_lock_try(file, TN_LOCK_COMMAND)) {
        return tn_fail(TN_INVALID_ARGUMENT, "another program is being recorded there");
    }
    if (fstat(file, &status) == 0 && status.st_size == 0) {
        tn_lock_release(file, TN_LOCK_NAME);
        *out_is_ours = true;
        return TN_OK;
    }
    uint64_t start_ns = 0;
    char stamp[TN_STAMP_BYTES];
    if (!tn_stamp_read(file, &status, &start_ns, stamp)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "it exists and is not a recording (remove it, or choose another name)");
    }
    return set_aside(file, path, start_ns, stamp, most_bytes);
}

tn_status tn_storage_create(const char *path, uint64_t most_bytes, int *out_file) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        *out_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
        if (*out_file < 0) {
            return errno == EISDIR ? tn_fail(TN_INVALID_ARGUMENT, "it is not a regular file")
                                   : tn_storage_fail(errno);
        }
        bool is_ours = false;
        tn_status status = claim(*out_file, path, most_bytes, &is_ours);
        if (is_ours) {
            return TN_OK;
        }
        close(*out_file);
        TN_TRY(status);
    }
    return tn_fail(TN_INVALID_ARGUMENT, "another program keeps replacing it");
}

tn_status tn_storage_rehearse(tn_writer *writer) {
    struct stat status;
    if (fstat(writer->file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return TN_OK;
    }
    tn_draft draft;
    tn_status outcome = tn_draft_begin(writer, &draft);
    return tn_draft_end(&draft, writer, outcome) == TN_OK ? TN_OK : refuse(errno);
}
