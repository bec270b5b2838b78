/* Limits on address space and on the number of mappings. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "churn.h"
#include "scenario.h"

static void *return_argument(void *argument) {
    return argument;
}

static void check_a_thread_can_start(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, return_argument, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void set_limit(int resource, size_t size_bytes) {
    CHECK(setrlimit(resource, &(struct rlimit){size_bytes, size_bytes}) == 0);
}

/* All of this works under glibc with a limit of 1 GiB. */
static void work_under_one_gib(void) {
    churn state = {.largest_bytes = 8 * MIB};
    churn_run(&state, 100);
    CHECK(malloc(2 * GIB) == NULL);
    churn_run(&state, 100);
    check_a_thread_can_start();
    churn_finish(&state);
    CHECK(state.refusal_count == 0);
    for (size_t size_bytes = 400 * MIB; size_bytes <= 700 * MIB; size_bytes += 100 * MIB) {
        free(reserve(size_bytes));
    }
}

SCENARIO(a_program_runs_under_an_address_space_limit, "") {
    set_limit(RLIMIT_AS, GIB);
    work_under_one_gib();
}

SCENARIO(a_program_runs_under_a_data_limit, "") {
    set_limit(RLIMIT_DATA, GIB);
    work_under_one_gib();
}

SCENARIO(an_address_space_limit_may_be_set_after_the_pool_is_in_use, "") {
    void *block = take(8 * MIB);
    set_limit(RLIMIT_AS, GIB);
    check_a_thread_can_start();
    work_under_one_gib();
    free(block);
}

SCENARIO(freed_address_space_is_the_programs_again_under_a_limit, "--keep 0") {
    set_limit(RLIMIT_AS, GIB);
    free(reserve(600 * MIB));
    CHECK(mmap(NULL, 600 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void *filling[8192];

/* Takes blocks into every `stride`th slot until one is refused, and gives their pages' MiB. */
static long fill_up(size_t size_bytes, size_t stride) {
    size_t count = 0;
    while (count * stride < COUNT_OF(filling) &&
           (filling[count * stride] = malloc(size_bytes)) != NULL) {
        count++;
    }
    size_t page_bytes = (size_t)getpagesize();
    return (long)(count * ((size_bytes + page_bytes - 1) / page_bytes * page_bytes) / MIB);
}

static void free_every(size_t stride) {
    for (size_t at = 0; at < COUNT_OF(filling); at += stride) {
        free(filling[at]);
        filling[at] = NULL;
    }
}

static void use_nearly_all_of(int resource) {
    static const size_t sizes[] = {20000000, 3000000, 300000, 150 * MIB};
    set_limit(resource, 1000 * MIB);
    for (size_t at = 0; at < COUNT_OF(sizes); at++) {
        CHECK_BELOW(1000 - fill_up(sizes[at], 1), 50 + (long)(sizes[at] / MIB));
        free_every(1);
    }
    CHECK(fill_up(2000 * MIB, 1) == 0); /* Costs nothing afterwards. */
    char *block = NULL;
    size_t size_bytes = 0;
    for (char *grown; (grown = realloc(block, size_bytes + 10 * MIB)) != NULL;
         size_bytes += 10 * MIB) {
        block = grown;
        stamp(block + size_bytes, 4 * KIB, (unsigned)(size_bytes / MIB));
    }
    CHECK_BELOW(1000 - (long)(size_bytes / MIB), 50);
    for (size_t at = 0; at < size_bytes; at += 10 * MIB) {
        CHECK(has_stamp(block + at, 4 * KIB, (unsigned)(at / MIB)));
    }
    CHECK(malloc_usable_size(block) >= size_bytes);
    free(block);
}

SCENARIO(nearly_all_of_an_address_space_limit_can_be_used, "") {
    use_nearly_all_of(RLIMIT_AS);
}

SCENARIO(nearly_all_of_a_data_limit_can_be_used, "") {
    use_nearly_all_of(RLIMIT_DATA);
}

SCENARIO(gaps_between_blocks_do_not_use_up_an_address_space_limit, "") {
    set_limit(RLIMIT_AS, 1000 * MIB);
    fill_up(20 * MIB, 1);
    free_every(2);
    CHECK(fill_up(25 * MIB, 2) > 400);
}

/* Small objects have, or are left, a little over 16 MiB of the limit. */
SCENARIO(blocks_past_the_pools_share_of_addresses_count_against_the_limit, "--limit 517M") {
    set_limit(RLIMIT_AS, 1000 * MIB);
    CHECK(fill_up(100 * MIB, 1) == 500);
    CHECK(realloc(filling[4], 101 * MIB) == NULL);
    free_every(1);
    CHECK(fill_up(250 * MIB, 1) == 500);
}

SCENARIO(giving_back_undoes_the_mappings_that_moves_made, "--keep forever") {
    long at_start = mapping_count();
    churn state = {.largest_bytes = 32 * MIB};
    churn_run(&state, 100);
    churn_finish(&state);
    malloc_trim(0);
    CHECK_BELOW(mapping_count() - at_start, 24);
}

static long mapping_limit(void) {
    return read_number("/proc/sys/vm/max_map_count", "");
}

/* The blocks span about 200 GiB, more huge pages than the default limit has mappings. */
SCENARIO(a_vast_pool_leaves_mappings_for_the_program, "--keep forever") {
    if (read_number("/proc/sys/vm/overcommit_memory", "") == 2) {
        skip_because("the kernel does not promise more memory than it has");
    }
    static void *blocks[6000];
    uint64_t seed = 1;
    for (int step = 0; step < 60000; step++) {
        void **slot = &blocks[random_between(&seed, 0, COUNT_OF(blocks) - 1)];
        free(*slot);
        *slot = reserve(random_between(&seed, 2 * MIB, 64 * MIB));
    }
    CHECK_BELOW(mapping_count(), mapping_limit() / 2);
    check_a_thread_can_start();
}

SCENARIO(running_out_of_mappings_loses_no_data, "--keep 0") {
    if (mapping_limit() > 300000) {
        skip_because("vm.max_map_count is too high to reach quickly");
    }
    churn state = {.largest_bytes = 8 * MIB};
    churn_run(&state, 50);

    size_t page_bytes = (size_t)getpagesize();
    size_t size_bytes = 2 * (size_t)mapping_limit() * page_bytes;
    char *stripes = mmap(NULL, size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stripes != MAP_FAILED);
    for (char *page = stripes; mprotect(page, page_bytes, PROT_READ) == 0;) {
        page += 2 * page_bytes;
    }
    churn_run(&state, 100);
    CHECK(munmap(stripes, size_bytes) == 0);

    state.refusal_count = 0;
    churn_run(&state, 50);
    churn_finish(&state);
    CHECK(state.refusal_count == 0);
}

SCENARIO(a_refused_request_leaves_no_address_space_behind, "") {
    void *block = malloc(10000 * GIB);
    if (block != NULL) {
        skip_because("the kernel promises any amount of memory");
    }
    free(take(3 * MIB));
    CHECK_BELOW(read_number("/proc/self/status", "VmSize:") >> 20, 8);
}
