/* Opening a device of Tenure's own server, and calling its functions. */
#include <stdio.h>

#include "local_server.h"
#include "memory/device/device.h"
#include "memory/device/remote/device.h"

static tn_status echo(void *context, const tn_call *call, tn_value *out_result) {
    (void)context;
    if (call->argument_count == 0) {
        return tn_fail(TN_IO_ERROR, "nothing to echo");
    }
    return tn_value_copy(&call->arguments[call->argument_count - 1], out_result);
}

static tn_value tensor_value(tn_tensor *tensor) {
    return (tn_value){TN_VALUE_TENSOR, {.tensor = tensor}};
}

static void a_device_reports_the_servers_figures(void **state) {
    const served *s = *state;
    tn_device_info here = {.struct_size = sizeof here};
    tn_device_info there = {.struct_size = sizeof there};
    make_buffer(make_pool(s->device, (tn_pool_options){.policy = TN_POLICY_NAIVE}), TN_MIB, NULL);
    assert_ok(tn_device_get_info(s->local->device, &here));
    assert_ok(tn_device_get_info(s->device, &there));
    assert_string_equal(there.backend, "remote");
    assert_non_null(strstr(there.name, s->address));
    assert_string_equal(there.description, here.description);
    assert_int_equal(there.total_bytes, LOCAL_SERVER_LIMIT_BYTES);
    assert_int_equal(there.free_bytes, LOCAL_SERVER_LIMIT_BYTES - TN_MIB);
    assert_int_equal(there.alignment_bytes, here.alignment_bytes);
    assert_int_equal(there.max_work_group_size, here.max_work_group_size);
    assert_memory_equal(there.max_work_group_shape, here.max_work_group_shape,
                        sizeof here.max_work_group_shape);
}

static void a_wrong_key_or_device_is_named(void **state) {
    const served *s = *state;
    char name[sizeof s->address + 16];
    tn_device *device = NULL;
    tn_remote_options options = {.struct_size = sizeof options, .key = "guess"};
    assert_status(tn_remote_device_open(s->address, &options, &device), TN_UNAVAILABLE);
    assert_message_has("another key");
    options.key = LOCAL_SERVER_KEY;
    (void)snprintf(name, sizeof name, "%s/rocm", s->address);
    assert_status(tn_remote_device_open(name, &options, &device), TN_UNAVAILABLE);
    assert_message_has("no device rocm:0");
    assert_null(device);
}

static void the_servers_limit_refuses_and_a_pool_can_fill_it(void **state) {
    const served *s = *state;
    tn_buffer *buffer = NULL;
    tn_buffer *most = make_buffer(s->pool, LOCAL_SERVER_LIMIT_BYTES - TN_MIB, NULL);
    assert_status(tn_buffer_create(s->pool, 2 * TN_MIB, NULL, &buffer), TN_OUT_OF_MEMORY);
    assert_message_has("limit 32");
    drop(most);
    make_buffer(s->pool, LOCAL_SERVER_LIMIT_BYTES, NULL);
}

static void plain_values_make_the_round_trip(void **state) {
    const served *s = *state;
    enum {
        LONG_BYTES = 500000
    };
    const tn_value values[] = {
        {0},
        {TN_VALUE_INTEGER, {.integer = INT64_MIN}},
        {TN_VALUE_BOOLEAN, {.integer = 1}},
        {TN_VALUE_FLOAT, {.real = -0.1}},
        {TN_VALUE_DTYPE, {.dtype = {TN_DTYPE_BFLOAT, 16, 4}}},
        {TN_VALUE_STRING, {.bytes = {"größe %s", strlen("größe %s")}}},
        {TN_VALUE_BYTES, {.bytes = {"", 0}}},
        {TN_VALUE_BYTES, {.bytes = {(const char *)make_bytes(LONG_BYTES, 1), LONG_BYTES}}},
    };
    offer_function("test.echo", echo, NULL);
    for (size_t i = 0; i < TN_COUNT_OF(values); i++) {
        tn_value result;
        assert_ok(tn_remote_call(s->queue, "test.echo", values, i + 1, &result));
        assert_int_equal(result.kind, values[i].kind);
        if (result.kind == TN_VALUE_STRING || result.kind == TN_VALUE_BYTES) {
            assert_int_equal(result.as.bytes.size_bytes, values[i].as.bytes.size_bytes);
            assert_memory_equal(result.as.bytes.data, values[i].as.bytes.data,
                                result.as.bytes.size_bytes);
        } else {
            assert_memory_equal(&result.as, &values[i].as, result.kind == TN_VALUE_DTYPE ? 4 : 8);
        }
        tn_value_release(&result);
    }
}

