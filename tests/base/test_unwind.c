/* The quick unwinder, against libgcc's. It also runs on emulated AArch64, which has no cmocka. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/stacks/stack.h"
#include "base/stacks/unwind.h"

#define FRAME __attribute__((noinline)) static
#define CHECK(condition) check(condition, #condition, __LINE__)
#define RUN(test) run(test, #test)

typedef struct outcome {
    bool was_quick;
    bool agrees;
    size_t count;
} outcome;

static const void *limit;
static size_t capacity;
static outcome last;
static volatile size_t sink;

static void check(bool holds, const char *text, int line) {
    if (!holds) {
        printf("line %d: false: %s\n", line, text);
        exit(1);
    }
}

FRAME bool unwind_quickly(uintptr_t *addresses, size_t *out_count) {
    bool was_quick = tn_unwind_quickly(addresses, capacity, limit, out_count);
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

/* On x86-64, gcc describes this frame by expressions. */
FRAME void with_alloca_and_alignment(unsigned depth) {
    _Alignas(64) volatile char aligned[64];
    volatile char *bytes = alloca(depth + 1);
    bytes[0] = aligned[depth] = 1;
    descend(depth);
    sink += (size_t)(bytes[0] + aligned[depth]);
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
    } else if (depth % 6 == 0) {
        with_alloca_and_alignment(depth - 1);
    } else if (depth % 3 == 0) {
        with_alloca(depth - 1);
    } else if (depth % 3 == 1) {
        with_a_large_frame(depth - 1);
    } else {
        qsort(pair, 2, sizeof *pair, order);
    }
    sink++;
}

static void assert_quick_and_right(size_t least_count) {
    CHECK(last.was_quick);
    CHECK(last.agrees);
    CHECK(last.count >= least_count);
}

static void frames_of_every_shape_give_the_same_stack(void) {
    for (unsigned depth = 0; depth < 20; depth++) {
        descend(depth);
        assert_quick_and_right(depth + 4);
    }
}

static void *descend_in_thread(void *unused) {
    descend(4);
    return unused;
}

static void a_threads_stack_ends_where_it_should(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, descend_in_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    assert_quick_and_right(8);
}

FRAME void both_stop_at_the_capacity_and_at_the_limit(void) {
    capacity = 5;
    descend(9);
    assert_quick_and_right(5);
    CHECK(last.count == 5);
    capacity = 256;
    char local = 0;
    limit = &local;
    descend(1);
    limit = NULL;
    assert_quick_and_right(4);
    CHECK(last.count == 4);
}

static void on_signal(int number) {
    (void)number;
    compare();
}

static void a_signals_frame_and_an_unloading_take_the_slow_way(void) {
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
    CHECK(!last.was_quick);
    tn_unwind_begin_unload();
    descend(2);
    CHECK(!last.was_quick);
    tn_unwind_end_unload();
    descend(2);
    assert_quick_and_right(4);
}

static uintptr_t goal;

static bool is_goal(uintptr_t address) {
    return address == goal;
}

/* Finds the way up from the innermost return address, with nothing but the words of the stack. */
FRAME void follow_a_copy(void) {
    static uintptr_t words[1024];
    uintptr_t addresses[8];
    size_t count = tn_stack_capture(addresses, 8, NULL);
    const uintptr_t *start = __builtin_frame_address(0);
    tn_stack_copy copy = {(uintptr_t)start, words, (size_t)((const uintptr_t *)limit - start)};
    CHECK(count > 4 && copy.count <= sizeof words / sizeof *words);
    memcpy(words, start, copy.count * sizeof *words);
    CHECK(tn_unwind_strip(words[1]) == addresses[1]);
    goal = addresses[4];
    CHECK(tn_unwind_copy(&copy, 1, is_goal));
    for (size_t i = 2; i < copy.count; i++) {
        words[i] = 0;
    }
    CHECK(!tn_unwind_copy(&copy, 1, is_goal));
}

FRAME void nest(unsigned depth) {
    volatile char *bytes = alloca(depth * 24 + 1);
    bytes[0] = 1;
    depth == 0 ? follow_a_copy() : nest(depth - 1);
    sink += (size_t)bytes[0];
}

FRAME void a_copy_is_unwound_to_the_frame_in_which_it_ends(void) {
    uintptr_t local = 0;
    limit = &local;
    nest(2);
    limit = NULL;
}

/* Last, since the other tests need libgcc's stacks from tn_stack_capture. */
static void capturing_with_the_cache_gives_the_same_stack(void) {
    uintptr_t stacks[2][64];
    size_t counts[2];
    for (volatile int i = 0; i < 2; i++) {
        counts[i] = tn_stack_capture(stacks[i], 64, NULL);
        tn_stack_use_cache();
    }
    CHECK(counts[0] == counts[1]);
    CHECK(memcmp(stacks[0], stacks[1], counts[0] * sizeof(uintptr_t)) == 0);
}

static void run(void (*test)(void), const char *name) {
    limit = NULL;
    capacity = 256;
    test();
    printf("%s\n", name);
}

int main(void) {
    RUN(frames_of_every_shape_give_the_same_stack);
    RUN(a_threads_stack_ends_where_it_should);
    RUN(both_stop_at_the_capacity_and_at_the_limit);
    RUN(a_signals_frame_and_an_unloading_take_the_slow_way);
    RUN(a_copy_is_unwound_to_the_frame_in_which_it_ends);
    RUN(capturing_with_the_cache_gives_the_same_stack);
    return 0;
}
