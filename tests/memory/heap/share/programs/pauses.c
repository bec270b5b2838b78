/* What a program must not notice of a pause. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"
#include "weights.h"

#define SIZE (12 * MIB)
#define MESSAGE_BYTES (16 * MIB)

static atomic_int signal_count;
static atomic_bool is_over;

static void count_signal(int number) {
    (void)number;
    signal_count++;
}

static void pause_often(unsigned count) {
    for (unsigned model = 0; model < count; model++) {
        free(load_shared(64 * (size_t)getpagesize(), model));
    }
}

static void skip_unless_calls_are_mended(void) {
#ifndef __x86_64__
    skip_because("interrupted calls are taken up again only on x86-64");
#endif
}

static int watch(int file) {
    int set = epoll_create1(0);
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, file, &(struct epoll_event){.events = EPOLLIN}) == 0);
    return set;
}

static void *wait_by_number(void *file) {
    struct epoll_event event;
    CHECK(syscall(SYS_epoll_pwait, watch(*(int *)file), &event, 1, -1, NULL, 0) == 1);
    return NULL;
}

SCENARIO(a_pause_shows_as_no_signal_child_or_failed_call, "--share") {
    skip_unless_calls_are_mended();
    int ends[2];
    pthread_t waiter;
    signal(SIGCHLD, count_signal);
    signal(SIGCONT, count_signal);
    CHECK(pipe(ends) == 0 && pthread_create(&waiter, NULL, wait_by_number, &ends[0]) == 0);
    pause_often(8);
    CHECK(write(ends[1], "", 1) == 1 && pthread_join(waiter, NULL) == 0);
    CHECK(signal_count == 0 && waitpid(-1, NULL, WNOHANG) == -1);
}

static atomic_int timeout_count;

static long read_clock_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *wait_with_timeouts(void *file) {
    struct epoll_event event;
    int set = watch(*(int *)file);
    for (int found = 0; found == 0; timeout_count++) {
        long start_us = read_clock_us();
        found = timeout_count % 2 == 0 ? epoll_wait(set, &event, 1, 100)
                                       : epoll_pwait(set, &event, 1, 100, NULL);
        CHECK(found == 1 || (found == 0 && read_clock_us() - start_us >= 100000));
    }
    return NULL;
}

/* It would not end if each pause began the timeout afresh. */
SCENARIO(a_timed_wait_for_events_neither_fails_nor_ends_early, "--share") {
    int ends[2];
    pthread_t waiter;
    CHECK(pipe(ends) == 0 && pthread_create(&waiter, NULL, wait_with_timeouts, &ends[0]) == 0);
    while (timeout_count < 2) {
        pause_often(1);
    }
    CHECK(write(ends[1], "", 1) == 1 && pthread_join(waiter, NULL) == 0);
}

SCENARIO(a_wait_for_events_still_ends_for_a_signal_or_an_error, "--share") {
    struct epoll_event event;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    signal(SIGUSR1, count_signal);
    CHECK(sigprocmask(SIG_BLOCK, &all, &before) == 0 && raise(SIGUSR1) == 0);
    CHECK(epoll_pwait(epoll_create1(0), &event, 1, -1, &before) == -1 && errno == EINTR);
    CHECK(signal_count == 1 && epoll_wait(-1, &event, 1, -1) == -1 && errno == EBADF);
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
    CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 64 * KIB) > 0);
    CHECK(pthread_create(&writer, NULL, write_too_much, &ends[1]) == 0);
    CHECK(read(ends[0], text, sizeof text) == sizeof text);
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", writer_id);
    CHECK_REACHES(read_number(text, "") == SYS_write, 1);
    load_shared(SIZE / 4, 1);
    for (size_t left = MIB - sizeof text; left > 0; left -= sizeof text) {
        CHECK(read(ends[0], text, sizeof text) == sizeof text);
    }
    CHECK(pthread_join(writer, NULL) == 0);
}