static void a_call_follows_the_queue_and_keeps_to_its_tensor(void **state) {
    const served *s = *state;
    make_buffer(s->pool, 1, NULL);
    tn_buffer *buffer = make_buffer(s->pool, 48, NULL);
    tn_tensor *middle =
        make_view(buffer, FLOAT32, SHAPE(2, 2), (tn_view_options){.offset_bytes = 16});
    tn_tensor *twin = make_tensor(s->local->host_pool, FLOAT32, SHAPE(2, 2));
    uint8_t expected[48];
    memset(expected, 'x', sizeof expected);
    assert_ok(tn_tensor_fill_random(NULL, twin, 5, NULL));
    assert_ok(tn_tensor_read(NULL, expected + 16, twin, 16));
    const tn_value arguments[] = {tensor_value(middle), {TN_VALUE_INTEGER, {.integer = 5}}};
    assert_ok(tn_buffer_fill(s->queue, buffer, 0, sizeof expected, "x", 1, NULL));
    assert_ok(tn_remote_call(s->queue, "tenure.fill_random", arguments, 2, NULL));
    assert_buffer_holds(s->queue, buffer, expected);
    tn_value empty = tensor_value(make_tensor(s->pool, FLOAT32, SHAPE(3, 0)));
    assert_ok(tn_remote_call(s->queue, "tenure.fill_random", &empty, 1, NULL));
}

static void a_failed_call_says_why_and_leaves_the_queue_usable(void **state) {
    const served *s = *state;
    uint64_t found = 1;
    assert_ok(tn_remote_find(tn_remote_of(s->device), "test.echo", &found));
    assert_false(found);
    assert_status(tn_remote_call(s->queue, "test.echo", NULL, 0, NULL), TN_UNSUPPORTED);
    offer_function("test.echo", echo, NULL);
    assert_ok(tn_remote_find(tn_remote_of(s->device), "test.echo", &found));
    assert_true(found);
    assert_status(tn_remote_call(s->queue, "test.echo", NULL, 0, NULL), TN_IO_ERROR);
    assert_message_has("nothing to echo");

    tn_value many[65] = {{TN_VALUE_BYTES, {.bytes = {(char *)make_bytes(TN_MIB, 1), TN_MIB}}}};
    assert_refused(tn_remote_call(s->queue, "test.echo", many, 1, NULL), "at most 1.0 MiB");
    assert_refused(tn_remote_call(s->queue, "test.echo", many, 65, NULL), "limit of 64");
    assert_refused(tn_remote_call(s->local->queue, "test.echo", NULL, 0, NULL), "not a remote");
    many[0] = tensor_value(make_tensor(s->local->host_pool, UINT8, SHAPE(1)));
    assert_refused(tn_remote_call(s->queue, "test.echo", many, 1, NULL), "belongs to host");
    many[0] = tensor_value(make_view(make_buffer(s->pool, 8, NULL), UINT8, SHAPE(4),
                                     (tn_view_options){.strides = INT64S(2)}));
    assert_status(tn_remote_call(s->queue, "test.echo", many, 1, NULL), TN_UNSUPPORTED);
    assert_message_has("strided");
    assert_ok(tn_remote_call(s->queue, "test.echo", many + 1, 64, NULL));
}

static tn_status create_tensor(void *context, const tn_call *call, tn_value *out_result) {
    (void)context;
    out_result->kind = TN_VALUE_TENSOR;
    return tn_tensor_create(call->pool, UINT8, SHAPE(LOCAL_SERVER_LIMIT_BYTES), NULL,
                            &out_result->as.tensor);
}

static void a_tensor_result_is_unsupported_and_is_freed(void **state) {
    const served *s = *state;
    offer_function("test.create", create_tensor, NULL);
    for (int i = 0; i < 2; i++) {
        tn_value result;
        assert_status(tn_remote_call(s->queue, "test.create", NULL, 0, &result), TN_UNSUPPORTED);
        assert_int_equal(result.kind, TN_VALUE_NULL);
    }
}

