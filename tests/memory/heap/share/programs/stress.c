/* stress SEED FOLDED_MIB asks|waits: runs workers until they have had that much folded.
 *
 * Each worker's threads write to its blocks and globals, by stores and by read(), check that the
 * writes last, and undo them, so that the blocks are equal to the other workers' most of the time.
 * They also resize, drop and replace blocks, and fork. Meanwhile this process kills workers, and
 * the helpers that pause them. Workers that "ask" call tn_heap_share at moments that are not safe
 * at all, so only the barrier stands between them and a lost write. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "weights.h"

enum {
    WORKER_COUNT = 3,
    WRITER_COUNT = 2,
    BLOCK_COUNT = 16, /* For each writer. */
    WRITE_COUNT = 4,  /* At a time. */
    GLOBAL_WORDS = 1 << 18,
    LOST_STATUS = 3
};

typedef struct tally {
    _Atomic long folded_kib;
    _Atomic long write_count;
} tally;

typedef struct writer {
    uint64_t random;
    unsigned first_model;
    atomic_uint due_count; /* Blocks to replace, so that there is more to fold. */
    uint64_t *blocks[BLOCK_COUNT];
    uint64_t *globals;
} writer;

static tally *counts;
static bool asks;
static uint64_t *constant;
static uint64_t all_globals[WRITER_COUNT][GLOBAL_WORDS];

static void expect(bool is_right, const char *what) {
    if (!is_right) {
        fprintf(stderr, "wrong bytes: %s\n", what);
        _exit(LOST_STATUS);
    }
}

static size_t size_of(unsigned model) {
    return (model % 4 == 0 ? 2 * MIB : 0) + (1 + model % 7) * 128 * KIB;
}

static void write_and_undo(writer *own, const int ends[2]) {
    size_t first = random_between(&own->random, 0, BLOCK_COUNT - WRITE_COUNT);
    size_t indices[WRITE_COUNT];
    uint64_t token = own->random ^ (uint64_t)getpid();
    for (size_t i = 0; i < WRITE_COUNT; i++) {
        /* Few pages, or the block would soon count as written and leave its copy. */
        indices[i] = random_between(&own->random, 16, 2 * KIB);
        volatile uint64_t *word = own->blocks[first + i] + indices[i];
        expect(*word == weight_at(own->first_model + first + i, indices[i]), "a stranger's write");
        if (i == 0) {
            CHECK(write(ends[1], &token, sizeof token) == sizeof token);
            CHECK(read(ends[0], (void *)word, sizeof token) == sizeof token);
        } else {
            *word = token;
        }
    }
    volatile uint64_t *global = own->globals + GLOBAL_WORDS / 2;
    *global = token;
    usleep(1);
    expect(*global == token, "a store to a global was lost");
    *global = weight_at(own->first_model, GLOBAL_WORDS / 2);
    for (size_t i = 0; i < WRITE_COUNT; i++) {
        volatile uint64_t *word = own->blocks[first + i] + indices[i];
        expect(*word == token, i == 0 ? "a read() was lost" : "a store was lost");
        *word = weight_at(own->first_model + first + i, indices[i]);
    }
    counts->write_count += WRITE_COUNT;
}

static void check_in_child(uint64_t *block, unsigned model) {
    pid_t child = fork();
    if (child == 0) {
        expect(holds(block, size_of(model), model), "in a child");
        memset(block, 1, size_of(model));
        _exit(0);
    }
    await_success(child);
}

static void renew(writer *own) {
    size_t index = random_between(&own->random, 0, BLOCK_COUNT - 1);
    unsigned model = own->first_model + index;
    size_t size = size_of(model);
    uint64_t *block = own->blocks[index];
    size_t choice = random_between(&own->random, 0, 99);
    counts->folded_kib += inode_at(getpid(), block) != 0 ? (long)(size / KIB) : 0;
    if (choice == 0) {
        check_in_child(block, model);
    }
    expect(holds(block, size, model), "in a whole block");
    if (choice == 1) {
        CHECK(madvise(block, size, MADV_DONTNEED) == 0);
        expect(is_zero(block, size), "after MADV_DONTNEED");
    } else if (choice < 40) {
        size_t other_size = choice % 2 == 0 ? size / 2 : 2 * size;
        block = realloc(block, other_size);
        expect(block != NULL && holds(block, size / 2, model), "after realloc");
    }
    free(block);
    block = calloc(1, size);
    expect(block != NULL && is_zero(block, size), "from calloc");
    fill(block, size, model);
    own->blocks[index] = block;
}

