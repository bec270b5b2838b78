/* System calls that the agent stands in for are made directly. */
#include "agent/snapshot/process/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/cgroup.h"
#include "base/os/os.h"

#define MARGIN_BYTES (16 * TN_MIB)

enum {
    AMPLE_FACTOR = 16,
    /* It may take this much longer than its share of the processor, on a busy machine. */
    WAIT_FACTOR = 10,
    WATCH_US = 20000,
    FIRST_LIST_BYTES = 64 * 1024,
    SOCKET = 3 /* Clear of the streams, which a library may write to as it faults. */
};

static tn_job own_job;
static uint64_t deadline_ns;
static sigjmp_buf *volatile way_out;

uint64_t tn_job_measure_room(const char *cgroup_folder) {
    char text[256];
    uint64_t machine_kib = UINT64_MAX / TN_KIB;
    tn_cgroup_room room;
    (void)tn_cgroup_read(cgroup_folder, &room);
    (void)(tn_os_read_text("/proc/meminfo", text, sizeof text) &&
           tn_os_find_number(text, "MemAvailable:", &machine_kib));
    return tn_excess(tn_min(room.free_bytes, machine_kib * TN_KIB), MARGIN_BYTES);
}

static void send_answer(const tn_answer *answer) {
    const char *at = (const char *)answer;
    const char *end = answer->entries + answer->head.entry_bytes;
    for (long sent = 0; at < end && (sent >= 0 || errno == EINTR); at += sent > 0 ? sent : 0) {
        sent = syscall(SYS_sendto, SOCKET, at, end - at, MSG_NOSIGNAL, NULL, 0);
    }
}

static _Noreturn void leave(void) {
    for (;;) {
        syscall(SYS_exit_group, 0);
    }
}

void tn_copy_end(const char *problem) {
    static bool is_ending;
    if (is_ending) {
        leave();
    }
    is_ending = true;
    tn_answer_head *head = &own_job.answer->head;
    head->entry_bytes = problem[0] == '\0' ? head->entry_bytes : 0;
    (void)snprintf(head->problem, sizeof head->problem, "%s", problem);
    if (own_job.socket >= 0) {
        syscall(SYS_fcntl, SOCKET, F_SETFL, 0);
        send_answer(own_job.answer);
    }
    leave();
}

static void on_fault(int number) {
    (void)number;
    if (way_out != NULL) {
        siglongjmp(*way_out, 1);
    }
    tn_copy_end("the snapshot could not read its own memory");
}

/* Each page that the program writes meanwhile is copied, and its neighbours go on growing. */
static void watch(int number) {
    (void)number;
    int saved_errno = errno;
    if (getppid() != own_job.parent_id) {
        tn_copy_end("the process ended");
    }
    if (tn_job_measure_room(own_job.cgroup_folder) <= own_job.spared_bytes) {
        tn_copy_end("memory ran short during the snapshot");
    }
    if (tn_os_now_ns() > deadline_ns || tn_os_processor_ns() > own_job.most_processor_ns) {
        tn_copy_end("the snapshot took too long");
    }
    errno = saved_errno;
}

static void handle_signals(void) {
    static const int numbers[] = {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < TN_COUNT_OF(numbers); i++) {
        struct sigaction action = {.sa_handler = i == 0 ? watch : on_fault,
                                   .sa_flags = i == 0 ? SA_RESTART : SA_RESTART | SA_NODEFER};
        sigaction(numbers[i], &action, NULL);
        sigaddset(&handled, numbers[i]);
    }
    sigprocmask(SIG_UNBLOCK, &handled, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, WATCH_US}, {0, WATCH_US}}, NULL);
}

/* A connection or a lock that the program closes must not live on here. */
static void close_files(void) {
    int first = own_job.socket >= 0 && dup2(own_job.socket, SOCKET) == SOCKET ? SOCKET + 1 : SOCKET;
    char text[4096];
    uint64_t count = 0;
    for (int file = 0; file < SOCKET; file++) {
        syscall(SYS_close, file);
    }
    if (syscall(SYS_close_range, first, ~0U, 0) != 0 &&
        tn_os_read_text("/proc/self/status", text, sizeof text) &&
        tn_os_find_number(text, "FDSize:", &count)) {
        for (uint64_t file = (uint64_t)first; file < count; file++) {
            syscall(SYS_close, file);
        }
    }
}

