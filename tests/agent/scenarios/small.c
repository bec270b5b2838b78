/* Small requests: the same promises as for large ones. */
#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

typedef struct object {
    struct object *next;
    size_t size_bytes;
} object;

static object *make_object(size_t size_bytes) {
    object *made = memset(reserve(size_bytes), (int)size_bytes, size_bytes);
    *made = (object){NULL, size_bytes};
    return made;
}

static void free_object(object *self) {
    const unsigned char *bytes = (unsigned char *)self;
    for (size_t at = sizeof *self; at < self->size_bytes; at += 7) {
        CHECK(bytes[at] == (unsigned char)self->size_bytes);
    }
    free(self);
}

enum {
    CHAIN_COUNT = 4096
};

/* Objects are dealt to the chains at random, so freeing a chain at a time scatters the frees. */
typedef struct chains {
    object *first[CHAIN_COUNT];
} chains;

static void fill(chains *all, size_t total_bytes, size_t most_bytes) {
    uint64_t random = 1;
    for (size_t made_bytes = 0; made_bytes < total_bytes;) {
        object *made = make_object(random_between(&random, sizeof *made, most_bytes));
        object **first = &all->first[random_between(&random, 0, CHAIN_COUNT - 1)];
        made->next = *first;
        *first = made;
        made_bytes += made->size_bytes;
    }
}

static void empty(chains *all) {
    for (size_t at = 0; at < CHAIN_COUNT; at++) {
        while (all->first[at] != NULL) {
            object *first = all->first[at];
            all->first[at] = first->next;
            free_object(first);
        }
    }
}

SCENARIO(every_small_size_is_aligned_and_wastes_at_most_an_eighth, "") {
    for (size_t size_bytes = 0; size_bytes < 64 * KIB; size_bytes++) {
        void *block = malloc(size_bytes); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
        size_t usable_bytes = malloc_usable_size(block);
        CHECK(block != NULL && (uintptr_t)block % 16 == 0 && usable_bytes % 16 == 0);
        CHECK(usable_bytes >= size_bytes && usable_bytes <= size_bytes + size_bytes / 8 + 16);
        free(block);
    }
}

SCENARIO(small_requests_take_any_alignment, "") {
    for (size_t alignment = 1; alignment <= 4 * MIB; alignment *= 2) {
        for (size_t size_bytes = 0; size_bytes < 64 * KIB; size_bytes += size_bytes / 3 + 1) {
            void *blocks[] = {memalign(alignment, size_bytes), memalign(alignment, size_bytes)};
            for (size_t at = 0; at < COUNT_OF(blocks); at++) {
                CHECK(blocks[at] != NULL && (uintptr_t)blocks[at] % alignment == 0);
                CHECK(malloc_usable_size(blocks[at]) >= size_bytes);
                free(blocks[at]);
            }
        }
    }
}

SCENARIO(small_callocs_clear_reused_memory, "") {
    for (size_t size_bytes = 16; size_bytes < 64 * KIB; size_bytes *= 2) {
        free(make_object(size_bytes));
        void *block = calloc(size_bytes, 1);
        CHECK(block != NULL && is_zero(block, size_bytes));
        free(block);
    }
}

SCENARIO(small_objects_and_large_blocks_reuse_each_others_pages, "--keep forever") {
    static chains all;
    for (int round = 0; round < 2; round++) {
        fill(&all, 128 * MIB, 1000);
        empty(&all);
        void *blocks[16];
        for (size_t at = 0; at < COUNT_OF(blocks); at++) {
            blocks[at] = memset(reserve(8 * MIB), 1, 8 * MIB);
        }
        for (size_t at = 0; at < COUNT_OF(blocks); at++) {
            free(blocks[at]);
        }
    }
    CHECK_BELOW(peak_resident_mib(), 128 + 32);
}

enum {
    SLEEPER_COUNT = 16
};
static pthread_barrier_t asleep;

static void *work_and_sleep(void *argument) {
    chains *all = argument;
    fill(all, 8 * MIB, 2000);
    empty(all);
    fill(all, 8 * MIB, 60000);
    empty(all);
    pthread_barrier_wait(&asleep);
    pause();
    return NULL;
}

SCENARIO(the_caches_of_sleeping_threads_go_back, "") {
    static chains all[SLEEPER_COUNT];
    CHECK(pthread_barrier_init(&asleep, NULL, SLEEPER_COUNT + 1) == 0);
    for (size_t at = 0; at < SLEEPER_COUNT; at++) {
        CHECK(pthread_create(&(pthread_t){0}, NULL, work_and_sleep, &all[at]) == 0);
    }
    pthread_barrier_wait(&asleep);
    CHECK_FALLS_BELOW(resident_mib(), 8);
    CHECK_FALLS_BELOW(thread_count(), SLEEPER_COUNT + 2);
}