static char *map_message(void) {
    char *message =
        mmap(NULL, MESSAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(message != MAP_FAILED);
    return message;
}

static void *send_in_each_way(void *context) {
    int file = *(int *)context;
    char *message = map_message();
    fill((uint64_t *)message, MESSAGE_BYTES, 1);
    struct iovec parts[] = {{message, 5},
                            {message + 5, 5 * MIB},
                            {NULL, 0},
                            {message + 5 + 5 * MIB, MESSAGE_BYTES - 5 - 5 * MIB}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    while (!is_over) {
        CHECK(write(file, message, MESSAGE_BYTES) == MESSAGE_BYTES);
        CHECK(writev(file, parts, COUNT_OF(parts)) == MESSAGE_BYTES);
        CHECK(send(file, message, MESSAGE_BYTES, MSG_NOSIGNAL) == MESSAGE_BYTES);
        CHECK(sendmsg(file, &header, 0) == MESSAGE_BYTES);
    }
    close(file);
    return NULL;
}

static void *receive_all(void *context) {
    int file = *(int *)context;
    char *message = map_message();
    for (ssize_t size; (size = recv(file, message, MESSAGE_BYTES, MSG_WAITALL)) != 0;) {
        CHECK(size == MESSAGE_BYTES && holds((uint64_t *)message, MESSAGE_BYTES, 1));
    }
    return NULL;
}

/* Both ends are paused, each in a process of its own. */
SCENARIO(a_transfer_that_is_running_is_not_cut_short, "--share") {
    skip_unless_calls_are_mended();
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = fork();
    close(ends[child == 0]);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, child == 0 ? receive_all : send_in_each_way,
                         &ends[child != 0]) == 0);
    pause_often(24);
    is_over = true;
    CHECK(pthread_join(thread, NULL) == 0);
    if (child != 0) {
        await_success(child);
    }
}

static void *read_endless_sources(void *unused) {
    char *message = map_message();
    int zeros = open("/dev/zero", O_RDONLY);
    while (!is_over) {
        CHECK(getrandom(message, MESSAGE_BYTES / 4, 0) == MESSAGE_BYTES / 4);
        CHECK(!is_zero(message + MESSAGE_BYTES / 4 - 64, 64));
        CHECK(read(zeros, message, MESSAGE_BYTES) == MESSAGE_BYTES &&
              is_zero(message, MESSAGE_BYTES));
    }
    return unused;
}

SCENARIO(a_read_of_zeros_or_random_bytes_is_not_cut_short, "--share") {
    skip_unless_calls_are_mended();
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, read_endless_sources, NULL) == 0);
    pause_often(12);
    is_over = true;
    CHECK(pthread_join(reader, NULL) == 0);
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
    const uint64_t *block = load(SIZE, 1);
    CHECK_REACHES(inode_at(getpid(), block + SIZE / 8 - 1) != 0, 1);
    await_success(sender);
    CHECK(signal_count == SIGNAL_COUNT);
    kill_peer(other);
}

static void *wait_for_user_signal(void *wanted) {
    CHECK(sigwaitinfo(wanted, NULL) == SIGUSR1);
    return NULL;
}

static void signal_while_paused(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    int file = open(path, O_RDONLY);
    for (char text[64] = ""; pread(file, text, sizeof text - 1, 0) > 0;) {
        if (strstr(text, ") t ") != NULL) {
            kill(process, SIGWINCH);
        }
    }
    _exit(0);
}

/* Not in the first thread, which would block its signals meanwhile. */
static void *pause_when_told(void *file) {
    CHECK(read(*(int *)file, &(char){0}, 1) == 1);
    pause_often(24);
    return NULL;
}

SCENARIO(an_ignored_signal_ends_no_call_in_a_pause, "--share") {
    skip_unless_calls_are_mended();
    int ends[2];
    pthread_t pauser;
    pthread_t waiters[16];
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    CHECK(sigprocmask(SIG_BLOCK, &wanted, NULL) == 0 && pipe(ends) == 0);
    pid_t parent = getpid();
    peer sender = {fork(), NULL};
    if (sender.id == 0) {
        signal_while_paused(parent);
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        CHECK(pthread_create(&waiters[i], NULL, wait_for_user_signal, &wanted) == 0);
    }
    CHECK(pthread_create(&pauser, NULL, pause_when_told, &ends[0]) == 0);
    CHECK(write(ends[1], "", 1) == 1 && pthread_join(pauser, NULL) == 0);
    kill_peer(sender);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        CHECK(pthread_kill(waiters[i], SIGUSR1) == 0 && pthread_join(waiters[i], NULL) == 0);
    }
}
