#include "runtime/op/function/wire_values.h"

#include "runtime/tensor/tensor.h"

tn_wire_value tn_plain_value_encode(const tn_value *value) {
    switch (value->kind) {
    case TN_VALUE_INTEGER:
        return tn_wire_integer(value->as.integer);
    case TN_VALUE_BOOLEAN:
        return (tn_wire_value){TN_WIRE_BOOLEAN, {.integer = value->as.integer != 0}};
    case TN_VALUE_FLOAT:
        return (tn_wire_value){TN_WIRE_FLOAT, {.real = value->as.real}};
    case TN_VALUE_STRING:
    case TN_VALUE_BYTES:
        return (tn_wire_value){value->kind == TN_VALUE_STRING ? TN_WIRE_STRING : TN_WIRE_BYTES,
                               {.text = {value->as.bytes.data, value->as.bytes.size_bytes}}};
    case TN_VALUE_DTYPE:
        return (tn_wire_value){TN_WIRE_DTYPE, {.dtype = value->as.dtype}};
    default:
        return (tn_wire_value){0};
    }
}

tn_value tn_plain_value_decode(const tn_wire_value *wire) {
    switch (wire->tag) {
    case TN_WIRE_INTEGER:
        return (tn_value){TN_VALUE_INTEGER, {.integer = wire->as.integer}};
    case TN_WIRE_BOOLEAN:
        return (tn_value){TN_VALUE_BOOLEAN, {.integer = wire->as.integer != 0}};
    case TN_WIRE_FLOAT:
        return (tn_value){TN_VALUE_FLOAT, {.real = wire->as.real}};
    case TN_WIRE_STRING:
    case TN_WIRE_BYTES:
        return (tn_value){wire->tag == TN_WIRE_STRING ? TN_VALUE_STRING : TN_VALUE_BYTES,
                          {.bytes = {wire->as.text.data, wire->as.text.size_bytes}}};
    case TN_WIRE_DTYPE:
        return (tn_value){TN_VALUE_DTYPE, {.dtype = wire->as.dtype}};
    default:
        return (tn_value){0};
    }
}

tn_status tn_tensor_encode(const tn_tensor *tensor, tn_wire_tensor *out_wire) {
    const tn_layout *layout = &tensor->layout;
    if (!tn_layout_is_contiguous(layout) ||
        layout->element_bits != (uint32_t)tensor->dtype.bits * tensor->dtype.lanes) {
        return tn_fail(TN_UNSUPPORTED, "a strided or padded tensor cannot cross a connection");
    }
    *out_wire =
        (tn_wire_tensor){.rank = layout->rank, .dtype = tensor->dtype, .shape = layout->shape};
    return TN_OK;
}
