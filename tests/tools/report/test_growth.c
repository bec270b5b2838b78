/* The growth verdict on imagined programs, whose clocks no load on the machine can disturb. */
#include <math.h>

#include "judging.h"

static void a_finding_has_the_bytes_and_the_rate_after_the_warm_up(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    keep_blocks(stack, 20, 1000);
    keep_blocks(stack, 600, 500000);
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
    const tn_finding *finding = report.growing.items;
    assert_int_equal(finding->level, 620 * TN_MIB);
    assert_int_equal(finding->count, 620);
    assert_true(fabs(finding->level_per_minute / TN_MIB - 120) < 0.01);
    assert_int_equal(tn_report_gate(&report, 620 * TN_MIB - 1), TN_GROWING);
    assert_int_equal(tn_report_gate(&report, 620 * TN_MIB), TN_NOT_GROWING);
}

/* An idle server's timers allocate a little. */
static void a_leak_is_growing_however_long_the_program_then_waits(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    uint32_t timer = synthetic_stack(&run, 8, NULL, 0);
    keep_blocks(stack, 100, 10000);
    for (int tick = 0; tick < 1000; tick++) {
        synthetic_block sample = synthetic_make(&run, TN_OBJECT_SMALL, timer, 16 * TN_KIB);
        synthetic_pass(&run, 100000, false);
        synthetic_free(&run, sample);
        synthetic_pass(&run, 1000000, false);
    }
    finish_and_report();
    assert_int_equal(report.outcome, TN_GROWING);
}

static void a_brief_run_is_too_short_to_pass(void **state) {
    (void)state;
    work(begin(7), 200000);
    finish_and_report();
    assert_int_equal(report.outcome, TN_CANNOT_TELL);
    assert_true(verdict_says("too short, with 200 ms of work"));
}

static void every_kind_of_memory_but_files_can_grow(void **state) {
    (void)state;
    for (tn_object_kind kind = TN_OBJECT_SMALL; kind <= TN_OBJECT_COPIED; kind++) {
        uint32_t stack = begin(7);
        for (int step = 0; step < 200; step++) {
            synthetic_make(&run, kind, stack, 16 * TN_KIB);
            synthetic_pass(&run, 10000, true);
        }
        finish_and_report();
        assert_int_equal(report.outcome, kind == TN_OBJECT_FILE ? TN_NOT_GROWING : TN_GROWING);
        assert_true(kind == TN_OBJECT_FILE || report.growing.items->kind == kind);
    }
}

static void a_line_that_gains_what_another_loses_is_no_leak(void **state) {
    (void)state;
    for (uint64_t old_mib = 1; old_mib <= 4; old_mib += 3) {
        uint32_t stack = begin(7);
        uint32_t source = synthetic_stack(&run, 8, NULL, 0);
        synthetic_block old[100];
        for (size_t i = 0; i < TN_COUNT_OF(old); i++) {
            old[i] = synthetic_allocate(&run, source, old_mib * TN_MIB);
        }
        for (size_t i = 0; i < TN_COUNT_OF(old); i++) {
            keep_blocks(stack, 1, 10000);
            synthetic_free(&run, old[i]);
        }
        finish_and_report();
        assert_int_equal(report.outcome, old_mib == 1 ? TN_NOT_GROWING : TN_GROWING);
    }
}

static void heavy_imports_do_not_hide_a_short_loop(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    uint32_t model = synthetic_stack(&run, 8, NULL, 0);
    keep_blocks(synthetic_stack(&run, 1, "<frozen importlib._bootstrap>", 241), 500, 4000);
    for (int step = 0; step < 20; step++) {
        keep_blocks(stack, 1, 0);
        work(model, 1000);
    }
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
}

static uint64_t read_frees(const tn_clock *clock, const tn_record *record) {
    (void)record;
    return clock->freed_bytes;
}

static void the_clock_is_the_callers_to_choose(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    uint32_t model = synthetic_stack(&run, 8, NULL, 0);
    for (int step = 0; step < 100; step++) {
        keep_blocks(stack, 1, 0);
        work(model, 10000);
    }
    synthetic_pass(&run, 10000000, true);
    finish_and_report();
    assert_int_equal(report.outcome, TN_CANNOT_TELL);
    tn_report by_frees;
    const tn_report_options options = {.read_clock = read_frees};
    assert_ok(tn_report_make(report.recording, &options, &by_frees));
    assert_int_equal(by_frees.outcome, TN_GROWING);
    tn_report_destroy(&by_frees);
}

static void serve(uint32_t stack, uint32_t count, uint64_t pause_us) {
    for (uint32_t i = 0; i < count; i++) {
        keep_blocks(stack, 1, pause_us);
        synthetic_count_request(&run);
    }
}

