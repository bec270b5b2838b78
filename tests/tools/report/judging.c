#include "judging.h"

#include <unistd.h>

char path[] = "/tmp/tenure-growth-XXXXXX";
synthetic run;
tn_report report;

static void forget_report(void) {
    tn_recording *recording = report.recording;
    tn_report_destroy(&report);
    tn_recording_close(recording);
}

void finish_and_report(void) {
    forget_report();
    synthetic_finish(&run);
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(path, &recording));
    assert_ok(tn_report_make(recording, &(tn_report_options){0}, &report));
}

uint32_t line_of(const tn_finding *finding) {
    static tn_call_path calls;
    assert_ok(tn_sites_expand(&report.sites, finding->stack, &calls));
    return report.sites.places.items[calls.places[calls.own]].line;
}

void work(uint32_t stack, uint64_t duration_us) {
    uint64_t size_bytes = synthetic_random(&run, 20 * TN_MIB, 200 * TN_MIB);
    synthetic_block input = synthetic_allocate(&run, stack, size_bytes);
    synthetic_block output = synthetic_allocate(&run, stack, size_bytes / 2);
    synthetic_pass(&run, duration_us, true);
    synthetic_free(&run, input);
    synthetic_free(&run, output);
}

uint32_t begin(uint32_t line) {
    synthetic_begin(&run, path, 1);
    return synthetic_stack(&run, line, NULL, 0);
}

void keep_blocks(uint32_t stack, uint32_t count, uint64_t pause_us) {
    for (uint32_t i = 0; i < count; i++) {
        synthetic_allocate(&run, stack, TN_MIB);
        synthetic_pass(&run, pause_us, true);
    }
}

bool verdict_says(const char *words) {
    tn_verdict verdict = tn_say_verdict(&report);
    return strstr(verdict.sentences[verdict.count - 1].text, words) != NULL;
}

int make_file(void **state) {
    (void)state;
    int file = mkstemp(path);
    return file < 0 ? -1 : close(file);
}

int remove_file(void **state) {
    (void)state;
    forget_report();
    return unlink(path);
}
