#include "agent/snapshot/listener.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/process/after_fork.h"
#include "agent/process/state.h"
#include "agent/snapshot/schedule.h"
#include "agent/snapshot/take.h"
#include "base/os/os.h"
#include "memory/heap/walk.h"

#define MOST_PROCESSOR_NS (75 * TN_NS_PER_SECOND)

enum {
    UNSHARE_DESCRIPTORS = 2,
    REAPING_NS = 20000000
};

static struct {
    tn_mutex lock;
    _Atomic int process_id; /* Zero until the start. */
    unsigned pause_count;
    bool is_running;
    tn_thread thread;
    atomic_bool is_ready;
    atomic_bool must_stop;
    tn_snapshot snapshot; /* These two are the thread's, while that runs. */
    tn_schedule schedule;
} listener;

static pthread_key_t main_thread_key;
static tn_deferral deferral = {.resume = tn_listener_resume};
/* A signal handler may fork or exit while its thread is in here, or in the heap. */
static _Thread_local volatile bool is_inside;

/* Anyone may listen under a name, so the asker must also be who could have sent the signal. */
static int call_asker(const siginfo_t *question) {
    struct sockaddr_un address;
    socklen_t length = tn_answer_address((uintptr_t)question->si_value.sival_ptr, &address);
    int caller = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer = {0};
    socklen_t peer_bytes = sizeof peer;
    if (connect(caller, (struct sockaddr *)&address, length) == 0 &&
        getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
        (peer.uid == 0 || peer.uid == geteuid())) {
        return caller;
    }
    syscall(SYS_close, caller);
    return -1;
}

static void send_refusal(int caller, tn_answer_head head) {
    head.version = TN_ANSWER_VERSION;
    send(caller, &head, sizeof head, MSG_NOSIGNAL);
}

/* A snapshot sends its own answer. */
static void answer(const siginfo_t *question) {
    tn_snapshot *snapshot = &listener.snapshot;
    int caller = call_asker(question);
    if (caller < 0) {
        return;
    }
    if (snapshot->answer != NULL) {
        send_refusal(caller,
                     (tn_answer_head){.is_busy = true, .problem = "it has a snapshot already"});
    } else {
        uint64_t pause_ns = tn_max((unsigned)question->si_errno, 1) * TN_NS_PER_MS;
        *snapshot = tn_snapshot_take((tn_snapshot_options){caller, pause_ns, MOST_PROCESSOR_NS});
        if (snapshot->answer == NULL) {
            send_refusal(caller, (tn_answer_head){.problem = "it has no memory for an answer"});
        } else if (snapshot->process_id == 0) {
            send_refusal(caller, snapshot->answer->head);
        }
    }
    syscall(SYS_close, caller);
}

static void tend_snapshots(void) {
    tn_snapshot *snapshot = &listener.snapshot;
    tn_heap_use use = tn_heap_recall_use();
    if (snapshot->answer != NULL) {
        tn_snapshot_finish(snapshot, false);
        tn_schedule_charge(&listener.schedule, snapshot->is_recorded ? snapshot->processor_ns : 0);
    } else if (tn_recorder_is_on() && tn_schedule_is_due(&listener.schedule, tn_os_now_ns(),
                                                         use.live_bytes, use.span_bytes)) {
        *snapshot = tn_snapshot_take(
            (tn_snapshot_options){-1, TN_MOST_PAUSE_MS * TN_NS_PER_MS, TN_MOST_PATIENCE_NS});
    }
}

static void listen_for_questions(void *unused) {
    (void)unused;
    uint64_t wanted = UINT64_C(1) << (TN_QUESTION_SIGNAL - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &wanted, NULL, sizeof wanted);
    syscall(SYS_close_range, 0, ~0U, UNSHARE_DESCRIPTORS);
    tn_idle_note_thread_end();
    /* The name invites the signal, so it comes only now. */
    prctl(PR_SET_NAME, TN_LISTENER_NAME);
    listener.is_ready = true;
    while (!listener.must_stop) {
        siginfo_t question;
        long wait_ns = listener.snapshot.answer != NULL ? REAPING_NS
                       : tn_recorder_is_on() ? (long)tn_schedule_get_look_ns(&listener.schedule)
                                             : 0;
        long number = syscall(SYS_rt_sigtimedwait, &wanted, &question,
                              wait_ns == 0 ? NULL : &(struct timespec){0, wait_ns}, sizeof wanted);
        tend_snapshots();
        if (number == TN_QUESTION_SIGNAL && question.si_code == SI_QUEUE) {
            answer(&question);
        }
    }
}

