/* The public offset allocator, against a map of every byte. */
#include "support/test.h"

#include "base/arithmetic.h"
#include "memory/range/allocator.h"

enum {
    CAPACITY = 20000,
    SLOT_COUNT = 600
};

static uint64_t draw(uint64_t *seed, uint64_t bound) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 33) % bound;
}

static uint64_t longest_gap(const bool *taken) {
    uint64_t longest = 0;
    for (uint64_t at = 0, length = 0; at < CAPACITY; at++) {
        length = taken[at] ? 0 : length + 1;
        longest = tn_max(longest, length);
    }
    return longest;
}

static void random_ranges_never_overlap_and_merge_again(void **state) {
    (void)state;
    static bool taken[CAPACITY];
    static uint64_t offsets[SLOT_COUNT];
    static uint64_t sizes[SLOT_COUNT];
    tn_range_allocator *allocator = NULL;
    assert_ok(tn_range_allocator_create(CAPACITY, &allocator));
    uint64_t seed = 1;
    unsigned refusal_count = 0;
    for (int step = 0; step < 40000; step++) {
        tn_range_allocator_check(allocator);
        uint64_t slot = draw(&seed, SLOT_COUNT);
        if (sizes[slot] != 0) {
            assert_ok(tn_range_free(allocator, offsets[slot]));
            memset(taken + offsets[slot], 0, sizes[slot]);
            sizes[slot] = 0;
            continue;
        }
        uint64_t size = 1 + draw(&seed, draw(&seed, 8) == 0 ? 700 : 60);
        uint64_t alignment = 1 + draw(&seed, 48);
        if (tn_range_allocate(allocator, size, alignment, &offsets[slot]) != TN_OK) {
            assert_true(longest_gap(taken) * 32 < (size + alignment) * 33);
            refusal_count++;
            continue;
        }
        assert_int_equal(offsets[slot] % alignment, 0);
        assert_true(offsets[slot] + size <= CAPACITY);
        assert_null(memchr(taken + offsets[slot], true, size));
        memset(taken + offsets[slot], true, size);
        sizes[slot] = size;
    }
    assert_true(refusal_count > 0);
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        assert_ok(sizes[slot] == 0 ? TN_OK : tn_range_free(allocator, offsets[slot]));
    }
    assert_ok(tn_range_allocate(allocator, CAPACITY, 0, &offsets[0]));
    tn_range_allocator_destroy(allocator);
}

static void the_tightest_gap_is_taken(void **state) {
    (void)state;
    const uint64_t sizes[] = {4000, 1, 1000, 1, 2000, 1};
    uint64_t offsets[TN_COUNT_OF(sizes)];
    tn_range_allocator *allocator = NULL;
    assert_ok(tn_range_allocator_create(TN_MIB, &allocator));
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        assert_ok(tn_range_allocate(allocator, sizes[i], 0, &offsets[i]));
    }
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i += 2) {
        assert_ok(tn_range_free(allocator, offsets[i]));
    }
    uint64_t offset = 0;
    assert_ok(tn_range_allocate(allocator, 1500, 0, &offset));
    assert_int_equal(offset, offsets[4]);
    tn_range_allocator_destroy(allocator);
}

static void extreme_sizes_and_alignments_do_not_overflow(void **state) {
    (void)state;
    const uint64_t top = UINT64_C(1) << 63;
    tn_range_allocator *allocator = NULL;
    uint64_t offset = 0;
    assert_status(tn_range_allocator_create(top + 1, &allocator), TN_INVALID_ARGUMENT);
    assert_ok(tn_range_allocator_create(top, &allocator));
    assert_status(tn_range_allocate(allocator, UINT64_MAX, 1, &offset), TN_OUT_OF_MEMORY);
    assert_ok(tn_range_allocate(allocator, 1, UINT64_MAX, &offset));
    assert_int_equal(offset, 0);
    assert_status(tn_range_allocate(allocator, 1, UINT64_MAX, &offset), TN_OUT_OF_MEMORY);
    assert_status(tn_range_allocate(allocator, top, top, &offset), TN_OUT_OF_MEMORY);
    assert_status(tn_range_allocate(allocator, 2, top - 1, &offset), TN_OUT_OF_MEMORY);
    assert_ok(tn_range_allocate(allocator, 1, top - 1, &offset));
    assert_int_equal(offset, top - 1);
    assert_ok(tn_range_allocate(allocator, top - 2, 1, &offset));
    assert_int_equal(offset, 1);
    tn_range_allocator_destroy(allocator);
}

static void a_second_free_and_size_zero_are_refused(void **state) {
    (void)state;
    tn_range_allocator *allocator = NULL;
    uint64_t offset = 0;
    assert_ok(tn_range_allocator_create(100, &allocator));
    assert_status(tn_range_allocate(allocator, 0, 1, &offset), TN_INVALID_ARGUMENT);
    assert_ok(tn_range_allocate(allocator, 10, 1, &offset));
    assert_status(tn_range_free(allocator, offset + 1), TN_INVALID_ARGUMENT);
    assert_ok(tn_range_free(allocator, offset));
    assert_status(tn_range_free(allocator, offset), TN_INVALID_ARGUMENT);
    assert_message_has("freed twice");
    tn_range_allocator_destroy(allocator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_ranges_never_overlap_and_merge_again),
        cmocka_unit_test(the_tightest_gap_is_taken),
        cmocka_unit_test(extreme_sizes_and_alignments_do_not_overflow),
        cmocka_unit_test(a_second_free_and_size_zero_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
