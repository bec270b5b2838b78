#include "memory/heap/share/share.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/os/cgroup.h"
#include "memory/heap/share/barrier/barrier.h"
#include "memory/heap/share/barrier/hazards.h"
#include "memory/heap/share/round.h"

/* Growth by this much starts the thread, or wakes it. */
#define GROWTH_BYTES (8 * TN_MIB)
/* Between rounds: when pressed, for a while after anything has happened, otherwise, and after a
 * problem. */
#define PRESSED_NS (10 * TN_NS_PER_MS)
#define BUSY_NS (100 * TN_NS_PER_MS)
#define QUIET_NS TN_NS_PER_SECOND
#define RETRY_NS (5 * TN_NS_PER_SECOND)
#define STAYS_BUSY_NS (2 * TN_NS_PER_SECOND)
#define MOST_WAIT_NS (200 * TN_NS_PER_MS)

enum {
    /* With less than this share of the cgroup's limit left, folding comes before the program. */
    PRESSED_SHARE = 3
};

bool tn_share_is_on;

static struct {
    bool is_manual;
    void (*complain)(const char *problem);
    char cgroup_folder[TN_CGROUP_PATH_BYTES];
    /* Guards the next three, and `rounds` while there is no thread. Comes before the heap's locks.
     */
    tn_mutex control;
    tn_thread thread;
    _Atomic int thread_process_id; /* Zero while there is no thread. */
    bool has_left;
    atomic_bool has_had_thread;
    _Atomic uint64_t shy_until_ns;
    tn_rounds *rounds;
    _Atomic uint32_t stop;
    _Atomic uint32_t wakes;
    _Atomic uint64_t noted_bytes; /* The most that was held, since that last fell by half. */
    _Atomic uint64_t grown_ns;
    _Atomic uint32_t is_behind; /* The cgroup is filling up, and a round is running or due. */
} sharing;

static void complain(const char *problem) {
    static bool has_complained;
    if (problem != NULL && !has_complained && tn_board_is_first_to_complain()) {
        sharing.complain(problem);
    }
    has_complained = has_complained || problem != NULL;
}

static tn_round_options choose_options(void) {
    tn_cgroup_room room;
    (void)tn_cgroup_read(sharing.cgroup_folder[0] == '\0' ? NULL : sharing.cgroup_folder, &room);
    bool is_loading = tn_os_now_ns() < atomic_load(&sharing.grown_ns) + STAYS_BUSY_NS;
    return (tn_round_options){.may_pause = !sharing.is_manual,
                              .is_loading = is_loading,
                              .is_pressed =
                                  is_loading && room.free_bytes < room.limit_bytes / PRESSED_SHARE,
                              .room_bytes = room.free_bytes / 2};
}

static void set_behind(bool is_behind) {
    if (atomic_exchange(&sharing.is_behind, is_behind) != 0 && !is_behind) {
        tn_os_wake(&sharing.is_behind);
    }
}

/* False if the thread has to end. It must not keep alive a process whose own threads have ended. */
static bool rest(uint32_t wakes, uint64_t duration_ns) {
    tn_os_wait(&sharing.wakes, wakes, duration_ns);
    return atomic_load(&sharing.stop) == 0 && (duration_ns < QUIET_NS || !tn_thread_is_last());
}

/* Most children soon run another program, and many first rearrange their descriptors. So the thread
 * opens none for a while, unless the heap grows. */
static void wait_while_shy(void) {
    for (uint32_t wakes = atomic_load(&sharing.wakes);
         atomic_load(&sharing.stop) == 0 && tn_os_now_ns() < atomic_load(&sharing.shy_until_ns);
         wakes = atomic_load(&sharing.wakes)) {
        tn_os_wait(&sharing.wakes, wakes, QUIET_NS);
    }
}

static void run(void *context) {
    tn_rounds *rounds = context;
    tn_idle_note_thread_end();
    uint64_t events = 0;
    uint64_t busy_until_ns = 0;
    uint64_t retry_ns = 0;
    wait_while_shy();
    for (bool goes_on = atomic_load(&sharing.stop) == 0; goes_on;) {
        uint32_t wakes = atomic_load(&sharing.wakes);
        tn_round_options options = choose_options();
        bool has_more = false;
        if (tn_os_now_ns() >= retry_ns) {
            /* A small model is loaded in the time of one round. */
            set_behind(options.is_pressed);
            has_more = tn_round_run(rounds, options);
            complain(rounds->problem);
            retry_ns = rounds->problem == NULL ? 0 : tn_os_now_ns() + RETRY_NS;
        }
        set_behind(has_more && options.is_pressed);
        if (has_more || events != wakes + tn_board_edition()) {
            events = wakes + tn_board_edition();
            busy_until_ns = tn_os_now_ns() + STAYS_BUSY_NS;
        }
        goes_on = atomic_load(&sharing.stop) == 0 &&
                  (has_more || rest(wakes, tn_os_now_ns() > busy_until_ns ? QUIET_NS
                                           : options.is_pressed           ? PRESSED_NS
                                                                          : BUSY_NS));
    }
    set_behind(false);
}

