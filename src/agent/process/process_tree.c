#include "agent/process/process_tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <unistd.h>

#include "agent/process/next.h"
#include "agent/process/state.h"

enum {
    /* Past this many, a process takes the place of a smaller one. */
    MEMBER_COUNT = 512
};

/* Sizes are peaks, and apart from `file_bytes` leave out what the process had from a fork. */
typedef struct member {
    _Atomic uint64_t start_ns; /* Zero in an unused entry; also says whose it is. */
    uint64_t end_ns;           /* When it was last known to run. */
    int process_id;            /* Zero once it is known to have ended. */
    int unexited_id;           /* Zero once it has begun to exit. */
    uint64_t anonymous_bytes;
    uint64_t file_bytes;
    uint64_t managed_bytes;
    uint64_t live_bytes;
    uint64_t held_bytes;
} member;

typedef struct tree {
    _Atomic uint64_t request_count;
    _Atomic uint64_t notes;
    member members[MEMBER_COUNT];
} tree;

typedef struct own_part {
    uint64_t start_ns;
    uint64_t inherited_bytes;
    tn_heap_figures inherited;
    uint64_t written_request_count;
    _Atomic uint64_t written_held_bytes;
    member *entry;
    tn_mutex lock;
} own_part;

static tree alone;
static tree *shared = &alone;
static own_part own;

static member *claim(uint64_t size_bytes) {
    if (own.entry != NULL && atomic_load(&own.entry->start_ns) == own.start_ns) {
        return own.entry;
    }
    for (;;) {
        member *least = shared->members;
        uint64_t start_ns = atomic_load(&least->start_ns);
        for (member *at = least; at < shared->members + MEMBER_COUNT && start_ns != 0; at++) {
            uint64_t other_ns = atomic_load(&at->start_ns);
            if (other_ns == 0 || at->anonymous_bytes < least->anonymous_bytes) {
                least = at;
                start_ns = other_ns;
            }
        }
        if (start_ns != 0 && least->anonymous_bytes >= size_bytes) {
            return NULL;
        }
        if (atomic_compare_exchange_strong(&least->start_ns, &start_ns, own.start_ns)) {
            return own.entry = least;
        }
    }
}

static void note_who_runs(void) {
    for (member *at = shared->members; at < shared->members + MEMBER_COUNT && at->start_ns != 0;
         at++) {
        if (at->process_id != 0 && getpgid(at->process_id) >= 0) {
            at->end_ns = tn_os_now_ns();
        } else {
            at->process_id = 0;
        }
    }
}

static uint64_t find_bytes(const char *status, const char *key) {
    uint64_t size_kib = 0;
    return tn_os_find_number(status, key, &size_kib) ? size_kib * TN_KIB : 0;
}

/* The heap's peak counts pages that may never have been touched. So at exit it is capped by the
 * process's peak less what is resident outside the heap; before, the pages are taken as touched. */
static void write_figures(bool is_exit) {
    tn_heap_figures heap = tn_heap_get_figures();
    char status[2048] = "";
    (void)tn_os_read_text("/proc/self/status", status, sizeof status);
    uint64_t now_bytes = find_bytes(status, "RssAnon:");
    uint64_t file_bytes = tn_excess(find_bytes(status, "VmRSS:"), now_bytes);
    uint64_t other_bytes = tn_excess(now_bytes, is_exit ? tn_heap_count_resident_bytes()
                                                        : atomic_load(&own.written_held_bytes));
    uint64_t peak_bytes = tn_max(tn_excess(find_bytes(status, "VmHWM:"), file_bytes),
                                 is_exit ? 0 : other_bytes + heap.peak_held_bytes);
    uint64_t managed_bytes = tn_min(heap.peak_held_bytes, tn_excess(peak_bytes, other_bytes));
    peak_bytes = tn_excess(peak_bytes, own.inherited_bytes);
    managed_bytes = tn_excess(managed_bytes, tn_min(own.inherited.held_bytes, own.inherited_bytes));
    shared->request_count += tn_excess(heap.allocation_count, own.written_request_count);
    own.written_request_count = tn_max(heap.allocation_count, own.written_request_count);
    member *entry = claim(peak_bytes);
    if (entry != NULL) {
        entry->end_ns = tn_os_now_ns();
        entry->process_id = is_exit ? 0 : getpid();
        entry->unexited_id = entry->process_id;
        entry->anonymous_bytes = peak_bytes;
        entry->file_bytes = file_bytes;
        entry->managed_bytes = tn_min(managed_bytes, peak_bytes);
        entry->live_bytes = tn_excess(heap.peak_live_bytes, own.inherited.live_bytes);
        entry->held_bytes = tn_excess(heap.peak_held_bytes, own.inherited.held_bytes);
    }
    note_who_runs();
    atomic_store(&own.written_held_bytes, heap.peak_held_bytes);
}

