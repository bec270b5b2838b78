/* The contract of the malloc family, on both sides of the size at which the pool takes over. */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

static const size_t sizes[] = {1, 1000, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, 2 * MIB, 5 * MIB + 3};

/* Volatile, so that the compiler does not object to the calls. */
static volatile size_t impossible_sizes[] = {SIZE_MAX, SIZE_MAX - 4095, SIZE_MAX - 2 * MIB,
                                             SIZE_MAX / 2 + 1, SIZE_MAX / 4};

static void *by_calloc(size_t size_bytes) {
    return calloc(size_bytes, 1);
}

static void *by_realloc(size_t size_bytes) {
    return realloc(NULL, size_bytes);
}

static void *by_reallocarray(size_t size_bytes) {
    return reallocarray(NULL, 1, size_bytes);
}

static void *by_posix_memalign(size_t size_bytes) {
    void *block = NULL;
    errno = posix_memalign(&block, 64, size_bytes);
    return block;
}

static void *by_aligned_alloc(size_t size_bytes) {
    return aligned_alloc(128, size_bytes);
}

static void *by_memalign(size_t size_bytes) {
    return memalign(256, size_bytes);
}

static const struct {
    void *(*allocate)(size_t size_bytes);
    size_t alignment_bytes;
} family[] = {
    {malloc, 1},          {by_calloc, 1},          {by_realloc, 1},
    {by_reallocarray, 1}, {by_posix_memalign, 64}, {by_aligned_alloc, 128},
    {by_memalign, 256},   {valloc, 4096},          {pvalloc, 4096},
};

SCENARIO(every_function_gives_aligned_blocks_that_are_usable_to_the_end, "") {
    for (size_t function = 0; function < COUNT_OF(family); function++) {
        void *blocks[COUNT_OF(sizes)];
        for (unsigned at = 0; at < COUNT_OF(sizes); at++) {
            blocks[at] = family[function].allocate(sizes[at]);
            CHECK(blocks[at] != NULL);
            CHECK((uintptr_t)blocks[at] % family[function].alignment_bytes == 0);
            CHECK(malloc_usable_size(blocks[at]) >= sizes[at]);
            stamp(blocks[at], malloc_usable_size(blocks[at]), at);
        }
        for (unsigned at = 0; at < COUNT_OF(sizes); at++) {
            CHECK(has_stamp(blocks[at], malloc_usable_size(blocks[at]), at));
            free(blocks[at]);
        }
    }
}

SCENARIO(every_function_counts_against_the_limit_until_free, "--limit 12M") {
    for (size_t function = 0; function < COUNT_OF(family); function++) {
        void *block = family[function].allocate(8 * MIB);
        CHECK(block != NULL);
        errno = 0;
        CHECK(family[function].allocate(8 * MIB) == NULL && errno == ENOMEM);
        free(block);
    }
}

/* Blocks leave 256 KiB of this limit to small objects, which have a few spans already. */
SCENARIO(the_limit_counts_requested_bytes_and_keeps_room_for_small_objects, "--limit 8M") {
    free(take(1));
    size_t most_bytes = 8 * MIB - 256 * KIB - 65 * KIB;
    void *rest = take(65 * KIB);
    void *most = NULL;
    while ((most = malloc(most_bytes)) == NULL) {
        most_bytes -= 32 * KIB;
    }
    CHECK(most_bytes > 7 * MIB + 512 * KIB);
    CHECK(realloc(rest, 65 * KIB + 1) == NULL);
    CHECK(malloc(64 * KIB) == NULL);
    free(take(64 * KIB - 1));
    free(rest);
    free(most);
}

SCENARIO(impossible_sizes_are_out_of_memory, "") {
    for (size_t at = 0; at < COUNT_OF(impossible_sizes); at++) {
        for (size_t function = 0; function < COUNT_OF(family); function++) {
            errno = 0;
            CHECK(family[function].allocate(impossible_sizes[at]) == NULL && errno == ENOMEM);
        }
    }
    free(take(MIB));
}

SCENARIO(a_product_that_wraps_round_is_out_of_memory, "") {
    volatile size_t count = SIZE_MAX / MIB + 2; /* Times one MiB, this wraps to one MiB. */
    errno = 0;
    CHECK(calloc(count, MIB) == NULL && errno == ENOMEM);
    errno = 0;
    CHECK(reallocarray(NULL, count, MIB) == NULL && errno == ENOMEM);
}

