/* What a program may do to a thread that is in the middle of malloc. */
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "churn.h"
#include "scenario.h"

static void call_every_millisecond(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
}

static volatile sig_atomic_t signal_count;

/* Touches nothing, so that nearly every signal arrives inside malloc or free. */
static void allocate_through_signals(int wanted_count) {
    uint64_t seed = 1;
    void *blocks[8] = {NULL};
    for (size_t at = 0; signal_count < wanted_count; at = (at + 1) % COUNT_OF(blocks)) {
        free(blocks[at]);
        blocks[at] = reserve(random_between(&seed, 64 * KIB, 4 * MIB));
    }
}

static void exit_soon(int signal_number) {
    (void)signal_number;
    if (++signal_count == 20) {
        _exit(EXIT_SUCCESS);
    }
}

SCENARIO(a_signal_handler_may_call_exit, "") {
    call_every_millisecond(exit_soon);
    allocate_through_signals(INT_MAX);
}

static void *freed_at_exit;

static void free_at_exit(void) {
    free(freed_at_exit);
    free(reserve(MIB));
}

static void run_exit_handlers_soon(int signal_number) {
    (void)signal_number;
    if (++signal_count == 3) {
        exit(EXIT_SUCCESS); /* NOLINT(bugprone-signal-handler,cert-sig30-c): programs do. */
    }
}

static void exit_from_a_handler(void) {
    freed_at_exit = reserve(MIB);
    CHECK(atexit(free_at_exit) == 0);
    call_every_millisecond(run_exit_handlers_soon);
    allocate_through_signals(INT_MAX);
}

SCENARIO(exit_handlers_may_free_when_a_signal_handler_exits, "--keep 0") {
    for (int round = 0; round < 20; round++) {
        run_in_child(exit_from_a_handler);
    }
}

static void fork_and_wait(int signal_number) {
    (void)signal_number;
    if (++signal_count <= 20) {
        pid_t child = fork();
        if (child == 0) {
            _exit(EXIT_SUCCESS);
        }
        await_success(child);
    }
}

SCENARIO(a_signal_handler_may_fork, "--keep forever") {
    call_every_millisecond(fork_and_wait);
    allocate_through_signals(40);
}

static void *protected_block;

/* As a garbage collector's write barrier does. */
static void change_protection(int signal_number) {
    (void)signal_number;
    CHECK(mprotect(protected_block, MIB, ++signal_count % 2 == 0 ? PROT_READ : PROT_NONE) == 0);
}

SCENARIO(a_signal_handler_may_call_mprotect, "") {
    protected_block = valloc(MIB);
    call_every_millisecond(change_protection);
    allocate_through_signals(100);
}

static void *allocate_then_allow_cancellation(void *has_finished) {
    CHECK(pthread_cancel(pthread_self()) == 0);
    free(take(32 * MIB));
    churn state = {.largest_bytes = 4 * MIB};
    churn_run(&state, 50);
    churn_finish(&state);
    CHECK(malloc(SIZE_MAX / 4) == NULL);
    *(bool *)has_finished = true;
    pthread_testcancel();
    return NULL;
}

SCENARIO(malloc_and_free_are_not_cancellation_points, "--limit auto") {
    pthread_t thread;
    bool has_finished = false;
    void *result = NULL;
    CHECK(pthread_create(&thread, NULL, allocate_then_allow_cancellation, &has_finished) == 0);
    CHECK(pthread_join(thread, &result) == 0);
    CHECK(has_finished && result == PTHREAD_CANCELED);
    free(take(8 * MIB));
}
