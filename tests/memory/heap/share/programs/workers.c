/* Processes that come and go, and are folded without asking. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "weights.h"

#define SIZE (12 * MIB)
#define SIZE_KIB ((long)(SIZE / KIB))

/* A block is folded from its start. */
static void await_fold(pid_t process, const uint64_t *block) {
    CHECK_REACHES(inode_at(process, block + SIZE / 8 - 1) != 0, 1);
}

SCENARIO(later_workers_join_a_copy_whose_maker_was_killed, "--share") {
    peer first = start_peer(SIZE, 1);
    peer second = start_peer(SIZE, 1);
    await_fold(first.id, first.block);
    await_fold(second.id, second.block);
    long inode = inode_at(first.id, first.block);
    peer third = start_peer(SIZE, 1);
    await_fold(third.id, third.block);
    kill_peer(first);
    kill_peer(second);
    uint64_t *block = load(SIZE, 1);
    await_fold(getpid(), block);
    CHECK(inode_at(getpid(), block) == inode && holds(block, SIZE, 1));
    CHECK(copies_kib(getpid(), "Pss:") == SIZE_KIB / 2);
}

SCENARIO(a_replaced_model_is_shared_and_the_old_copy_let_go, "--share") {
    peer old = start_peer(SIZE, 1);
    peer next = start_peer(SIZE, 2);
    uint64_t *block = load(SIZE, 1);
    await_fold(getpid(), block);
    CHECK(copies_kib(next.id, "Size:") == 0);
    kill_peer(old);
    uint64_t *replacement = load(SIZE, 2);
    free(block);
    await_fold(getpid(), replacement);
    await_fold(next.id, next.block);
    CHECK(inode_at(getpid(), replacement) == inode_at(next.id, next.block));
    CHECK_FALLS_BELOW(open_copy_count(getpid()), 2);
}

/* The word changes where no sample looks, after the fold of a later block has shown that this one
 * has its hash. */
SCENARIO(blocks_with_the_same_hash_are_still_compared, "--share") {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t maker = fork();
    if (maker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        CHECK(read(ends[0], &(char){0}, 1) == 1);
        load_shared(SIZE, 1);
        pause();
    }
    peer witness = start_peer(SIZE, 2);
    uint64_t *block = load(SIZE, 1);
    await_fold(getpid(), load(SIZE, 2));
    kill_peer(witness);
    size_t index = SIZE / 8 - 100;
    block[index] = 0;
    CHECK(write(ends[1], "", 1) == 1);
    CHECK_REACHES(copies_kib(maker, "Size:"), SIZE_KIB);
    share_now();
    CHECK(block[index] == 0 && holds(block, index * 8, 1));
}

static atomic_int signal_count;

static void count_signal(int number) {
    (void)number;
    signal_count++;
}

static void *wait_for_event(void *context) {
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, *(int *)context, &event) == 0);
    CHECK(epoll_wait(set, &event, 1, -1) == 1);
    return NULL;
}

SCENARIO(a_pause_shows_as_no_signal_child_or_failed_call, "--share") {
#ifndef __x86_64__
    skip_because("interrupted calls are restarted only on x86-64");
#endif
    int ends[2];
    pthread_t waiter;
    signal(SIGCHLD, count_signal);
    signal(SIGCONT, count_signal);
    CHECK(pipe(ends) == 0 && pthread_create(&waiter, NULL, wait_for_event, &ends[0]) == 0);
    for (unsigned model = 0; model < 8; model++) {
        free(load_shared(SIZE / 4, model));
    }
    CHECK(write(ends[1], "", 1) == 1 && pthread_join(waiter, NULL) == 0);
    CHECK(signal_count == 0 && waitpid(-1, NULL, WNOHANG) == -1);
}

static atomic_int writer_id;

static void *write_too_much(void *context) {
    static const char zeros[MIB];
    writer_id = (int)syscall(SYS_gettid);
    CHECK(write(*(int *)context, zeros, sizeof zeros) == sizeof zeros);
    return NULL;
}

SCENARIO(a_blocked_write_is_not_cut_short, "--share") {
    int ends[2];
    pthread_t writer;
    char text[4 * KIB];
    CHECK(pipe(ends) == 0 && pthread_create(&writer, NULL, write_too_much, &ends[1]) == 0);
    CHECK(read(ends[0], text, sizeof text) == sizeof text);
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", writer_id);
    CHECK_REACHES(read_number(text, "") == SYS_write, 1);
    load_shared(SIZE / 4, 1);
    for (size_t left = MIB - sizeof text; left > 0; left -= sizeof text) {
        CHECK(read(ends[0], text, sizeof text) == sizeof text);
    }
    CHECK(pthread_join(writer, NULL) == 0);
}

SCENARIO(no_signal_is_lost_in_a_pause, "--share") {
    enum {
        SIGNAL_COUNT = 3000
    };
    signal(SIGRTMIN, count_signal);
    peer other = start_peer(SIZE, 1);
    pid_t sender = fork();
    for (int i = 0; sender == 0 && i < SIGNAL_COUNT; usleep(200)) {
        i += sigqueue(getppid(), SIGRTMIN, (union sigval){0}) == 0;
    }
    if (sender == 0) {
        _exit(0);
    }
    await_fold(getpid(), load(SIZE, 1));
    await_success(sender);
    CHECK(signal_count == SIGNAL_COUNT);
    kill_peer(other);
}

static void end_first_thread(void) {
    load(SIZE, 1);
    CHECK(thread_count() == 2);
    pthread_exit(NULL);
}

static void check_alone(void) {
    CHECK(thread_count() == 1);
}

SCENARIO(the_thread_ends_for_a_fork_and_with_the_program, "--share") {
    run_in_child(end_first_thread);
    load(SIZE, 1);
    run_in_child(check_alone);
    check_alone();
}

SCENARIO(folding_goes_on_with_the_first_request_after_a_fork, "--share") {
    start_peer(SIZE, 1);
    uint64_t *block = load(SIZE, 1);
    free(load(MIB, 2));
    run_in_child(check_alone);
    free(load(MIB, 2));
    await_fold(getpid(), block);
    CHECK(holds(block, SIZE, 1));
}

/* For the tests that start several of these. */
SCENARIO(_hold, "") {
    uint64_t *block = load(SIZE, 1);
    printf("%d %s\n", getpid(), getenv("TENURE_PRIVATE_SHARE"));
    fflush(stdout);
    for (int command; (command = getchar()) != EOF;) {
        if (command == 's') {
            share_now();
        }
        CHECK(holds(block, SIZE, 1));
        printf("%ld\n", inode_at(getpid(), block));
        fflush(stdout);
    }
}

/* Ends once Tenure has had its say, which the test passes on by closing the input. */
SCENARIO(_pair, "") {
    peer others[] = {start_peer(SIZE, 1), start_peer(SIZE, 1)};
    load(SIZE, 1);
    CHECK(getchar() == EOF);
    CHECK(copies_kib(getpid(), "Size:") == 0 && open_copy_count(getpid()) == 0);
    CHECK(copies_kib(others[0].id, "Size:") + copies_kib(others[1].id, "Size:") == 0);
    CHECK(share_now() == SIZE);
}
