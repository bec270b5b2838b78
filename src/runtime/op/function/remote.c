/* Calling a server's function: Tenure's values to the wire's, and the result back. */
#include "tenure/remote.h"

#include <inttypes.h>
#include <stdlib.h>

#include "memory/device/queue.h"
#include "memory/device/remote/device.h"
#include "runtime/op/function/function.h"
#include "runtime/op/function/wire_values.h"
#include "runtime/tensor/buffer/buffer.h"
#include "runtime/tensor/tensor.h"

static tn_status check_device(const tn_queue *queue, const tn_device *device) {
    if (device != queue->device) {
        return tn_fail(TN_INVALID_ARGUMENT, "it belongs to %s, not to the queue's device",
                       device->name);
    }
    return TN_OK;
}

/* Some of TVM's functions ignore a tensor's offset, and would reach its neighbours. */
static tn_status remove_offset(const tn_remote *remote, tn_wire_tensor *tensor) {
    if (tensor->offset_bytes != 0 && !remote->name.kind->has_addresses) {
        return tn_fail(TN_UNSUPPORTED, "on this device of TVM's server a tensor must start its "
                                       "block: take it from a pool with TN_POLICY_EXACT");
    }
    tensor->handle += tensor->offset_bytes;
    tensor->offset_bytes = 0;
    return TN_OK;
}

static tn_status encode_tensor(tn_queue *queue, tn_tensor *tensor, tn_wire_tensor *out_tensor) {
    TN_TRY(tn_tensor_prepare(queue, tensor, false));
    TN_TRY(check_device(queue, tn_buffer_get_device(tensor->buffer)));
    if (tn_buffer_is_host(tensor->buffer)) {
        return tn_fail(TN_INVALID_ARGUMENT, "pinned memory is on this machine, not on the server");
    }
    const tn_remote *remote = tn_remote_of(queue->device);
    TN_TRY(tn_tensor_encode(tensor, out_tensor));
    out_tensor->device = remote->connection->device;
    if (tensor->layout.element_count == 0) {
        return TN_OK;
    }
    tn_location location;
    TN_TRY(tn_buffer_locate(tensor->buffer, tensor->offset_bytes, &location));
    out_tensor->handle = tn_remote_handle_of(location.block);
    out_tensor->offset_bytes = location.block_offset_bytes;
    TN_TRY(tn_remote_is_tenure(remote) ? TN_OK : remove_offset(remote, out_tensor));
    return tn_buffer_prepare_use(tensor->buffer, queue);
}

static tn_status encode(tn_queue *queue, const tn_value *value, tn_wire_value *out_value) {
    TN_TRY(tn_value_check(value));
    switch (value->kind) {
    case TN_VALUE_DEVICE:
        out_value->tag = TN_WIRE_DEVICE;
        out_value->as.device = tn_remote_of(queue->device)->connection->device;
        return check_device(queue, value->as.device);
    case TN_VALUE_TENSOR:
        out_value->tag = TN_WIRE_TENSOR;
        return encode_tensor(queue, value->as.tensor, &out_value->as.tensor);
    default:
        *out_value = tn_plain_value_encode(value);
        return TN_OK;
    }
}

/* The answer is the result's type and then the result. What the server holds for it is freed. */
static tn_status decode(tn_remote *remote, const tn_exchange *answer, tn_value *out_result) {
    const tn_wire_value *wire = &answer->values[1];
    tn_value value = tn_plain_value_decode(wire);
    if (value.kind == TN_VALUE_STRING || value.kind == TN_VALUE_BYTES) {
        value.as.bytes.data = answer->text;
    } else if (value.kind == TN_VALUE_NULL && wire->tag != TN_WIRE_NONE) {
        tn_wire_value object = tn_wire_handle(answer->last_handle);
        if (answer->values[0].as.integer != TN_WIRE_HANDLE && answer->last_handle != 0) {
            TN_TRY(tn_remote_ask(remote, TN_OP_FREE_HANDLE, &object, 1, NULL));
        }
        return out_result == NULL
                   ? TN_OK
                   : tn_fail(TN_UNSUPPORTED, "it ran, but its result cannot leave the server");
    }
    return out_result == NULL ? TN_OK : tn_value_copy(&value, out_result);
}

/* TVM's server answers once a kernel is queued, and may have queued one before a failure. */
static tn_status await_device(tn_remote *remote, tn_status status) {
    const tn_wire_value values[] = {{TN_WIRE_DEVICE, {.device = remote->connection->device}},
                                    tn_wire_handle(0)};
    if (!tn_remote_is_tenure(remote) && remote->connection->device.type != TN_DLPACK_CPU) {
        TN_TRY(tn_remote_ask(remote, TN_OP_SYNC_STREAM, values, TN_COUNT_OF(values), NULL));
    }
    return status;
}

static tn_status call(tn_queue *queue, const char *name, const tn_value *arguments,
                      uint32_t argument_count, tn_value *out_result) {
    tn_remote *remote = tn_remote_of(queue->device);
    tn_wire_value values[TN_MOST_WIRE_VALUES];
    tn_packet packet = {.opcode = TN_OP_CALL, .values = values, .value_count = argument_count};
    TN_TRY(tn_remote_find(remote, name, &packet.function));
    if (packet.function == 0) {
        return tn_fail(TN_UNSUPPORTED, "the server has no such function");
    }
    for (uint32_t i = 0; i < argument_count; i++) {
        tn_status status = encode(queue, &arguments[i], &values[i]);
        if (status != TN_OK) {
            return tn_fail(status, "argument %" PRIu32 ": %s", i, tn_status_message());
        }
    }
    TN_TRY(tn_queue_finish(queue, TN_WAIT_FOREVER));
    tn_exchange exchange = {.packet = &packet};
    tn_status status = await_device(remote, tn_connection_exchange(remote->connection, &exchange));
    if (status == TN_OK) {
        status = decode(remote, &exchange, out_result);
    }
    free(exchange.text);
    return status;
}

tn_status tn_remote_call(tn_queue *queue, const char *name, const tn_value *arguments,
                         uint64_t argument_count, tn_value *out_result) {
    if (out_result != NULL) {
        *out_result = (tn_value){0};
    }
    TN_REQUIRE(queue);
    TN_REQUIRE(name);
    if (!tn_device_is_remote(queue->device)) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is not a remote device", queue->device->name);
    }
    TN_TRY(tn_device_check(queue->device));
    if (argument_count > TN_MOST_WIRE_VALUES) {
        return tn_fail(TN_INVALID_ARGUMENT, "%" PRIu64 " arguments are more than the limit of %d",
                       argument_count, TN_MOST_WIRE_VALUES);
    }
    if (argument_count != 0) {
        TN_REQUIRE(arguments);
    }
    tn_status status = call(queue, name, arguments, (uint32_t)argument_count, out_result);
    return status == TN_OK ? TN_OK
                           : tn_fail(status, "%.128s on %s: %s", name, queue->device->name,
                                     tn_status_message());
}
