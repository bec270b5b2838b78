/* Processes that come and go, and are folded without asking. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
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

static void end_first_thread(void) {
    load(SIZE, 1);
    CHECK(thread_count() == 2);
    pthread_exit(NULL);
}

SCENARIO(the_thread_ends_with_the_program, "--share") {
    run_in_child(end_first_thread);
}

static void check_alone(void) {
    CHECK(thread_count() == 1);
}

SCENARIO(a_fork_starts_no_thread_where_there_was_none, "--share") {
    run_in_child(check_alone);
    check_alone();
}

SCENARIO(folding_goes_on_after_a_fork_with_no_further_request, "--share") {
    uint64_t *block = reserve(SIZE);
    pid_t child = fork();
    fill(block, SIZE, 1);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    CHECK(setgid(getgid()) == 0 && thread_count() == 2);
    await_fold(getpid(), block);
    await_fold(child, block);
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

/* Six workers of 48 MiB, each of which starts once the others are folded, if they are to be. */
SCENARIO(_crowd, "") {
    peer workers[6];
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = start_peer(4 * SIZE, 1);
        for (size_t j = 0; i > 0 && j <= i && getenv("TENURE_PRIVATE_SHARE") != NULL; j++) {
            await_fold(workers[j].id, workers[j].block + 3 * SIZE / 8);
        }
    }
}
