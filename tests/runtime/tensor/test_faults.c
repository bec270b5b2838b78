/* Fails each allocation, system call and driver call of a whole program in turn. */
#include "base/status.h"
#include "common.h"

enum {
    SIDE = 9,
    FAULT_DRIVER = FAULT_KIND_COUNT
};

static uint8_t matrix[SIDE * SIDE];

/* One run of a program. The scope owns all that it makes. */
typedef struct run {
    const fixture *f;
    tn_scope *scope;
    tn_pool *pool;
    tn_queue *queue;
    int loans;
    _Atomic int returns;
    uint8_t result[sizeof matrix];
} run;

static tn_status create_tensor(run *r, tn_pool *pool, uint64_t flags, tn_tensor **out_tensor) {
    tn_tensor_options options = {.struct_size = sizeof options, .queue = r->queue, .flags = flags};
    TN_TRY(tn_tensor_create(pool, UINT8, SHAPE(SIDE, SIDE), &options, out_tensor));
    return tn_scope_add_tensor(r->scope, *out_tensor);
}

static tn_status transpose(run *r, tn_tensor *tensor, tn_tensor **out_view) {
    tn_view_options options = {.struct_size = sizeof options, .strides = INT64S(1, SIDE)};
    TN_TRY(tn_tensor_allocate(tensor));
    TN_TRY(
        tn_tensor_view(tn_tensor_get_buffer(tensor), UINT8, SHAPE(SIDE, SIDE), &options, out_view));
    return tn_scope_add_tensor(r->scope, *out_view);
}

static tn_status use_tensors(run *r) {
    tn_tensor *source = NULL;
    tn_tensor *target = NULL;
    tn_tensor *view = NULL;
    TN_TRY(create_tensor(r, r->pool, 0, &source));
    TN_TRY(tn_tensor_resize(source, SHAPE(2, 2, 2, 2, 2, 2, 2)));
    TN_TRY(tn_tensor_resize(source, SHAPE(SIDE, SIDE)));
    TN_TRY(create_tensor(r, r->pool, TN_TENSOR_DELAYED, &target));
    TN_TRY(transpose(r, target, &view));
    TN_TRY(tn_tensor_fill_random(r->queue, view, 1, NULL));
    TN_TRY(tn_tensor_write(r->queue, source, matrix, sizeof matrix, NULL));
    TN_TRY(tn_tensor_copy(r->queue, view, source, NULL));
    return tn_tensor_read(r->queue, r->result, view, sizeof matrix);
}

static tn_status use_a_second_device(run *r) {
    tn_device *device = NULL;
    tn_pool *pool = NULL;
    tn_tensor *near = NULL;
    tn_tensor *far = NULL;
    TN_TRY(fixture_open_device(&device));
    TN_TRY(tn_scope_add_device(r->scope, device));
    TN_TRY(tn_pool_create(device, NULL, &pool));
    TN_TRY(tn_scope_add_pool(r->scope, pool));
    TN_TRY(create_tensor(r, r->pool, 0, &near));
    TN_TRY(create_tensor(r, pool, 0, &far));
    TN_TRY(tn_buffer_fill(r->queue, tn_tensor_get_buffer(far), 0, sizeof matrix, "x", 1, NULL));
    TN_TRY(tn_tensor_write(r->queue, near, matrix, sizeof matrix, NULL));
    TN_TRY(tn_tensor_copy(r->queue, far, near, NULL));
    return tn_tensor_read(r->queue, r->result, far, sizeof matrix);
}

static tn_status use_sparse_tensors(run *r) {
    tn_tensor *dense = NULL;
    TN_TRY(create_tensor(r, r->pool, 0, &dense));
    TN_TRY(tn_tensor_write(r->queue, dense, matrix, sizeof matrix, NULL));
    for (int format = TN_SPARSE_ROWS; format <= TN_SPARSE_CSR; format++) {
        tn_sparse *sparse = NULL;
        TN_TRY(tn_sparse_create(r->pool, format, UINT8, SHAPE(SIDE, SIDE), &sparse));
        TN_TRY(tn_scope_add_sparse(r->scope, sparse));
        TN_TRY(tn_sparse_resize(sparse, 2));
        TN_TRY(tn_sparse_from_dense(r->queue, sparse, dense, NULL));
        TN_TRY(tn_sparse_to_dense(r->queue, dense, sparse, NULL));
    }
    return tn_tensor_read(r->queue, r->result, dense, sizeof matrix);
}

static tn_status use_dlpack(run *r) {
    tn_buffer *loan = NULL;
    tn_tensor *tensor = NULL;
    tn_tensor *target = NULL;
    struct DLManagedTensorVersioned *managed = NULL;
    struct DLManagedTensor *legacy = NULL;
    r->loans++;
    TN_TRY(tn_buffer_borrow(r->f->host, matrix, sizeof matrix, 0, count_call, (void *)&r->returns,
                            &loan));
    TN_TRY(tn_scope_add_buffer(r->scope, loan));
    TN_TRY(tn_tensor_view(loan, UINT8, SHAPE(SIDE, SIDE), NULL, &tensor));
    TN_TRY(tn_scope_add_tensor(r->scope, tensor));
    TN_TRY(tn_dlpack_export(tensor, r->queue, &managed));
    TN_TRY(tn_dlpack_import(r->f->host, managed, &tensor));
    TN_TRY(tn_scope_add_tensor(r->scope, tensor));
    TN_TRY(create_tensor(r, r->pool, 0, &target));
    TN_TRY(tn_tensor_copy(r->queue, target, tensor, NULL));
    if (!fixture_device_is("test")) {
        TN_TRY(tn_dlpack_export_legacy(target, NULL, &legacy));
        TN_TRY(tn_dlpack_import_legacy(r->f->device, legacy, &target));
        TN_TRY(tn_scope_add_tensor(r->scope, target));
    }
    return tn_tensor_read(r->queue, r->result, target, sizeof matrix);
}

