/* Memory that a program asks for and does not use costs as little as it does under glibc. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenario.h"

static bool kernel_grants(size_t size_bytes) {
    void *start = mmap(NULL, size_bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start != MAP_FAILED && munmap(start, size_bytes) == 0;
}

static void need_overcommit(size_t size_bytes) {
    if (!kernel_grants(size_bytes)) {
        skip_because("the kernel does not promise this much memory");
    }
}

/* On huge pages, this would take 256 MiB. */
static void use_sparsely(char *block) {
    CHECK(block != NULL);
    for (size_t at = 0; at < 2 * GIB; at += 16 * MIB) {
        block[at] = 1;
    }
    CHECK_BELOW(resident_mib(), 48);
    free(block);
}

SCENARIO(a_sparsely_used_calloc_stays_small, "") {
    need_overcommit(2 * GIB);
    use_sparsely(calloc(1, 2 * GIB));
}

SCENARIO(a_sparsely_used_malloc_stays_small, "") {
    need_overcommit(2 * GIB);
    use_sparsely(malloc(2 * GIB));
}

static void use_densely(void) {
    for (size_t size_bytes = 4 * MIB; size_bytes <= 24 * MIB; size_bytes += 4 * MIB) {
        free(memset(reserve(size_bytes), 1, size_bytes));
    }
}

SCENARIO(a_sparsely_used_block_stays_small_after_dense_ones, "") {
    need_overcommit(2 * GIB);
    use_densely();
    use_sparsely(malloc(2 * GIB));
}

/* Vectors that reserve their capacity and use one page of it. */
static void reserve_vectors(size_t count, size_t capacity_bytes) {
    need_overcommit(count * capacity_bytes);
    for (size_t at = 0; at < count; at++) {
        memset(reserve(capacity_bytes), 1, 4 * KIB);
    }
}

SCENARIO(many_small_reserved_vectors_stay_small, "") {
    reserve_vectors(512, MIB);
    CHECK_BELOW(resident_mib(), 96);
}

SCENARIO(many_large_reserved_vectors_stay_small, "") {
    reserve_vectors(128, 32 * MIB);
    CHECK_BELOW(resident_mib(), 96);
}

SCENARIO(reserved_vectors_stay_small_after_dense_blocks, "") {
    use_densely();
    reserve_vectors(512, MIB);
    reserve_vectors(128, 32 * MIB);
    CHECK_BELOW(resident_mib(), 192);
}

static void *fill(size_t size_bytes) {
    return memset(reserve(size_bytes), 1, size_bytes);
}

/* One byte in each huge page, of `count` blocks that are all reserved first. */
static void touch_sparsely(size_t count, size_t size_bytes) {
    char *blocks[256];
    for (size_t at = 0; at < count; at++) {
        blocks[at] = reserve(size_bytes);
    }
    for (size_t at = 0; at < count * size_bytes; at += 2 * MIB) {
        blocks[at / size_bytes][at % size_bytes] = 1;
    }
}

static void turn_from_dense_to_sparse(size_t count, size_t size_bytes) {
    for (int at = 0; at < 32; at++) {
        fill(8 * MIB);
    }
    touch_sparsely(count, size_bytes);
    CHECK_BELOW(resident_mib(), 256 + 64);
}

SCENARIO(many_sparse_blocks_after_dense_ones_get_few_huge_pages, "") {
    turn_from_dense_to_sparse(128, 4 * MIB);
}

SCENARIO(one_sparse_block_after_dense_ones_gets_few_huge_pages, "") {
    turn_from_dense_to_sparse(1, 256 * MIB);
}

SCENARIO(a_reserved_block_does_not_inherit_the_pages_of_one_like_it, "--keep forever") {
    free(fill(96 * MIB));
    reserve(96 * MIB);
    CHECK_BELOW(resident_mib(), 24);
}

static void reserve_after_dense_use(int warm_count, size_t size_bytes) {
    void *blocks[32];
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = fill(8 * MIB);
    }
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        free(blocks[at]);
    }
    for (int at = 0; at < warm_count; at++) {
        free(reserve(size_bytes));
    }
    for (size_t at = 0; at < 256 * MIB; at += size_bytes) {
        reserve(size_bytes);
    }
    malloc_trim(0);
    CHECK_BELOW(resident_mib(), 96);
}

SCENARIO(reserved_blocks_do_not_pile_up_on_the_cache, "--keep forever") {
    reserve_after_dense_use(0, 16 * MIB);
}

SCENARIO(reserved_blocks_do_not_pile_up_on_the_cache_of_a_warm_loop, "--keep forever") {
    reserve_after_dense_use(5000, 4 * MIB);
}

/* With the cache handed on each time, this would hold 40 times the scratch. */
static void reserve_between_uses_of_scratch(size_t count, void *(*get)(size_t), int scratch_byte) {
    for (int round = 0; round < 40; round++) {
        free(memset(reserve(16 * MIB), scratch_byte, 16 * MIB));
        for (size_t at = 0; at < count; at++) {
            CHECK(get(16 * MIB / count) != NULL);
        }
    }
    CHECK_BELOW(peak_resident_mib(), 128);
}

static void *clear(size_t size_bytes) {
    return calloc(1, size_bytes);
}

SCENARIO(reserved_blocks_do_not_keep_taking_the_cache, "") {
    reserve_between_uses_of_scratch(1, malloc, 1);
}

