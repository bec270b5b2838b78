/* The values that named functions take and give. */
#include <inttypes.h>
#include <string.h>

#include "runtime/op/function/function.h"
#include "runtime/tensor/tensor.h"

static bool holds_bytes(const tn_value *value) {
    return value->kind == TN_VALUE_STRING || value->kind == TN_VALUE_BYTES;
}

static const char *describe_kind(uint64_t kind) {
    static const char *const names[] = {"null",  "an integer",  "a boolean", "a float", "a string",
                                        "bytes", "a data type", "a device",  "a tensor"};
    return names[kind];
}

tn_status tn_value_check(const tn_value *value) {
    if (value->kind > TN_VALUE_TENSOR) {
        return tn_fail(TN_INVALID_ARGUMENT, "no value has kind %" PRIu64, value->kind);
    }
    bool needs_data = value->kind == TN_VALUE_STRING ||
                      (value->kind == TN_VALUE_BYTES && value->as.bytes.size_bytes != 0);
    if ((needs_data && value->as.bytes.data == NULL) ||
        (value->kind == TN_VALUE_DEVICE && value->as.device == NULL)) {
        return tn_fail(TN_INVALID_ARGUMENT, "a value of the kind \"%s\" points to NULL",
                       describe_kind(value->kind));
    }
    return value->kind == TN_VALUE_TENSOR ? tn_handle_check(TN_HANDLE_TENSOR, value->as.tensor)
                                          : TN_OK;
}

static tn_status take_ownership(tn_value *value) {
    TN_TRY(tn_value_check(value));
    if (holds_bytes(value)) {
        uint64_t size_bytes = value->as.bytes.size_bytes;
        char *data = size_bytes < PTRDIFF_MAX ? malloc(size_bytes + 1) : NULL;
        TN_REQUIRE_MEMORY(data, "no host memory for a value of %" PRIu64 " bytes", size_bytes);
        if (size_bytes != 0) {
            memcpy(data, value->as.bytes.data, size_bytes);
        }
        data[size_bytes] = '\0';
        value->as.bytes.data = data;
    } else if (value->kind == TN_VALUE_DEVICE) {
        tn_device_retain(value->as.device);
    } else if (value->kind == TN_VALUE_TENSOR) {
        tn_tensor_retain(value->as.tensor);
    }
    return TN_OK;
}

tn_status tn_value_copy(const tn_value *value, tn_value *out_value) {
    TN_REQUIRE(out_value);
    tn_value copy = value != NULL ? *value : (tn_value){0};
    *out_value = (tn_value){0};
    TN_REQUIRE(value);
    TN_TRY(take_ownership(&copy));
    *out_value = copy;
    return TN_OK;
}

void tn_value_release(tn_value *value) {
    if (value == NULL) {
        return;
    }
    if (holds_bytes(value)) {
        free((void *)value->as.bytes.data);
    } else if (value->kind == TN_VALUE_DEVICE) {
        tn_device_release(value->as.device);
    } else if (value->kind == TN_VALUE_TENSOR) {
        tn_tensor_release(value->as.tensor);
    }
    *value = (tn_value){0};
}

tn_status tn_call_check(const tn_call *call, const char *usage, const char *kinds,
                        uint64_t required_count) {
    if (call->argument_count < required_count || call->argument_count > strlen(kinds)) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s cannot take %" PRIu64 " argument%s", usage,
                       call->argument_count, call->argument_count == 1 ? "" : "s");
    }
    for (uint64_t index = 0; index < call->argument_count; index++) {
        uint64_t kind = call->arguments[index].kind;
        uint64_t wanted = kinds[index] == 't' ? TN_VALUE_TENSOR : TN_VALUE_INTEGER;
        bool is_array = kinds[index] == 'a';
        if (kind != wanted && !(is_array && kind == TN_VALUE_BYTES)) {
            return tn_fail(TN_INVALID_ARGUMENT, "%s: argument %" PRIu64 " must be %s%s, not %s",
                           usage, index, describe_kind(wanted), is_array ? " or bytes" : "",
                           describe_kind(kind));
        }
    }
    return TN_OK;
}
