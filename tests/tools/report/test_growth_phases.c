/* The verdict on climbs that stop: loading, caches, and leaks in one phase. */
#include "judging.h"

static void weights_are_level_once_the_program_has_worked_with_them(void **state) {
    (void)state;
    begin(7);
    keep_blocks(synthetic_call(&run, 7, "/x/site-packages/torch/a.py", "load"), 100, 20000);
    synthetic_pass(&run, 1500000, true);
    finish_and_report();
    assert_int_equal(report.outcome, TN_NOT_GROWING);
    assert_int_equal(report.levelled.count, 1);
    assert_int_equal(report.levelled.items->level, 100 * TN_MIB);
}

static void a_program_that_only_loads_is_in_doubt_and_does_not_pass_the_gate(void **state) {
    (void)state;
    begin(1);
    keep_blocks(synthetic_call(&run, 7, "/x/site-packages/torch/serialization.py", "load"), 100,
                200000);
    synthetic_pass(&run, 60000000, false);
    finish_and_report();
    assert_int_equal(report.outcome, TN_CANNOT_TELL);
    assert_int_equal(report.doubt, TN_DOUBT_LOADING);
    assert_int_equal(tn_report_gate(&report, UINT64_MAX), TN_CANNOT_TELL);
}

static void a_server_that_keeps_what_it_loads_for_each_request_is_growing(void **state) {
    (void)state;
    begin(1);
    uint32_t stack = synthetic_call(&run, 7, "/x/site-packages/numpy/lib/npyio.py", "load");
    for (int request = 0; request < 40; request++) {
        keep_blocks(stack, 1, 10000);
        synthetic_pass(&run, 300000, false);
    }
    finish_and_report();
    assert_int_equal(report.outcome, TN_GROWING);
}

static void a_cache_whose_hits_allocate_nothing_levels_off_in_time(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    for (uint32_t missing = 50; missing > 0; missing--) {
        synthetic_pass(&run, 100000 * 50 / missing, true);
        keep_blocks(stack, 1, 0);
    }
    synthetic_pass(&run, 20000000, true);
    finish_and_report();
    assert_int_equal(report.outcome, TN_NOT_GROWING);
}

/* The program uses a fiftieth of a core, which is too little to count as work. */
static void a_climb_that_stops_under_the_same_light_load_leaves_doubt(void **state) {
    (void)state;
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        uint32_t stack = begin(7);
        for (int step = 0; step < 200; step++) {
            keep_blocks(stack, step < 100, 0);
            synthetic_pass(&run, 1000, step < 100 || goes_on);
            synthetic_pass(&run, 49000, false);
        }
        finish_and_report();
        assert_int_equal(report.outcome, goes_on ? TN_CANNOT_TELL : TN_GROWING);
        assert_int_equal(report.doubt, goes_on ? TN_DOUBT_PAUSED : TN_DOUBT_NONE);
    }
}

static void parts_that_are_gathered_and_released_are_no_leak(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    synthetic_block parts[100];
    for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
        parts[i] = synthetic_allocate(&run, stack, TN_MIB);
        synthetic_pass(&run, 5000, true);
    }
    for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
        synthetic_free(&run, parts[i]);
    }
    synthetic_pass(&run, 2000000, true);
    finish_and_report();
    assert_int_equal(report.growing.count, 0);
}

static void growth_that_is_released_at_the_end_says_so(void **state) {
    (void)state;
    for (int releases = 0; releases < 2; releases++) {
        uint32_t stack = begin(7);
        synthetic_block parts[100];
        for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
            parts[i] = synthetic_allocate(&run, stack, TN_MIB);
            synthetic_pass(&run, 5000, true);
        }
        for (size_t i = 0; releases && i < TN_COUNT_OF(parts); i++) {
            synthetic_free(&run, parts[i]);
        }
        finish_and_report();
        assert_int_equal(report.growing.count, 1);
        assert_int_equal(verdict_says("was released just before the end"), releases);
    }
}

