/* Living beside the C library's own locks and settings. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static atomic_bool should_stop;

/* getline grows its buffer with the stream locked. */
static void *read_long_lines(void *stream) {
    while (!should_stop) {
        char *line = NULL;
        size_t capacity = 0;
        CHECK(fseek(stream, 0, SEEK_SET) == 0 && getline(&line, &capacity, stream) > 0);
        free(line);
    }
    return NULL;
}

/* This waits for each stream with the list of streams locked, which fork needs too. */
static void *flush_all_streams(void *unused) {
    while (!should_stop) {
        CHECK(fflush(NULL) == 0);
    }
    return unused;
}

SCENARIO(fork_does_not_deadlock_with_threads_in_stdio, "") {
    static char text[300 * KIB];
    FILE *stream = tmpfile();
    CHECK(stream != NULL && fwrite(memset(text, 'x', sizeof text), sizeof text, 1, stream) == 1);
    CHECK(fflush(stream) == 0);
    pthread_t threads[2];
    CHECK(pthread_create(&threads[0], NULL, read_long_lines, stream) == 0);
    CHECK(pthread_create(&threads[1], NULL, flush_all_streams, NULL) == 0);
    for (int round = 0; round < 100; round++) {
        pid_t child = fork();
        if (child == 0) {
            _exit(EXIT_SUCCESS);
        }
        await_success(child);
    }
    should_stop = true;
    CHECK(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
}

SCENARIO(a_program_that_turns_trimming_off_keeps_glibcs_heap, "--keep forever") {
    if (getenv("TENURE_SMALL") == NULL) {
        CHECK(setenv("TENURE_SMALL", "0", 1) == 0);
        execl("/proc/self/exe", "scenarios", __func__, (char *)NULL);
    }
    CHECK(mallopt(M_TRIM_THRESHOLD, -1) == 1);
    static void *blocks[1024];
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = take(32 * KIB);
    }
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        free(blocks[at]);
    }
    free(reserve(64 * MIB));
    CHECK(resident_mib() >= 32);
}

static size_t count_bytes_in_use(void) {
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();
#else
    struct mallinfo info = mallinfo();
#endif
    return (size_t)info.uordblks + (size_t)info.hblkhd;
}

SCENARIO(mallinfo_counts_large_blocks, "") {
    size_t before_bytes = count_bytes_in_use();
    void *block = reserve(8 * MIB);
    CHECK(count_bytes_in_use() == before_bytes + 8 * MIB);
    free(block);
    CHECK(count_bytes_in_use() < before_bytes + MIB);
}

/* As ctypes.CDLL("libc.so.6") finds it. */
static void *find_in_glibc(const char *name) {
    return dlsym(dlopen("libc.so.6", RTLD_NOW), name);
}

SCENARIO(glibcs_own_malloc_trim_empties_the_pool, "--keep forever") {
    int (*trim)(size_t) = find_in_glibc("malloc_trim");
    free(take(64 * MIB));
    CHECK(trim(0) == 1);
    CHECK_BELOW(resident_mib(), 8);
}

SCENARIO(glibcs_own_mallinfo_counts_a_block_once, "") {
    struct mallinfo (*describe)(void) = find_in_glibc("mallinfo");
    int before_bytes = describe().hblkhd;
    void *block = reserve(8 * MIB);
    CHECK((size_t)(describe().hblkhd - before_bytes) == 8 * MIB);
    free(block);
}
