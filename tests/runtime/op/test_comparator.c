/* Comparing the host with the device under test. */
#include <math.h>

#include "append.h"
#include "runtime/op/difference.h"

static fixture on_host(const fixture *f) {
    return (fixture){.device = f->host, .pool = f->host_pool};
}

static tn_comparison compare(tn_comparator *comparator, const fixture *where, uint8_t value) {
    tn_tensor *input = create_row(where, 3 * TN_MIB, value);
    tn_comparison outcome = {.struct_size = sizeof outcome};
    assert_ok(tn_comparator_run(comparator, &input, 1, &outcome));
    tn_tensor_release(input);
    return outcome;
}

/* The test device runs an upload only when something waits for it, and the arena that is its source
 * is written over by the next operator. */
static void late_uploads_cause_no_false_difference(void **state) {
    const fixture *f = *state;
    const fixture host = on_host(f);
    for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
        const fixture *first = is_reversed ? f : &host;
        const fixture *second = is_reversed ? &host : f;
        append operators[] = {{0}, {.run_reads_tail = true}, {0}, {0}};
        tn_sequence *sequence = create_chain(first, operators, 4);
        tn_comparator *comparator = NULL;
        assert_ok(tn_comparator_create(sequence, first->queue, second->pool, second->queue, NULL,
                                       &comparator));
        tn_sequence_release(sequence);
        for (uint8_t value = 7; value < 9; value++) {
            tn_comparison outcome = compare(comparator, first, value);
            assert_string_equal(outcome.description, "no difference: 4 compared, 0 skipped");
            assert_int_equal(outcome.flags, 0);
        }
        assert_int_equal(operators[3].run_count, 4);
        tn_comparator_release(comparator);
    }
}

static tn_status spoil_on_one_device(append *self, tn_step *step) {
    tn_operand output = {.struct_size = sizeof output};
    TN_TRY(tn_step_get_output(step, 0, &output));
    return tn_step_get_device(step) != self->context
               ? TN_OK
               : tn_buffer_fill(tn_step_get_queue(step), output.buffer, output.offset_bytes + 41, 2,
                                "\x0a", 1, NULL);
}

static tn_status refuse_one_device(append *self, tn_step *step) {
    return tn_step_get_device(step) == self->context ? tn_status_fail(TN_UNSUPPORTED, "not there")
                                                     : TN_OK;
}

static void the_first_difference_beyond_the_tolerance_is_named(void **state) {
    const fixture *f = *state;
    const fixture host = on_host(f);
    append operators[] = {{.after_declare = refuse_one_device, .context = f->device},
                          {0},
                          {.after_run = spoil_on_one_device, .context = f->device},
                          {.after_run = spoil_on_one_device, .context = f->device}};
    tn_sequence *sequence = create_chain(&host, operators, 4);
    tn_comparator *comparator = NULL;
    tn_comparator_options options = {.struct_size = sizeof options, .absolute_tolerance = 2};
    assert_ok(tn_comparator_create(sequence, NULL, f->pool, f->queue, &options, &comparator));
    assert_string_equal(compare(comparator, &host, 8).description,
                        "no difference: 3 compared, 1 skipped");
    tn_comparison outcome = compare(comparator, &host, 7);
    assert_int_equal(outcome.flags, TN_COMPARISON_DIFFERS);
    assert_string_equal(outcome.operator_name, "append");
    assert_int_equal(outcome.operator_index, 2);
    assert_int_equal(outcome.element_index, 41);
    assert_true(outcome.first_value == 7 && outcome.second_value == 10);
    assert_non_null(strstr(outcome.description,
                           "operator 2 (append) differs in output 0 at (41): 7 on host, 10 on "));
    tn_comparator_release(comparator);
    assert_refused(tn_comparator_create(sequence, NULL, f->pool, f->queue, NULL, &comparator),
                   "before it is prepared");
    tn_sequence_release(sequence);
}

static tn_status refuse_long_rows_on_one_device(append *self, tn_step *step) {
    tn_operand head = {.struct_size = sizeof head};
    TN_TRY(tn_step_describe_input(step, 0, &head));
    return head.size_bytes > TN_MIB ? refuse_one_device(self, step) : TN_OK;
}

