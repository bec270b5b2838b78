#include "fuzzing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "memory/wire/greeting.h"
#include "tools/serve/session.h"

enum {
    LONGEST_SESSION_BYTES = 16384,
    LIMIT_BYTES = 65536
};

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "broken rule: %s\n", #condition), abort()))

static void append(tn_ring *ring, const void *bytes, size_t size_bytes) {
    REQUIRE(tn_ring_reserve(ring, size_bytes) == TN_OK);
    tn_ring_put(ring, bytes, size_bytes);
}

static bool has_bulk(const tn_packet *packet) {
    return packet->opcode == TN_OP_UPLOAD || packet->opcode == TN_OP_DATA;
}

tn_packet_state fuzz_reader(const uint8_t *bytes, size_t size_bytes, size_t step_bytes,
                            tn_ring *out_written) {
    /* The first packets wrap around the end of the ring. */
    tn_ring ring = {0};
    REQUIRE(tn_ring_reserve(&ring, 1) == TN_OK);
    ring.head = ring.capacity_bytes - 10;
    uint64_t bulk_bytes = 0;
    tn_packet_state state = TN_PACKET_INCOMPLETE;
    for (size_t at = 0; state != TN_PACKET_BROKEN;) {
        size_t part_bytes = tn_min(bulk_bytes, ring.held_bytes);
        append(out_written, tn_ring_view(&ring, part_bytes), part_bytes);
        tn_ring_take(&ring, NULL, part_bytes);
        bulk_bytes -= part_bytes;
        tn_received received;
        state = tn_packet_read(&ring, &received);
        if (state == TN_PACKET_INCOMPLETE) {
            part_bytes = tn_min(step_bytes, size_bytes - at);
            if (part_bytes == 0) {
                break;
            }
            append(&ring, bytes + at, part_bytes);
            at += part_bytes;
        } else if (state != TN_PACKET_BROKEN) {
            REQUIRE(received.size_bytes <= ring.held_bytes);
            if (state == TN_PACKET_READY && received.packet.opcode != TN_OP_NOTHING) {
                REQUIRE(tn_packet_write(out_written, &received.packet) == TN_OK);
                bulk_bytes = has_bulk(&received.packet) ? received.packet.data_bytes : 0;
            }
            tn_ring_take(&ring, NULL, received.size_bytes);
        }
    }
    tn_ring_destroy(&ring);
    return state;
}

static void require_same(tn_ring *a, tn_ring *b) {
    size_t size_bytes = a->held_bytes;
    REQUIRE(size_bytes == b->held_bytes);
    REQUIRE(size_bytes == 0 ||
            memcmp(tn_ring_view(a, size_bytes), tn_ring_view(b, size_bytes), size_bytes) == 0);
    tn_ring_destroy(b);
}

static size_t count_successes(int socket) {
    tn_channel channel = {.socket = socket};
    while (tn_channel_receive(&channel) == TN_OK) {
    }
    tn_ring_take(&channel.in, NULL, 2 * sizeof(uint32_t) + strlen("server:"));
    size_t count = 0;
    tn_received received;
    while (tn_packet_read(&channel.in, &received) == TN_PACKET_READY) {
        count += received.packet.opcode != TN_OP_EXCEPTION;
        tn_ring_take(&channel.in, NULL, received.size_bytes);
        tn_channel_drain(&channel, &(tn_bulk){NULL, received.packet.data_bytes});
    }
    tn_channel_destroy(&channel);
    return count;
}

static tn_service service = {.key = "", .stall_ms = 1, .devices.limit_bytes = LIMIT_BYTES};

/* With the table of devices full, no input can start a driver. */
static tn_service *get_service(void) {
    if (service.devices.count == 0) {
        const tn_served_device *host = NULL;
        REQUIRE(tn_session_register_functions() == TN_OK);
        REQUIRE(tn_served_devices_find(&service.devices, (tn_wire_device){TN_DLPACK_CPU, 0},
                                       &host) == TN_OK);
        while (service.devices.count < TN_MOST_SERVED_DEVICES) {
            service.devices.entries[service.devices.count++] = *host;
        }
    }
    return &service;
}

void fuzz_finish(void) {
    service.devices.count = tn_min(service.devices.count, 1);
    tn_served_devices_close(&service.devices);
}

static size_t run_session(const uint8_t *bytes, size_t size_bytes) {
    int ends[2];
    uint32_t head[] = {TN_GREETING_MAGIC, strlen("client:")};
    struct iovec parts[] = {{head, sizeof head}, {"client:", head[1]}, {(void *)bytes, size_bytes}};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    REQUIRE(writev(ends[0], parts, TN_COUNT_OF(parts)) > (ssize_t)size_bytes);
    shutdown(ends[0], SHUT_WR);
    tn_ignore(tn_session_serve(get_service(), ends[1]));
    shutdown(ends[1], SHUT_WR);
    size_t count = count_successes(ends[0]);
    close(ends[0]);
    close(ends[1]);
    tn_pool_stats stats = {.struct_size = sizeof stats};
    REQUIRE(tn_pool_get_stats(get_service()->devices.entries[0].pool, &stats) == TN_OK);
    REQUIRE(stats.held_bytes == 0);
    return count;
}

