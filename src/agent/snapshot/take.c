/* System calls that the agent stands in for are made directly. */
#include "agent/snapshot/take.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/events/sampler.h"
#include "agent/process/state.h"
#include "agent/snapshot/trace/trace.h"
#include "base/os/os.h"
#include "base/units.h"
#include "memory/heap/objects.h"
#include "memory/heap/walk.h"

/* A running program copies each page that it writes, and the snapshot looks at the room only now
 * and then. So it gives up with this much left, or with as much as the program has. */
#define SPARED_BYTES (256 * TN_MIB)
#define LEAST_TABLE_BYTES (8 * TN_MIB)
/* A fork's time goes to copying the entries of small pages. */
#define FORK_NS_PER_MIB UINT64_C(20000)

enum {
    TABLE_DIVISOR = 4
};

typedef struct samples {
    uintptr_t *items;
    size_t count;
    size_t size_bytes;
    bool has_failed;
} samples;

#define REFUSE(answer, ...)                                                                        \
    ((void)snprintf((answer)->head.problem, sizeof(answer)->head.problem, __VA_ARGS__), false)

static void add_sample(void *context, void *object, size_t size) {
    (void)size;
    samples *list = context;
    if (list->count * sizeof *list->items == list->size_bytes) {
        size_t size_bytes = tn_max(2 * list->size_bytes, 64 * TN_KIB);
        uintptr_t *items = list->items == NULL
                               ? tn_os_table_allocate(size_bytes)
                               : tn_os_table_grow(list->items, list->size_bytes, size_bytes);
        if (items == NULL) {
            list->has_failed = true;
            return;
        }
        list->items = items;
        list->size_bytes = size_bytes;
    }
    list->items[list->count++] = ~(uintptr_t)object;
}

static uint64_t estimate_pause_ns(void) {
    char text[2048];
    uint64_t huge_kib = 0;
    (void)(tn_os_read_text("/proc/self/smaps_rollup", text, sizeof text) &&
           tn_os_find_number(text, "AnonHugePages:", &huge_kib));
    return tn_excess(tn_os_anonymous_bytes(), huge_kib * TN_KIB) / TN_MIB * FORK_NS_PER_MIB;
}

static bool is_possible(const tn_job *job, uint64_t most_pause_ns) {
    if (tn_objects_below_bytes == 0) {
        return REFUSE(job->answer, "its small objects are not in Tenure's heap, as with "
                                   "TENURE_SMALL=0, checked mode or another allocator");
    }
    uint64_t needed_bytes =
        job->spared_bytes + LEAST_TABLE_BYTES + tn_heap_recall_use().span_bytes / TABLE_DIVISOR;
    uint64_t room_bytes = tn_job_measure_room(job->cgroup_folder);
    if (room_bytes < needed_bytes) {
        return REFUSE(job->answer, "a snapshot needs %s of free memory, and there is %s",
                      TN_SIZE(needed_bytes), TN_SIZE(room_bytes));
    }
    uint64_t pause_ns = most_pause_ns == 0 ? 0 : estimate_pause_ns();
    return pause_ns <= most_pause_ns ||
           REFUSE(job->answer,
                  "a snapshot could pause it for %" PRIu64 " ms, and %" PRIu64
                  " ms are allowed (see tenure why --pause)",
                  pause_ns / TN_NS_PER_MS + 1, most_pause_ns / TN_NS_PER_MS);
}

static int fork_quietly(const tn_job *job) {
    uint64_t all = UINT64_MAX;
    uint64_t saved = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &saved, sizeof all);
    long process_id = -1;
    int error = EBUSY;
    if (tn_heap_freeze()) {
        uint64_t start_ns = tn_os_now_ns();
        process_id = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
        if (process_id == 0) {
            tn_trace_run(job);
        }
        error = errno;
        tn_heap_thaw();
        job->answer->head.pause_ns = tn_os_now_ns() - start_ns;
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &saved, NULL, sizeof saved);
    return process_id > 0 ? (int)process_id
                          : REFUSE(job->answer, "the system refused a snapshot (error %d)", error);
}

tn_snapshot tn_snapshot_take(tn_snapshot_options options) {
    long address = syscall(SYS_mmap, NULL, sizeof(tn_answer), PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
    if (address == -1) {
        return (tn_snapshot){0};
    }
    tn_snapshot snapshot = {.answer = (tn_answer *)tn_at((uintptr_t)address)};
    snapshot.answer->head.version = TN_ANSWER_VERSION;
    tn_recorder_note_snapshot(true);
    samples sampled = {0};
    tn_sampler_visit(add_sample, &sampled);
    tn_job job = {snapshot.answer,
                  options.socket,
                  sampled.items,
                  sampled.count,
                  getpid(),
                  tn_state_variable(TN_CGROUP_VARIABLE),
                  options.most_pause_ns == 0 ? 0 : tn_min(SPARED_BYTES, tn_os_anonymous_bytes()),
                  options.most_processor_ns};
    if (sampled.has_failed) {
        (void)REFUSE(job.answer, "the system refused a snapshot memory for its tables");
    } else if (is_possible(&job, options.most_pause_ns)) {
        (void)REFUSE(job.answer, "the snapshot was killed");
        snapshot.process_id = fork_quietly(&job);
    }
    snapshot.is_recorded = options.socket < 0;
    snapshot.live_bytes = tn_heap_recall_use().live_bytes;
    syscall(SYS_madvise, address, sizeof(tn_answer), MADV_DONTFORK);
    if (sampled.items != NULL) {
        tn_os_table_free(sampled.items, sampled.size_bytes);
    }
    return snapshot;
}

static uint64_t to_ns(struct timeval time) {
    return (uint64_t)time.tv_sec * TN_NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static bool reap(tn_snapshot *snapshot, bool waits) {
    while (snapshot->process_id != 0) {
        struct rusage usage = {0};
        long result =
            syscall(SYS_wait4, snapshot->process_id, NULL, __WALL | (waits ? 0 : WNOHANG), &usage);
        if (result == 0) {
            return false;
        }
        if (result > 0 || errno != EINTR) {
            snapshot->process_id = 0;
            snapshot->processor_ns = to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
        }
    }
    return true;
}

void tn_snapshot_drop(tn_snapshot *snapshot) {
    if (!reap(snapshot, false)) {
        syscall(SYS_kill, snapshot->process_id, SIGKILL);
        reap(snapshot, true);
    }
    if (snapshot->answer != NULL) {
        syscall(SYS_munmap, snapshot->answer, sizeof(tn_answer));
        snapshot->answer = NULL;
        tn_recorder_note_snapshot(false);
    }
}

void tn_snapshot_finish(tn_snapshot *snapshot, bool waits) {
    if (snapshot->answer != NULL && reap(snapshot, waits)) {
        if (snapshot->is_recorded) {
            tn_recorder_send_chains(snapshot->answer);
        }
        tn_snapshot_drop(snapshot);
    }
}