/* Lock held. */
static void settle(void) {
    if (listener.pause_count == 0 && !listener.is_running) {
        listener.is_ready = listener.must_stop = false;
        listener.is_running =
            tn_thread_start(&listener.thread, "tenure", listen_for_questions, NULL) == TN_OK;
    } else if (listener.pause_count != 0 && listener.is_running) {
        listener.must_stop = true;
        if (listener.is_ready) {
            syscall(SYS_tgkill, getpid(), listener.thread.id, TN_QUESTION_SIGNAL);
        }
        tn_thread_join(&listener.thread);
        listener.is_running = false;
    }
}

static bool change_pauses(int change) {
    if (listener.process_id != getpid() || is_inside || tn_heap_is_interrupted()) {
        return false;
    }
    int saved_errno = errno;
    is_inside = true;
    tn_mutex_lock(&listener.lock);
    listener.pause_count += change < 0 && listener.pause_count == 0 ? 0U : (unsigned)change;
    settle();
    tn_mutex_unlock(&listener.lock);
    is_inside = false;
    errno = saved_errno;
    return true;
}

void tn_listener_pause(void) {
    change_pauses(1);
}

void tn_listener_resume(void) {
    change_pauses(-1);
}

/* Unless this fails, the thread is paused and has no snapshot. */
static bool take_over(bool waits) {
    if (!change_pauses(1)) {
        return false;
    }
    int saved_errno = errno;
    is_inside = true;
    tn_mutex_lock(&listener.lock);
    tn_snapshot_finish(&listener.snapshot, waits && listener.snapshot.is_recorded);
    tn_snapshot_drop(&listener.snapshot);
    tn_mutex_unlock(&listener.lock);
    is_inside = false;
    errno = saved_errno;
    return true;
}

bool tn_listener_has_seen_more(void) {
    const volatile tn_snapshot *snapshot = &listener.snapshot;
    return snapshot->answer != NULL && snapshot->is_recorded &&
           snapshot->live_bytes > tn_heap_recall_use().live_bytes + TN_MIB;
}

bool tn_listener_record(uint64_t most_processor_ns) {
    if (!take_over(false)) {
        return false;
    }
    int saved_errno = errno;
    is_inside = true;
    tn_mutex_lock(&listener.lock);
    listener.snapshot = tn_snapshot_take(
        (tn_snapshot_options){-1, TN_MOST_PAUSE_MS * TN_NS_PER_MS, most_processor_ns});
    bool is_taken = listener.snapshot.process_id != 0;
    tn_mutex_unlock(&listener.lock);
    is_inside = false;
    errno = saved_errno;
    tn_listener_resume();
    return is_taken;
}

__attribute__((destructor)) void tn_listener_drop_snapshot(void) {
    if (listener.snapshot.answer != NULL && take_over(false)) {
        tn_listener_resume();
    }
}

void tn_listener_end(bool waits) {
    take_over(waits);
}

/* The thread must not keep a process alive whose own threads have all ended. */
static void end_with_main_thread(void *unused) {
    (void)unused;
    tn_listener_end(false);
}

static void after_fork_in_parent(void) {
    if (!tn_defer_past_fork(&deferral)) {
        tn_listener_resume();
    }
}

static void begin(void) {
    listener.process_id = getpid();
    pthread_setspecific(main_thread_key, &listener);
    change_pauses(0);
}

static atomic_bool is_banned_in_children;

void tn_listener_ban_in_children(void) {
    is_banned_in_children = true;
}

static void after_fork_in_child(void) {
    memset(&listener, 0, sizeof listener);
    deferral.is_pending = false;
    listener.pause_count = is_banned_in_children;
    begin();
}

void tn_listener_start(void) {
    if (pthread_key_create(&main_thread_key, end_with_main_thread) == 0 &&
        pthread_atfork(tn_listener_pause, after_fork_in_parent, after_fork_in_child) == 0) {
        begin();
    }
}