static void wake(void) {
    atomic_fetch_add(&sharing.wakes, 1);
    tn_os_wake(&sharing.wakes);
}

static void start_thread(void) {
    if (atomic_load(&sharing.thread_process_id) != 0 || !tn_mutex_try(&sharing.control)) {
        return;
    }
    if (sharing.has_left) {
        complain("has become another user than the one who started the run");
    } else if (atomic_load(&sharing.thread_process_id) == 0 &&
               tn_thread_start(&sharing.thread, "tenure-share", run, sharing.rounds) == TN_OK) {
        atomic_store(&sharing.thread_process_id, getpid());
        atomic_store(&sharing.has_had_thread, true);
    }
    tn_mutex_unlock(&sharing.control);
}

void tn_share_start(tn_large *large, const tn_share_options *options,
                    char key[TN_BOARD_KEY_BYTES]) {
    sharing.is_manual = options->is_manual;
    sharing.complain = options->complain;
    (void)snprintf(sharing.cgroup_folder, sizeof sharing.cgroup_folder, "%s",
                   options->cgroup_folder == NULL ? "" : options->cgroup_folder);
    const char *problem =
        tn_board_join(key) ? options->obstacle : "cannot attach System V shared memory";
    if (problem == NULL &&
        (sharing.rounds = tn_os_table_allocate(sizeof *sharing.rounds)) == NULL) {
        problem = "has no memory for the tables";
    }
    if (problem != NULL) {
        complain(problem);
        return;
    }
    if (!options->is_manual) {
        tn_barrier_prepare();
    }
    sharing.rounds->large = large;
    sharing.rounds->stop = &sharing.stop;
    large->on_shared_release = start_thread;
    tn_share_is_on = true;
}

void tn_share_note_growth(uint64_t held_bytes) {
    uint64_t noted_bytes = atomic_load(&sharing.noted_bytes);
    bool has_grown = held_bytes >= noted_bytes + GROWTH_BYTES;
    if (has_grown || held_bytes < noted_bytes / 2) {
        atomic_store(&sharing.noted_bytes, held_bytes);
    }
    if (has_grown) {
        atomic_store(&sharing.grown_ns, tn_os_now_ns());
        atomic_store(&sharing.shy_until_ns, 0);
        wake();
        tn_os_wait(&sharing.is_behind, 1, MOST_WAIT_NS);
    }
    if (held_bytes >= GROWTH_BYTES) {
        start_thread();
    }
}

void tn_share_pause(void) {
    tn_mutex_lock(&sharing.control);
    /* The child of a raw clone has run no fork handler, and has no such thread. */
    if (atomic_exchange(&sharing.thread_process_id, 0) == getpid()) {
        atomic_store(&sharing.stop, 1);
        tn_os_wake(&sharing.stop);
        wake();
        tn_thread_join(&sharing.thread);
        atomic_store(&sharing.stop, 0);
    }
}

void tn_share_resume(void) {
    sharing.has_left = !tn_board_confirm_user();
    atomic_store(&sharing.is_behind, 0);
    tn_mutex_unlock(&sharing.control);
}

void tn_share_carry_on(void) {
    if (atomic_load(&sharing.has_had_thread)) {
        start_thread();
    }
}

void tn_share_note_birth(void) {
    atomic_store(&sharing.shy_until_ns, tn_os_now_ns() + QUIET_NS);
    tn_hazard_note_tracer(false);
}

/* A signal handler is a writer too. */
uint64_t tn_share_now(void) {
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    tn_share_pause();
    tn_round_options options = choose_options();
    options.is_safe_moment = true;
    options.may_pause = options.may_pause && tn_barrier_find_obstacle() == NULL;
    if (!sharing.has_left) {
        tn_round_run(sharing.rounds, options);
        complain(sharing.rounds->problem);
    }
    uint64_t folded_bytes = tn_rounds_show(sharing.rounds);
    tn_share_resume();
    start_thread();
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return folded_bytes;
}
