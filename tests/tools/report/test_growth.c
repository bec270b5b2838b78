/* The growth verdict on imagined programs, whose clocks no load on the machine can disturb. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "shapes.h"
#include "support/test.h"
#include "tools/report/analysis/report.h"
#include "tools/report/wording.h"

enum {
    SEED_COUNT = 40
};

static char path[] = "/tmp/tenure-growth-XXXXXX";
static synthetic run;
static tn_report report;

static void forget_report(void) {
    tn_recording *recording = report.recording;
    tn_report_destroy(&report);
    tn_recording_close(recording);
}

static void finish_and_report(void) {
    forget_report();
    synthetic_finish(&run);
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(path, &recording));
    assert_ok(tn_report_make(recording, &(tn_report_options){0}, &report));
}

static uint32_t line_of(const tn_finding *finding) {
    static tn_call_path calls;
    assert_ok(tn_sites_expand(&report.sites, finding->stack, &calls));
    return report.sites.places.items[calls.places[calls.own]].line;
}

/* One step of a model: temporaries of changing size. */
static void work(uint32_t stack, uint64_t duration_us) {
    uint64_t size_bytes = synthetic_random(&run, 20 * TN_MIB, 200 * TN_MIB);
    synthetic_block input = synthetic_allocate(&run, stack, size_bytes);
    synthetic_block output = synthetic_allocate(&run, stack, size_bytes / 2);
    synthetic_pass(&run, duration_us, true);
    synthetic_free(&run, input);
    synthetic_free(&run, output);
}

typedef enum ending {
    KILLED,
    RETURNS, /* The main function's locals go before the interpreter says that it is closing. */
    IDLES,
    TEARS_DOWN,
    ENDING_COUNT
} ending;

static void play(const shape *kind, uint32_t step_count, uint64_t seed) {
    static suspect line;
    synthetic_begin(&run, path, seed);
    uint32_t model = synthetic_stack(&run, 10, "/x/site-packages/torch/nn/linear.py", 5);
    line = (suspect){.run = &run, .stack = synthetic_stack(&run, SUSPECT_LINE, NULL, 0)};
    synthetic_pass(&run, 2000000, true);
    for (line.step_count = step_count; line.step < step_count; line.step++) {
        kind->step(&line);
        work(model, synthetic_random(&run, 5000, 30000));
    }
    ending end = (ending)(seed % ENDING_COUNT);
    synthetic_pass(&run, end == IDLES ? step_count * 30000 : 0, false);
    if (end == TEARS_DOWN) {
        synthetic_mark(&run, TN_RECORD_TEARDOWN);
    }
    for (uint32_t slot = 0; slot < MOST_SLOTS && end != KILLED; slot++) {
        synthetic_free(&run, line.slots[slot]);
    }
    synthetic_free(&run, synthetic_allocate(&run, model, 64 * TN_KIB));
    finish_and_report();
}

static void leaks_are_told_from_everything_else_in_short_and_long_runs(void **state) {
    (void)state;
    static const uint32_t step_counts[] = {6, 20, 100, 300, 2000};
    uint32_t failure_count = 0;
    for (const shape *kind = shapes; kind->name != NULL; kind++) {
        uint32_t run_count = 0;
        uint32_t wrong_count = 0;
        for (size_t i = 0; i < TN_COUNT_OF(step_counts); i++) {
            uint32_t seed_count = step_counts[i] > 300 ? 4 : SEED_COUNT;
            for (uint64_t seed = 0; seed < seed_count && step_counts[i] >= kind->least_steps;
                 seed++, run_count++) {
                play(kind, step_counts[i], seed);
                if (report.growing.count != kind->is_leak ||
                    (kind->is_leak && line_of(report.growing.items) != SUSPECT_LINE)) {
                    print_message("%s: wrong for %u steps, seed %u\n", kind->name, step_counts[i],
                                  (unsigned)seed);
                    wrong_count++;
                }
            }
        }
        failure_count += 100 * wrong_count > kind->most_wrong_percent * run_count;
    }
    assert_int_equal(failure_count, 0);
}

static uint32_t begin(uint32_t line) {
    synthetic_begin(&run, path, 1);
    return synthetic_stack(&run, line, NULL, 0);
}

static void keep_blocks(uint32_t stack, uint32_t count, uint64_t pause_us) {
    for (uint32_t i = 0; i < count; i++) {
        synthetic_allocate(&run, stack, TN_MIB);
        synthetic_pass(&run, pause_us, true);
    }
}

static bool verdict_says(const char *words) {
    tn_verdict verdict = tn_say_verdict(&report);
    return strstr(verdict.sentences[verdict.count - 1].text, words) != NULL;
}

static void a_finding_has_the_bytes_and_the_rate_after_the_warm_up(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    keep_blocks(stack, 20, 1000);
    keep_blocks(stack, 600, 500000);
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
    const tn_trend *trend = &report.growing.items->trend;
    assert_int_equal(trend->level, 620 * TN_MIB);
    assert_int_equal(trend->block_count, 620);
    assert_true(fabs(trend->level_per_minute / TN_MIB - 120) < 0.01);
    assert_true(tn_report_exceeds(&report, 620 * TN_MIB - 1));
    assert_false(tn_report_exceeds(&report, 620 * TN_MIB));
}

