/* Scopes. */
#include "common.h"

/* Foreign objects that write their letter to one log when they are released. */
static char letters[] = "abcdefghijklmnopqrstuvwxyz";
static char released[64];

static void log_letter(void *letter) {
    released[strlen(released)] = *(char *)letter;
}

static tn_scope *open_scope(tn_scope *parent, const char *held) {
    tn_scope *scope = NULL;
    memset(released, 0, sizeof released);
    assert_ok(tn_scope_create(parent, &scope));
    for (; *held != '\0'; held++) {
        assert_ok(tn_scope_add(scope, strchr(letters, *held), log_letter));
    }
    return scope;
}

static void exit_releases_everything_latest_first(void **state) {
    (void)state;
    tn_scope *scope = open_scope(NULL, letters);
    assert_ok(tn_scope_add(scope, NULL, log_letter));
    assert_string_equal(released, "");
    tn_scope_exit(scope);
    assert_string_equal(released, "zyxwvutsrqponmlkjihgfedcba");
    tn_scope_exit(NULL);
}

static void a_parent_first_exits_the_scopes_left_open_in_it(void **state) {
    (void)state;
    tn_scope *outer = open_scope(NULL, "a");
    open_scope(open_scope(outer, "b"), "c");
    tn_scope *middle = open_scope(outer, "d");
    open_scope(outer, "e");
    assert_ok(tn_scope_add(outer, strchr(letters, 'f'), log_letter));
    tn_scope_exit(middle);
    assert_string_equal(released, "d");
    tn_scope_exit(outer);
    assert_string_equal(released, "decbfa");
}

static void nesting_is_not_bounded_by_the_stack(void **state) {
    (void)state;
    tn_scope *outer = open_scope(NULL, "a");
    tn_scope *inner = outer;
    for (int depth = 0; depth < 200000; depth++) {
        assert_ok(tn_scope_create(inner, &inner));
    }
    assert_ok(tn_scope_add(inner, strchr(letters, 'b'), log_letter));
    tn_scope_exit(outer);
    assert_string_equal(released, "ba");
}

static void a_result_passes_to_the_parent_and_then_to_the_caller(void **state) {
    (void)state;
    tn_scope *outer = open_scope(NULL, "x");
    tn_scope *inner = open_scope(outer, "abc");
    assert_ok(tn_scope_pass_out(inner, &letters[0]));
    assert_ok(tn_scope_pass_out(inner, &letters[1]));
    assert_refused(tn_scope_pass_out(inner, &letters[1]), "holds no reference");
    tn_scope_exit(inner);
    assert_string_equal(released, "c");
    assert_ok(tn_scope_pass_out(outer, &letters[0]));
    tn_scope_exit(outer);
    assert_string_equal(released, "cbx");
}

static void a_scope_frees_nothing_that_someone_else_holds(void **state) {
    fixture *f = *state;
    tn_scope *scope = open_scope(NULL, "");
    tn_tensor *tensor = make_tensor(f->pool, UINT8, SHAPE(2));
    tn_sparse *sparse = make_sparse(f->pool, TN_SPARSE_ROWS, UINT8, SHAPE(2));
    assert_ok(tn_scope_add_device(scope, tn_device_retain(f->device)));
    assert_ok(tn_scope_add_queue(scope, tn_queue_retain(f->queue)));
    assert_ok(tn_scope_add_pool(scope, tn_pool_retain(f->pool)));
    assert_ok(tn_scope_add_buffer(scope, tn_buffer_retain(tn_tensor_get_buffer(tensor))));
    assert_ok(tn_scope_add_tensor(scope, tn_tensor_retain(tensor)));
    assert_ok(tn_scope_add_sparse(scope, tn_sparse_retain(sparse)));
    tn_scope_exit(scope);
    assert_ok(tn_sparse_to_dense(f->queue, tensor, sparse, NULL));
    assert_tensor_holds(f->queue, tensor, "\0");
    drop(tensor);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static void fail_in_callback(void *unused) {
    (void)unused;
    assert_refused(tn_buffer_wait(NULL, 0), "buffer is NULL");
}

static void exit_after_a_failure_drains_and_keeps_the_message(void **state) {
    fixture *f = *state;
    tn_scope *scope = open_scope(NULL, "a");
    tn_tensor *tensor = NULL;
    assert_ok(tn_tensor_create(f->pool, UINT8, SHAPE(8), NULL, &tensor));
    assert_ok(tn_scope_add_tensor(scope, tensor));
    assert_ok(tn_scope_add(scope, f, fail_in_callback));
    assert_refused(tn_tensor_resize(tensor, SHAPE(-1)), "negative");
    tn_scope_exit(scope);
    assert_message_has("negative");
    assert_string_equal(released, "a");
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static void exit_in_callback(void *scope) {
    tn_scope_exit(scope);
}

static void a_callback_may_exit_any_scope(void **state) {
    (void)state;
    tn_scope *outer = open_scope(NULL, "a");
    tn_scope *middle = open_scope(outer, "b");
    tn_scope *inner = open_scope(middle, "c");
    assert_ok(tn_scope_add(inner, outer, exit_in_callback));
    assert_ok(tn_scope_add(inner, middle, exit_in_callback));
    assert_ok(tn_scope_add(inner, inner, exit_in_callback));
    tn_scope_exit(middle);
    assert_string_equal(released, "acb");
}

static void an_object_that_cannot_be_held_is_released_at_once(void **state) {
    (void)state;
    tn_scope *scope = open_scope(NULL, "");
    assert_refused(tn_scope_add(scope, letters, NULL), "release is NULL");
    tn_scope_exit(scope);
    assert_refused(tn_scope_add(scope, &letters[0], log_letter), "already released");
    assert_refused(tn_scope_add(NULL, &letters[1], log_letter), "scope is NULL");
    assert_string_equal(released, "ab");
}

static void a_result_that_the_parent_has_no_room_for_stays_where_it_was(void **state) {
    (void)state;
    tn_scope *outer = open_scope(NULL, "abcdefgh");
    tn_scope *inner = open_scope(outer, "z");
    faults_arm(FAULT_MALLOC, 1, true);
    assert_status(tn_scope_pass_out(inner, strchr(letters, 'z')), TN_OUT_OF_MEMORY);
    faults_disarm(FAULT_MALLOC);
    assert_string_equal(released, "");
    tn_scope_exit(inner);
    assert_string_equal(released, "z");
    tn_scope_exit(outer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(exit_releases_everything_latest_first),
        tensor_test(a_parent_first_exits_the_scopes_left_open_in_it),
        tensor_test(nesting_is_not_bounded_by_the_stack),
        tensor_test(a_result_passes_to_the_parent_and_then_to_the_caller),
        tensor_test(a_scope_frees_nothing_that_someone_else_holds),
        tensor_test(exit_after_a_failure_drains_and_keeps_the_message),
        tensor_test(a_callback_may_exit_any_scope),
        tensor_test(an_object_that_cannot_be_held_is_released_at_once),
        tensor_test(a_result_that_the_parent_has_no_room_for_stays_where_it_was),
    };
    return fixture_run(tests);
}
