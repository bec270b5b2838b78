/* The verdict on workers and helpers, and on a process as a whole. */
#include "judging.h"

static void workers_that_leak_on_one_line_are_one_finding(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    for (int worker = 0; worker < 40; worker++) {
        synthetic_spawn(&run, "worker");
    }
    for (int step = 0; step < 30; step++) {
        for (run.current = 1; run.current <= 30; run.current++) {
            keep_blocks(stack, 1, 1000);
        }
    }
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
    assert_int_equal(report.growing.items->process_count, 30);
    assert_int_equal(report.growing.items->level, 900 * TN_MIB);
}

static void helpers_that_build_a_result_and_exit_are_no_leak(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    for (int task = 0; task < 50; task++) {
        synthetic_spawn(&run, "task");
        synthetic_block parts[30];
        for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
            parts[i] = synthetic_allocate(&run, stack, TN_MIB);
            synthetic_pass(&run, 10000, true);
        }
        for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
            synthetic_free(&run, parts[i]);
        }
        synthetic_mark(&run, TN_RECORD_END);
    }
    finish_and_report();
    assert_int_equal(report.outcome, TN_NOT_GROWING);
    assert_int_equal(report.at_peak.live_bytes, 30 * TN_MIB);
}

static void recycled_workers_leak_and_are_not_summed(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    for (int worker = 0; worker < 50; worker++) {
        synthetic_spawn(&run, "worker");
        keep_blocks(stack, 30, 10000);
        synthetic_mark(&run, TN_RECORD_END);
    }
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
    assert_int_equal(report.growing.items->level, 30 * TN_MIB);
    assert_int_equal(report.growing.items->other_process_count, 49);
}

/* Memory outside the pool gains 1 MiB a sample until `level_from`, under 20 MiB of noise. */
static tn_outcome judge_outside(uint32_t level_from, uint64_t seed) {
    synthetic_begin(&run, path, seed);
    for (uint32_t sample = 0; sample < 3000; sample++) {
        run.processes->outside_bytes =
            (300 + tn_min(sample, level_from) + synthetic_random(&run, 0, 20)) * TN_MIB;
        synthetic_pass(&run, 100000, true);
    }
    finish_and_report();
    return report.outcome;
}

static void memory_that_no_line_explains_leaves_doubt_if_it_climbs_to_the_end(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        assert_int_equal(judge_outside(0, seed), TN_NOT_GROWING);
        assert_int_equal(judge_outside(1500, seed), TN_NOT_GROWING);
        assert_int_equal(judge_outside(3000, seed), TN_CANNOT_TELL);
        assert_int_equal(report.doubt, TN_DOUBT_UNEXPLAINED);
        assert_in_range(report.doubtful.items->level_per_minute / TN_MIB, 580, 620);
    }
}

static void the_split_and_the_owners_add_up_at_the_peak(void **state) {
    (void)state;
    uint32_t small = begin(7);
    uint32_t first = synthetic_stack(&run, 9, "/x/site-packages/torch/a.py", 1);
    uint32_t second = synthetic_stack(&run, 9, "/x/site-packages/torch/b.py", 2);
    synthetic_allocate(&run, small, 30 * TN_MIB);
    synthetic_block blocks[] = {synthetic_allocate(&run, first, 20 * TN_MIB),
                                synthetic_allocate(&run, second, 25 * TN_MIB)};
    synthetic_pass(&run, 200000, true);
    synthetic_free(&run, blocks[0]);
    synthetic_free(&run, blocks[1]);
    synthetic_pass(&run, 200000, true);
    finish_and_report();
    const uint64_t peak[TN_ROW_COUNT] = {[TN_ROW_BLOCKS] = 75 * TN_MIB,
                                         [TN_ROW_CACHED] = 8 * TN_MIB,
                                         [TN_ROW_STRANDED] = TN_MIB,
                                         [TN_ROW_UNEXPLAINED] = 150 * TN_MIB};
    assert_memory_equal(report.at_peak.row_bytes, peak, sizeof peak);
    assert_int_equal(report.at_peak.resident_bytes, 234 * TN_MIB);
    assert_int_equal(report.at_end.live_bytes, 30 * TN_MIB);
    assert_int_equal(report.at_end.resident_bytes, 189 * TN_MIB);
    const tn_owner *owners = report.peak_holders.owners;
    assert_int_equal(report.peak_holders.owner_count, 2);
    assert_int_equal(owners[0].total.size_bytes, 45 * TN_MIB);
    assert_int_equal(owners[0].stacks[0].size_bytes, 25 * TN_MIB);
    assert_int_equal(owners[1].total.size_bytes, 30 * TN_MIB);
}

static void a_young_worker_may_hold_what_an_older_one_levelled_off_at(void **state) {
    (void)state;
    for (uint32_t young_count = 20; young_count <= 40; young_count += 20) {
        uint32_t stack = begin(7);
        synthetic_spawn(&run, "python worker.py");
        keep_blocks(stack, 20, 1000);
        synthetic_pass(&run, 3000000, true);
        synthetic_spawn(&run, "python worker.py");
        keep_blocks(stack, young_count, 4000);
        synthetic_pass(&run, 300000, true);
        finish_and_report();
        assert_int_equal(report.outcome, young_count == 20 ? TN_NOT_GROWING : TN_CANNOT_TELL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_that_leak_on_one_line_are_one_finding),
        cmocka_unit_test(helpers_that_build_a_result_and_exit_are_no_leak),
        cmocka_unit_test(recycled_workers_leak_and_are_not_summed),
        cmocka_unit_test(memory_that_no_line_explains_leaves_doubt_if_it_climbs_to_the_end),
        cmocka_unit_test(the_split_and_the_owners_add_up_at_the_peak),
        cmocka_unit_test(a_young_worker_may_hold_what_an_older_one_levelled_off_at),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