static void *write_for_ever(void *context) {
    writer *own = context;
    int ends[2];
    CHECK(pipe(ends) == 0);
    prctl(PR_SET_TIMERSLACK, 100000L);
    fill(own->globals, sizeof all_globals[0], own->first_model);
    for (unsigned i = 0; i < BLOCK_COUNT; i++) {
        own->blocks[i] = load(size_of(own->first_model + i), own->first_model + i);
    }
    for (unsigned turn = 1;; turn++) {
        write_and_undo(own, ends);
        unsigned due_count = atomic_exchange(&own->due_count, 0) + (turn % 1024 == 0);
        for (unsigned i = 0; i < due_count; i++) {
            renew(own);
        }
    }
    return NULL;
}

static void *read_for_ever(void *unused) {
    for (;;) {
        expect(holds(constant, MIB, 1000), "in a block that nobody writes");
        usleep(2000);
    }
    return unused;
}

static pid_t start_worker(uint64_t seed) {
    pid_t worker = fork();
    if (worker != 0) {
        CHECK(worker > 0);
        return worker;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    static writer writers[WRITER_COUNT];
    pthread_t thread;
    constant = load(MIB, 1000);
    CHECK(pthread_create(&thread, NULL, read_for_ever, NULL) == 0);
    for (unsigned i = 0; i < WRITER_COUNT; i++) {
        writers[i] = (writer){.random = seed * WRITER_COUNT + i + 1,
                              .first_model = i * BLOCK_COUNT,
                              .globals = all_globals[i]};
        CHECK(pthread_create(&thread, NULL, write_for_ever, &writers[i]) == 0);
    }
    for (;;) {
        sleep_ms(asks ? 10 : 1000);
        if (asks) {
            share_now();
        }
        for (unsigned i = 0; asks && i < WRITER_COUNT; i++) {
            writers[i].due_count = BLOCK_COUNT / 2;
        }
    }
}

/* The worker's helper is the tracer of its threads. */
static bool kill_helper(pid_t worker) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", worker);
    long helper = read_number(path, "TracerPid:");
    snprintf(path, sizeof path, "/proc/%ld/comm", helper);
    FILE *stream = helper > 0 ? fopen(path, "r") : NULL;
    char name[32] = "";
    if (stream != NULL) {
        (void)!fgets(name, sizeof name, stream);
        fclose(stream);
    }
    return strcmp(name, "tenure-pause\n") == 0 && kill((pid_t)helper, SIGKILL) == 0;
}

int main(int count, char **arguments) {
    CHECK(count == 4);
    uint64_t random = strtoull(arguments[1], NULL, 10) + 1;
    long goal_kib = strtol(arguments[2], NULL, 10) * (long)KIB;
    asks = strcmp(arguments[3], "asks") == 0;
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t workers[WORKER_COUNT];
    for (size_t i = 0; i < WORKER_COUNT; i++) {
        workers[i] = start_worker(random_between(&random, 0, GIB));
    }
    long worker_kills = 0;
    long helper_kills = 0;
    for (int status = 0; counts->folded_kib < goal_kib; usleep(1000)) {
        if (waitpid(-1, &status, WNOHANG) > 0) {
            return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
        }
        pid_t *worker = &workers[random_between(&random, 0, WORKER_COUNT - 1)];
        /* Paced by the work and not by the clock, so that a slow machine gets through too. */
        long due_count = counts->folded_kib / (long)(2 * KIB);
        helper_kills += helper_kills < due_count && kill_helper(*worker);
        if (worker_kills < due_count / 12) {
            CHECK(kill(*worker, SIGKILL) == 0 && waitpid(*worker, &status, 0) == *worker);
            if (WIFEXITED(status) || WTERMSIG(status) != SIGKILL) {
                return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
            }
            *worker = start_worker(random_between(&random, 0, GIB));
            worker_kills++;
        }
    }
    printf("%ld writes, %ld workers killed, %ld helpers killed\n", (long)counts->write_count,
           worker_kills, helper_kills);
    return EXIT_SUCCESS;
}
