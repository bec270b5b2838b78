/* Mistakes with malloc's large blocks, and right uses that look like them. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

/* NOLINTBEGIN(clang-analyzer-*,bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): on purpose. */

enum {
    SIZE = 100000,
    HANDLED_STATUS = 42
};

static volatile char sink;

static char *make_block(size_t size) {
    return malloc(size); /* at: allocate */
}

static char *make_freed_block(void) {
    char *block = make_block(SIZE);
    free(block); /* at: release */
    for (int i = 0; i < 100; i++) {
        free(make_block(SIZE));
    }
    return block;
}

static void write_past_the_end(void) {
    make_block(SIZE)[SIZE] = 1; /* at: write_past_the_end */
}

static void read_past_the_end(void) {
    sink = make_block(SIZE)[SIZE]; /* at: read_past_the_end */
}

static void read_before_the_start(void) {
    sink = make_block(1 << 20)[-1]; /* at: read_before_the_start */
}

static void read_after_free(void) {
    sink = make_freed_block()[8]; /* at: read_after_free */
}

static void read_after_realloc(void) {
    char *block = make_block(2 * SIZE);
    REQUIRE(realloc(block, SIZE) != NULL);
    sink = block[0]; /* at: read_after_realloc */
}

static void free_twice(void) {
    free(make_freed_block()); /* at: free_twice */
}

static void free_the_middle(void) {
    free(make_block(SIZE) + 24); /* at: free_the_middle */
}

static void write_one_byte_over(void) {
    char *block = make_block(SIZE + 1);
    block[SIZE + 1] = 0;
    free(block); /* at: write_one_byte_over */
}

static void write_one_byte_over_and_keep(void) {
    make_block(SIZE + 1)[SIZE + 1] = 0;
}

static void leave(int number) {
    _exit(number == SIGSEGV ? HANDLED_STATUS : 1);
}

static void handle_with_signal(void) {
    REQUIRE(signal(SIGSEGV, leave) == SIG_DFL && signal(SIGSEGV, leave) == leave);
    read_after_free();
}

static void handle_on_a_small_stack(void) {
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 6144;
    char *pages = mmap(NULL, 65536 + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(pages + 65536, size, PROT_READ | PROT_WRITE) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = pages + 65536, .ss_size = size}, NULL) == 0);
    struct sigaction action = {.sa_handler = leave, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    read_after_free();
}

static void return_at_once(int number) {
    (void)number;
}

static void handle_once(void) {
    struct sigaction action = {.sa_handler = return_at_once, .sa_flags = (int)SA_RESETHAND};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    read_after_free();
}

static void crash_elsewhere(void) {
    sink = *(char *volatile)(uintptr_t)8;
}

static void send_the_signal(void) {
    raise(SIGSEGV);
}

static void unprotect(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)context;
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

/* As a garbage collector does. */
static void catch_own_faults(void) {
    struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    REQUIRE(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_sigaction == unprotect);
    char *block = valloc(SIZE);
    REQUIRE(mprotect(block, SIZE, PROT_NONE) == 0);
    block[0] = 1;
    free(block);
}

static void use_the_whole_family(void) {
    char *block = calloc(1, SIZE + 1);
    REQUIRE(block[0] == 0 && block[SIZE] == 0 && (uintptr_t)block % 16 == 0);
    memset(block, 7, malloc_usable_size(block));
    const size_t sizes[] = {20 << 20, 9 << 20, SIZE, 100, SIZE};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        block = realloc(block, sizes[i]);
        REQUIRE(block[0] == 7 && block[99] == 7);
        block[sizes[i] - 1] = 7;
    }
    free(block);
    for (size_t alignment = 32; alignment <= 1 << 22; alignment *= 2) {
        block = memalign(alignment, SIZE + 1);
        REQUIRE((uintptr_t)block % alignment == 0);
        block[0] = block[SIZE] = 1;
        free(block);
    }
}

static void *churn(void *unused) {
    for (int i = 0; i < 1500; i++) {
        free(make_block(SIZE));
    }
    return unused;
}

static void fork_beside_threads(void) {
    pthread_t thread;
    char *inherited = make_block(SIZE);
    REQUIRE(pthread_create(&thread, NULL, churn, NULL) == 0);
    for (int i = 0; i < 20; i++) {
        int status = 0;
        if (fork() == 0) {
            free(inherited);
            free(make_block(SIZE));
            _exit(0);
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    pthread_join(thread, NULL);
}

/* More than could each have guard pages; the program must still be able to map. */
static void keep_many_blocks(void) {
    for (int i = 0; i < 35000; i++) {
        char *block = calloc(1, 65536);
        REQUIRE(block != NULL && block[0] == 0);
    }
    for (int i = 0; i < 20000; i++) {
        REQUIRE(mmap(NULL, 1, i % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    }
    free(make_block(SIZE));
}

/* More than the quarantine's addresses. */
static void outlast_the_quarantine(void) {
    for (int i = 0; i < 2000; i++) {
        char *block = calloc(1, 64 << 20);
        REQUIRE(block != NULL && block[0] == 0);
        block[0] = 1;
        free(block);
    }
    REQUIRE(malloc((size_t)1 << 62) == NULL);
}

int main(int count, char **arguments) {
    static const named_case cases[] = {
        CASE(write_past_the_end),
        CASE(read_past_the_end),
        CASE(read_before_the_start),
        CASE(read_after_free),
        CASE(read_after_realloc),
        CASE(free_twice),
        CASE(free_the_middle),
        CASE(write_one_byte_over),
        CASE(write_one_byte_over_and_keep),
        CASE(handle_with_signal),
        CASE(handle_on_a_small_stack),
        CASE(handle_once),
        CASE(crash_elsewhere),
        CASE(send_the_signal),
        CASE(catch_own_faults),
        CASE(use_the_whole_family),
        CASE(fork_beside_threads),
        CASE(keep_many_blocks),
        CASE(outlast_the_quarantine),
        {0},
    };
    return run_case(cases, arguments[count > 0]);
}

/* NOLINTEND(clang-analyzer-*,bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */
