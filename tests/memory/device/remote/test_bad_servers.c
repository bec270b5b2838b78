/* The client against a scripted server, which starts as TVM's does and then follows each test. */
#include <stdio.h>

#include "base/os/socket.h"
#include "base/os/thread.h"
#include "memory/device/remote/device.h"
#include "memory/wire/greeting.h"
#include "runtime/tensor/common.h"

#define LARGE_BYTES (32 * TN_MIB)

enum {
    PATIENCE_MS = 120000,
    SHORT_TIMEOUT_MS = 100,
    SMALL_BYTES = 100,
    PIPELINED_COPIES = 50
};

/* Gets each request about data, with its bulk unread. Fails to hang up. */
typedef tn_status (*script)(const tn_packet *request);

static struct {
    int listener;
    char name[128];
    tn_thread thread;
    script follow; /* NULL says nothing at all. */
    tn_channel channel;
    _Atomic int counts[TN_OPCODE_COUNT];
    atomic_bool is_over;
    tn_device *device;
    tn_pool *pool;
    tn_queue *queue;
    tn_tensor *tensor;
} mock;

static tn_status flush(void) {
    return tn_channel_flush(&mock.channel, (tn_bulk){0}, PATIENCE_MS);
}

static tn_status answer(tn_wire_value value) {
    return tn_packet_write(&mock.channel.out,
                           &(tn_packet){TN_OP_RETURN, .values = &value, .value_count = 1});
}

static tn_status skip_bulk(const tn_packet *request) {
    tn_bulk bulk = {NULL, request->opcode == TN_OP_UPLOAD ? request->data_bytes : 0};
    return tn_channel_read(&mock.channel, bulk, PATIENCE_MS);
}