static void
weights_are_level_in_a_program_that_then_computes_or_waits_without_allocating(void **state) {
    (void)state;
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        keep_blocks(begin(7), 100, 20000);
        synthetic_pass(&run, is_busy ? 1500000 : 3000000, is_busy);
        finish_and_report();
        assert_int_equal(report.growing.count, 0);
        assert_int_equal(report.levelled.count, 1);
        assert_int_equal(report.levelled.items->trend.level, 100 * TN_MIB);
        assert_int_equal(verdict_says("gained 100 MiB in 100 blocks until"), !is_busy);
    }
}

static void a_server_that_leaked_under_load_is_growing_however_long_it_then_waits(void **state) {
    (void)state;
    for (int has_waited = 0; has_waited < 2; has_waited++) {
        uint32_t stack = begin(7);
        uint32_t model = synthetic_stack(&run, 8, NULL, 0);
        synthetic_pass(&run, 1000000, !has_waited);
        for (int request = 0; request < 40; request++) {
            work(model, 10000);
            keep_blocks(stack, 1, 0);
        }
        synthetic_pass(&run, 60000000, false);
        finish_and_report();
        assert_int_equal(report.growing.count, has_waited);
        assert_int_equal(verdict_says("until the program stopped allocating"), !has_waited);
    }
}

static void a_stall_does_not_hide_a_brief_leak_and_the_verdict_admits_its_brevity(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    keep_blocks(stack, 8, 1000);
    synthetic_pass(&run, 30000, false);
    keep_blocks(stack, 2, 5000);
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
    assert_true(verdict_says("lasted only 43 ms"));
}

static void a_cache_whose_hits_allocate_nothing_levels_off_in_time(void **state) {
    (void)state;
    for (uint64_t step_us = 1000; step_us <= 100000; step_us *= 100) {
        uint32_t stack = begin(7);
        for (uint32_t missing = 50; missing > 0; missing--) {
            synthetic_pass(&run, step_us * 50 / missing, true);
            keep_blocks(stack, 1, 0);
        }
        finish_and_report();
        assert_int_equal(report.growing.count, 0);
    }
}

static void threads_that_outran_the_last_sample_do_not_hide_a_leak(void **state) {
    (void)state;
    keep_blocks(begin(7), 95, 1000);
    run.processes->processor_ns *= 16;
    synthetic_pass(&run, 10000, true);
    finish_and_report();
    assert_int_equal(report.growing.count, 1);
}

static void heavy_imports_do_not_hide_a_short_loop(void **state) {
    (void)state;
    for (int is_loop = 0; is_loop < 2; is_loop++) {
        uint32_t stack = begin(7);
        uint32_t model = synthetic_stack(&run, 8, NULL, 0);
        keep_blocks(synthetic_stack(&run, 1, "<frozen importlib._bootstrap>", 241), 500, 4000);
        for (int step = 0; step < 20; step++) {
            keep_blocks(stack, 1, 1000);
            if (is_loop) {
                synthetic_free(&run, synthetic_allocate(&run, model, TN_MIB));
            }
        }
        finish_and_report();
        assert_int_equal(report.growing.count, is_loop);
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

static void a_leak_is_growing_though_its_process_was_stalled(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    keep_blocks(stack, 30, 1000);
    synthetic_pass(&run, 1000000, false);
    keep_blocks(stack, 40, 1000);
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
    assert_int_equal(report.growing.items->trend.block_count, 200);
    assert_int_equal(report.objects[TN_OBJECT_CL_BUFFER].left_count, 0);
    assert_int_equal(report.objects[TN_OBJECT_CL_BUFFER].peak_bytes, TN_GIB);
    assert_int_equal(report.at_peak.live_bytes, 0);
    assert_true(tn_report_exceeds(&report, UINT64_MAX));
}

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
    assert_int_equal(report.growing.items->trend.level, 900 * TN_MIB);
}

static void helpers_that_build_a_result_and_exit_are_no_leak(void **state) {
    (void)state;
    uint32_t stack = begin(7);
    for (int task = 0; task < 50; task++) {
        synthetic_spawn(&run, "task");
        keep_blocks(stack, 30, 1000);
        synthetic_mark(&run, TN_RECORD_END);
    }
    finish_and_report();
    assert_int_equal(report.growing.count, 0);
    assert_int_equal(report.at_peak.live_bytes, 30 * TN_MIB);
}

/* Memory outside the pool gains 1 MiB a sample until `level_from`, under 20 MiB of noise. */
static uint32_t count_outside_findings(uint32_t level_from, uint64_t seed) {
    synthetic_begin(&run, path, seed);
    for (uint32_t sample = 0; sample < 3000; sample++) {
        run.processes->outside_bytes =
            (300 + tn_min(sample, level_from) + synthetic_random(&run, 0, 20)) * TN_MIB;
        synthetic_pass(&run, 100000, true);
    }
    finish_and_report();
    return report.growing.count;
}

static void memory_outside_the_pool_grows_only_if_it_climbs_to_the_end(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        assert_int_equal(count_outside_findings(0, seed), 0);
        assert_int_equal(count_outside_findings(1500, seed), 0);
        assert_int_equal(count_outside_findings(3000, seed), 1);
        assert_int_equal(report.growing.items->kind, TN_KIND_OUTSIDE);
        assert_in_range(report.growing.items->trend.level_per_minute / TN_MIB, 580, 620);
    }
}