SCENARIO(small_reserved_blocks_do_not_keep_taking_the_cache, "") {
    reserve_between_uses_of_scratch(64, malloc, 1);
}

SCENARIO(reserved_blocks_do_not_keep_taking_a_cache_of_zeros, "") {
    reserve_between_uses_of_scratch(1, malloc, 0);
}

SCENARIO(unused_callocs_do_not_keep_taking_the_cache, "") {
    reserve_between_uses_of_scratch(1, clear, 1);
}

static long count_faults(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_minflt;
}

SCENARIO(blocks_that_are_written_late_still_come_from_the_cache, "--keep forever --no-huge-pages") {
    long warm_count = 0;
    for (int round = 0; round < 12; round++) {
        warm_count = round == 4 ? count_faults() : warm_count;
        void *blocks[24];
        size_t count = round == 0 ? COUNT_OF(blocks) / 2 : COUNT_OF(blocks);
        for (size_t at = 0; at < count; at++) {
            blocks[at] = reserve(2 * MIB);
        }
        for (size_t at = 0; at < count; at++) {
            free(memset(blocks[at], 1, 2 * MIB));
        }
    }
    CHECK_BELOW(count_faults() - warm_count, 100);
}

SCENARIO(one_unwritten_block_does_not_keep_a_loop_from_the_cache,
         "--keep forever --no-huge-pages") {
    free(fill(8 * MIB));
    reserve(8 * MIB);
    long warm_count = count_faults();
    for (int round = 0; round < 32; round++) {
        free(fill(8 * MIB));
    }
    CHECK_BELOW(count_faults() - warm_count, 5 * (8 * MIB / (size_t)getpagesize()));
}

SCENARIO(a_block_three_times_the_usual_size_gets_the_cache, "--keep forever --no-huge-pages") {
    void *blocks[] = {fill(16 * MIB), fill(16 * MIB), fill(16 * MIB)};
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        free(blocks[at]);
    }
    long warm_count = count_faults();
    fill(48 * MIB);
    CHECK_BELOW(count_faults() - warm_count, 8 * MIB / (size_t)getpagesize());
}

SCENARIO(a_block_on_fresh_pages_costs_the_cache_only_its_own_size, "--keep forever") {
    free(fill(128 * MIB));
    void *block = clear(48 * MIB);
    CHECK(block != NULL && resident_mib() > 128 - 48 - 4);
    free(block);
}

static void reuse_cache_beside(void *unused) {
    CHECK(unused != NULL);
    free(take(96 * MIB));
    CHECK_BELOW(peak_resident_mib(), 96 + 48);
    free(unused);
}

SCENARIO(the_cache_does_not_move_into_an_unused_calloc, "--keep forever") {
    free(take(96 * MIB));
    reuse_cache_beside(calloc(1, 192 * MIB));
}

SCENARIO(the_cache_does_not_move_into_a_far_larger_unused_block, "--keep forever") {
    need_overcommit(GIB);
    free(take(96 * MIB));
    reuse_cache_beside(malloc(GIB));
}

SCENARIO(calloc_does_not_touch_memory_that_was_never_used, "--keep forever") {
    for (int round = 0; round < 4; round++) {
        void *block = calloc(1, 256 * MIB);
        CHECK(block != NULL);
        free(block);
    }
    CHECK_BELOW(peak_resident_mib(), 32);
}

SCENARIO(mlockall_does_not_fill_reserved_address_space, "") {
    void *block = take(MIB);
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
        skip_because("this user may not lock the process's memory");
    }
    free(take(4 * MIB));
    CHECK_BELOW(peak_resident_mib(), 48);
    free(block);
}

SCENARIO(a_request_that_the_kernel_would_refuse_is_refused, "") {
    size_t machine_kib = (size_t)(read_number("/proc/meminfo", "MemTotal:") +
                                  read_number("/proc/meminfo", "SwapTotal:"));
    size_t size_bytes = 2 * machine_kib * KIB;
    if (kernel_grants(size_bytes)) {
        skip_because("the kernel promises more memory than it has");
    }
    CHECK(malloc(size_bytes) == NULL);
    CHECK(calloc(1, size_bytes) == NULL);
    free(take(8 * MIB));
}

static bool asks_for_huge_pages(void) {
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0) {
        skip_because("the kernel has no transparent huge pages");
    }
    void *blocks[8];
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = memset(reserve(4 * MIB), 1, 4 * MIB);
    }
    FILE *mappings = fopen("/proc/self/smaps", "r");
    CHECK(mappings != NULL);
    bool found = false;
    for (char line[512]; fgets(line, sizeof line, mappings) != NULL;) {
        found = found || (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg") != NULL);
    }
    fclose(mappings);
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        free(blocks[at]);
    }
    return found;
}

SCENARIO(densely_used_blocks_ask_for_huge_pages, "") {
    CHECK(asks_for_huge_pages());
}

SCENARIO(huge_pages_can_be_switched_off, "--no-huge-pages") {
    CHECK(!asks_for_huge_pages());
}

SCENARIO(a_sparse_block_stays_small_when_realloc_moves_it, "") {
    char *block = calloc(1, 128 * MIB);
    void *neighbour = reserve(4 * MIB);
    CHECK(block != NULL);
    block[100 * MIB] = 1;
    block = realloc(block, 256 * MIB);
    CHECK(block != NULL && block[100 * MIB] == 1 && block[100 * MIB + 1] == 0);
    CHECK_BELOW(peak_resident_mib(), 32);
    free(block);
    free(neighbour);
}