static void a_leak_per_mark_is_growing_under_any_load(void **state) {
    (void)state;
    static const uint64_t pauses_us[][3] = {
        {2000, 10000, 50000}, {50000, 2000, 30000}, {5000, 5000, 90000}};
    for (size_t i = 0; i < 2 * TN_COUNT_OF(pauses_us); i++) {
        uint32_t stack = begin(7);
        serve(stack, 300, pauses_us[i / 2][0]);
        serve(stack, 300, pauses_us[i / 2][1]);
        serve(stack, 30, pauses_us[i / 2][2]);
        synthetic_pass(&run, i % 2 * 60000000, true);
        finish_and_report();
        assert_int_equal(report.outcome, TN_GROWING);
        const tn_finding *finding = report.growing.items;
        assert_in_range(finding->level / TN_MIB, 620, 630);
        assert_true(fabs(tn_finding_per_mark(finding, finding->count_per_minute) - 1) < 0.02);
    }
}

static void marks_neither_hide_a_leak_nor_make_one_of_a_released_phase(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    keep_blocks(stack, 100, 20000);
    for (int request = 0; request < 1000; request++) {
        synthetic_count_request(&run);
    }
    finish_and_report();
    assert_int_equal(report.outcome, TN_GROWING);

    stack = begin(7);
    synthetic_block parts[100];
    for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
        parts[i] = synthetic_allocate(&run, stack, TN_MIB);
        synthetic_pass(&run, 5000, true);
        synthetic_count_request(&run);
    }
    for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
        synthetic_free(&run, parts[i]);
    }
    synthetic_pass(&run, 2000000, true);
    finish_and_report();
    assert_int_equal(report.outcome, TN_NOT_GROWING);
}

static void a_block_that_is_still_being_filled_leaves_doubt(void **state) {
    (void)state;
    for (uint64_t last_step = 30; last_step <= 100; last_step += 70) {
        synthetic_allocate(&run, begin(7), TN_GIB);
        for (uint64_t step = 0; step < 100; step++) {
            run.processes->untouched_bytes = TN_GIB - tn_min(step, last_step) * TN_MIB;
            synthetic_pass(&run, 100000, true);
        }
        finish_and_report();
        assert_int_equal(report.outcome, last_step == 100 ? TN_CANNOT_TELL : TN_NOT_GROWING);
    }
}

static void a_leak_is_growing_though_its_process_was_stalled(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    keep_blocks(stack, 30, 10000);
    synthetic_pass(&run, 10000000, false);
    keep_blocks(stack, 40, 10000);
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
}

static void imports_are_no_leak(void **state) {
    (void)state;
    begin(1);
    uint32_t loader = synthetic_stack(&run, 1, "<frozen importlib._bootstrap>", 241);
    for (int module = 0; module < 100; module++) {
        keep_blocks(loader, 1, 30000);
        run.processes->outside_bytes += 3 * TN_MIB;
    }
    finish_and_report();
    assert_int_equal(report.growing.count, 0);
}

static void events_grow_by_count_and_pass_any_bound(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    uint32_t tidy = synthetic_stack(&run, 8, NULL, 0);
    for (int step = 0; step < 200; step++) {
        synthetic_make(&run, TN_OBJECT_CL_EVENT, stack, 0);
        synthetic_free(&run, synthetic_make(&run, TN_OBJECT_CL_BUFFER, tidy, TN_GIB));
        synthetic_pass(&run, 1000, true);
    }
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
    assert_int_equal(report.growing.items->kind, TN_OBJECT_CL_EVENT);
    assert_int_equal(report.growing.items->count, 200);
    assert_int_equal(report.objects[TN_OBJECT_CL_BUFFER].left_count, 0);
    assert_int_equal(report.objects[TN_OBJECT_CL_BUFFER].peak_bytes, TN_GIB);
    assert_int_equal(report.at_peak.live_bytes, 0);
    assert_int_equal(tn_report_gate(&report, UINT64_MAX), TN_GROWING);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_has_the_bytes_and_the_rate_after_the_warm_up),
        cmocka_unit_test(a_leak_is_growing_however_long_the_program_then_waits),
        cmocka_unit_test(a_brief_run_is_too_short_to_pass),
        cmocka_unit_test(every_kind_of_memory_but_files_can_grow),
        cmocka_unit_test(a_line_that_gains_what_another_loses_is_no_leak),
        cmocka_unit_test(heavy_imports_do_not_hide_a_short_loop),
        cmocka_unit_test(the_clock_is_the_callers_to_choose),
        cmocka_unit_test(a_leak_per_mark_is_growing_under_any_load),
        cmocka_unit_test(marks_neither_hide_a_leak_nor_make_one_of_a_released_phase),
        cmocka_unit_test(a_block_that_is_still_being_filled_leaves_doubt),
        cmocka_unit_test(a_leak_is_growing_though_its_process_was_stalled),
        cmocka_unit_test(imports_are_no_leak),
        cmocka_unit_test(events_grow_by_count_and_pass_any_bound),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