static void a_slight_climb_outside_the_pool_is_growth_only_once_it_has_lasted(void **state) {
    (void)state;
    for (uint64_t minutes = 1; minutes <= 30; minutes += 29) {
        synthetic_begin(&run, path, 1);
        for (uint32_t step = 0; step < 100; step++) {
            run.processes->outside_bytes = 400 * TN_MIB + step * 400 * TN_KIB;
            synthetic_pass(&run, minutes * 600000, true);
        }
        finish_and_report();
        assert_int_equal(report.growing.count, minutes == 30);
        assert_int_equal(report.slight.count, minutes == 1);
    }
}

static void a_thinned_recording_gives_the_same_verdict(void **state) {
    (void)state;
    static suspect line;
    for (const shape *kind = shapes; kind->name != NULL; kind++) {
        synthetic_begin(&run, path, 1);
        run.sample_ns *= 100;
        uint32_t model = synthetic_stack(&run, 10, NULL, 0);
        line = (suspect){.run = &run, .stack = synthetic_stack(&run, SUSPECT_LINE, NULL, 0)};
        for (line.step_count = 1000; line.step < line.step_count; line.step++) {
            kind->step(&line);
            for (int i = 0; i < 10; i++) {
                work(model, 100000);
            }
        }
        assert_ok(tn_writer_thin(run.writer, 150000, &run.current, 1));
        finish_and_report();
        assert_true(tn_recording_get_info(report.recording)->thinning.until_ns > run.time_ns / 2);
        if (report.growing.count != kind->is_leak) {
            fail_msg("%s has %u findings", kind->name, report.growing.count);
        }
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
    const tn_split peak = {0, 75 * TN_MIB, 8 * TN_MIB, TN_MIB, 150 * TN_MIB, 234 * TN_MIB};
    const tn_split end = {400000, 30 * TN_MIB, 8 * TN_MIB, TN_MIB, 150 * TN_MIB, 189 * TN_MIB};
    assert_memory_equal(&report.at_peak, &peak, sizeof peak);
    assert_memory_equal(&report.at_end, &end, sizeof end);
    const tn_owner *owners = report.peak_holders.owners;
    assert_int_equal(report.peak_holders.owner_count, 2);
    assert_int_equal(owners[0].total.size_bytes, 45 * TN_MIB);
    assert_int_equal(owners[0].stacks[0].size_bytes, 25 * TN_MIB);
    assert_int_equal(owners[1].total.size_bytes, 30 * TN_MIB);
}

int main(void) {
    int file = mkstemp(path);
    if (file < 0 || close(file) != 0) {
        perror(path);
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_are_told_from_everything_else_in_short_and_long_runs),
        cmocka_unit_test(a_finding_has_the_bytes_and_the_rate_after_the_warm_up),
        cmocka_unit_test(
            weights_are_level_in_a_program_that_then_computes_or_waits_without_allocating),
        cmocka_unit_test(a_server_that_leaked_under_load_is_growing_however_long_it_then_waits),
        cmocka_unit_test(a_stall_does_not_hide_a_brief_leak_and_the_verdict_admits_its_brevity),
        cmocka_unit_test(a_cache_whose_hits_allocate_nothing_levels_off_in_time),
        cmocka_unit_test(threads_that_outran_the_last_sample_do_not_hide_a_leak),
        cmocka_unit_test(heavy_imports_do_not_hide_a_short_loop),
        cmocka_unit_test(parts_that_are_gathered_and_released_are_no_leak),
        cmocka_unit_test(a_leak_is_growing_though_its_process_was_stalled),
        cmocka_unit_test(growth_that_is_released_at_the_end_says_so),
        cmocka_unit_test(imports_are_no_leak),
        cmocka_unit_test(events_grow_by_count_and_pass_any_bound),
        cmocka_unit_test(workers_that_leak_on_one_line_are_one_finding),
        cmocka_unit_test(helpers_that_build_a_result_and_exit_are_no_leak),
        cmocka_unit_test(memory_outside_the_pool_grows_only_if_it_climbs_to_the_end),
        cmocka_unit_test(a_slight_climb_outside_the_pool_is_growth_only_once_it_has_lasted),
        cmocka_unit_test(a_thinned_recording_gives_the_same_verdict),
        cmocka_unit_test(the_split_and_the_owners_add_up_at_the_peak),
    };
    int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
    forget_report();
    (void)unlink(path);
    return failure_count;
}
