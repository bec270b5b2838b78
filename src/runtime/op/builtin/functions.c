/* The functions that the registry starts with. */
#include "base/arithmetic.h"
#include "base/os/os.h"
#include "runtime/op/function/function.h"
#include "runtime/op/gemm/gemm.h"

static tn_status clear_all(void *context, const tn_call *call, tn_value *out_result) {
    (void)context;
    TN_TRY(tn_call_check(call, "clear_all()", "", 0));
    uint64_t released_bytes = 0;
    TN_TRY(tn_pool_clear_all(&released_bytes));
    *out_result = (tn_value){TN_VALUE_INTEGER, {.integer = (int64_t)released_bytes}};
    return TN_OK;
}

static tn_status clear_all_silently(void *context, const tn_call *call, tn_value *out_result) {
    (void)out_result;
    return clear_all(context, call, &(tn_value){0});
}

static tn_status fill_random(void *context, const tn_call *call, tn_value *out_result) {
    (void)context, (void)out_result;
    static _Atomic uint64_t fill_count;
    TN_TRY(tn_call_check(call, "fill_random(tensor[, seed])", "ti", 1));
    uint64_t seed = call->argument_count > 1 ? (uint64_t)call->arguments[1].as.integer
                                             : tn_os_now_ns() + atomic_fetch_add(&fill_count, 1);
    return tn_tensor_fill_random(call->queue, call->arguments[0].as.tensor, seed, NULL);
}

tn_function tn_builtin_functions[] = {
    {.references = 1, .name = "tenure.clear_all", .callback = clear_all},
    {.references = 1, .name = "tenure.fill_random", .callback = fill_random},
    {.references = 1, .name = TN_GEMM_FUNCTION_NAME, .callback = tn_gemm_call},
    {.references = 1, .name = "tvm.contrib.random.random_fill", .callback = fill_random},
    {.references = 1, .name = "vm.builtin.memory_manager.clear", .callback = clear_all_silently},
};

const size_t tn_builtin_function_count = TN_COUNT_OF(tn_builtin_functions);
