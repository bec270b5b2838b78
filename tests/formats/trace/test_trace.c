#include "formats/csv/stream.h"
#include "formats/trace/trace.h"
#include "support/faults.h"

#define HEADER "time_us,event,id,bytes\n"

enum {
    MAX_EVENTS = 5
};

static tn_status read_text(const char *text, tn_trace *out_trace) {
    FILE *stream = stream_of(text, strlen(text));
    tn_status status = tn_trace_read(stream, MAX_EVENTS, out_trace);
    (void)fclose(stream);
    return status;
}

static void check_refused(const char *text, const char *message) {
    tn_trace trace;
    assert_status(read_text(text, &trace), TN_INVALID_ARGUMENT);
    assert_message_has(message);
    assert_null(trace.events);
}

static void a_free_names_the_latest_allocation_of_its_id(void **state) {
    (void)state;
    tn_trace trace;
    assert_ok(read_text(HEADER "1,alloc,70,10\n2,Alloc,8,20\n\n3,FREE,70,10\n"
                               "4,alloc,70,30\n4,free,70,30\n",
                        &trace));
    static const tn_trace_event expected[] = {
        {10, 2, 0, false}, {20, 3, 1, false}, {10, 5, 0, true}, {30, 6, 2, false}, {30, 7, 2, true},
    };
    assert_int_equal(trace.event_count, 5);
    assert_int_equal(trace.allocation_count, 3);
    assert_int_equal(trace.unordered_line, 0);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(trace.events[i].size_bytes, expected[i].size_bytes);
        assert_int_equal(trace.events[i].line, expected[i].line);
        assert_int_equal(trace.events[i].allocation, expected[i].allocation);
        assert_int_equal(trace.events[i].is_free, expected[i].is_free);
    }
    tn_trace_destroy(&trace);
}

static void times_may_be_absent_inexact_or_unordered(void **state) {
    (void)state;
    tn_trace trace;
    assert_ok(read_text("event,id,bytes\nalloc,0,1\n", &trace));
    tn_trace_destroy(&trace);
    assert_ok(read_text(HEADER "9,alloc,0,1\n9.125,alloc,1,1\n8,alloc,2,1\n7,alloc,3,1\n", &trace));
    assert_int_equal(trace.unordered_line, 4);
    assert_int_equal(trace.events[0].line, 5);
    assert_int_equal(trace.events[0].allocation, 0);
    assert_int_equal(trace.ids[0], 3);
    tn_trace_destroy(&trace);
    assert_ok(read_text(HEADER "9,alloc,0,1\n9.125,alloc,1,1\n10,alloc,2,1\n", &trace));
    assert_int_equal(trace.unordered_line, 0);
    tn_trace_destroy(&trace);
}

static void events_that_contradict_each_other_name_both_lines(void **state) {
    (void)state;
    check_refused(HEADER "1,alloc,0,8\n2,free,7,8\n", "line 3: free of unknown id 7");
    check_refused(HEADER "1,alloc,0,8\n2,alloc,0,8\n",
                  "line 3: duplicate id 0: allocated on line 2");
    check_refused(HEADER "1,alloc,0,8\n2,free,0,8\n3,free,0,8\n",
                  "line 4: free of id 0, which line 3 already freed");
    check_refused(HEADER "1,alloc,0,8\n2,free,0,9\n",
                  "line 3: size mismatch: id 0 is freed with 9 bytes, but line 2 allocated 8");
}

static void a_bad_value_names_its_column_and_line(void **state) {
    (void)state;
    check_refused(HEADER "1,alloc,0,-8\n", "line 2: bytes '-8' is negative");
    check_refused(HEADER "1,alloc,0,8.5\n", "line 2: bytes '8.5' is not a whole number");
    check_refused(HEADER "1,alloc,x,8\n", "line 2: id 'x' is not a number");
    check_refused(HEADER "NaN,alloc,0,8\n", "line 2: time_us 'NaN' is not a number");
    check_refused(HEADER "1,realloc,0,8\n", "line 2: event 'realloc' is unknown");
}

static void sizes_and_their_sum_must_fit_in_64_bits(void **state) {
    (void)state;
    check_refused(HEADER "1,alloc,0,18446744073709551616\n", "does not fit in 64 bits");
    check_refused(HEADER "1,alloc,0,1e19\n2,free,0,1e19\n3,alloc,1,1e19\n4,alloc,2,1e19\n",
                  "line 5: the live bytes overflow");
}

static void a_trace_without_events_is_refused(void **state) {
    (void)state;
    check_refused("Title\n" HEADER "\n", "line 2: the trace is empty");
}

static void one_event_past_the_limit_is_refused(void **state) {
    (void)state;
    tn_trace trace;
    assert_status(read_text(HEADER "1,alloc,1,1\n1,alloc,2,1\n1,alloc,3,1\n"
                                   "1,alloc,4,1\n1,alloc,5,1\n1,alloc,6,1\n",
                            &trace),
                  TN_LIMIT_EXCEEDED);
    assert_message_has("line 7: the trace is longer than the limit of 5 events");
}

static void each_allocation_failing_in_turn_leaks_nothing(void **state) {
    (void)state;
    int64_t live_before = faults_live_allocations();
    bool struck = true;
    for (uint64_t nth = 1; struck; nth++) {
        tn_trace trace;
        faults_arm(FAULT_MALLOC, nth, false);
        tn_status status = read_text(HEADER "1,alloc,0,8\n2,alloc,1,8\n3,free,0,8\n", &trace);
        struck = faults_disarm(FAULT_MALLOC);
        assert_true(struck || nth > 1);
        assert_status(status, struck ? TN_OUT_OF_MEMORY : TN_OK);
        tn_trace_destroy(&trace);
        assert_int_equal(faults_live_allocations(), live_before);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_names_the_latest_allocation_of_its_id),
        cmocka_unit_test(times_may_be_absent_inexact_or_unordered),
        cmocka_unit_test(events_that_contradict_each_other_name_both_lines),
        cmocka_unit_test(a_bad_value_names_its_column_and_line),
        cmocka_unit_test(sizes_and_their_sum_must_fit_in_64_bits),
        cmocka_unit_test(a_trace_without_events_is_refused),
        cmocka_unit_test(one_event_past_the_limit_is_refused),
        cmocka_unit_test(each_allocation_failing_in_turn_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
