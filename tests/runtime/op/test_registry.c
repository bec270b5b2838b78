/* The registry of named functions, and operators that run through it. */
#include <pthread.h>
#include <stdio.h>

#include "append.h"

static tn_status echo(void *context, const tn_call *call, tn_value *out_result) {
    (void)context;
    return call->argument_count == 1 ? tn_value_copy(call->arguments, out_result)
                                     : tn_status_fail(TN_UNSUPPORTED, "100%s of one");
}

static void count_release(void *count) {
    ++*(atomic_int *)count;
}

static tn_status call_named(const char *name, tn_queue *queue, const tn_value *arguments,
                            uint64_t count, tn_value *out_result) {
    tn_function *function = NULL;
    TN_TRY(tn_function_find(name, &function));
    tn_call call = {sizeof call, arguments, count, queue, NULL};
    tn_status status = tn_function_call(function, &call, out_result);
    tn_function_release(function);
    return status;
}

static void a_function_outlives_its_name_while_it_is_held(void **state) {
    (void)state;
    atomic_int releases = 0;
    tn_function *function = NULL;
    assert_ok(tn_function_register("echo", echo, &releases, count_release, 0));
    assert_refused(tn_function_register("echo", echo, &releases, count_release, 0), "REPLACE");
    assert_int_equal(releases, 1);
    assert_ok(tn_function_register("echo", echo, &releases, count_release, TN_FUNCTION_REPLACE));
    assert_int_equal(releases, 2);
    assert_ok(tn_function_find("echo", &function));
    assert_ok(tn_function_remove("echo"));
    assert_status(tn_function_remove("echo"), TN_UNAVAILABLE);
    assert_status(call_named("echo\n", NULL, NULL, 0, NULL), TN_UNAVAILABLE);
    assert_message_has("no function is called \"echo\\x0a\"");
    assert_status(tn_function_call(function, NULL, NULL), TN_UNSUPPORTED);
    assert_string_equal(tn_status_message(), "100%s of one");
    assert_int_equal(releases, 2);
    tn_function_release(function);
    assert_int_equal(releases, 3);
}

static void names_and_flags_are_checked(void **state) {
    (void)state;
    char name[TN_MAX_FUNCTION_NAME_BYTES + 2] = "";
    assert_refused(tn_function_register(name, echo, NULL, NULL, 0), "1 to 255 bytes");
    memset(name, 'x', sizeof name - 1);
    assert_refused(tn_function_register(name, echo, NULL, NULL, 0), "1 to 255 bytes");
    assert_ok(tn_function_register(name + 1, echo, NULL, NULL, 0));
    assert_ok(tn_function_remove(name + 1));
    assert_refused(tn_function_register("x", echo, NULL, NULL, 2), "unknown function flags");
    assert_refused(tn_function_register("x", NULL, NULL, NULL, 0), "callback is NULL");
}

static void a_result_owns_what_it_points_to(void **state) {
    const fixture *f = *state;
    char text[] = "a\0b";
    tn_value values[] = {{TN_VALUE_STRING, {.bytes = {text, 3}}},
                         {TN_VALUE_BYTES, {.bytes = {NULL, 0}}},
                         {TN_VALUE_DEVICE, {.device = f->device}},
                         {TN_VALUE_TENSOR, {.tensor = create_row(f, 10, 1)}}};
    tn_value results[TN_COUNT_OF(values)];
    assert_ok(tn_function_register("echo", echo, NULL, NULL, 0));
    for (size_t index = 0; index < TN_COUNT_OF(values); index++) {
        assert_ok(call_named("echo", NULL, &values[index], 1, NULL));
        assert_ok(call_named("echo", NULL, &values[index], 1, &results[index]));
    }
    assert_ok(tn_function_remove("echo"));
    text[0] = 'z';
    tn_tensor_release(values[3].as.tensor);
    assert_memory_equal(results[0].as.bytes.data, "a\0b", 4);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 10);
    for (size_t index = 0; index < TN_COUNT_OF(values); index++) {
        tn_value_release(&results[index]);
    }
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static void clear_all_and_random_fill_are_registered(void **state) {
    const fixture *f = *state;
    uint8_t direct[100];
    uint8_t called[100];
    tn_tensor *row = create_row(f, sizeof direct, 0);
    tn_value arguments[] = {{TN_VALUE_TENSOR, {.tensor = row}}, {TN_VALUE_INTEGER, {.integer = 5}}};
    assert_ok(call_named("tenure.fill_random", f->queue, arguments, 2, NULL));
    assert_ok(tn_tensor_read(f->queue, called, row, sizeof called));
    assert_ok(tn_tensor_fill_random(f->queue, row, 5, NULL));
    assert_ok(tn_tensor_read(f->queue, direct, row, sizeof direct));
    assert_memory_equal(called, direct, sizeof direct);
    assert_ok(call_named("tvm.contrib.random.random_fill", f->queue, arguments, 1, NULL));
    assert_ok(tn_tensor_read(f->queue, called, row, sizeof called));
    assert_memory_not_equal(called, direct, sizeof direct);
    assert_refused(call_named("tenure.fill_random", f->queue, arguments + 1, 1, NULL),
                   "argument 0 must be a tensor, not an integer");
    tn_tensor_release(row);
    tn_value result;
    assert_ok(call_named("tenure.clear_all", NULL, NULL, 0, &result));
    assert_true(result.kind == TN_VALUE_INTEGER && result.as.integer > 0);
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
    assert_ok(call_named("vm.builtin.memory_manager.clear", NULL, NULL, 0, &result));
    assert_int_equal(result.kind, TN_VALUE_NULL);
}

