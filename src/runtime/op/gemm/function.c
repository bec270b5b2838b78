/* The GEMM in the registry: each call builds and runs a sequence of that one operator. The caller
 * may be a server's client, so nothing here is trusted; the operator and the sequence check what
 * this file does not. */
#include <inttypes.h>
#include <string.h>

#include "runtime/op/function/function.h"
#include "runtime/op/gemm/gemm.h"
#include "runtime/op/operator.h"
#include "tenure/sequence.h"

#define USAGE                                                                                      \
    "gemm(a, b, [bias,] output, a_zero_point, b_zero_point[, output_zero_point, output_min, "      \
    "output_max, multipliers, shifts])"

enum {
    MOST_INPUTS = 3,
    INTEGER_COUNT = 5,
    SUM_SETTING_COUNT = 2
};

/* What a call makes, and releases however it ends. */
typedef struct parts {
    int32_t *scales[2];
    tn_operator *op;
    tn_pool *pool;
    tn_sequence *sequence;
} parts;

static tn_status narrow(const tn_value *value, int32_t *out_integer) {
    int64_t integer = value->as.integer;
    if (integer < INT32_MIN || integer > INT32_MAX) {
        return tn_fail(TN_INVALID_ARGUMENT, USAGE ": %" PRId64 " does not fit int32", integer);
    }
    *out_integer = (int32_t)integer;
    return TN_OK;
}

/* The bytes may have any alignment, so they are copied. */
static tn_status read_scales(const tn_value *value, int32_t **out_scales, uint64_t *out_count) {
    bool is_one = value->kind == TN_VALUE_INTEGER;
    uint64_t size_bytes = is_one ? sizeof(int32_t) : value->as.bytes.size_bytes;
    if (size_bytes == 0 || size_bytes % sizeof(int32_t) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, USAGE ": %" PRIu64 " bytes are no array of int32",
                       size_bytes);
    }
    *out_count = size_bytes / sizeof(int32_t);
    *out_scales = tn_items_allocate(*out_count, sizeof(int32_t));
    TN_TRY_MEMORY(*out_scales);
    if (is_one) {
        return narrow(value, *out_scales);
    }
    memcpy(*out_scales, value->as.bytes.data, size_bytes);
    return TN_OK;
}

static tn_status create_operator(const tn_value *settings, uint64_t setting_count, tn_dtype dtype,
                                 parts *made) {
    tn_gemm_options options = {.struct_size = sizeof options, .output_dtype = dtype};
    int32_t *integers[INTEGER_COUNT] = {&options.a_zero_point, &options.b_zero_point,
                                        &options.output_zero_point, &options.output_min,
                                        &options.output_max};
    for (uint64_t index = 0; index < tn_min(setting_count, INTEGER_COUNT); index++) {
        TN_TRY(narrow(&settings[index], integers[index]));
    }
    if (setting_count > SUM_SETTING_COUNT) {
        uint64_t shift_count = 0;
        TN_TRY(read_scales(&settings[INTEGER_COUNT], &made->scales[0], &options.scale_count));
        TN_TRY(read_scales(&settings[INTEGER_COUNT + 1], &made->scales[1], &shift_count));
        if (shift_count != options.scale_count) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "there are %" PRIu64 " multipliers but %" PRIu64 " shifts",
                           options.scale_count, shift_count);
        }
        options.multipliers = made->scales[0];
        options.shifts = made->scales[1];
    }
    return tn_gemm_create(&options, &made->op);
}

static tn_status choose_pool(const tn_call *call, tn_tensor *output, tn_pool **out_pool) {
    TN_TRY(tn_tensor_allocate(output));
    tn_buffer *buffer = output->buffer;
    *out_pool = tn_pool_retain(call->pool != NULL ? call->pool : buffer->pool);
    tn_pool_options options = {.struct_size = sizeof options, .policy = TN_POLICY_NAIVE};
    return *out_pool != NULL ? TN_OK
                             : tn_pool_create(tn_buffer_get_device(buffer), &options, out_pool);
}

static tn_status multiply(const tn_call *call, uint32_t input_count, parts *made) {
    const tn_value *settings = call->arguments + input_count + 1;
    tn_tensor *output = call->arguments[input_count].as.tensor;
    TN_TRY(create_operator(settings, call->argument_count - input_count - 1, output->dtype, made));
    TN_TRY(choose_pool(call, output, &made->pool));
    TN_TRY(tn_sequence_create(made->pool, &made->sequence));
    tn_tensor *inputs[MOST_INPUTS];
    tn_tensor_id ids[MOST_INPUTS];
    for (uint32_t input = 0; input < input_count; input++) {
        inputs[input] = call->arguments[input].as.tensor;
        const tn_layout *layout = &inputs[input]->layout;
        TN_TRY(tn_sequence_add_input(made->sequence, inputs[input]->dtype, layout->rank,
                                     layout->shape, &ids[input]));
    }
    tn_tensor_id result = 0;
    TN_TRY(tn_sequence_add_operator(made->sequence, made->op, ids, input_count, &result, 1));
    TN_TRY(tn_sequence_add_output(made->sequence, result));
    return tn_sequence_run(made->sequence, call->queue, inputs, input_count, &output, 1, NULL);
}

tn_status tn_gemm_call(void *context, const tn_call *call, tn_value *out_result) {
    (void)context, (void)out_result;
    bool has_bias =
        call->argument_count > MOST_INPUTS && call->arguments[MOST_INPUTS].kind == TN_VALUE_TENSOR;
    uint32_t input_count = has_bias ? MOST_INPUTS : MOST_INPUTS - 1;
    const char *kinds = has_bias ? "ttttiiiiiaa" : "tttiiiiiaa";
    uint64_t least_count = input_count + 1 + SUM_SETTING_COUNT;
    TN_TRY(tn_call_check(call, USAGE, kinds,
                         call->argument_count > least_count ? strlen(kinds) : least_count));
    parts made = {0};
    tn_status status = multiply(call, input_count, &made);
    tn_sequence_release(made.sequence);
    tn_pool_release(made.pool);
    tn_operator_release(made.op);
    free(made.scales[0]);
    free(made.scales[1]);
    return status;
}
