#include "memory/heap/share/store/copies.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEALS = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL,
    /* Past what select() can watch. */
    HIGH_NUMBER = 1024
};

/* The program keeps the low numbers, and three quarters of its limit. */
static int move_up(long file) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int least = (int)tn_min(limit.rlim_cur - limit.rlim_cur / 4, HIGH_NUMBER);
    int moved = file < 0 ? -1 : fcntl((int)file, F_DUPFD_CLOEXEC, least);
    if (file >= 0) {
        syscall(SYS_close, file);
    }
    return moved;
}

int tn_copy_create_file(const char *name) {
    return move_up(syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
}

bool tn_copy_write(int file, uint64_t offset_bytes, uint64_t address, uint64_t size_bytes) {
    return syscall(SYS_pwrite64, file, address, size_bytes, offset_bytes) == (long)size_bytes;
}

/* Takes the file over. */
static tn_copy *enter(tn_copies *copies, int file, uint64_t filled_bytes) {
    uint32_t index = 0;
    while (index < copies->count && copies->items[index].inode != 0) {
        index++;
    }
    struct stat about;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || (seals & SEALS) != SEALS || index == TN_MOST_COPIES ||
        fstat(file, &about) != 0) {
        syscall(SYS_close, file);
        return NULL;
    }
    copies->count = (uint32_t)tn_max(copies->count, index + 1);
    copies->items[index] = (tn_copy){about.st_ino, filled_bytes, 0, file};
    return &copies->items[index];
}

tn_copy *tn_copies_adopt(tn_copies *copies, int file, uint64_t filled_bytes) {
    fcntl(file, F_ADD_SEALS, SEALS);
    return enter(copies, file, filled_bytes);
}

static bool is_copy(int file, uint64_t inode) {
    struct stat about;
    return fstat(file, &about) == 0 && about.st_ino == inode && about.st_nlink == 0;
}

bool tn_copy_is_open(tn_copy *copy) {
    copy->file = is_copy(copy->file, copy->inode) ? copy->file : -1;
    return copy->file >= 0;
}

/* The number may by now be that of a pipe or a device, which merely opening would disturb. So the
 * file is first only named, and opened once it has proved to be the copy. */
static int open_offered(const tn_notice *notice) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%" PRId32 "/fd/%" PRId32, notice->process_id,
                   notice->file);
    long named = syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
    if (named < 0) {
        return -1;
    }
    (void)snprintf(path, sizeof path, "/proc/thread-self/fd/%ld", named);
    long file = is_copy((int)named, notice->inode)
                    ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)
                    : -1;
    syscall(SYS_close, named);
    return move_up(file);
}

tn_copy *tn_copies_open(tn_copies *copies, const tn_notice *notice) {
    for (tn_copy *copy = copies->items; copy < copies->items + copies->count; copy++) {
        if (copy->inode == notice->inode) {
            copy->file = tn_copy_is_open(copy) ? copy->file : open_offered(notice);
            return copy->file < 0 ? NULL : copy;
        }
    }
    int file = open_offered(notice);
    return file < 0 ? NULL : enter(copies, file, notice->filled_bytes);
}

void tn_copies_close_unused(tn_copies *copies) {
    for (tn_copy *copy = copies->items; copy < copies->items + copies->count; copy++) {
        if (copy->inode != 0 && tn_copy_is_open(copy) && copy->used_bytes == 0) {
            syscall(SYS_close, copy->file);
        }
        copy->inode = copy->used_bytes == 0 ? 0 : copy->inode;
    }
}
