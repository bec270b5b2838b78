/* Running a node through a registered function, here or on a remote device's server. */
#include "memory/device/device.h"
#include "memory/device/remote/device.h"
#include "runtime/op/step.h"
#include "tenure/remote.h"

tn_status tn_place_view(tn_place place, const tn_tensor *type, tn_tensor **out_tensor) {
    tn_view_options options = {.struct_size = sizeof options, .offset_bytes = place.offset_bytes};
    return tn_tensor_view(place.buffer, type->dtype, type->layout.rank, type->layout.shape,
                          &options, out_tensor);
}

tn_status tn_run_view(const tn_run *run, uint32_t link, tn_tensor **out_tensor) {
    const tn_tensor *type = run->schedule->types[link];
    if (type->layout.element_count == 0) {
        return tn_tensor_create(run->sequence->pool, type->dtype, type->layout.rank,
                                type->layout.shape, NULL, out_tensor);
    }
    return tn_place_view(tn_run_locate(run, link), type, out_tensor);
}

tn_status tn_operator_choose_function(const tn_operator *op, tn_device *device,
                                      bool *out_calls_function) {
    const char *name = op->definition.function_name;
    bool is_remote = tn_device_is_remote(device);
    *out_calls_function = name != NULL && (is_remote || op->definition.run == NULL);
    if (!*out_calls_function) {
        return is_remote
                   ? tn_fail(TN_UNSUPPORTED, "it names no function that %s could run", device->name)
                   : TN_OK;
    }
    if (!is_remote) {
        tn_function *function = NULL;
        tn_status status = tn_function_find(name, &function);
        tn_function_release(function);
        return status;
    }
    uint64_t function = 0;
    TN_TRY(tn_remote_find(tn_remote_of(device), name, &function));
    return function != 0 ? TN_OK
                         : tn_fail(TN_UNSUPPORTED, "the server of %s has no function called \"%s\"",
                                   device->name, name);
}

static tn_status call(const tn_run *run, const tn_node *node, tn_value *arguments) {
    const tn_operator_definition *definition = &node->op->definition;
    uint64_t count = 0;
    for (; count < (uint64_t)node->input_count + node->output_count; count++) {
        bool is_input = count < node->input_count;
        uint64_t link =
            is_input ? node->inputs[count] : node->first_output + count - node->input_count;
        TN_TRY(tn_run_view(run, (uint32_t)link, &arguments[count].as.tensor));
        arguments[count].kind = TN_VALUE_TENSOR;
        arguments[count].as.tensor->flags |= is_input ? TN_TENSOR_READ_ONLY : 0;
    }
    for (uint64_t index = 0; index < definition->function_argument_count; index++) {
        arguments[count++] = definition->function_arguments[index];
    }
    const tn_sequence *sequence = run->sequence;
    if (tn_device_is_remote(sequence->device)) {
        return tn_remote_call(run->queue, definition->function_name, arguments, count, NULL);
    }
    tn_call details = {.struct_size = sizeof details,
                       .arguments = arguments,
                       .argument_count = count,
                       .queue = sequence->device->is_host ? NULL : run->queue,
                       .pool = sequence->pool};
    tn_function *function = NULL;
    TN_TRY(tn_function_find(definition->function_name, &function));
    tn_status status = tn_function_call(function, &details, NULL);
    tn_function_release(function);
    return status;
}

tn_status tn_run_call_function(const tn_run *run, const tn_node *node) {
    size_t tensor_count = (size_t)node->input_count + node->output_count;
    tn_value *arguments = tn_items_allocate(
        tensor_count + node->op->definition.function_argument_count, sizeof *arguments);
    TN_TRY_MEMORY(arguments);
    tn_status status = call(run, node, arguments);
    for (size_t index = 0; index < tensor_count; index++) {
        tn_value_release(&arguments[index]);
    }
    free(arguments);
    return status;
}