static void a_leak_in_one_phase_leaves_doubt_whatever_work_follows(void **state) {
    (void)state;
    static const uint32_t later_counts[] = {60, 200, 1000};
    for (size_t i = 0; i < 2 * TN_COUNT_OF(later_counts); i++) {
        uint32_t stack = begin(7);
        uint32_t model = i % 2 == 0 ? stack : synthetic_stack(&run, 8, NULL, 0);
        for (uint32_t step = 0; step < 100 + later_counts[i / 2]; step++) {
            keep_blocks(stack, step < 100, 0);
            work(model, 20000);
        }
        finish_and_report();
        assert_int_equal(report.outcome, TN_CANNOT_TELL);
        assert_int_equal(report.doubt, TN_DOUBT_PHASE);
        assert_int_equal(line_of(report.doubtful.items), 7);
        assert_int_equal(report.doubtful.items->level, 100 * TN_MIB);
        assert_in_range(report.doubtful.items->level_per_minute / TN_MIB, 2400, 3600);
        assert_true(verdict_says("rose steadily until other work began"));
    }
}

/* Small objects are reported in batches, and the last is only partly full. */
static void a_leak_in_one_phase_leaves_doubt_however_few_batches_show_it(void **state) {
    (void)state;
    for (uint32_t batch_count = 6; batch_count < 20; batch_count++) {
        for (uint32_t last_count = 1; last_count < 8; last_count++) {
            uint32_t stack = begin(7);
            for (uint32_t i = 0; i < batch_count; i++) {
                keep_blocks(stack, 8, 0);
                synthetic_pass(&run, 100000, true);
            }
            keep_blocks(stack, last_count, 0);
            synthetic_pass(&run, 4000000, true);
            finish_and_report();
            assert_int_equal(report.doubt, TN_DOUBT_PHASE);
        }
    }
}

static void tear_down_does_not_pass_for_a_caches_evictions(void **state) {
    (void)state;
    for (int evicts = 0; evicts < 2; evicts++) {
        uint32_t stack = begin(7);
        uint32_t model = synthetic_stack(&run, 8, NULL, 0);
        synthetic_block slots[100] = {0};
        for (size_t step = 0; step < (size_t)3 * TN_COUNT_OF(slots); step++) {
            synthetic_block *slot = &slots[step % TN_COUNT_OF(slots)];
            if (evicts || slot->address == 0) {
                synthetic_block old = *slot;
                *slot = synthetic_allocate(&run, stack, TN_MIB);
                synthetic_free(&run, old);
            }
            work(model, 20000);
        }
        for (size_t i = 0; i < TN_COUNT_OF(slots); i++) {
            synthetic_free(&run, slots[i]);
        }
        finish_and_report();
        assert_int_equal(report.outcome, evicts ? TN_NOT_GROWING : TN_CANNOT_TELL);
    }
}

static void a_fast_climb_beside_temporaries_of_its_own_size_is_not_loading(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    for (int step = 0; step < 1000; step++) {
        synthetic_block temporary = synthetic_allocate(&run, stack, TN_MIB);
        keep_blocks(stack, step < 300, 0);
        synthetic_free(&run, temporary);
        synthetic_pass(&run, 3000, true);
    }
    finish_and_report();
    assert_int_equal(report.doubt, TN_DOUBT_PHASE);
}

static void a_climb_with_no_other_work_is_loading_only_if_it_is_fast(void **state) {
    (void)state;
    for (uint64_t pause_us = 2000; pause_us <= 20000; pause_us *= 10) {
        keep_blocks(begin(7), 500, pause_us);
        synthetic_pass(&run, 1000 * pause_us, true);
        finish_and_report();
        assert_int_equal(report.outcome, pause_us == 2000 ? TN_NOT_GROWING : TN_CANNOT_TELL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_level_once_the_program_has_worked_with_them),
        cmocka_unit_test(a_program_that_only_loads_is_in_doubt_and_does_not_pass_the_gate),
        cmocka_unit_test(a_server_that_keeps_what_it_loads_for_each_request_is_growing),
        cmocka_unit_test(a_cache_whose_hits_allocate_nothing_levels_off_in_time),
        cmocka_unit_test(a_climb_that_stops_under_the_same_light_load_leaves_doubt),
        cmocka_unit_test(parts_that_are_gathered_and_released_are_no_leak),
        cmocka_unit_test(growth_that_is_released_at_the_end_says_so),
        cmocka_unit_test(a_leak_in_one_phase_leaves_doubt_whatever_work_follows),
        cmocka_unit_test(a_leak_in_one_phase_leaves_doubt_however_few_batches_show_it),
        cmocka_unit_test(tear_down_does_not_pass_for_a_caches_evictions),
        cmocka_unit_test(a_fast_climb_beside_temporaries_of_its_own_size_is_not_loading),
        cmocka_unit_test(a_climb_with_no_other_work_is_loading_only_if_it_is_fast),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