static void an_operator_is_skipped_only_for_the_shapes_that_it_refuses(void **state) {
    const fixture *f = *state;
    const fixture host = on_host(f);
    append operators[] = {{.after_declare = refuse_long_rows_on_one_device, .context = f->device},
                          {0}};
    tn_sequence *sequence = create_chain(&host, operators, 2);
    tn_comparator *comparator = NULL;
    assert_ok(tn_comparator_create(sequence, NULL, f->pool, f->queue, NULL, &comparator));
    tn_comparison outcome = compare(comparator, &host, 7);
    assert_string_equal(outcome.description, "no difference: 1 compared, 1 skipped");
    tn_tensor *input = create_row(&host, 10, 7);
    assert_ok(tn_comparator_run(comparator, &input, 1, &outcome));
    assert_string_equal(outcome.description, "no difference: 2 compared, 0 skipped");
    tn_tensor_release(input);
    tn_comparator_release(comparator);
    tn_sequence_release(sequence);
}

static void comparing_nothing_is_an_error(void **state) {
    const fixture *f = *state;
    const fixture host = on_host(f);
    append op = {.after_declare = refuse_one_device, .context = f->device};
    tn_sequence *sequence = create_chain(&host, &op, 1);
    tn_comparator *comparator = NULL;
    tn_comparator_options options = {.struct_size = sizeof options, .relative_tolerance = NAN};
    assert_refused(tn_comparator_create(sequence, NULL, f->pool, f->queue, &options, &comparator),
                   "must be 0 or more");
    assert_ok(tn_comparator_create(sequence, NULL, f->pool, f->queue, NULL, &comparator));
    tn_tensor *input = create_row(&host, 1, 0);
    tn_comparison outcome = {.struct_size = sizeof outcome};
    assert_status(tn_comparator_run(comparator, &input, 1, &outcome), TN_UNSUPPORTED);
    assert_message_has("operator 0 (append): not there");
    tn_tensor_release(input);
    tn_comparator_release(comparator);
    tn_sequence_release(sequence);
}

static void values_are_compared_as_numbers_of_their_type(void **state) {
    (void)state;
    const struct {
        tn_dtype dtype;
        const void *first;
        const void *second;
        const char *texts[2]; /* Of the second element, where they differ. */
    } cases[] = {
        {INT8, (int8_t[]){-100, -1}, (int8_t[]){-101, 1}, {"-1", "1"}},
        {{TN_DTYPE_FLOAT, 32, 1}, (float[]){NAN, 1}, (float[]){-NAN, NAN}, {"1", "nan"}},
        {{TN_DTYPE_FLOAT, 64, 1}, (double[]){0.0, INFINITY}, (double[]){-0.0, 1}, {"inf", "1"}},
        {{TN_DTYPE_FLOAT, 16, 1},
         (uint16_t[]){0x3c00, 1},
         (uint16_t[]){0x3c01, 0xc100},
         {"5.96046448e-08", "-2.5"}},
        {{TN_DTYPE_BFLOAT, 16, 1},
         (uint16_t[]){0x3f80, 0x3f80},
         (uint16_t[]){0x3f81, 0x4000},
         {"1", "2"}},
        {{TN_DTYPE_COMPLEX, 64, 1}, (float[]){1, 2, 3, 4}, (float[]){1, 2.01F, 3, 5}, {"4", "5"}},
        {{TN_DTYPE_UINT, 4, 1}, (uint8_t[]){0x21}, (uint8_t[]){0x31}, {"0x2", "0x3"}}};
    tn_comparator_options tolerance = {.relative_tolerance = 0.01};
    tn_difference found;
    for (size_t index = 0; index < TN_COUNT_OF(cases); index++) {
        assert_false(tn_difference_find(cases[index].dtype, 1, cases[index].first,
                                        cases[index].second, &tolerance, &found));
        assert_true(tn_difference_find(cases[index].dtype, 2, cases[index].first,
                                       cases[index].second, &tolerance, &found));
        assert_int_equal(found.element_index, 1);
        assert_string_equal(found.first.text, cases[index].texts[0]);
        assert_string_equal(found.second.text, cases[index].texts[1]);
    }
    const int64_t large[] = {INT64_MAX, INT64_MAX - 1};
    assert_true(tn_difference_find((tn_dtype){TN_DTYPE_INT, 64, 1}, 1, (const uint8_t *)large,
                                   (const uint8_t *)(large + 1), &(tn_comparator_options){0},
                                   &found));
    assert_string_equal(found.second.text, "9223372036854775806");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(late_uploads_cause_no_false_difference),
        fixture_test(the_first_difference_beyond_the_tolerance_is_named),
        fixture_test(an_operator_is_skipped_only_for_the_shapes_that_it_refuses),
        fixture_test(comparing_nothing_is_an_error),
        cmocka_unit_test(values_are_compared_as_numbers_of_their_type),
    };
    return fixture_run(tests);
}
