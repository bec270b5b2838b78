#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agent/snapshot/schedule.h"

static unsigned count_snapshots(uint64_t seconds, uint64_t (*live_bytes)(uint64_t look)) {
    tn_schedule schedule = {0};
    unsigned count = 0;
    for (uint64_t look = 0; look * TN_SCHEDULE_LOOK_NS <= seconds * TN_NS_PER_SECOND; look++) {
        count += tn_schedule_is_due(&schedule, 1 + look * TN_SCHEDULE_LOOK_NS, live_bytes(look));
    }
    return count;
}

static uint64_t leak(uint64_t look) {
    return 100 * TN_MIB + look * TN_MIB;
}

static uint64_t load_and_serve(uint64_t look) {
    return look < 4 ? look * 100 * TN_MIB : TN_GIB + look % 3 * 300 * TN_MIB;
}

static void a_leak_gets_a_snapshot_each_time_its_age_doubles(void **state) {
    (void)state;
    assert_int_equal(count_snapshots(9, leak), 0);
    assert_int_equal(count_snapshots(10, leak), 1);
    assert_int_equal(count_snapshots(640, leak), 7);
    assert_int_equal(count_snapshots(5120 + 10 * 3600, leak), 20);
}

static void a_steady_service_gets_none(void **state) {
    (void)state;
    assert_int_equal(count_snapshots(100000, load_and_serve), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_gets_a_snapshot_each_time_its_age_doubles),
        cmocka_unit_test(a_steady_service_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
