/* The quick unwinder, against libgcc's. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>

#include "base/stacks/stack.h"
#include "base/stacks/unwind.h"
#include "support/test.h"

#define FRAME __attribute__((noinline)) static

typedef struct outcome {
    bool was_quick;
    bool agrees;
    size_t count;
} outcome;

static const void *limit;
static size_t capacity;
static outcome last;
static volatile size_t sink;

FRAME bool unwind_quickly(uintptr_t *addresses, size_t *out_count) {
    bool was_quick =
        tn_unwind_quickly(__builtin_frame_address(0), addresses, capacity, limit, out_count);
    sink++; /* A tail call would give the frame up. */
    return was_quick;
}

/* Twice, to compare both a fresh step and a remembered one. The first addresses are those of the
 * two calls here. */
FRAME void compare(void) {
    last = (outcome){true, true, 0};
    for (int i = 0; i < 2; i++) {
        uintptr_t slow[256];
        uintptr_t quick[256];
        size_t count = 0;
        last.count = tn_stack_capture(slow, capacity, limit);
        last.was_quick &= unwind_quickly(quick, &count);
        last.agrees &=
            count == last.count && memcmp(slow + 1, quick + 1, (count - 1) * sizeof *slow) == 0;
    }
}

FRAME void descend(unsigned depth);

FRAME void with_alloca(unsigned depth) {
    volatile char *bytes = alloca(depth * 24 + 1);
    bytes[0] = 1;
    descend(depth);
    sink += (size_t)bytes[0];
}

FRAME void with_a_large_frame(unsigned depth) {
    volatile char bytes[70000];
    bytes[depth] = 1;
    descend(depth);
    sink += (size_t)bytes[depth];
}

static int order(const void *depth, const void *same) {
    (void)same;
    descend(*(const unsigned *)depth);
    return 0;
}

FRAME void descend(unsigned depth) {
    unsigned pair[] = {depth - 1, depth - 1};
    if (depth == 0) {
        compare();
    } else if (depth % 3 == 0) {
        with_alloca(depth - 1);
    } else if (depth % 3 == 1) {
        with_a_large_frame(depth - 1);
    } else {
        qsort(pair, 2, sizeof *pair, order);
    }
    sink++;
}

static int reset(void **state) {
    (void)state;
    limit = NULL;
    capacity = 256;
    return 0;
}

static void assert_quick_and_right(size_t least_count) {
#ifndef __x86_64__
    print_message("only x86-64 has a quick unwinder\n");
    skip();
#endif
    assert_true(last.was_quick);
    assert_true(last.agrees);
    assert_true(last.count >= least_count);
}

static void frames_of_every_shape_give_the_same_stack(void **state) {
    (void)state;
    for (unsigned depth = 0; depth < 20; depth++) {
        descend(depth);
        assert_quick_and_right(depth + 4);
    }
}

static void *descend_in_thread(void *unused) {
    descend(4);
    return unused;
}

static void a_threads_stack_ends_where_it_should(void **state) {
    (void)state;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, descend_in_thread, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_quick_and_right(8);
}

static void both_stop_at_the_capacity_and_at_the_limit(void **state) {
    (void)state;
    capacity = 5;
    descend(9);
    assert_quick_and_right(5);
    assert_int_equal(last.count, 5);
    capacity = 256;
    limit = __builtin_frame_address(0);
    descend(1);
    assert_quick_and_right(4);
    assert_int_equal(last.count, 4);
}

static void on_signal(int number) {
    (void)number;
    compare();
}

static void a_signals_frame_and_an_unloading_take_the_slow_way(void **state) {
    (void)state;
    assert_int_equal(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL), 0);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_false(last.was_quick);
    tn_unwind_begin_unload();
    descend(2);
    assert_false(last.was_quick);
    tn_unwind_end_unload();
    descend(2);
    assert_quick_and_right(4);
}

/* Last, since the other tests need libgcc's stacks from tn_stack_capture. */
static void capturing_with_the_cache_gives_the_same_stack(void **state) {
    (void)state;
    uintptr_t stacks[2][64];
    size_t counts[2];
    for (volatile int i = 0; i < 2; i++) {
        counts[i] = tn_stack_capture(stacks[i], 64, NULL);
        tn_stack_use_cache();
    }
    assert_int_equal(counts[0], counts[1]);
    assert_memory_equal(stacks[0], stacks[1], counts[0] * sizeof(uintptr_t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(frames_of_every_shape_give_the_same_stack, reset),
        cmocka_unit_test_setup(a_threads_stack_ends_where_it_should, reset),
        cmocka_unit_test_setup(both_stop_at_the_capacity_and_at_the_limit, reset),
        cmocka_unit_test_setup(a_signals_frame_and_an_unloading_take_the_slow_way, reset),
        cmocka_unit_test(capturing_with_the_cache_gives_the_same_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
