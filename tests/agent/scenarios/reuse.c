/* Held memory follows live memory. Each bound lies well between the right figure and what a pool
 * without the cure would hold. */
#include <stdlib.h>

#include "scenario.h"

SCENARIO(arrays_of_random_size_hold_about_the_largest, "") {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        free(take(sizeof(float) * 2000 * random_between(&seed, 1500, 2500)));
    }
    CHECK_BELOW(peak_resident_mib(), 20 + 12);
}

SCENARIO(ever_larger_blocks_hold_about_the_current_one, "") {
    for (size_t size_bytes = MIB; size_bytes <= 48 * MIB; size_bytes += 300 * KIB) {
        free(take(size_bytes));
    }
    CHECK_BELOW(peak_resident_mib(), 48 + 12);
}

SCENARIO(small_survivors_do_not_block_a_large_request_that_fits, "--limit 72M") {
    void *survivors[16];
    for (size_t at = 0; at < COUNT_OF(survivors); at++) {
        free(take(64 * MIB));
        survivors[at] = take(256 * KIB);
    }
    free(take(64 * MIB));
    CHECK_BELOW(peak_resident_mib(), 72 + 16);
    for (size_t at = 0; at < COUNT_OF(survivors); at++) {
        CHECK(has_stamp(survivors[at], 256 * KIB, 0));
        free(survivors[at]);
    }
}

SCENARIO(free_pages_between_live_blocks_serve_a_larger_one, "--keep forever") {
    void *blocks[16];
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = take(at % 2 == 0 ? 8 * MIB : 2 * MIB);
    }
    for (size_t at = 0; at < COUNT_OF(blocks); at += 2) {
        free(blocks[at]);
    }
    free(take(48 * MIB));
    CHECK_BELOW(peak_resident_mib(), 80 + 24);
    for (size_t at = 1; at < COUNT_OF(blocks); at += 2) {
        CHECK(has_stamp(blocks[at], 2 * MIB, 0));
        free(blocks[at]);
    }
}

SCENARIO(a_phase_of_small_blocks_is_not_held_through_a_phase_of_large_ones, "") {
    static void *blocks[96 * MIB / (60 * KIB)];
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = take(60 * KIB);
    }
    /* glibc gives back only the top of its heap by itself, and this pins the top. */
    void *pin = take(60 * KIB);
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        free(blocks[at]);
    }
    for (size_t at = 0; at < 12; at++) {
        blocks[at] = take(8 * MIB);
    }
    CHECK_BELOW(resident_mib(), 96 + 48);
    free(pin);
}

/* Grows each buffer in turn, as appending to it would. */
static void grow_in_steps(size_t buffer_count, size_t final_bytes) {
    const size_t step_bytes = 256 * KIB;
    char *buffers[2] = {NULL, NULL};
    for (size_t size_bytes = 0; size_bytes < final_bytes; size_bytes += step_bytes) {
        for (unsigned at = 0; at < buffer_count; at++) {
            char *grown = realloc(buffers[at], size_bytes + step_bytes);
            CHECK(grown != NULL);
            stamp(grown + size_bytes, step_bytes, at + (unsigned)(size_bytes / (4 * KIB)));
            buffers[at] = grown;
        }
    }
    for (unsigned at = 0; at < buffer_count; at++) {
        CHECK(has_stamp(buffers[at], final_bytes, at));
        free(buffers[at]);
    }
}

SCENARIO(a_growing_buffer_is_not_held_twice, "") {
    grow_in_steps(1, 64 * MIB);
    CHECK_BELOW(peak_resident_mib(), 64 + 20);
}

SCENARIO(two_buffers_growing_in_turn_are_not_held_twice, "") {
    grow_in_steps(2, 64 * MIB);
    CHECK_BELOW(peak_resident_mib(), 128 + 32);
}

SCENARIO(small_allocations_alone_cost_little_memory_and_no_thread, "") {
    for (size_t size_bytes = 1; size_bytes < 64 * KIB; size_bytes += 7) {
        free(take(size_bytes));
    }
    CHECK_BELOW(resident_mib(), 6);
    CHECK(thread_count() == 1);
}
