/* Opening a server's device, and its blocks. A block's handle is the server's own. */
#include "memory/device/remote/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sized.h"
#include "memory/wire/greeting.h"
#include "tenure/remote.h"

/* For what a server does not say. */
#define ASSUMED_TOTAL_BYTES (UINT64_C(1) << 40)

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    ASSUMED_ALIGNMENT_BYTES = 256,
    LARGEST_ALIGNMENT_BYTES = 4096
};

typedef struct opening {
    const tn_remote_name *name;
    tn_remote_options options;
} opening;

static tn_wire_value name_device(const tn_remote *remote) {
    return (tn_wire_value){TN_WIRE_DEVICE, {.device = remote->connection->device}};
}

/* A server may refuse an attribute that it does not know, which gives no value here. */
static tn_status ask_attribute(tn_remote *remote, tn_attribute attribute, tn_exchange *out_answer) {
    const tn_wire_value values[] = {name_device(remote), tn_wire_integer(attribute)};
    tn_status status =
        tn_remote_ask(remote, TN_OP_GET_ATTRIBUTE, values, TN_COUNT_OF(values), out_answer);
    return status == TN_DRIVER_ERROR ? TN_OK : status;
}

/* Leaves `*number` as it is unless the server gives a positive one. */
static tn_status ask_number(tn_remote *remote, tn_attribute attribute, uint64_t *number) {
    tn_exchange answer;
    TN_TRY(ask_attribute(remote, attribute, &answer));
    free(answer.text);
    const tn_wire_value *value = &answer.values[0];
    if ((value->tag == TN_WIRE_INTEGER || value->tag == TN_WIRE_BOOLEAN) && value->as.integer > 0) {
        *number = (uint64_t)value->as.integer;
    }
    return TN_OK;
}

static tn_status describe_in_words(tn_device *device, tn_remote *remote) {
    tn_exchange answer;
    TN_TRY(ask_attribute(remote, TN_ATTRIBUTE_NAME, &answer));
    (void)snprintf(device->description, sizeof device->description, "%s",
                   answer.text != NULL ? answer.text : remote->name.kind->name);
    free(answer.text);
    TN_TRY(ask_attribute(remote, TN_ATTRIBUTE_WORK_GROUP_SHAPE, &answer));
    char *next = answer.text;
    for (size_t axis = 0; next != NULL && axis < TN_COUNT_OF(device->max_work_group_shape);
         axis++) {
        device->max_work_group_shape[axis] = strtoull(next + strspn(next, "[, "), &next, 10);
    }
    free(answer.text);
    return TN_OK;
}

static tn_status describe(tn_device *device, tn_remote *remote) {
    uint64_t exists = 0;
    uint64_t free_bytes = 0;
    TN_TRY(ask_number(remote, TN_ATTRIBUTE_EXISTS, &exists));
    if (exists == 0) {
        return tn_fail(TN_UNAVAILABLE, "the server has no device %s:%u", remote->name.kind->name,
                       remote->name.index);
    }
    device->total_bytes = ASSUMED_TOTAL_BYTES;
    TN_TRY(ask_number(remote, TN_ATTRIBUTE_TOTAL_BYTES, &device->total_bytes));
    TN_TRY(ask_number(remote, TN_ATTRIBUTE_FREE_BYTES, &free_bytes));
    TN_TRY(ask_number(remote, TN_ATTRIBUTE_WORK_GROUP_SIZE, &device->max_work_group_size));
    remote->knows_free_bytes = free_bytes != 0 || tn_remote_is_tenure(remote);
    uint64_t largest_bytes = device->total_bytes;
    uint64_t alignment_bytes = ASSUMED_ALIGNMENT_BYTES;
    if (tn_remote_is_tenure(remote)) {
        TN_TRY(ask_number(remote, TN_ATTRIBUTE_LARGEST_ALLOCATION_BYTES, &largest_bytes));
        TN_TRY(ask_number(remote, TN_ATTRIBUTE_ALIGNMENT_BYTES, &alignment_bytes));
    }
    device->max_allocation_bytes = tn_min(largest_bytes, ASSUMED_TOTAL_BYTES);
    device->alignment_bytes = UINT64_C(1)
                              << tn_floor_log2(tn_min(alignment_bytes, LARGEST_ALIGNMENT_BYTES));
    return describe_in_words(device, remote);
}