/* Two snapshots under one limit would count on the same room. A socket's name is the lock. */
static void wait_for_turn(void) {
    tn_cgroup_room room;
    if (tn_job_measure_room(own_job.cgroup_folder) / AMPLE_FACTOR > tn_os_anonymous_bytes()) {
        return;
    }
    if (!tn_cgroup_read(own_job.cgroup_folder, &room) || room.limit_bytes == UINT64_MAX) {
        room.folder[0] = '\0';
    }
    struct sockaddr_un address;
    socklen_t length =
        tn_answer_address(tn_hash_bytes(0, room.folder, strlen(room.folder)), &address);
    int lock = socket(AF_UNIX, SOCK_STREAM, 0);
    while (bind(lock, (struct sockaddr *)&address, length) != 0 && errno == EADDRINUSE) {
        tn_os_sleep_ns(WATCH_US * UINT64_C(1000));
    }
}

void tn_copy_begin(const tn_job *job) {
    own_job = *job;
    deadline_ns = tn_os_now_ns() + WAIT_FACTOR * job->most_processor_ns;
    prctl(PR_SET_NAME, TN_SNAPSHOT_NAME);
    close_files();
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);
    syscall(SYS_write, file, "1000", strlen("1000"));
    syscall(SYS_close, file);
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
    handle_signals();
    wait_for_turn();
}

bool tn_copy_attempt(void (*run)(uintptr_t argument), uintptr_t argument) {
    sigjmp_buf here;
    sigjmp_buf *outer = way_out;
    if (sigsetjmp(here, 0) != 0) {
        way_out = outer;
        return false;
    }
    way_out = &here;
    run(argument);
    way_out = outer;
    return true;
}

static void *insist(void *memory) {
    if (memory == NULL || memory == MAP_FAILED) {
        tn_copy_end("the system refused the snapshot memory for its tables");
    }
    return memory;
}

void *tn_copy_allocate(size_t size_bytes) {
    return insist(tn_os_table_allocate(size_bytes));
}

void *tn_copy_reach(tn_map *map, tn_key key) {
    return insist(tn_map_reach(map, key));
}

void tn_copy_grow(void *items_field, size_t *capacity, size_t item_bytes) {
    void *items = NULL;
    memcpy(&items, items_field, sizeof items);
    size_t old_bytes = *capacity * item_bytes;
    *capacity = items == NULL ? FIRST_LIST_BYTES / item_bytes : 2 * *capacity;
    items = items == NULL ? tn_copy_allocate(FIRST_LIST_BYTES)
                          : insist((void *)tn_at((uintptr_t)syscall(
                                SYS_mremap, items, old_bytes, 2 * old_bytes, MREMAP_MAYMOVE)));
    memcpy(items_field, &items, sizeof items);
}

bool tn_copy_drain(const void *items_field, size_t *count, size_t item_bytes,
                   void (*follow)(uintptr_t index)) {
    bool had_any = *count > 0;
    for (size_t taken_count = 0; taken_count < *count;) {
        (void)tn_copy_attempt(follow, taken_count++);
        if (taken_count > *count / 2) {
            char *items = NULL;
            memcpy(&items, items_field, sizeof items);
            *count -= taken_count;
            memmove(items, items + taken_count * item_bytes, *count * item_bytes);
            taken_count = 0;
        }
    }
    return had_any;
}

void tn_copy_sort(void *items, size_t count, size_t item_bytes) {
    char *first = items;
    uint64_t item[TN_MOST_SORTED_WORDS];
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            memcpy(item, first + i * item_bytes, item_bytes);
            size_t at = i;
            for (; at >= gap && tn_word_at((uintptr_t)first + (at - gap) * item_bytes) > item[0];
                 at -= gap) {
                memcpy(first + at * item_bytes, first + (at - gap) * item_bytes, item_bytes);
            }
            memcpy(first + at * item_bytes, item, item_bytes);
        }
    }
}

const char *tn_copy_map_file(const char *path, size_t *out_size_bytes) {
    struct stat status = {0};
    long file = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                    ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY)
                    : -1;
    long start = syscall(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0L);
    syscall(SYS_close, file);
    *out_size_bytes = start == -1 ? 0 : (size_t)status.st_size;
    return start == -1 ? NULL : tn_at((uintptr_t)start);
}