static tn_status say_nothing(const tn_packet *request) {
    (void)request;
    while (!mock.is_over) {
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    return TN_IO_ERROR;
}

static tn_status serve_one(void) {
    tn_received received;
    while (tn_packet_read(&mock.channel.in, &received) != TN_PACKET_READY) {
        TN_TRY(tn_channel_await(&mock.channel, mock.channel.in.held_bytes + 1, UINT64_MAX));
    }
    const tn_packet *request = &received.packet;
    tn_ring_take(&mock.channel.in, NULL, received.size_bytes);
    mock.counts[request->opcode]++;
    if (request->opcode == TN_OP_UPLOAD || request->opcode == TN_OP_DOWNLOAD ||
        request->opcode == TN_OP_SYNC_STREAM) {
        return mock.follow(request);
    }
    bool asks_existence =
        request->opcode == TN_OP_GET_ATTRIBUTE && request->values[1].as.integer == 0;
    TN_TRY(answer(asks_existence ? tn_wire_integer(1)
                                 : tn_wire_handle(request->opcode == TN_OP_ALLOCATE ? 4096 : 0)));
    return flush();
}

static void serve(void *context) {
    (void)context;
    tn_address peer;
    uint64_t session_ms = 0;
    tn_socket_wait(mock.listener, TN_SOCKET_READABLE, TN_NO_BELL, tn_os_deadline_ns(PATIENCE_MS));
    tn_status status = tn_socket_accept(mock.listener, &peer, &mock.channel.socket);
    if (status == TN_OK) {
        status = mock.follow == NULL
                     ? say_nothing(NULL)
                     : tn_greeting_answer(&mock.channel, "", PATIENCE_MS, &session_ms);
    }
    while (status == TN_OK) {
        status = serve_one();
    }
    tn_socket_close(mock.channel.socket);
    tn_channel_destroy(&mock.channel);
}

static tn_status open_mock(script follow, uint64_t timeout_ms) {
    tn_addresses found;
    memset(&mock, 0, sizeof mock);
    mock.follow = follow;
    assert_ok(tn_address_resolve("127.0.0.1", 0, &found));
    assert_ok(tn_socket_listen(&found.entries[0], &mock.listener));
    (void)snprintf(mock.name, sizeof mock.name, "remote:%s", tn_address_format(found.entries).text);
    assert_ok(tn_thread_start(&mock.thread, "mock", serve, NULL));
    tn_remote_options options = {sizeof options, "", timeout_ms};
    return tn_remote_device_open(mock.name, &options, &mock.device);
}

/* The timeout is shortened only afterwards, so that a loaded machine cannot fail the opening. */
static void start(script follow, uint64_t timeout_ms, uint64_t size_bytes) {
    assert_ok(open_mock(follow, PATIENCE_MS));
    assert_ok(tn_pool_create(mock.device, NULL, &mock.pool));
    assert_ok(tn_queue_create(mock.device, &mock.queue));
    assert_ok(tn_tensor_create(mock.pool, UINT8, SHAPE((int64_t)size_bytes), NULL, &mock.tensor));
    tn_connection *connection = tn_remote_of(mock.device)->connection;
    tn_mutex_lock(&connection->lock);
    connection->timeout_ms = timeout_ms;
    tn_mutex_unlock(&connection->lock);
}

static int finish(void **state) {
    tn_device_release(mock.device);
    tn_pool_release(mock.pool);
    tn_tensor_release(mock.tensor);
    tn_queue_release(mock.queue);
    mock.is_over = true;
    tn_thread_join(&mock.thread);
    tn_socket_close(mock.listener);
    return common_teardown(state);
}

static void assert_lost(const char *cause) {
    tn_queue *queue = NULL;
    tn_buffer *buffer = NULL;
    assert_message_has(cause);
    assert_status(tn_queue_finish(mock.queue, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_status(tn_queue_create(mock.device, &queue), TN_DEVICE_LOST);
    assert_status(tn_buffer_create(mock.pool, 2 * LARGE_BYTES, NULL, &buffer), TN_DEVICE_LOST);
    assert_message_has(cause);
}

static tn_status read_tensor(uint64_t size_bytes) {
    return tn_tensor_read(mock.queue, make_bytes(size_bytes, 1), mock.tensor, size_bytes);
}

static tn_status upload_large(void **state) {
    tn_buffer *source = make_buffer(((fixture *)*state)->host_pool, LARGE_BYTES, NULL);
    TN_TRY(tn_buffer_copy(mock.queue, tn_tensor_get_buffer(mock.tensor), 0, source, 0, LARGE_BYTES,
                          NULL));
    return tn_queue_finish(mock.queue, TN_WAIT_FOREVER);
}

static tn_status answer_only_at_the_end(const tn_packet *request) {
    TN_TRY(skip_bulk(request));
    TN_TRY(answer((tn_wire_value){0}));
    return mock.counts[TN_OP_SYNC_STREAM] == PIPELINED_COPIES ? flush() : TN_OK;
}

static void requests_are_sent_without_waiting_or_being_waited_for(void **state) {
    (void)state;
    start(answer_only_at_the_end, PATIENCE_MS, SMALL_BYTES);
    tn_point point;
    for (int i = 0; i < PIPELINED_COPIES; i++) {
        assert_ok(tn_buffer_fill(mock.queue, tn_tensor_get_buffer(mock.tensor), 0, SMALL_BYTES, "x",
                                 1, &point));
    }
    while (!is_complete(point)) {
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    assert_int_equal(mock.counts[TN_OP_UPLOAD], PIPELINED_COPIES);
}

static tn_status never_sync(const tn_packet *request) {
    if (request->opcode == TN_OP_SYNC_STREAM) {
        return say_nothing(request);
    }
    TN_TRY(skip_bulk(request));
    TN_TRY(answer((tn_wire_value){0}));
    return flush();
}

static void a_point_waits_for_the_stream_sync(void **state) {
    (void)state;
    start(never_sync, SHORT_TIMEOUT_MS, SMALL_BYTES);
    tn_point point;
    assert_ok(tn_tensor_fill_random(mock.queue, mock.tensor, 1, &point));
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_lost("silent for 100 ms");
}

static tn_status trickle_data(const tn_packet *request) {
    tn_ring *out = &mock.channel.out;
    TN_TRY(tn_packet_write(out, &(tn_packet){TN_OP_DATA, .data_bytes = request->data_bytes}));
    for (int i = 0; i < SMALL_BYTES; i++) {
        tn_ring_put(out, &(uint8_t){(uint8_t)i}, 1);
    }
    while (out->held_bytes > 0) {
        uint8_t byte = 0;
        size_t sent_bytes = 0;
        tn_ring_take(out, &byte, 1);
        TN_TRY(tn_socket_send(mock.channel.socket, &(struct iovec){&byte, 1}, 1, &sent_bytes));
        tn_os_sleep_ns(TN_NS_PER_MS / 5);
    }
    return TN_OK;
}

static void an_answer_may_arrive_a_byte_at_a_time(void **state) {
    (void)state;
    start(trickle_data, PATIENCE_MS, SMALL_BYTES);
    uint8_t bytes[SMALL_BYTES];
    assert_ok(tn_tensor_read(mock.queue, bytes, mock.tensor, sizeof bytes));
    for (size_t i = 0; i < sizeof bytes; i++) {
        assert_int_equal(bytes[i], i);
    }
}

static void a_server_that_never_greets_times_out(void **state) {
    (void)state;
    assert_status(open_mock(NULL, SHORT_TIMEOUT_MS), TN_TIMED_OUT);
    assert_message_has("no greeting within 100 ms");
    assert_null(mock.device);
}

static void a_server_that_never_answers_is_lost(void **state) {
    (void)state;
    start(say_nothing, SHORT_TIMEOUT_MS, SMALL_BYTES);
    assert_status(read_tensor(SMALL_BYTES), TN_DEVICE_LOST);
    assert_lost("silent for 100 ms");
}

static void a_server_that_stops_reading_is_lost(void **state) {
    start(say_nothing, SHORT_TIMEOUT_MS, LARGE_BYTES);
    assert_status(upload_large(state), TN_DEVICE_LOST);
    assert_lost("silent for 100 ms");
}

static void releasing_alone_outlasts_a_silent_server(void **state) {
    (void)state;
    start(say_nothing, SHORT_TIMEOUT_MS, SMALL_BYTES);
    tn_point point;
    assert_ok(tn_tensor_fill_random(mock.queue, mock.tensor, 1, &point));
    tn_queue_release(mock.queue);
    mock.queue = NULL;
    assert_status(tn_point_wait(point, 0), TN_DEVICE_LOST);
}

static tn_status die_in_mid_answer(const tn_packet *request) {
    TN_TRY(tn_packet_write(&mock.channel.out,
                           &(tn_packet){TN_OP_DATA, .data_bytes = request->data_bytes}));
    TN_TRY(tn_channel_flush(&mock.channel, (tn_bulk){(uint8_t *)"half", 4}, PATIENCE_MS));
    return TN_IO_ERROR;
}

static void a_server_that_dies_in_mid_copy_is_lost(void **state) {
    (void)state;
    start(die_in_mid_answer, PATIENCE_MS, SMALL_BYTES);
    assert_status(read_tensor(SMALL_BYTES), TN_DEVICE_LOST);
    assert_lost("connection was closed");
}

static tn_status send_too_much(const tn_packet *request) {
    static uint8_t zeros[SMALL_BYTES + 1];
    TN_TRY(tn_packet_write(&mock.channel.out,
                           &(tn_packet){TN_OP_DATA, .data_bytes = request->data_bytes + 1}));
    return tn_channel_flush(&mock.channel, (tn_bulk){zeros, sizeof zeros}, PATIENCE_MS);
}

static void more_data_than_was_asked_for_is_not_written(void **state) {
    (void)state;
    start(send_too_much, PATIENCE_MS, SMALL_BYTES);
    uint8_t *bytes = make_bytes(SMALL_BYTES + 1, 1);
    assert_status(tn_tensor_read(mock.queue, bytes, mock.tensor, SMALL_BYTES), TN_DEVICE_LOST);
    assert_lost("does not fit the request");
    assert_memory_equal(bytes, make_bytes(SMALL_BYTES + 1, 1), SMALL_BYTES + 1);
}

static tn_status refuse_at_once(const tn_packet *request) {
    TN_TRY(tn_exception_write(&mock.channel.out, TN_DRIVER_ERROR, "the board is too hot"));
    TN_TRY(flush());
    return skip_bulk(request);
}

static void a_refused_copy_fails_its_queue_and_spares_the_device(void **state) {
    start(refuse_at_once, PATIENCE_MS, LARGE_BYTES);
    assert_status(upload_large(state), TN_DEVICE_LOST);
    assert_message_has("the board is too hot");
    tn_queue *other = make_queue(mock.device);
    assert_ok(tn_queue_finish(other, TN_WAIT_FOREVER));
    drop(other);
    drop(make_buffer(mock.pool, 2 * LARGE_BYTES, NULL));
}

#define mock_test(name) cmocka_unit_test_setup_teardown(name, common_setup, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        mock_test(requests_are_sent_without_waiting_or_being_waited_for),
        mock_test(a_point_waits_for_the_stream_sync),
        mock_test(an_answer_may_arrive_a_byte_at_a_time),
        mock_test(a_server_that_never_greets_times_out),
        mock_test(a_server_that_never_answers_is_lost),
        mock_test(a_server_that_stops_reading_is_lost),
        mock_test(releasing_alone_outlasts_a_silent_server),
        mock_test(a_server_that_dies_in_mid_copy_is_lost),
        mock_test(more_data_than_was_asked_for_is_not_written),
        mock_test(a_refused_copy_fails_its_queue_and_spares_the_device),
    };
    return fixture_run(tests);
}