static tn_status connect_to_server(tn_device *device, tn_remote *remote,
                                   const tn_remote_options *options) {
    const tn_remote_name *name = &remote->name;
    tn_connection *connection = NULL;
    TN_TRY(tn_connection_open(name->text, name->host, name->port, options->key, options->timeout_ms,
                              &connection));
    connection->device = (tn_wire_device){name->kind->type, name->index};
    remote->connection = connection;
    TN_TRY(tn_remote_ask(remote, TN_OP_INIT, NULL, 0, NULL));
    uint64_t fill_function = 0;
    tn_status status = tn_remote_find(remote, TN_FILL_FUNCTION, &fill_function);
    if (status == TN_DEVICE_LOST) {
        return tn_fail(status, "%s (a TVM server must be 0.21 or later)", tn_status_message());
    }
    TN_TRY(status);
    tn_mutex_lock(&connection->lock);
    connection->fill_function = fill_function;
    tn_mutex_unlock(&connection->lock);
    return describe(device, remote);
}

static void close_device(tn_device *device) {
    tn_remote *remote = tn_remote_of(device);
    tn_connection_close(remote->connection);
    tn_remote_forget_functions(remote);
    free(remote);
}

static tn_status open_device(tn_device *device, uint32_t index, void *adopted) {
    (void)index;
    const opening *wanted = adopted;
    tn_remote *remote = malloc(sizeof *remote);
    TN_REQUIRE_MEMORY(remote, "no host memory");
    *remote = (tn_remote){.name = *wanted->name};
    device->native = remote;
    device->name = remote->name.text;
    device->dlpack_type = TN_DLPACK_EXTENSION;
    tn_status status = connect_to_server(device, remote, &wanted->options);
    if (status != TN_OK) {
        close_device(device);
    }
    return status;
}

tn_status tn_remote_device_open(const char *name, const tn_remote_options *options,
                                tn_device **out_device) {
    TN_REQUIRE(out_device);
    *out_device = NULL;
    TN_REQUIRE(name);
    tn_remote_name parsed;
    opening wanted = {.name = &parsed};
    TN_TRY(tn_remote_name_parse(name, &parsed));
    TN_TRY(tn_sized_read("tn_remote_options", options, &wanted.options, sizeof wanted.options));
    TN_TRY(tn_greeting_choose_key(wanted.options.key, &wanted.options.key));
    if (wanted.options.timeout_ms == 0) {
        wanted.options.timeout_ms = DEFAULT_TIMEOUT_MS;
    }
    tn_status status = tn_device_create(&tn_remote_backend, parsed.index, &wanted, out_device);
    return status == TN_OK ? TN_OK
                           : tn_fail(status, "cannot open %s: %s", name, tn_status_message());
}

static tn_status query_free(tn_device *device, uint64_t *out_free_bytes) {
    tn_remote *remote = tn_remote_of(device);
    if (!remote->knows_free_bytes) {
        *out_free_bytes = tn_excess(device->total_bytes, atomic_load(&device->block_bytes));
        return TN_OK;
    }
    *out_free_bytes = 0;
    return ask_number(remote, TN_ATTRIBUTE_FREE_BYTES, out_free_bytes);
}

/* There is nothing to pin: a socket reads any memory. */
static tn_status allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                          uint64_t alignment_bytes, tn_block *out_block) {
    if (kind == TN_MEMORY_PINNED_HOST) {
        return tn_host_backend.allocate(device, kind, size_bytes, alignment_bytes, out_block);
    }
    tn_remote *remote = tn_remote_of(device);
    const tn_wire_value values[] = {
        name_device(remote),
        tn_wire_integer((int64_t)size_bytes),
        tn_wire_integer((int64_t)tn_max(alignment_bytes, device->alignment_bytes)),
        {TN_WIRE_DTYPE, {.dtype = TN_WIRE_UINT8}},
    };
    tn_exchange answer;
    tn_status status = tn_remote_ask(remote, TN_OP_ALLOCATE, values, TN_COUNT_OF(values), &answer);
    free(answer.text);
    if (status == TN_DEVICE_LOST) {
        return status;
    }
    /* To the pool, the server's limit is the end of the device's memory. */
    if (status != TN_OK || answer.last_handle == 0) {
        return tn_fail(TN_OUT_OF_MEMORY, "the server refused: %s",
                       status != TN_OK ? tn_status_message() : "it gave no memory");
    }
    out_block->handle = (void *)(uintptr_t)answer.last_handle;
    return TN_OK;
}

/* A server that cannot be told has lost the connection, and frees the block itself. */
static void free_block(tn_device *device, tn_block *block) {
    if (block->kind == TN_MEMORY_PINNED_HOST) {
        tn_host_backend.free(device, block);
        return;
    }
    tn_remote *remote = tn_remote_of(device);
    const tn_wire_value values[] = {name_device(remote),
                                    tn_wire_handle(tn_remote_handle_of(block))};
    TN_KEEP_MESSAGE();
    tn_ignore(tn_remote_ask(remote, TN_OP_FREE, values, TN_COUNT_OF(values), NULL));
}

const tn_backend tn_remote_backend = {
    .name = "remote",
    .open = open_device,
    .close = close_device,
    .query_free = query_free,
    .allocate = allocate,
    .free = free_block,
    .queues = &tn_remote_queue_calls,
};
