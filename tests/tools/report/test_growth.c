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
    synthetic_pass(&run, 500000, true);
    for (line.step_count = step_count; line.step < step_count; line.step++) {
        kind->step(&line);
        work(model, synthetic_random(&run, 5000, 30000) * tn_max(100 / step_count, 1));
    }
    ending end = (ending)(seed % ENDING_COUNT);
    synthetic_pass(&run, end == IDLES ? 60000000 : 0, false);
    if (end == TEARS_DOWN) {
        synthetic_mark(&run, TN_RECORD_TEARDOWN);
    }
    for (uint32_t slot = 0; slot < MOST_SLOTS && end != KILLED; slot++) {
        synthetic_free(&run, line.slots[slot]);
    }
    synthetic_free(&run, synthetic_allocate(&run, model, 64 * TN_KIB));
    finish_and_report();
}

static bool is_wrong(const shape *kind) {
    if (report.outcome == TN_GROWING) {
        return !kind->is_leak || report.growing.count != 1 ||
               line_of(report.growing.items) != SUSPECT_LINE;
    }
    return report.outcome == TN_NOT_GROWING && kind->is_leak;
}

static void leaks_are_told_from_everything_else_in_short_and_long_runs(void **state) {
    (void)state;
    static const uint32_t step_counts[] = {6, 20, 100, 300, 2000};
    uint32_t failure_count = 0;
    for (const shape *kind = shapes; kind->name != NULL; kind++) {
        uint32_t run_count = 0;
        uint32_t wrong_count = 0;
        uint32_t doubt_count = 0;
        for (size_t i = 0; i < TN_COUNT_OF(step_counts); i++) {
            uint32_t seed_count = step_counts[i] > 300 ? 4 : SEED_COUNT;
            for (uint64_t seed = 0; seed < seed_count && step_counts[i] >= kind->least_steps;
                 seed++, run_count++) {
                play(kind, step_counts[i], seed);
                wrong_count += is_wrong(kind);
                doubt_count += report.outcome == TN_CANNOT_TELL;
            }
        }
        print_message("%s: of %u runs, %u wrong and %u in doubt\n", kind->name, run_count,
                      wrong_count, doubt_count);
        failure_count += 100 * wrong_count > kind->most_wrong_percent * run_count ||
                         100 * doubt_count > kind->most_doubt_percent * run_count;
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
    const tn_finding *finding = report.growing.items;
    assert_int_equal(finding->level, 620 * TN_MIB);
    assert_int_equal(finding->count, 620);
    assert_true(fabs(finding->level_per_minute / TN_MIB - 120) < 0.01);
    assert_int_equal(tn_report_gate(&report, 620 * TN_MIB - 1), TN_GROWING);
    assert_int_equal(tn_report_gate(&report, 620 * TN_MIB), TN_NOT_GROWING);
}

static void weights_are_level_once_the_program_has_worked_with_them(void **state) {
    (void)state;
    keep_blocks(begin(7), 100, 20000);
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
    assert_int_equal(report.outcome, TN_NOT_GROWING);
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

static void a_thinned_recording_gives_no_wrong_verdict(void **state) {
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
        if (is_wrong(kind)) {
            fail_msg("%s: %s", kind->name, tn_say_verdict(&report).sentences[0].text);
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

int main(void) {
    int file = mkstemp(path);
    if (file < 0 || close(file) != 0) {
        perror(path);
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_are_told_from_everything_else_in_short_and_long_runs),
        cmocka_unit_test(a_finding_has_the_bytes_and_the_rate_after_the_warm_up),
        cmocka_unit_test(weights_are_level_once_the_program_has_worked_with_them),
        cmocka_unit_test(a_program_that_only_loads_is_in_doubt_and_does_not_pass_the_gate),
        cmocka_unit_test(a_server_that_keeps_what_it_loads_for_each_request_is_growing),
        cmocka_unit_test(a_leak_is_growing_however_long_the_program_then_waits),
        cmocka_unit_test(a_brief_run_is_too_short_to_pass),
        cmocka_unit_test(every_kind_of_memory_but_files_can_grow),
        cmocka_unit_test(a_line_that_gains_what_another_loses_is_no_leak),
        cmocka_unit_test(a_cache_whose_hits_allocate_nothing_levels_off_in_time),
        cmocka_unit_test(heavy_imports_do_not_hide_a_short_loop),
        cmocka_unit_test(the_clock_is_the_callers_to_choose),
        cmocka_unit_test(a_leak_per_mark_is_growing_under_any_load),
        cmocka_unit_test(marks_neither_hide_a_leak_nor_make_one_of_a_released_phase),
        cmocka_unit_test(a_climb_that_stops_under_the_same_light_load_leaves_doubt),
        cmocka_unit_test(a_block_that_is_still_being_filled_leaves_doubt),
        cmocka_unit_test(parts_that_are_gathered_and_released_are_no_leak),
        cmocka_unit_test(growth_that_is_released_at_the_end_says_so),
        cmocka_unit_test(a_leak_is_growing_though_its_process_was_stalled),
        cmocka_unit_test(imports_are_no_leak),
        cmocka_unit_test(events_grow_by_count_and_pass_any_bound),
        cmocka_unit_test(workers_that_leak_on_one_line_are_one_finding),
        cmocka_unit_test(helpers_that_build_a_result_and_exit_are_no_leak),
        cmocka_unit_test(recycled_workers_leak_and_are_not_summed),
        cmocka_unit_test(memory_that_no_line_explains_leaves_doubt_if_it_climbs_to_the_end),
        cmocka_unit_test(a_thinned_recording_gives_no_wrong_verdict),
        cmocka_unit_test(the_split_and_the_owners_add_up_at_the_peak),
    };
    int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
    forget_report();
    (void)unlink(path);
    return failure_count;
}