SCENARIO(a_few_cached_objects_do_not_pin_every_span, "") {
    static chains all;
    fill(&all, 16 * MIB, 16);
    empty(&all);
    CHECK_FALLS_BELOW(resident_mib(), 8);
}

SCENARIO(malloc_trim_gives_back_small_objects, "--keep forever") {
    static chains all;
    fill(&all, 64 * MIB, 200);
    empty(&all);
    CHECK(malloc_trim(0) == 1);
    CHECK_BELOW(resident_mib(), 8);
}

static object *_Atomic mailboxes[512];
static atomic_bool should_stop;

static void *swap_objects(void *argument) {
    uint64_t random = (uintptr_t)argument;
    for (int step = 0; step < 300000 && !should_stop; step++) {
        size_t most_bytes = step % 64 == 0 ? 70 * KIB : 300;
        object *old =
            atomic_exchange(&mailboxes[random_between(&random, 0, COUNT_OF(mailboxes) - 1)],
                            make_object(random_between(&random, sizeof *old, most_bytes)));
        if (old != NULL) {
            free_object(old);
        }
    }
    return NULL;
}

static void swap_on_threads(void (*meanwhile)(void)) {
    pthread_t threads[4];
    for (uintptr_t at = 0; at < COUNT_OF(threads); at++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): a seed. */
        CHECK(pthread_create(&threads[at], NULL, swap_objects, (void *)(at + 1)) == 0);
    }
    meanwhile();
    for (size_t at = 0; at < COUNT_OF(threads); at++) {
        CHECK(pthread_join(threads[at], NULL) == 0);
    }
}

static void keep_trimming(void) {
    for (int round = 0; round < 500; round++) {
        malloc_trim(0);
    }
}

SCENARIO(objects_pass_between_threads_while_their_caches_are_emptied, "--keep 1ms") {
    swap_on_threads(keep_trimming);
}

static void use_and_trim(void) {
    static chains all;
    fill(&all, MIB, 500);
    empty(&all);
    malloc_trim(0);
}

static void keep_forking(void) {
    for (int round = 0; round < 40; round++) {
        run_in_child(use_and_trim);
    }
    should_stop = true;
}

SCENARIO(children_forked_while_threads_swap_objects_can_use_objects, "") {
    swap_on_threads(keep_forking);
}

static pthread_key_t key;

/* It asks to run again, so the last round comes after the heap's own destructor has had its last.
 */
static void allocate_at_the_end(void *round) {
    if ((char *)round - (char *)&key == PTHREAD_DESTRUCTOR_ITERATIONS) {
        free_object(make_object(20000));
    }
    pthread_setspecific(key, (char *)round + 1);
}

static void *live_briefly(void *is_early) {
    if (is_early != NULL) {
        free_object(make_object(20000));
    }
    pthread_setspecific(key, (char *)&key + 1);
    return NULL;
}

SCENARIO(threads_that_allocate_as_they_end_leave_no_cache_behind, "--keep forever") {
    CHECK(pthread_key_create(&key, allocate_at_the_end) == 0);
    for (int round = 0; round < 4000; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, live_briefly, round % 2 == 0 ? NULL : &key) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    CHECK_BELOW(resident_mib(), 8);
}

static void start_idle_thread(void) {
    static chains all;
    fill(&all, 16 * MIB, 100);
    empty(&all);
}

static int finished[2];

static void free_and_finish(void) {
    start_idle_thread();
    CHECK_FALLS_BELOW(thread_count(), 2);
    CHECK(write(finished[1], "", 1) == 1);
}

static void end_main_thread(void) {
    free_object(make_object(3000));
    CHECK(atexit(free_and_finish) == 0);
    pthread_exit(NULL);
}

SCENARIO(exit_handlers_run_to_their_end_after_the_last_thread, "--keep 10ms") {
    CHECK(pipe(finished) == 0);
    run_in_child(end_main_thread);
    close(finished[1]);
    CHECK(read(finished[0], &(char){0}, 1) == 1);
}

SCENARIO(the_thread_does_not_stop_a_program_from_dropping_privileges, "--keep 1h") {
    start_idle_thread();
    CHECK(thread_count() == 2);
    if (getuid() != 0 || prctl(PR_SET_KEEPCAPS, 1) != 0 || setuid(65534) != 0) {
        skip_because("only root can change its user");
    }
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID, 0}};
    CHECK(syscall(SYS_capset, &header, sets) == 0 && setgid(65534) == 0);
}

