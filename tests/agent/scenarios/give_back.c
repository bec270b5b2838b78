/* When freed memory returns to the system. How soon is a matter for the benchmarks. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static void free_and_fall_silent(void) {
    free(take(64 * MIB));
    CHECK_FALLS_BELOW(resident_mib(), 12);
    CHECK_FALLS_BELOW(thread_count(), 2);
}

SCENARIO(idle_memory_goes_back_with_no_further_call_and_the_thread_ends, "") {
    free_and_fall_silent();
}

SCENARIO(idle_memory_goes_back_after_every_burst, "--keep 50ms") {
    for (int burst = 0; burst < 3; burst++) {
        free_and_fall_silent();
    }
}

SCENARIO(idle_memory_goes_back_in_a_forked_child_and_then_in_its_parent, "--keep 200ms") {
    free(take(16 * MIB));
    run_in_child(free_and_fall_silent);
    free_and_fall_silent();
}

SCENARIO(idle_memory_goes_back_while_a_little_is_in_constant_use, "--keep 200ms") {
    free(take(64 * MIB));
    for (int round = 0; round < 3000 && resident_mib() >= 16; round++) {
        free(take(MIB));
        sleep_ms(10);
    }
    CHECK_BELOW(resident_mib(), 16);
}

SCENARIO(keep_zero_gives_back_in_free_with_no_thread, "--keep 0") {
    free(take(64 * MIB));
    CHECK_BELOW(resident_mib(), 8);
    CHECK(thread_count() == 1);
}

SCENARIO(keep_forever_holds_the_cache_with_no_thread, "--keep forever") {
    free(take(32 * MIB));
    CHECK(resident_mib() >= 30 && thread_count() == 1);
}

SCENARIO(a_long_keep_outlasts_the_default_and_does_not_delay_exit, "--keep 1h") {
    free(take(32 * MIB));
    sleep_ms(2000);
    CHECK(resident_mib() >= 30);
}

SCENARIO(malloc_trim_empties_the_pool, "--keep forever") {
    void *live = take(MIB);
    free(take(64 * MIB));
    CHECK(malloc_trim(0) == 1);
    CHECK_BELOW(resident_mib(), 8);
    CHECK(has_stamp(live, MIB, 0));
    free(live);
}

/* Fills 96 MiB with blocks and frees all but one in each huge page or so. */
enum {
    BLOCK_BYTES = 128 * 1024,
    SURVIVOR_STRIDE = 16
};
static void *blocks[768];

static void leave_survivors(void) {
    for (unsigned at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = memset(reserve(BLOCK_BYTES), 1, BLOCK_BYTES);
        stamp(blocks[at], BLOCK_BYTES, at);
    }
    for (unsigned at = 0; at < COUNT_OF(blocks); at++) {
        if (at % SURVIVOR_STRIDE != 0) {
            free(blocks[at]);
        }
    }
    CHECK_FALLS_BELOW(resident_mib(), 24);
}

SCENARIO(small_survivors_do_not_pin_the_free_memory_around_them, "--keep 100ms") {
    leave_survivors();
    for (unsigned at = 0; at < COUNT_OF(blocks); at += SURVIVOR_STRIDE) {
        CHECK(has_stamp(blocks[at], BLOCK_BYTES, at));
    }
}

static uint64_t read_entry(const char *path, uint64_t index) {
    uint64_t entry = 0;
    int file = open(path, O_RDONLY);
    if (file < 0 || pread(file, &entry, sizeof entry, (off_t)(index * sizeof entry)) <= 0) {
        skip_because("this user may not read the kernel's page flags");
    }
    close(file);
    return entry;
}

static long survivors_on_huge_pages(void) {
    long count = 0;
    for (unsigned at = 0; at < COUNT_OF(blocks); at += SURVIVOR_STRIDE) {
        uint64_t page = (uintptr_t)blocks[at] / (uintptr_t)getpagesize();
        uint64_t frame = read_entry("/proc/self/pagemap", page) & ((UINT64_C(1) << 55) - 1);
        if (frame == 0) {
            skip_because("this user may not see physical addresses");
        }
        count += (long)(read_entry("/proc/kpageflags", frame) >> KPF_THP & 1);
    }
    return count;
}

/* The resident size falls as soon as part of a huge page is unmapped, but the system has the
 * memory only once the page is split. */
SCENARIO(memory_around_survivors_really_returns_to_the_system, "--keep 100ms") {
    leave_survivors();
    CHECK_FALLS_BELOW(survivors_on_huge_pages(), 12);
}
