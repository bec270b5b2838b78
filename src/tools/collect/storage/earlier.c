#include "tools/collect/storage/earlier.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/containers/vector.h"
#include "base/os/os.h"
#include "base/text.h"
#include "formats/recording/locks.h"
#include "formats/recording/writer.h"

enum {
    /* The present recording gets one part in this many of the disk's room, and half as much again
     * while it is thinned. So do the earlier ones together. */
    ROOM_DIVISOR = 3,
    MOST_EARLIER_COUNT = 1000,
    PATH_BYTES = PATH_MAX + 2 * TN_STAMP_BYTES
};

typedef struct earlier {
    char stamp[TN_STAMP_BYTES];
    uint64_t size_bytes;
    double end;
    double seconds;
    double worth;
} earlier;

typedef TN_VECTOR(earlier) earlier_list;

/* Some file systems give no size. */
uint64_t tn_disk_find_share(int file, uint64_t used_bytes) {
    struct statvfs disk;
    return fstatvfs(file, &disk) != 0 || disk.f_blocks == 0
               ? UINT64_MAX
               : (disk.f_bavail * disk.f_frsize + used_bytes) / ROOM_DIVISOR;
}

void tn_stamp_format(uint64_t start_unix_ns, char out_stamp[TN_STAMP_BYTES]) {
    struct tm start;
    gmtime_r(&(time_t){(time_t)(start_unix_ns / TN_NS_PER_SECOND)}, &start);
    size_t length = strftime(out_stamp, TN_STAMP_BYTES, ".%Y%m%dT%H%M%S", &start);
    (void)snprintf(out_stamp + length, TN_STAMP_BYTES - length, ".%06uZ",
                   (unsigned)(start_unix_ns % TN_NS_PER_SECOND / 1000));
}

bool tn_stamp_read(int file, const struct stat *status, uint64_t *out_start_ns,
                   char out_stamp[TN_STAMP_BYTES]) {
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
    tn_stamp_format(*out_start_ns, out_stamp);
    return true;
}

bool tn_file_is_being_recorded(int file) {
    uint8_t header[TN_HEADER_BYTES];
    tn_recording_info info;
    return tn_lock_has_writer(file) && (pread(file, header, sizeof header, 0) != sizeof header ||
                                        tn_header_decode(header, sizeof header, &info) != TN_OK ||
                                        info.state == TN_RECORDING_OPEN);
}

static void name(tn_earlier_names names, const char *stamp, char out_path[PATH_BYTES]) {
    (void)snprintf(out_path, PATH_BYTES, "%s%s%s", names.stem, stamp, names.ending);
}

/* A file counts only under the very name that we gave it, so a user's own copies are never removed.
 * Its worth is its length over its age: the long run that ended badly outlasts both the short ones
 * of the crash loop that follows, and the long ones of months ago. This also removes the draft of a
 * recorder that was killed as it thinned. */
static bool weigh(int folder, const char *entry, tn_earlier_names names, earlier *out_earlier) {
    int file = openat(folder, entry, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (file < 0) {
        return false;
    }
    struct stat status;
    uint64_t start_ns = 0;
    char path[PATH_BYTES];
    bool is_ours = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                   tn_stamp_read(file, &status, &start_ns, out_earlier->stamp);
    if (is_ours) {
        name(names, out_earlier->stamp, path);
        is_ours = strcmp(strrchr(path, '/') + 1, entry) == 0 && !tn_file_is_being_recorded(file) &&
                  tn_file_has_path(file, path);
    }
    close(file);
    if (!is_ours) {
        return false;
    }
    tn_draft abandoned;
    tn_draft_name(path, start_ns, &abandoned);
    unlink(abandoned.path);
    out_earlier->end = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    double age = (double)time(NULL) - out_earlier->end;
    out_earlier->size_bytes = (uint64_t)status.st_blocks * 512;
    out_earlier->seconds = out_earlier->end - (double)start_ns / 1e9;
    out_earlier->worth = out_earlier->seconds / (age > 1 ? age : 1);
    return true;
}

static int compare_worth(const void *left, const void *right) {
    const earlier *a = left;
    const earlier *b = right;
    return (a->worth > b->worth) - (a->worth < b->worth);
}

static void remove_earlier(tn_earlier_names names, const char *stamp) {
    char path[PATH_BYTES];
    char escaped[4 * sizeof path];
    name(names, stamp, path);
    if (unlink(path) == 0) {
        (void)fprintf(stderr, "tenure: removed the earlier recording %s to make room\n",
                      tn_text_escape(path, escaped, sizeof escaped));
    }
}

/* `all` is in order of worth. */
static void remove_least(tn_earlier_names names, const earlier_list *all, const char *newest_stamp,
                         uint64_t excess_bytes) {
    const earlier *longest = all->items;
    const earlier *last = all->items;
    for (uint32_t i = 0; i < all->count; i++) {
        longest = all->items[i].seconds > longest->seconds ? &all->items[i] : longest;
        last = all->items[i].end > last->end ? &all->items[i] : last;
    }
    uint32_t left_count = all->count;
    for (uint32_t i = 0;
         i + 1 < all->count && (excess_bytes != 0 || left_count > MOST_EARLIER_COUNT); i++) {
        const earlier *each = &all->items[i];
        if (each != longest &&
            strcmp(each->stamp, newest_stamp != NULL ? newest_stamp : last->stamp) != 0) {
            remove_earlier(names, each->stamp);
            excess_bytes = tn_excess(excess_bytes, each->size_bytes);
            left_count--;
        }
    }
}

void tn_earlier_make_room(tn_earlier_names names, const char *newest_stamp, uint64_t room_bytes) {
    const char *start = strrchr(names.stem, '/') + 1;
    char folder_path[PATH_MAX];
    (void)snprintf(folder_path, sizeof folder_path, "%.*s", (int)(start - names.stem), names.stem);
    DIR *folder = opendir(folder_path);
    if (folder == NULL) {
        return;
    }
    earlier_list all = {0};
    uint64_t used_bytes = 0;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        earlier found;
        if (strncmp(entry->d_name, start, strlen(start)) == 0 &&
            weigh(dirfd(folder), entry->d_name, names, &found) &&
            tn_vector_push(&all, found) == TN_OK) {
            used_bytes += found.size_bytes;
        }
    }
    room_bytes = tn_min(room_bytes, tn_disk_find_share(dirfd(folder), used_bytes));
    tn_vector_sort(&all, compare_worth);
    remove_least(names, &all, newest_stamp, tn_excess(used_bytes, room_bytes));
    free(all.items);
    closedir(folder);
}