SCENARIO(any_power_of_two_is_an_alignment, "") {
    void *neighbour = take(68 * KIB);
    for (size_t alignment = sizeof(void *); alignment <= 256 * MIB; alignment *= 2) {
        for (size_t at = 0; at < COUNT_OF(sizes); at++) {
            void *block = NULL;
            CHECK(posix_memalign(&block, alignment, sizes[at]) == 0);
            CHECK((uintptr_t)block % alignment == 0);
            stamp(block, sizes[at], 1);
            free(block);
        }
    }
    CHECK(has_stamp(neighbour, 68 * KIB, 0));
    free(neighbour);
}

SCENARIO(posix_memalign_refuses_a_bad_alignment_and_leaves_its_result, "") {
    static const size_t alignments[] = {0, 1, 4, 24, 3 * MIB};
    for (size_t at = 0; at < COUNT_OF(alignments); at++) {
        void *result = &result;
        CHECK(posix_memalign(&result, alignments[at], MIB) == EINVAL && result == &result);
    }
}

SCENARIO(calloc_clears_reused_memory, "--keep forever") {
    static const size_t dirty_sizes[] = {64 * KIB, 100 * KIB + 1, 2 * MIB, 5 * MIB, 49 * MIB + 7};
    for (size_t at = 0; at < COUNT_OF(dirty_sizes); at++) {
        void *neighbour = take(68 * KIB);
        free(memset(reserve(dirty_sizes[at]), 0xff, dirty_sizes[at]));
        void *block = calloc(1, dirty_sizes[at]);
        CHECK(block != NULL && is_zero(block, dirty_sizes[at]));
        CHECK(has_stamp(neighbour, 68 * KIB, 0));
        free(block);
        free(neighbour);
    }
}

SCENARIO(realloc_keeps_every_usable_byte_between_any_two_sizes, "") {
    for (size_t from = 0; from < COUNT_OF(sizes); from++) {
        for (size_t to = 0; to < COUNT_OF(sizes); to++) {
            unsigned char value = (unsigned char)(1 + from * COUNT_OF(sizes) + to);
            unsigned char *block = reserve(sizes[from]);
            size_t usable_bytes = malloc_usable_size(block);
            memset(block, value, usable_bytes);
            void *obstacle = take(64 * KIB);
            block = realloc(block, sizes[to]);
            CHECK(block != NULL);
            for (size_t at = 0; at < usable_bytes && at < sizes[to]; at++) {
                CHECK(block[at] == value);
            }
            free(block);
            free(obstacle);
        }
    }
}

SCENARIO(a_refused_realloc_leaves_the_block_as_it_was, "--limit 8M") {
    for (size_t at = 0; at < COUNT_OF(sizes); at++) {
        void *block = take(sizes[at]);
        errno = 0;
        CHECK(realloc(block, 16 * MIB) == NULL && errno == ENOMEM);
        CHECK(realloc(block, impossible_sizes[0]) == NULL);
        CHECK(has_stamp(block, sizes[at], 0));
        free(block);
    }
}

SCENARIO(realloc_is_charged_for_the_new_size_alone, "--limit 16M") {
    void *block = take(10 * MIB);
    void *obstacle = take(64 * KIB);
    block = realloc(block, 14 * MIB);
    CHECK(block != NULL && has_stamp(block, 10 * MIB, 0));
    block = realloc(block, MIB);
    CHECK(block != NULL && has_stamp(block, MIB, 0));
    free(take(14 * MIB));
    free(obstacle);
    free(block);
}

SCENARIO(realloc_to_nothing_frees_the_block, "--limit 9M") {
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc defines this. */
    free(realloc(take(8 * MIB), 0));
    free(take(8 * MIB));
}

SCENARIO(null_is_not_a_block, "") {
    free(take(MIB));
    free(NULL);
    CHECK(malloc_usable_size(NULL) == 0);
}

SCENARIO(free_leaves_errno_alone, "--keep 0") {
    void *block = take(8 * MIB);
    errno = EDOM;
    free(block);
    CHECK(errno == EDOM);
}

SCENARIO(blocks_pass_between_the_program_and_the_c_library, "") {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    CHECK(stream != NULL && fprintf(stream, "%*s", (int)(3 * MIB), "end") > 0);
    CHECK(fclose(stream) == 0 && length == 3 * MIB);

    size_t capacity_bytes = 64 * KIB;
    char *line = reserve(capacity_bytes);
    stream = fmemopen(text, length, "r");
    CHECK(stream != NULL && getline(&line, &capacity_bytes, stream) == (ssize_t)length);
    CHECK(fclose(stream) == 0 && strcmp(line, text) == 0);
    free(line);
    free(text);
}
