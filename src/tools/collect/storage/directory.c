#include "tools/collect/storage/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/os/os.h"
#include "formats/recording/locks.h"
#include "tools/collect/storage/earlier.h"
#include "tools/collect/storage/storage.h"

#define STEM "/run"
#define ENDING ".tenure"

bool tn_path_is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static tn_status refuse(int error) {
    return error == EACCES || error == EROFS
               ? tn_fail(TN_IO_ERROR,
                         "%s (name a directory that user %u can write, such as a volume)",
                         strerror(error), geteuid())
               : tn_storage_fail(error);
}

/* With its parents. Returns an errno or zero. */
static int make_directory(const char *directory) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", directory) >= (int)sizeof path) {
        return ENAMETOOLONG;
    }
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!tn_path_is_directory(path) && mkdir(path, 0777) != 0 && errno != EEXIST) {
            return errno;
        }
        *slash = '/';
    }
    return tn_path_is_directory(path) ? 0 : ENOTDIR;
}

static uint64_t count_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * TN_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

tn_status tn_directory_create_file(const char *directory, uint64_t most_bytes,
                                   char out_path[PATH_MAX], uint64_t *out_start_unix_ns,
                                   int *out_file) {
    char real_path[PATH_MAX];
    int error = make_directory(directory);
    if (error != 0 || realpath(directory, real_path) == NULL) {
        return refuse(error != 0 ? error : errno);
    }
    char stem[PATH_MAX + sizeof STEM];
    (void)snprintf(stem, sizeof stem, "%s" STEM, real_path);
    tn_earlier_make_room((tn_earlier_names){stem, ENDING}, NULL,
                         tn_storage_earlier_bytes(most_bytes));
    do {
        struct timespec now = {0};
        clock_gettime(CLOCK_REALTIME, &now);
        *out_start_unix_ns = count_ns(now);
        char stamp[TN_STAMP_BYTES];
        tn_stamp_format(*out_start_unix_ns, stamp);
        if (snprintf(out_path, PATH_MAX, "%s%s" ENDING, stem, stamp) >= PATH_MAX) {
            return refuse(ENAMETOOLONG);
        }
        *out_file = open(out_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (*out_file < 0 && errno == EEXIST);
    if (*out_file < 0) {
        return refuse(errno);
    }
    tn_lock_try(*out_file, TN_LOCK_COMMAND);
    return TN_OK;
}

/* Gives when it was last written, or zero if it is no recording. */
static uint64_t find_written_ns(const char *path) {
    int file = strstr(strrchr(path, '/'), ".draft-") != NULL
                   ? -1
                   : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        return 0;
    }
    struct stat status;
    uint64_t start_ns = 0;
    char stamp[TN_STAMP_BYTES];
    bool is_recording = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                        tn_stamp_read(file, &status, &start_ns, stamp);
    /* A run that goes on comes before one that has just ended. */
    uint64_t written_ns = !is_recording                     ? 0
                          : tn_file_is_being_recorded(file) ? UINT64_MAX
                                                            : count_ns(status.st_mtim) + 1;
    close(file);
    return written_ns;
}

tn_status tn_directory_list(const char *directory, tn_directory_listing *out_listing) {
    *out_listing = (tn_directory_listing){0};
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0) {
        return tn_fail(TN_IO_ERROR, "cannot open it: %s", strerror(errno));
    }
    uint64_t latest_ns = 0;
    uint64_t previous_ns = 0;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s%s%s", directory,
                       directory[strlen(directory) - 1] == '/' ? "" : "/", entries[i]->d_name);
        free(entries[i]);
        uint64_t written_ns = find_written_ns(path);
        out_listing->count += written_ns != 0;
        if (written_ns != 0 && written_ns >= latest_ns) {
            memcpy(out_listing->previous, out_listing->latest, PATH_MAX);
            memcpy(out_listing->latest, path, PATH_MAX);
            previous_ns = latest_ns;
            latest_ns = written_ns;
        } else if (written_ns != 0 && written_ns >= previous_ns) {
            memcpy(out_listing->previous, path, PATH_MAX);
            previous_ns = written_ns;
        }
    }
    free(entries);
    return out_listing->count != 0
               ? TN_OK
               : tn_fail(TN_INVALID_ARGUMENT, "this folder holds no recording that can be read");
}