void tn_tree_note_growth(void) {
    uint64_t held_bytes = tn_heap_recall_held_bytes();
    uint64_t written_bytes = atomic_load_explicit(&own.written_held_bytes, memory_order_relaxed);
    if (own.start_ns != 0 && held_bytes > written_bytes + written_bytes / 32 + 2 * TN_MIB &&
        !tn_heap_is_forking() && tn_mutex_try(&own.lock)) {
        write_figures(false);
        tn_mutex_unlock(&own.lock);
    }
}

void tn_tree_note_exit(uint64_t notes) {
    if (tn_state_is_own_process() && tn_mutex_try(&own.lock)) {
        write_figures(true);
        shared->notes |= notes;
        tn_mutex_unlock(&own.lock);
    }
}

static void start_in_child(void) {
    own = (own_part){.start_ns = tn_os_now_ns(), .inherited_bytes = tn_os_anonymous_bytes()};
    own.inherited = tn_heap_get_figures();
    own.written_request_count = own.inherited.allocation_count;
    own.written_held_bytes = own.inherited.held_bytes;
}

/* The number may by now be that of someone else's segment. */
static tree *attach(int segment, int top) {
    struct shmid_ds about;
    bool is_ours = shmctl(segment, IPC_STAT, &about) == 0 && about.shm_segsz == sizeof(tree) &&
                   (about.shm_cpid == top || about.shm_cpid == 0);
    void *start = is_ours ? shmat(segment, NULL, 0) : NULL;
    return (intptr_t)start == -1 ? NULL : start;
}

bool tn_tree_join(void) {
    static void *_Atomic next_setenv;
    const char *text = tn_state_variable(TN_TOP_PROCESS_VARIABLE);
    char *rest = "";
    int top = text == NULL ? getpid() : (int)strtol(text, &rest, 10);
    tree *found = *rest == ':' ? attach((int)strtol(rest + 1, NULL, 10), top) : NULL;
    if (found == NULL && top == getpid()) {
        int segment = shmget(IPC_PRIVATE, sizeof(tree), 0600);
        found = attach(segment, top);
        shmctl(segment, IPC_RMID, NULL);
        char both[32];
        (void)snprintf(both, sizeof both, "%d:%d", top, segment);
        TN_CALL_NEXT(next_setenv, setenv, TN_TOP_PROCESS_VARIABLE, both, 1);
    }
    own.start_ns = tn_os_now_ns();
    if (pthread_atfork(NULL, NULL, start_in_child) == 0 && found != NULL) {
        shared = found;
    }
    return top == getpid();
}

static tn_tree_figures add_up_at(uint64_t time_ns) {
    tn_tree_figures sum = {.request_count = shared->request_count, .notes = shared->notes};
    uint64_t file_bytes = 0;
    for (const member *at = shared->members; at < shared->members + MEMBER_COUNT; at++) {
        if (at->start_ns != 0 && at->start_ns <= time_ns && time_ns <= at->end_ns) {
            sum.process_count++;
            sum.resident_bytes += at->anonymous_bytes;
            sum.managed_bytes += at->managed_bytes;
            sum.live_bytes += at->live_bytes;
            sum.held_bytes += at->held_bytes;
            file_bytes = tn_max(file_bytes, at->file_bytes);
        }
    }
    sum.resident_bytes = file_bytes == 0 ? 0 : sum.resident_bytes + file_bytes;
    return sum;
}

tn_tree_figures tn_tree_add_up(void) {
    tn_tree_figures most = {0};
    for (size_t i = 0; i < MEMBER_COUNT && shared->members[i].start_ns != 0; i++) {
        tn_tree_figures sum = add_up_at(shared->members[i].start_ns);
        most = sum.resident_bytes >= most.resident_bytes ? sum : most;
    }
    return most;
}

bool tn_tree_find_vanished(tn_tree_member *out_largest) {
    *out_largest = (tn_tree_member){0};
    for (const member *at = shared->members; at < shared->members + MEMBER_COUNT; at++) {
        if (at->unexited_id != 0 && at->process_id == 0 &&
            at->anonymous_bytes > out_largest->peak_bytes) {
            *out_largest = (tn_tree_member){at->unexited_id, at->anonymous_bytes};
        }
    }
    return out_largest->process_id != 0;
}
