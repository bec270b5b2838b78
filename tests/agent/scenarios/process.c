/* Threads, fork and signals: the program must not notice Tenure's lock or its thread. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "churn.h"
#include "scenario.h"

/* Needs a long --keep, so that the thread is still there for what follows. */
static void start_give_back_thread(void) {
    free(take(32 * MIB));
    CHECK(thread_count() == 2);
}

static void do_nothing(void) {
}

static atomic_bool should_stop;
static _Atomic(void *) handed_over;

static void *churn_until_stopped(void *seed) {
    churn state = {.seed = (uintptr_t)seed, .largest_bytes = 3 * MIB};
    do {
        churn_run(&state, 20);
        void *theirs = atomic_exchange(&handed_over, take(96 * KIB));
        CHECK(theirs == NULL || has_stamp(theirs, 96 * KIB, 0));
        free(theirs);
    } while (!should_stop);
    churn_finish(&state);
    CHECK(state.refusal_count == 0);
    return NULL;
}

static void beside_busy_threads(void (*body)(void)) {
    pthread_t threads[3];
    for (size_t at = 0; at < COUNT_OF(threads); at++) {
        CHECK(pthread_create(&threads[at], NULL, churn_until_stopped, (void *)(at + 1)) == 0);
    }
    body();
    should_stop = true;
    for (size_t at = 0; at < COUNT_OF(threads); at++) {
        CHECK(pthread_join(threads[at], NULL) == 0);
    }
}

static void churn_for(unsigned step_count) {
    churn state = {.largest_bytes = 6 * MIB};
    churn_run(&state, step_count);
    churn_finish(&state);
    CHECK(state.refusal_count == 0);
}

static void churn_long(void) {
    churn_for(500);
}

static void churn_briefly(void) {
    churn_for(8);
}

static void fork_often(void) {
    for (int round = 0; round < 30; round++) {
        run_in_child(churn_briefly);
    }
}

SCENARIO(threads_keep_their_data_while_pages_move_and_go_back, "--keep 1ms") {
    beside_busy_threads(churn_long);
}

SCENARIO(children_forked_while_other_threads_allocate_can_allocate, "") {
    beside_busy_threads(fork_often);
}

static void *use_a_few_blocks(void *unused) {
    void *first = take(MIB);
    free(take(128 * KIB));
    free(first);
    return unused;
}

SCENARIO(threads_that_end_leave_nothing_behind, "--limit 16M") {
    for (int round = 0; round < 200; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, use_a_few_blocks, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    /* Small objects are left 512 KiB. One span lost by each thread would come to 6 MiB. */
    free(take(15 * MIB + 256 * KIB));
    CHECK_BELOW(peak_resident_mib(), 32);
}

static void *inherited;

static void overwrite_and_free_inherited(void) {
    CHECK(has_stamp(inherited, 8 * MIB, 0));
    stamp(inherited, 8 * MIB, 1);
    free(inherited);
    free(take(16 * MIB));
}

SCENARIO(a_child_has_its_own_copy_of_live_blocks, "") {
    inherited = take(8 * MIB);
    run_in_child(overwrite_and_free_inherited);
    CHECK(has_stamp(inherited, 8 * MIB, 0));
}

static void check_little_is_resident(void) {
    CHECK_BELOW(resident_mib(), 16);
}

SCENARIO(a_child_pins_none_of_the_cache, "--keep forever") {
    free(take(64 * MIB));
    run_in_child(check_little_is_resident);
}

static void use_a_block(void) {
    free(take(8 * MIB));
}

SCENARIO(fork_handlers_may_allocate, "") {
    CHECK(pthread_atfork(use_a_block, use_a_block, use_a_block) == 0);
    use_a_block();
    run_in_child(use_a_block);
}

/* Python counts the parent's threads just after a fork, and warns if there are several. */
SCENARIO(the_thread_is_gone_when_fork_returns, "--keep 1h") {
    for (int round = 0; round < 20; round++) {
        start_give_back_thread();
        pid_t child = fork();
        CHECK(thread_count() == 1);
        if (child == 0) {
            _exit(EXIT_SUCCESS);
        }
        await_success(child);
    }
}

/* This unshares nothing. Like a new user namespace, it fails in a process with threads. */
SCENARIO(the_thread_does_not_stop_unshare, "--keep 1h") {
    if (unshare(CLONE_THREAD) != 0) {
        skip_because("the system forbids unshare");
    }
    for (int round = 0; round < 20; round++) {
        start_give_back_thread();
        CHECK(unshare(CLONE_THREAD) == 0);
    }
}

/* Joining the namespace that the process is already in changes nothing, but needs it alone. */
SCENARIO(the_thread_does_not_stop_setns, "--keep 1h") {
    int own = open("/proc/self/ns/mnt", O_RDONLY);
    if (own < 0 || setns(own, CLONE_NEWNS) != 0) {
        skip_because("this user may not call setns");
    }
    start_give_back_thread();
    CHECK(setns(own, CLONE_NEWNS) == 0);
}

SCENARIO(the_process_ends_when_its_own_last_thread_does, "") {
    free(take(32 * MIB));
    pthread_exit(NULL);
}

SCENARIO(signals_do_not_land_on_the_thread, "--keep 1h") {
    start_give_back_thread();
    sigset_t signals;
    sigset_t blocked_before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    CHECK(pthread_sigmask(SIG_BLOCK, &signals, &blocked_before) == 0);
    CHECK(!sigismember(&blocked_before, SIGTERM));
    sleep_ms(50);
    CHECK(kill(getpid(), SIGTERM) == 0);
    sleep_ms(50);
    int received = 0;
    CHECK(sigwait(&signals, &received) == 0 && received == SIGTERM);
}

SCENARIO(exit_handlers_may_allocate, "") {
    use_a_block();
    CHECK(atexit(use_a_block) == 0);
}

SCENARIO(no_file_descriptor_is_left_open, "--limit auto") {
    int lowest_free = dup(STDIN_FILENO);
    close(lowest_free);
    use_a_block();
    run_in_child(do_nothing);
    CHECK(dup(STDIN_FILENO) == lowest_free);
}

static void *use_and_be_refused(void *unused) {
    churn_for(50);
    CHECK(malloc(SIZE_MAX / 4) == NULL);
    return unused;
}

SCENARIO(a_thread_with_a_tiny_stack_may_allocate, "--limit auto") {
    size_t smallest_bytes = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, smallest_bytes + 16 * KIB) == 0);
    CHECK(pthread_create(&thread, &attributes, use_and_be_refused, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}