size_t fuzz_one(const uint8_t *bytes, size_t size_bytes) {
    tn_ring whole = {0};
    tn_ring other = {0};
    tn_packet_state state = fuzz_reader(bytes, size_bytes, SIZE_MAX, &whole);
    REQUIRE(fuzz_reader(bytes, size_bytes, 1 + size_bytes % 23, &other) == state);
    require_same(&whole, &other);
    REQUIRE(fuzz_reader(tn_ring_view(&whole, whole.held_bytes), whole.held_bytes, SIZE_MAX,
                        &other) == TN_PACKET_INCOMPLETE);
    require_same(&whole, &other);
    tn_ring_destroy(&whole);
    return run_session(bytes, tn_min(size_bytes, LONGEST_SESSION_BYTES));
}

#define VALUES(...)                                                                                \
    .values = (tn_wire_value[]){__VA_ARGS__},                                                      \
    .value_count = sizeof((tn_wire_value[]){__VA_ARGS__}) / sizeof(tn_wire_value)

/* The handle of a session's `index`th object. */
static uint64_t handle(uint64_t index) {
    return (index + 1) * TN_MOST_HANDLES + index;
}

size_t write_sample_session(tn_ring *ring) {
    static const int64_t shape[] = {4, 4};
    static const uint8_t data[16] = {1, 2, 3};
    const tn_wire_device cpu = {TN_DLPACK_CPU, 0};
    const tn_wire_value device = {TN_WIRE_DEVICE, {.device = cpu}};
    const tn_wire_value a = {TN_WIRE_TENSOR, {.tensor = {handle(0), cpu, 2, {1, 8, 1}, shape, 0}}};
    const tn_wire_value b = {TN_WIRE_TENSOR, {.tensor = {handle(1), cpu, 2, {1, 8, 1}, shape, 8}}};
    const tn_wire_value c = {TN_WIRE_TENSOR,
                             {.tensor = {handle(1), cpu, 2, {0, 32, 1}, shape, 64}}};
    const tn_wire_value stream = tn_wire_handle(handle(2));
    const tn_wire_value one = tn_wire_integer(1);
    const tn_packet packets[] = {
        {TN_OP_INIT, .version = tn_wire_string(TN_PROTOCOL_VERSION).as.text},
        {TN_OP_SET_DEVICE, VALUES(device)},
        {TN_OP_GET_ATTRIBUTE, VALUES(device, tn_wire_integer(TN_ATTRIBUTE_NAME))},
        {TN_OP_ALLOCATE_TENSOR, VALUES(a, tn_wire_string("global"))},
        {TN_OP_ALLOCATE, VALUES(device, tn_wire_integer(128), one, {.tag = TN_WIRE_DTYPE})},
        {TN_OP_CREATE_STREAM, VALUES(device)},
        {TN_OP_SET_STREAM, VALUES(device, stream)},
        {TN_OP_GET_STREAM, VALUES(device)},
        {TN_OP_UPLOAD, .tensor = a.as.tensor, .data_bytes = sizeof data},
        {TN_OP_COPY, VALUES(a, b, stream)},
        {TN_OP_FIND_FUNCTION, VALUES(tn_wire_string(TN_FILL_FUNCTION))},
        {TN_OP_CALL, .function = handle(3), VALUES(a, {TN_WIRE_BYTES, {.text = {"ab", 2}}})},
        {TN_OP_FIND_FUNCTION, VALUES(tn_wire_string("tenure.fill_random"))},
        {TN_OP_CALL, .function = handle(4), VALUES(c, one)},
        {TN_OP_FIND_FUNCTION, VALUES(tn_wire_string("tenure.gemm"))},
        {TN_OP_CALL, .function = handle(5), VALUES(a, b, c, one, one)},
        {TN_OP_SYNC_STREAM, VALUES(device, stream)},
        {TN_OP_DOWNLOAD, .tensor = b.as.tensor, .data_bytes = sizeof data},
        {TN_OP_FREE_STREAM, VALUES(device, stream)},
        {TN_OP_FREE_HANDLE, VALUES(tn_wire_handle(handle(3)))},
        {TN_OP_FREE, VALUES(device, tn_wire_handle(handle(0)))},
    };
    for (size_t i = 0; i < TN_COUNT_OF(packets); i++) {
        REQUIRE(tn_packet_write(ring, &packets[i]) == TN_OK);
        append(ring, data, has_bulk(&packets[i]) ? sizeof data : 0);
    }
    return TN_COUNT_OF(packets);
}

#ifdef TN_WITH_LIBFUZZER
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size_bytes, size_t capacity_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size_bytes, size_t capacity_bytes,
                               unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

/* Now and then it starts afresh from the sample, so it needs no corpus. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size_bytes, size_t capacity_bytes,
                               unsigned seed) {
    if (seed % 16 == 0) {
        tn_ring sample = {0};
        write_sample_session(&sample);
        size_bytes = tn_min(sample.held_bytes, capacity_bytes);
        tn_ring_take(&sample, bytes, size_bytes);
        tn_ring_destroy(&sample);
    }
    return LLVMFuzzerMutate(bytes, size_bytes, capacity_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
    fuzz_one(bytes, size_bytes);
    return 0;
}
#endif
