/* Calls of the registry's functions: the wire's values to Tenure's, and the result back. */
#include <inttypes.h>
#include <string.h>

#include "runtime/op/function/wire_values.h"
#include "runtime/tensor/tensor.h"
#include "tools/serve/session.h"

static tn_status fill(void *context, const tn_call *call, tn_value *out_result) {
    (void)context, (void)out_result;
    const tn_value *arguments = call->arguments;
    if (call->argument_count != 2 || arguments[0].kind != TN_VALUE_TENSOR ||
        arguments[1].kind != TN_VALUE_BYTES ||
        !tn_layout_is_contiguous(&arguments[0].as.tensor->layout)) {
        return tn_fail(TN_INVALID_ARGUMENT, "fill takes a contiguous tensor and bytes");
    }
    const tn_tensor *to = arguments[0].as.tensor;
    return tn_buffer_fill(call->queue, to->buffer, to->offset_bytes,
                          tn_layout_size_bytes(&to->layout), arguments[1].as.bytes.data,
                          arguments[1].as.bytes.size_bytes, NULL);
}

tn_status tn_session_register_functions(void) {
    return tn_function_register(TN_FILL_FUNCTION, fill, NULL, NULL, TN_FUNCTION_REPLACE);
}

tn_status tn_serve_find_function(tn_session *session, const tn_packet *packet) {
    tn_wire_text text = packet->values[0].as.text;
    tn_holding found = {.kind = TN_HOLDING_FUNCTION};
    tn_wire_value handle = tn_wire_handle(0);
    char name[TN_MAX_FUNCTION_NAME_BYTES + 1] = {0};
    memcpy(name, text.data, tn_min(text.size_bytes, TN_MAX_FUNCTION_NAME_BYTES));
    if (strlen(name) == text.size_bytes && tn_function_find(name, &found.function) == TN_OK) {
        TN_TRY(tn_holdings_add(&session->holdings, found, &handle.as.handle));
    }
    return tn_session_answer(session, &handle);
}

/* This is also how a client frees a tensor that a function gave. */
tn_status tn_serve_free_handle(tn_session *session, const tn_packet *packet) {
    uint64_t handle = packet->values[0].as.handle;
    tn_holding *holding = NULL;
    if (tn_holdings_find(&session->holdings, TN_HOLDING_MEMORY, handle, &holding) != TN_OK) {
        TN_TRY(tn_holdings_find(&session->holdings, TN_HOLDING_FUNCTION, handle, &holding));
    }
    tn_holdings_remove(&session->holdings, holding);
    return tn_session_answer(session, NULL);
}

/* The result owns what it points to. */
static tn_status decode(tn_session *session, const tn_wire_value *wire, tn_value *out_value) {
    if (wire->tag == TN_WIRE_TENSOR) {
        out_value->kind = TN_VALUE_TENSOR;
        return tn_session_view(session, &wire->as.tensor, &out_value->as.tensor);
    }
    if (wire->tag == TN_WIRE_HANDLE && wire->as.handle != 0) {
        return tn_fail(TN_UNSUPPORTED, "a raw handle cannot be passed");
    }
    tn_value value = tn_plain_value_decode(wire);
    if (wire->tag == TN_WIRE_DEVICE) {
        const tn_served_device *served = NULL;
        TN_TRY(tn_served_devices_find(&session->service->devices, wire->as.device, &served));
        value = (tn_value){TN_VALUE_DEVICE, {.device = served->device}};
    }
    return tn_value_copy(&value, out_value);
}

static tn_status find_served(tn_session *session, const tn_device *device,
                             const tn_served_device **out_served) {
    tn_wire_device name = {device->dlpack_type, (int32_t)device->index};
    TN_TRY(tn_served_devices_find(&session->service->devices, name, out_served));
    if ((*out_served)->device != device && !device->is_host) {
        return tn_fail(TN_UNSUPPORTED, "the result is on a device that the server did not open");
    }
    return TN_OK;
}