static tn_status use_scopes(run *r) {
    tn_scope *inner = NULL;
    TN_TRY(tn_scope_create(r->scope, &inner));
    for (int i = 0; i < 40; i++) {
        r->loans++;
        TN_TRY(tn_scope_add(inner, (void *)&r->returns, count_call));
        if (i % 2 == 0) {
            TN_TRY(tn_scope_pass_out(inner, (void *)&r->returns));
        }
    }
    memcpy(r->result, matrix, sizeof matrix);
    return TN_OK;
}

static tn_status run_program(run *r, tn_status (*program)(run *r)) {
    TN_TRY(tn_scope_create(NULL, &r->scope));
    TN_TRY(tn_queue_create(r->f->device, &r->queue));
    TN_TRY(tn_scope_add_queue(r->scope, r->queue));
    TN_TRY(tn_pool_create(r->f->device, NULL, &r->pool));
    TN_TRY(tn_scope_add_pool(r->scope, r->pool));
    return program(r);
}

/* Returns whether the program got as far as the fault. It either fails cleanly or is right. */
static bool run_with_fault(const fixture *f, tn_status (*program)(run *r), int kind, uint64_t nth,
                           bool persistent) {
    int64_t allocations = live_allocations();
    uint64_t objects = driver_live_objects();
    run r = {.f = f};
    tn_status_set_message("%s", "");
    if (kind == FAULT_DRIVER) {
        driver_arm(nth, persistent);
    } else {
        faults_arm(kind, nth, persistent);
    }
    tn_status status = run_program(&r, program);
    bool has_message = tn_status_message()[0] != '\0';
    tn_scope_exit(r.scope);
    bool fired = kind == FAULT_DRIVER ? driver_disarm() : faults_disarm(kind);
    tn_collect();
    bool is_right =
        status == TN_OK ? memcmp(r.result, matrix, sizeof matrix) == 0 : fired && has_message;
    if (!is_right || r.returns != r.loans || live_allocations() != allocations ||
        driver_live_objects() != objects) {
        fail_msg("kind %d, call %d%s: %s (%s); %d of %d loans back; %d allocations and %d driver "
                 "objects left",
                 kind, (int)nth, persistent ? " on" : "", tn_status_name(status),
                 tn_status_message(), r.returns, r.loans, (int)(live_allocations() - allocations),
                 (int)(driver_live_objects() - objects));
    }
    return fired;
}

static void sweep(const fixture *f, tn_status (*program)(run *r)) {
    static const int kinds[] = {FAULT_MALLOC, FAULT_SYSTEM, FAULT_DRIVER};
    for (size_t i = 0; i < TN_COUNT_OF(kinds) - !driver_can_fail(); i++) {
        for (int persistent = 0; persistent < 2; persistent++) {
            uint64_t nth = 1;
            while (run_with_fault(f, program, kinds[i], nth, persistent)) {
                nth++;
            }
            assert_true(nth > 1);
        }
    }
}

static void tensors_survive_every_fault(void **state) {
    sweep(*state, use_tensors);
}

static void copies_across_devices_survive_every_fault(void **state) {
    sweep(*state, use_a_second_device);
}

static void sparse_tensors_survive_every_fault(void **state) {
    sweep(*state, use_sparse_tensors);
}

static void dlpack_survives_every_fault(void **state) {
    sweep(*state, use_dlpack);
}

static void scopes_survive_every_fault(void **state) {
    sweep(*state, use_scopes);
}

static void a_sparse_tensor_keeps_its_contents_when_a_write_fails(void **state) {
    fixture *f = *state;
    tn_sparse *sparse = make_sparse(f->pool, TN_SPARSE_ROWS, UINT8, SHAPE(2));
    tn_tensor *dense = make_tensor(f->host_pool, UINT8, SHAPE(2));
    assert_ok(tn_sparse_write(f->queue, sparse, 1, NULL, INT64S(0), "a", NULL));
    assert_ok(tn_pool_set_limit(f->pool, 9 + 16)); /* Room for the indices, but not the values. */
    assert_status(tn_sparse_write(f->queue, sparse, 2, NULL, INT64S(0, 1), "bc", NULL),
                  TN_LIMIT_EXCEEDED);
    assert_ok(tn_sparse_to_dense(f->queue, dense, sparse, NULL));
    assert_tensor_holds(f->queue, dense, "a");
}

int main(void) {
    for (size_t at = 0; at < sizeof matrix; at += 7) {
        matrix[at] = (uint8_t)(at + 1);
    }
    const struct CMUnitTest tests[] = {
        tensor_test(tensors_survive_every_fault),
        tensor_test(copies_across_devices_survive_every_fault),
        tensor_test(sparse_tensors_survive_every_fault),
        tensor_test(dlpack_survives_every_fault),
        tensor_test(scopes_survive_every_fault),
        tensor_test(a_sparse_tensor_keeps_its_contents_when_a_write_fails),
    };
    return fixture_run(tests);
}
