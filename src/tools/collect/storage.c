#include "tools/collect/storage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/containers/vector.h"
#include "base/os/os.h"
#include "base/text.h"
#include "formats/recording/locks.h"
#include "formats/recording/writer.h"

#define LEAST_EARLIER_BYTES TN_GIB

enum {
    /* The present recording gets one part in this many of the disk's room, and half as much again
     * while it is thinned. So do the earlier ones together. */
    ROOM_DIVISOR = 3,
    EARLIER_BOUNDS = 4, /* What the earlier ones may take, in multiples of the bound. */
    MOST_EARLIER_COUNT = 1000,
    MOST_TRIES = 100,
    STAMP_BYTES = 48
};

typedef struct earlier {
    char stamp[STAMP_BYTES];
    uint64_t size_bytes;
    double seconds;
    double worth;
} earlier;

typedef TN_VECTOR(earlier) earlier_list;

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

/* Some file systems give no size. */
static uint64_t find_share(int file, uint64_t used_bytes) {
    struct statvfs disk;
    return fstatvfs(file, &disk) != 0 || disk.f_blocks == 0
               ? UINT64_MAX
               : (disk.f_bavail * disk.f_frsize + used_bytes) / ROOM_DIVISOR;
}

uint64_t tn_storage_find_bound(int file, uint64_t most_bytes) {
    struct stat status;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return UINT64_MAX;
    }
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t room_bytes = tn_min(find_share(file, (uint64_t)status.st_size), limit.rlim_cur);
    return tn_max(tn_min(most_bytes, room_bytes), TN_LEAST_RECORD_MAX_BYTES);
}

/* Gives the start time, and the suffix for it. A header that is cut short or newer than ours has
 * the time of the file instead. False if this is not a recording. */
static bool read_stamp(int file, const struct stat *status, uint64_t *out_start_ns,
                       char out_stamp[STAMP_BYTES]) {
    uint8_t header[TN_HEADER_BYTES];
    ssize_t count = pread(file, header, sizeof header, 0);
    if (count < 0 || !tn_recording_has_magic(header, (size_t)count)) {
        return false;
    }
    tn_recording_info info;
    *out_start_ns = tn_header_decode(header, (size_t)count, &info) == TN_OK
                        ? info.start_unix_ns
                        : (uint64_t)status->st_mtim.tv_sec * TN_NS_PER_SECOND +
                              (uint64_t)status->st_mtim.tv_nsec;
    struct tm start;
    gmtime_r(&(time_t){(time_t)(*out_start_ns / TN_NS_PER_SECOND)}, &start);
    size_t length = strftime(out_stamp, STAMP_BYTES, ".%Y%m%dT%H%M%S", &start);
    (void)snprintf(out_stamp + length, STAMP_BYTES - length, ".%06uZ",
                   (unsigned)(*out_start_ns % TN_NS_PER_SECOND / 1000));
    return true;
}

/* A file counts only under the very name that we gave it, so a user's own copies are never removed.
 * Its worth is its length over its age: the long run that ended badly outlasts both the short ones
 * of the crash loop that follows, and the long ones of months ago. */
static bool weigh(int folder, const char *name, size_t stem_length, earlier *out_earlier) {
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (file < 0) {
        return false;
    }
    struct stat status;
    uint64_t start_ns = 0;
    bool is_ours = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                   read_stamp(file, &status, &start_ns, out_earlier->stamp) &&
                   strcmp(name + stem_length, out_earlier->stamp) == 0;
    close(file);
    if (is_ours) {
        double end = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
        double age = (double)time(NULL) - end;
        out_earlier->size_bytes = (uint64_t)status.st_blocks * 512;
        out_earlier->seconds = end - (double)start_ns / 1e9;
        out_earlier->worth = out_earlier->seconds / (age > 1 ? age : 1);
    }
    return is_ours;
}

static int compare_worth(const void *left, const void *right) {
    const earlier *a = left;
    const earlier *b = right;
    return (a->worth > b->worth) - (a->worth < b->worth);
}

static void remove_earlier(const char *path, const char *stamp) {
    char name[PATH_MAX + STAMP_BYTES];
    char escaped[4 * sizeof name];
    (void)snprintf(name, sizeof name, "%s%s", path, stamp);
    if (unlink(name) == 0) {
        (void)fprintf(stderr, "tenure: removed the earlier recording %s to make room\n",
                      tn_text_escape(name, escaped, sizeof escaped));
    }
}

/* `path` is absolute. The recording with `newest_stamp`, the worthiest and the longest stay. */
static void make_room(char *path, const char *newest_stamp, uint64_t most_bytes) {
    char *stem = strrchr(path, '/') + 1;
    char first = *stem;
    *stem = '\0';
    DIR *folder = opendir(path);
    *stem = first;
    if (folder == NULL) {
        return;
    }
    earlier_list all = {0};
    uint64_t used_bytes = 0;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        earlier found;
        if (strncmp(entry->d_name, stem, strlen(stem)) == 0 &&
            weigh(dirfd(folder), entry->d_name, strlen(stem), &found) &&
            tn_vector_push(&all, found) == TN_OK) {
            used_bytes += found.size_bytes;
        }
    }
    uint64_t room_bytes = tn_max(tn_min(most_bytes, UINT64_MAX / EARLIER_BOUNDS) * EARLIER_BOUNDS,
                                 LEAST_EARLIER_BYTES);
    room_bytes = tn_min(room_bytes, find_share(dirfd(folder), used_bytes));
    tn_vector_sort(&all, compare_worth);
    uint32_t longest = 0;
    for (uint32_t i = 0; i < all.count; i++) {
        longest = all.items[i].seconds > all.items[longest].seconds ? i : longest;
    }
    uint32_t left_count = all.count;
    for (uint32_t i = 0;
         i + 1 < all.count && (used_bytes > room_bytes || left_count > MOST_EARLIER_COUNT); i++) {
        if (i != longest && strcmp(all.items[i].stamp, newest_stamp) != 0) {
            remove_earlier(path, all.items[i].stamp);
            used_bytes -= all.items[i].size_bytes;
            left_count--;
        }
    }
    free(all.items);
    closedir(folder);
}

static tn_status set_aside(int file, const char *path, uint64_t start_ns, const char *stamp,
                           uint64_t most_bytes) {
    char real_path[PATH_MAX];
    char new_path[PATH_MAX + STAMP_BYTES];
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
    make_room(real_path, stamp, most_bytes);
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
    char stamp[STAMP_BYTES];
    if (!read_stamp(file, &status, &start_ns, stamp)) {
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