/* The client gets one handle for the tensor and its memory, which reaches only its elements. */
static tn_status export_tensor(tn_session *session, tn_tensor *tensor,
                               tn_wire_value out_values[2]) {
    if (tensor->buffer == NULL || (tensor->flags & TN_TENSOR_READ_ONLY) != 0 ||
        (tensor->buffer->flags & TN_BORROW_READ_ONLY) != 0) {
        return tn_fail(TN_UNSUPPORTED, "a delayed or read-only tensor cannot be returned");
    }
    tn_wire_tensor wire;
    TN_TRY(tn_tensor_encode(tensor, &wire));
    tn_holding memory = {.kind = TN_HOLDING_MEMORY,
                         .offset_bytes = tensor->offset_bytes,
                         .size_bytes = tn_layout_size_bytes(&tensor->layout)};
    TN_TRY(find_served(session, tn_buffer_get_device(tensor->buffer), &memory.served));
    TN_TRY(tn_buffer_wait(tensor->buffer, TN_WAIT_FOREVER));
    memory.buffer = tn_buffer_retain(tensor->buffer);
    TN_TRY(tn_holdings_add(&session->holdings, memory, &wire.handle));
    wire.device = memory.served->name;
    out_values[0] = (tn_wire_value){TN_WIRE_TENSOR, {.tensor = wire}};
    out_values[1] = tn_wire_handle(wire.handle);
    return TN_OK;
}

/* The answer is the result's type and then the result. */
static tn_status answer(tn_session *session, const tn_value *result) {
    tn_wire_value values[3] = {0};
    tn_packet packet = {.opcode = TN_OP_RETURN, .values = values, .value_count = 2};
    const tn_served_device *served = NULL;
    if (result->kind == TN_VALUE_TENSOR) {
        TN_TRY(export_tensor(session, result->as.tensor, &values[1]));
        packet.value_count++;
    } else if (result->kind == TN_VALUE_DEVICE) {
        TN_TRY(find_served(session, result->as.device, &served));
        values[1] = (tn_wire_value){TN_WIRE_DEVICE, {.device = served->name}};
    } else {
        values[1] = tn_plain_value_encode(result);
    }
    values[0] = tn_wire_integer(values[1].tag);
    return tn_packet_write(&session->channel.out, &packet);
}

/* It runs on the device of its first tensor that is not on the host, if there is one. */
static tn_status run(tn_session *session, tn_function *function, const tn_packet *packet,
                     tn_value *arguments) {
    tn_wire_device device = {TN_DLPACK_CPU, 0};
    for (uint32_t i = 0; i < packet->value_count; i++) {
        const tn_wire_value *wire = &packet->values[i];
        tn_status status = decode(session, wire, &arguments[i]);
        if (status != TN_OK) {
            return tn_fail(status, "argument %" PRIu32 ": %s", i, tn_status_message());
        }
        if (wire->tag == TN_WIRE_TENSOR && device.type == TN_DLPACK_CPU) {
            device = wire->as.tensor.device;
        }
    }
    const tn_served_device *served = NULL;
    tn_call call = {
        .struct_size = sizeof call, .arguments = arguments, .argument_count = packet->value_count};
    TN_TRY(tn_served_devices_find(&session->service->devices, device, &served));
    TN_TRY(tn_session_get_queue(session, served, &call.queue));
    call.pool = served->pool;
    tn_value result = {0};
    tn_status status = tn_session_finish(call.queue, tn_function_call(function, &call, &result));
    if (status == TN_OK) {
        status = answer(session, &result);
    }
    tn_value_release(&result);
    return status;
}

tn_status tn_serve_call(tn_session *session, const tn_packet *packet) {
    tn_holding *holding = NULL;
    TN_TRY(tn_holdings_find(&session->holdings, TN_HOLDING_FUNCTION, packet->function, &holding));
    tn_value arguments[TN_MOST_WIRE_VALUES];
    memset(arguments, 0, packet->value_count * sizeof *arguments);
    tn_status status = run(session, holding->function, packet, arguments);
    for (uint32_t i = 0; i < packet->value_count; i++) {
        tn_value_release(&arguments[i]);
    }
    return status;
}
