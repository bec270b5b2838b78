/* Mistakes with libtenure, in a program that knows nothing of checked mode. */
#include <signal.h>
#include <unistd.h>

#include "cases.h"
#include "runtime/tensor/interop/dlpack_abi.h"
#include "tenure/tenure.h"

static volatile float sink;

static tn_tensor *make_tensor(void) {
    static const tn_dtype float32 = {TN_DTYPE_FLOAT, 32, 1};
    static const int64_t shape[] = {16, 16};
    tn_device *host = NULL;
    tn_pool *pool = NULL;
    tn_tensor *tensor = NULL;
    REQUIRE(tn_device_open("host", &host) == TN_OK && tn_pool_create(host, NULL, &pool) == TN_OK);
    REQUIRE(tn_tensor_create(pool, float32, 2, shape, NULL, &tensor) == TN_OK); /* at: allocate */
    tn_pool_release(pool);
    tn_device_release(host);
    return tensor;
}

static void read_through_a_freed_tensor(void) {
    tn_tensor *tensor = make_tensor();
    void *data = NULL;
    REQUIRE(tn_buffer_get_pointer(tn_tensor_get_buffer(tensor), 0, &data) == TN_OK);
    tn_tensor_release(tensor); /* at: release */
    sink = ((float *)data)[3]; /* at: read */
}

static void release_twice(void) {
    tn_tensor *tensor = make_tensor();
    tn_tensor_release(tensor); /* at: first */
    tn_tensor_release(tensor); /* at: second */
}

static void consume(bool calls_deleter) {
    for (int i = 0; i < 5; i++) {
        tn_tensor *tensor = make_tensor();
        struct DLManagedTensorVersioned *managed = NULL;
        REQUIRE(tn_dlpack_export(tensor, NULL, &managed) == TN_OK); /* at: export */
        tn_tensor_release(tensor);
        if (calls_deleter) {
            ((tn_dl_versioned *)managed)->deleter(managed);
        }
    }
}

static void never_call_the_deleter(void) {
    consume(false);
}

static void leave_a_scope_open(void) {
    tn_scope *scope = NULL;
    REQUIRE(tn_scope_create(NULL, &scope) == TN_OK); /* at: scope */
    REQUIRE(tn_scope_add_tensor(scope, make_tensor()) == TN_OK);
}

static tn_tensor *kept;

static void release_kept(void) {
    tn_tensor_release(kept);
}

static void make_no_mistake(void) {
    REQUIRE(atexit(release_kept) == 0);
    kept = make_tensor();
    consume(true);
}

static void leave(int number) {
    _exit(number == SIGSEGV ? 42 : 1);
}

static void handle_from_before(void) {
    signal(SIGSEGV, leave);
    read_through_a_freed_tensor();
}

static void explain_and_leave(int number, siginfo_t *info, void *context) {
    (void)context;
    leave(tn_check_explain_fault(info->si_addr) ? number : 0);
}

static void handle_from_after(void) {
    tn_tensor_release(make_tensor());
    struct sigaction action = {.sa_sigaction = explain_and_leave, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    read_through_a_freed_tensor();
}

int main(int count, char **arguments) {
    static const named_case cases[] = {
        CASE(read_through_a_freed_tensor),
        CASE(release_twice),
        CASE(never_call_the_deleter),
        CASE(leave_a_scope_open),
        CASE(make_no_mistake),
        CASE(handle_from_before),
        CASE(handle_from_after),
        {0},
    };
    return run_case(cases, arguments[count > 0]);
}
