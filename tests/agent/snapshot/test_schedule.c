#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agent/snapshot/schedule.h"

#define MS TN_NS_PER_MS
#define SECONDS TN_NS_PER_SECOND
#define HOURS (3600 * SECONDS)

typedef struct outcome {
    unsigned count;
    uint64_t cost_ns;
    uint64_t seen_bytes; /* What the last snapshot saw of the blocks. */
} outcome;

/* A process has `small_bytes` throughout, and blocks beside them. */
static outcome live(uint64_t length_ns, uint64_t small_bytes, uint64_t (*blocks)(uint64_t age_ns)) {
    tn_schedule schedule = {0};
    outcome result = {0};
    for (uint64_t age_ns = 0; age_ns <= length_ns; age_ns += tn_schedule_get_look_ns(&schedule)) {
        if (tn_schedule_is_due(&schedule, HOURS + age_ns, small_bytes + blocks(age_ns),
                               small_bytes)) {
            uint64_t cost_ns = small_bytes / TN_MIB * TN_SEARCH_NS_PER_MIB;
            tn_schedule_charge(&schedule, cost_ns);
            result = (outcome){result.count + 1, result.cost_ns + cost_ns, blocks(age_ns)};
        }
    }
    return result;
}

static uint64_t leak(uint64_t age_ns) {
    return age_ns / MS * 10 * TN_KIB;
}

static uint64_t leak_after_a_day(uint64_t age_ns) {
    return leak(tn_excess(age_ns, 24 * HOURS));
}

static uint64_t fill_and_leak_slowly(uint64_t age_ns) {
    return leak(tn_min(age_ns, 100 * SECONDS)) + age_ns / SECONDS * 10 * TN_KIB;
}

static uint64_t load_and_trickle(uint64_t age_ns) {
    return (age_ns < 5 * SECONDS ? 0 : 100 * TN_MIB) + age_ns / SECONDS * 20 * TN_KIB;
}

static uint64_t gather_for_each_epoch(uint64_t age_ns) {
    return leak(age_ns % (60 * SECONDS));
}

static uint64_t load_and_serve(uint64_t age_ns) {
    return age_ns < 2 * SECONDS    ? age_ns / MS * 512 * TN_KIB
           : age_ns < 10 * SECONDS ? TN_GIB
                                   : TN_GIB + age_ns / (500 * MS) % 2 * 300 * TN_MIB;
}

static void a_leak_has_been_seen_whenever_it_ends(void **state) {
    (void)state;
    for (uint64_t age_ns = SECONDS; age_ns < HOURS; age_ns += age_ns / 10) {
        assert_true(live(age_ns, 8 * TN_MIB, leak).seen_bytes >= leak(age_ns) / 3);
    }
    for (uint64_t age_ns = 12 * SECONDS; age_ns < HOURS; age_ns += age_ns / 10) {
        assert_true(live(age_ns, 200 * TN_MIB, leak).seen_bytes >= leak(age_ns) / 4);
    }
}

static void a_late_leak_is_followed_at_its_own_pace(void **state) {
    (void)state;
    outcome result = live(24 * HOURS + 120 * SECONDS, 50 * TN_MIB, leak_after_a_day);
    assert_true(result.seen_bytes >= leak(120 * SECONDS) / 3);
}

static void a_slow_leak_is_seen_after_a_fast_climb(void **state) {
    (void)state;
    outcome result = live(10 * HOURS, 50 * TN_MIB, fill_and_leak_slowly);
    assert_true(result.seen_bytes >= fill_and_leak_slowly(8 * HOURS));
}

static void a_worker_that_leaks_a_little_is_seen_in_minutes(void **state) {
    (void)state;
    for (uint64_t age_ns = 90 * SECONDS; age_ns < HOURS; age_ns += age_ns / 10) {
        outcome result = live(age_ns, 30 * TN_MIB, load_and_trickle);
        assert_true(result.seen_bytes >= load_and_trickle(age_ns / 3));
    }
}

static void an_hour_costs_under_a_hundredth(void **state) {
    (void)state;
    for (uint64_t small_bytes = 8 * TN_MIB; small_bytes <= TN_GIB; small_bytes *= 2) {
        assert_in_range(live(HOURS, small_bytes, leak).cost_ns, 1, HOURS / 100);
        assert_in_range(live(HOURS, small_bytes, gather_for_each_epoch).cost_ns, 1, HOURS / 100);
    }
}

static void a_steady_service_gets_none(void **state) {
    (void)state;
    assert_int_equal(live(30 * HOURS, 200 * TN_MIB, load_and_serve).count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_has_been_seen_whenever_it_ends),
        cmocka_unit_test(a_late_leak_is_followed_at_its_own_pace),
        cmocka_unit_test(a_slow_leak_is_seen_after_a_fast_climb),
        cmocka_unit_test(a_worker_that_leaks_a_little_is_seen_in_minutes),
        cmocka_unit_test(an_hour_costs_under_a_hundredth),
        cmocka_unit_test(a_steady_service_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