static void remote_memory_cannot_be_exported_or_borrowed(void **state) {
    const served *s = *state;
    struct DLManagedTensorVersioned *managed = NULL;
    tn_buffer *buffer = NULL;
    assert_status(tn_dlpack_export(make_tensor(s->pool, UINT8, SHAPE(4)), NULL, &managed),
                  TN_UNSUPPORTED);
    assert_status(tn_buffer_borrow(s->device, &buffer, 1, 0, NULL, NULL, &buffer), TN_UNSUPPORTED);
}

static void an_upload_waits_for_the_download_that_it_reads(void **state) {
    const served *s = *state;
    enum {
        SIZE_BYTES = 5000
    };
    const uint8_t *bytes = make_bytes(SIZE_BYTES, 3);
    tn_buffer *path[] = {
        make_buffer(s->pool, SIZE_BYTES, NULL), make_buffer(s->local->host_pool, SIZE_BYTES, NULL),
        make_buffer(s->pool, SIZE_BYTES, NULL), make_buffer(s->local->host_pool, SIZE_BYTES, NULL),
        make_buffer(s->local->host_pool, SIZE_BYTES, NULL)};
    hold *held = hold_queue(s->queue);
    assert_ok(tn_buffer_write(s->queue, path[0], 0, bytes, SIZE_BYTES, NULL));
    for (size_t i = 1; i < TN_COUNT_OF(path); i++) {
        assert_ok(tn_buffer_copy(s->queue, path[i], 0, path[i - 1], 0, SIZE_BYTES, NULL));
    }
    hold_lift(held);
    assert_buffer_holds(s->queue, path[TN_COUNT_OF(path) - 1], bytes);
}

static void a_stopped_server_fails_held_work_and_later_calls(void **state) {
    const served *s = *state;
    tn_tensor *tensor = make_tensor(s->pool, UINT8, SHAPE(1000));
    tn_queue *other = make_queue(s->device);
    hold *held = hold_queue(s->queue);
    tn_point point;
    assert_ok(tn_tensor_fill_random(s->queue, tensor, 1, &point));
    stop_server();
    assert_status(tn_remote_call(other, "tenure.clear_all", NULL, 0, NULL), TN_DEVICE_LOST);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_message_has("connection was closed");
    hold_lift(held);
}

static void an_integrated_device_and_the_host_fit_in_memory_together(void **state) {
    const served *s = *state;
    if (!s->local->device->is_integrated) {
        print_message("this device does not share the host's memory\n");
        skip();
    }
    const tn_pool_options naive = {.policy = TN_POLICY_NAIVE};
    tn_device *host = NULL;
    assert_ok(tn_remote_device_open(
        s->address, &(tn_remote_options){sizeof(tn_remote_options), LOCAL_SERVER_KEY, 120000},
        &host));
    tn_pool *host_pool = make_pool(host, naive);
    tn_device_release(host);
    make_buffer(make_pool(s->device, naive), LOCAL_SERVER_LIMIT_BYTES, NULL);
    tn_buffer *buffer = NULL;
    assert_status(tn_buffer_create(host_pool, LOCAL_SERVER_LIMIT_BYTES, NULL, &buffer),
                  TN_OUT_OF_MEMORY);
    assert_message_has("the devices that share its memory");
    make_buffer(host_pool, LOCAL_SERVER_HOST_LIMIT_BYTES - LOCAL_SERVER_LIMIT_BYTES, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        served_test(a_device_reports_the_servers_figures),
        served_test(a_wrong_key_or_device_is_named),
        served_test(the_servers_limit_refuses_and_a_pool_can_fill_it),
        served_test(an_integrated_device_and_the_host_fit_in_memory_together),
        served_test(plain_values_make_the_round_trip),
        served_test(a_call_follows_the_queue_and_keeps_to_its_tensor),
        served_test(a_failed_call_says_why_and_leaves_the_queue_usable),
        served_test(a_tensor_result_is_unsupported_and_is_freed),
        served_test(remote_memory_cannot_be_exported_or_borrowed),
        served_test(an_upload_waits_for_the_download_that_it_reads),
        served_test(a_stopped_server_fails_held_work_and_later_calls),
    };
    return fixture_run(tests);
}
