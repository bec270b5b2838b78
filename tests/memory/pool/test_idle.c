/* How long idle pages wait, with the clock ticked by hand. */
#include "support/test.h"

#include "memory/pool/pool.h"

#define CACHE_BYTES (100 * TN_MIB)

static tn_idle adaptive(void) {
    return (tn_idle){
        /* So long that no real time passes in a test. */
        .tick_ns = UINT64_C(1) << 50,
        .is_adaptive = true,
        .patience_ticks = TN_IDLE_TICKS,
        .process_sleeps = true,
    };
}

/* Works, pauses until the cache goes back, and returns how many ticks that took. */
static uint32_t burst_and_pause(tn_idle *idle, uint64_t regrown_bytes) {
    tn_idle_note_growth(idle, regrown_bytes);
    tn_idle_choose_ticks(idle, CACHE_BYTES, CACHE_BYTES);
    uint32_t ticks = 1;
    while (ticks < tn_idle_choose_ticks(idle, 0, CACHE_BYTES)) {
        ticks++;
    }
    tn_idle_note_given_back(idle, CACHE_BYTES);
    return ticks;
}

static void only_the_second_refault_lengthens_the_wait(void **state) {
    (void)state;
    tn_idle idle = adaptive();
    assert_int_equal(burst_and_pause(&idle, CACHE_BYTES), TN_IDLE_TICKS);
    assert_int_equal(burst_and_pause(&idle, CACHE_BYTES), TN_IDLE_TICKS);
    assert_true(burst_and_pause(&idle, CACHE_BYTES) > TN_IDLE_TICKS);
}

static void a_late_return_forgets_the_refaults(void **state) {
    (void)state;
    tn_idle idle = adaptive();
    for (int burst = 0; burst < 3; burst++) {
        burst_and_pause(&idle, CACHE_BYTES);
    }
    idle.given_back_ns -= 100 * idle.tick_ns;
    assert_int_equal(burst_and_pause(&idle, CACHE_BYTES), TN_IDLE_TICKS);
    assert_int_equal(burst_and_pause(&idle, CACHE_BYTES), TN_IDLE_TICKS);
}

static void small_regrowth_a_computing_process_and_a_fixed_keep_never_adapt(void **state) {
    (void)state;
    tn_idle little = adaptive();
    tn_idle computing = adaptive();
    tn_idle fixed = adaptive();
    computing.process_sleeps = false;
    fixed.is_adaptive = false;
    for (int burst = 0; burst < 5; burst++) {
        assert_int_equal(burst_and_pause(&little, CACHE_BYTES / 10), TN_IDLE_TICKS);
        assert_int_equal(burst_and_pause(&computing, CACHE_BYTES), TN_IDLE_TICKS);
        assert_int_equal(burst_and_pause(&fixed, CACHE_BYTES), TN_IDLE_TICKS);
    }
}

static void a_trickle_of_work_does_not_keep_a_large_cache(void **state) {
    (void)state;
    tn_idle idle = adaptive();
    assert_true(tn_idle_choose_ticks(&idle, CACHE_BYTES / 2, CACHE_BYTES) > TN_IDLE_TICKS);
    uint32_t ticks = 0;
    for (int tick = 0; tick < TN_IDLE_TICKS; tick++) {
        ticks = tn_idle_choose_ticks(&idle, CACHE_BYTES / 50, CACHE_BYTES);
    }
    assert_int_equal(ticks, TN_IDLE_TICKS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_second_refault_lengthens_the_wait),
        cmocka_unit_test(a_late_return_forgets_the_refaults),
        cmocka_unit_test(small_regrowth_a_computing_process_and_a_fixed_keep_never_adapt),
        cmocka_unit_test(a_trickle_of_work_does_not_keep_a_large_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
