/* The verdict on every shape of curve, in runs of many lengths and endings. */
#include "judging.h"
#include "shapes.h"

enum {
    SEED_COUNT = 40
};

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_are_told_from_everything_else_in_short_and_long_runs),
        cmocka_unit_test(a_thinned_recording_gives_no_wrong_verdict),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