static void *use_and_sleep(void *out_object) {
    *(void **)out_object = reserve(1000);
    free(*(void **)out_object);
    pthread_barrier_wait(&asleep);
    pause();
    return NULL;
}

SCENARIO(the_child_of_a_raw_clone_can_start_threads_and_fork, "--keep 1h") {
    start_idle_thread();
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child != 0) {
        await_success(child);
        return;
    }
    CHECK(pthread_barrier_init(&asleep, NULL, 2) == 0);
    for (int round = 0; round < 40; round++) {
        void *ours = reserve(1000);
        void *theirs = NULL;
        uintptr_t address = (uintptr_t)ours;
        free(ours);
        CHECK(pthread_create(&(pthread_t){0}, NULL, use_and_sleep, (void *)&theirs) == 0);
        pthread_barrier_wait(&asleep);
        CHECK((uintptr_t)theirs != address);
    }
    run_in_child(use_and_trim);
    _exit(EXIT_SUCCESS);
}

SCENARIO(small_requests_are_refused_last_and_the_program_goes_on, "--limit 64M") {
    void *block = reserve(MIB);
    size_t block_count = 1;
    while (malloc(MIB) != NULL) {
        block_count++;
    }
    CHECK(block_count >= 60);
    size_t object_count = 0;
    while (malloc(1024) != NULL) {
        object_count++;
    }
    CHECK(errno == ENOMEM && object_count >= 1024 && block_count * 1024 + object_count <= 64 * KIB);
    free(block);
    CHECK(malloc(1024) != NULL);
}

SCENARIO(objects_that_are_cut_down_give_up_the_rest, "") {
    for (size_t size_bytes = 200; size_bytes < 40000; size_bytes += size_bytes / 5) {
        char *block = realloc(memset(reserve(size_bytes * 3 / 2), 7, size_bytes), size_bytes);
        CHECK(block != NULL && block[size_bytes - 1] == 7);
        CHECK(malloc_usable_size(block) <= size_bytes * 5 / 4);
        free(block);
    }
}

/* Volatile, so that the compiler does not object to the calls. */
static void (*volatile release)(void *) = free;
static void *(*volatile resize)(void *, size_t) = realloc;

static void free_twice(char *block, size_t size_bytes) {
    (void)size_bytes;
    release(block);
    release(block);
}

static void wipe_between_two_frees(char *block, size_t size_bytes) {
    release(block);
    explicit_bzero(block, size_bytes);
    release(block);
}

static void *free_on_thread(void *block) {
    release(block);
    return NULL;
}

static void free_on_two_threads(char *block, size_t size_bytes) {
    (void)size_bytes;
    pthread_t thread;
    release(block);
    CHECK(pthread_create(&thread, NULL, free_on_thread, block) == 0);
    pthread_join(thread, NULL);
}

static void free_again_after_a_trim(char *block, size_t size_bytes) {
    (void)size_bytes;
    release(block);
    malloc_trim(0);
    release(block);
}

static void resize_after_free(char *block, size_t size_bytes) {
    release(block);
    resize(block, size_bytes);
}

static void free_the_middle(char *block, size_t size_bytes) {
    release(block + size_bytes / 32 * 16);
}

static void free_a_later_object(char *block, size_t size_bytes) {
    release(block + (size_bytes < 4 * KIB ? 7 : 1) * malloc_usable_size(block));
}

static void free_the_stack(char *block, size_t size_bytes) { /* NOLINT: one signature for all. */
    (void)block;
    _Alignas(16) size_t words[8] = {0, 0, size_bytes};
    release(&words[2]);
}

SCENARIO(bad_frees_of_small_objects_stop_the_program, "") {
    void (*const mistakes[])(char *, size_t) = {
        free_twice,      free_on_two_threads, free_again_after_a_trim, resize_after_free,
        free_the_middle, free_a_later_object, free_the_stack,          wipe_between_two_frees};
    const size_t sizes[] = {48, 500, 4000, 40000};
    for (size_t at = 0; at < COUNT_OF(mistakes) * COUNT_OF(sizes); at++) {
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            size_t size_bytes = sizes[at % COUNT_OF(sizes)];
            mistakes[at / COUNT_OF(sizes)](memset(reserve(size_bytes), 1, size_bytes), size_bytes);
            _exit(EXIT_SUCCESS);
        }
        int status = 0;
        CHECK(waitpid(child, &status, 0) == child);
        CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    }
}