typedef struct listing {
    char previous[TN_MAX_FUNCTION_NAME_BYTES + 1];
    bool is_unordered;
    int count;
} listing;

static bool visit(void *context, const char *name) {
    listing *seen = context;
    seen->is_unordered |= strcmp(seen->previous, name) >= 0;
    seen->count++;
    (void)snprintf(seen->previous, sizeof seen->previous, "%s", name);
    return true;
}

static bool remove_and_stop(void *context, const char *name) {
    ++*(int *)context;
    assert_ok(tn_function_remove(name));
    return false;
}

static atomic_int thread_releases;

/* Returns NULL if all went well. */
static void *churn(void *prefix) {
    bool is_well = true;
    for (int index = 0; index < 200; index++) {
        char name[16];
        listing seen = {0};
        (void)snprintf(name, sizeof name, "%s%d", (const char *)prefix, index % 100);
        is_well &= (index < 100 ? tn_function_register(name, echo, NULL, NULL, 0)
                                : tn_function_remove(name)) == TN_OK;
        is_well &= tn_function_register("a", echo, &thread_releases, count_release,
                                        TN_FUNCTION_REPLACE) == TN_OK;
        is_well &= call_named("a", NULL, &(tn_value){0}, 1, NULL) == TN_OK;
        is_well &= tn_function_list(visit, &seen) == TN_OK && !seen.is_unordered;
    }
    return is_well ? NULL : prefix;
}

static void threads_register_call_list_and_remove_at_once(void **state) {
    (void)state;
    static char prefixes[][2] = {"b", "u", "z"};
    pthread_t threads[3];
    for (int index = 0; index < 3; index++) {
        assert_int_equal(pthread_create(&threads[index], NULL, churn, prefixes[index]), 0);
    }
    for (int index = 0; index < 3; index++) {
        void *failure = NULL;
        pthread_join(threads[index], &failure);
        assert_null(failure);
    }
    int visits = 0;
    assert_ok(tn_function_list(remove_and_stop, &visits));
    assert_int_equal(visits, 1);
    assert_int_equal(thread_releases, 600);
    listing seen = {0};
    assert_ok(tn_function_list(visit, &seen));
    assert_int_equal(seen.count, 5);
}

static tn_status declare_row(void *context, tn_step *step) {
    (void)context;
    return tn_step_declare_output(step, 0, UINT8, 1, &(int64_t){100});
}

static void an_operator_may_be_a_registered_function(void **state) {
    const fixture *f = *state;
    tn_operator_definition definition = {.struct_size = sizeof definition, .declare = declare_row};
    tn_operator *op = NULL;
    assert_refused(tn_operator_create(&definition, &op), "either `run` or `function_name`");
    definition.function_name = "tenure.fill_random";
    definition.function_arguments = &(tn_value){TN_VALUE_INTEGER, {.integer = 5}};
    definition.function_argument_count = 1;
    assert_ok(tn_operator_create(&definition, &op));
    tn_sequence *sequence = NULL;
    tn_tensor_id id = 0;
    tn_tensor *output = NULL;
    assert_ok(tn_sequence_create(f->pool, &sequence));
    assert_ok(tn_sequence_add_operator(sequence, op, NULL, 0, &id, 1));
    assert_ok(tn_sequence_add_output(sequence, id));
    assert_ok(tn_sequence_run(sequence, f->queue, NULL, 0, &output, 1, NULL));
    uint8_t bytes[2][100];
    assert_ok(tn_tensor_read(f->queue, bytes[0], output, 100));
    assert_ok(tn_tensor_fill_random(f->queue, output, 5, NULL));
    assert_ok(tn_tensor_read(f->queue, bytes[1], output, 100));
    assert_memory_equal(bytes[0], bytes[1], 100);
    tn_tensor_release(output);
    tn_sequence_release(sequence);
    tn_operator_release(op);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_outlives_its_name_while_it_is_held),
        cmocka_unit_test(names_and_flags_are_checked),
        fixture_test(a_result_owns_what_it_points_to),
        fixture_test(clear_all_and_random_fill_are_registered),
        cmocka_unit_test(threads_register_call_list_and_remove_at_once),
        fixture_test(an_operator_may_be_a_registered_function),
    };
    return fixture_run(tests);
}
