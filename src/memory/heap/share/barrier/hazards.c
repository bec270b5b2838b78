#include "memory/heap/share/barrier/hazards.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/os/os.h"

#define DEVICE "has a device open, which could write to its memory"
#define DIRECT "uses direct I/O, asynchronous I/O or an io_uring, which could write to its memory"

/* Newer than some C libraries that we build with. A network card writes to its buffers. */
enum {
    FAMILY_XDP = 44
};

static atomic_bool has_tracer;

void tn_hazard_note_tracer(bool is_named) {
    has_tracer = is_named;
}

bool tn_hazard_has_tracer(void) {
    return has_tracer;
}

static bool is_terminal_or_null(const struct stat *about) {
    unsigned number = major(about->st_rdev);
    return S_ISCHR(about->st_mode) &&
           (number == MEM_MAJOR || number == TTY_MAJOR || number == TTYAUX_MAJOR ||
            (number >= UNIX98_PTY_MASTER_MAJOR &&
             number < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT));
}

/* Event loops such as libuv keep an io_uring that is idle nearly always. The buffers that a
 * privileged process registers do not count as pinned. */
static bool is_busy_ring(int file) {
    char path[64];
    char text[4096];
    (void)snprintf(path, sizeof path, "/proc/thread-self/fd/%d", file);
    ssize_t length = readlink(path, text, sizeof text - 1);
    text[length < 0 ? 0 : length] = '\0';
    if (strcmp(text, "anon_inode:[io_uring]") != 0) {
        return false;
    }
    (void)snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%d", file);
    uint64_t submitted_count = 0;
    uint64_t completed_count = 0;
    uint64_t buffer_count = 0;
    return !tn_os_read_text(path, text, sizeof text) ||
           !tn_os_find_number(text, "SqHead:", &submitted_count) ||
           !tn_os_find_number(text, "CqTail:", &completed_count) ||
           !tn_os_find_number(text, "UserBufs:", &buffer_count) ||
           submitted_count != completed_count || buffer_count != 0;
}

static const char *judge_file(int file) {
    struct stat about;
    int flags = fcntl(file, F_GETFL);
    if (flags < 0 || fstat(file, &about) != 0 || S_ISFIFO(about.st_mode)) {
        return NULL;
    }
    if (S_ISSOCK(about.st_mode)) {
        int family = 0;
        getsockopt(file, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
        return family == FAMILY_XDP ? DEVICE : NULL;
    }
    if (S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode)) {
        return is_terminal_or_null(&about) ? NULL : DEVICE;
    }
    return (flags & O_DIRECT) != 0 || (about.st_size == 0 && is_busy_ring(file)) ? DIRECT : NULL;
}

static void note_file(int file, void *context) {
    const char **hazard = context;
    *hazard = *hazard != NULL ? *hazard : judge_file(file);
}

const char *tn_hazard_of_process(void) {
    if (tn_hazard_has_tracer()) {
        return "has named a tracer (PR_SET_PTRACER), which could write to its memory";
    }
    char status[8192];
    uint64_t locked_kib = 0;
    uint64_t pinned_kib = 0;
    const char *hazard = NULL;
    if (!tn_os_read_text("/proc/thread-self/status", status, sizeof status) ||
        !tn_os_find_number(status, "VmLck:", &locked_kib) ||
        !tn_os_find_number(status, "VmPin:", &pinned_kib) ||
        !tn_proc_visit_numbers("/proc/thread-self/fd", note_file, &hazard)) {
        return "cannot learn from /proc whether a device uses its memory";
    }
    return locked_kib != 0 || pinned_kib != 0
               ? "has locked or pinned memory, which a device could write to"
               : hazard;
}

const char *tn_hazard_of_mapping(const tn_mapping *mapping) {
    if (strncmp(mapping->name, "/[aio]", strlen("/[aio]")) == 0) {
        return DIRECT;
    }
    return strstr(mapping->name, "/libmpi") != NULL
               ? "uses MPI, whose other processes write straight to its memory"
               : NULL;
}
