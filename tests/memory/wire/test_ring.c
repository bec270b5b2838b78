/* The ring buffer, and a channel that sends from it in parts. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "memory/wire/channel.h"
#include "support/faults.h"
#include "support/test.h"

/* The model of a ring is two positions in an endless stream of bytes. */
typedef struct stream {
    tn_ring ring;
    uint64_t written;
    uint64_t read;
} stream;

static uint8_t scratch[1 << 20];

static uint8_t byte_at(uint64_t position) {
    return (uint8_t)((position * UINT64_C(0x9e3779b97f4a7c15)) >> 56);
}

static void produce(uint8_t *to, size_t size_bytes, uint64_t *position) {
    for (size_t i = 0; i < size_bytes; i++) {
        to[i] = byte_at((*position)++);
    }
}

static void assert_stream(const uint8_t *bytes, size_t size_bytes, uint64_t position) {
    for (size_t i = 0; i < size_bytes; i++) {
        if (bytes[i] != byte_at(position + i)) {
            fail_msg("byte %zu of %zu is wrong", i, size_bytes);
        }
    }
}

static void write_bytes(stream *s, size_t size_bytes) {
    produce(scratch, size_bytes, &s->written);
    assert_ok(tn_ring_reserve(&s->ring, size_bytes));
    tn_ring_put(&s->ring, scratch, size_bytes);
}

static void read_bytes(stream *s, size_t size_bytes) {
    tn_ring_take(&s->ring, scratch, size_bytes);
    assert_stream(scratch, size_bytes, s->read);
    s->read += size_bytes;
}

static void growing_with_wrapped_bytes_keeps_them_in_order(void **state) {
    (void)state;
    stream s = {0};
    write_bytes(&s, 3500);
    read_bytes(&s, 3000);
    write_bytes(&s, 3500);
    assert_int_equal(s.ring.capacity_bytes, 4096);
    assert_int_equal(s.ring.head, 3000);
    write_bytes(&s, 200);
    assert_int_equal(s.ring.held_bytes, 4200);
    read_bytes(&s, 4200);
    tn_ring_destroy(&s.ring);
}

static void a_full_ring_grows_from_every_head(void **state) {
    (void)state;
    for (size_t head = 0; head < TN_RING_LEAST_BYTES; head++) {
        stream s = {0};
        write_bytes(&s, TN_RING_LEAST_BYTES);
        read_bytes(&s, head);
        write_bytes(&s, head);
        write_bytes(&s, 1);
        read_bytes(&s, TN_RING_LEAST_BYTES + 1);
        tn_ring_destroy(&s.ring);
    }
}

static void a_sparse_ring_shrinks_and_a_busy_one_does_not(void **state) {
    (void)state;
    stream s = {0};
    write_bytes(&s, sizeof scratch);
    read_bytes(&s, sizeof scratch / 2);
    tn_ring_shrink(&s.ring, 0);
    assert_int_equal(s.ring.capacity_bytes, sizeof scratch);
    read_bytes(&s, sizeof scratch / 2 - 100);
    tn_ring_shrink(&s.ring, 65536);
    assert_int_equal(s.ring.capacity_bytes, 65536);
    tn_ring_shrink(&s.ring, 0);
    assert_int_equal(s.ring.capacity_bytes, TN_RING_LEAST_BYTES);
    read_bytes(&s, 100);
    tn_ring_destroy(&s.ring);
}

static void a_failed_resize_keeps_the_bytes(void **state) {
    (void)state;
    stream s = {0};
    write_bytes(&s, 100000);
    read_bytes(&s, 99000);
    assert_status(tn_ring_reserve(&s.ring, SIZE_MAX), TN_OUT_OF_MEMORY);
    faults_arm(FAULT_MALLOC, 1, true);
    tn_status status = tn_ring_reserve(&s.ring, 200000);
    tn_ring_shrink(&s.ring, 0);
    assert_true(faults_disarm(FAULT_MALLOC));
    assert_status(status, TN_OUT_OF_MEMORY);
    read_bytes(&s, 1000);
    tn_ring_destroy(&s.ring);
}

static void write_to_room(stream *s, size_t size_bytes) {
    struct iovec parts[2];
    tn_ring_get_room(&s->ring, parts);
    assert_int_equal(parts[0].iov_len + parts[1].iov_len,
                     s->ring.capacity_bytes - s->ring.held_bytes);
    for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
        size_t part_bytes = tn_min(size_bytes, parts[i].iov_len);
        produce(parts[i].iov_base, part_bytes, &s->written);
        tn_ring_commit(&s->ring, part_bytes);
        size_bytes -= part_bytes;
    }
}

static void random_operations_match_the_model(void **state) {
    (void)state;
    srand(7);
    stream s = {0};
    for (int step = 0; step < 20000; step++) {
        size_t size_bytes = (size_t)rand() % ((size_t)2 << (rand() % 15));
        size_t held_part = tn_min(2 * size_bytes, s.ring.held_bytes);
        struct iovec parts[2];
        switch (rand() % 7) {
        case 0:
            write_bytes(&s, size_bytes);
            break;
        case 1:
            write_to_room(&s, size_bytes);
            break;
        case 2:
        case 3:
            read_bytes(&s, held_part);
            break;
        case 4:
            assert_stream(tn_ring_view(&s.ring, held_part), held_part, s.read);
            break;
        case 5:
            tn_ring_get_held(&s.ring, parts);
            assert_stream(parts[0].iov_base, parts[0].iov_len, s.read);
            assert_stream(parts[1].iov_base, parts[1].iov_len, s.read + parts[0].iov_len);
            break;
        default:
            tn_ring_shrink(&s.ring, size_bytes);
        }
        assert_int_equal(s.ring.held_bytes, s.written - s.read);
    }
    tn_ring_destroy(&s.ring);
}

static void partial_sends_repeat_and_lose_nothing(void **state) {
    (void)state;
    static uint8_t bulk_bytes[100000];
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_equal(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){3000}, sizeof(int)), 0);
    stream s = {0};
    write_bytes(&s, 130000);
    read_bytes(&s, 90000);
    write_bytes(&s, 60000);
    produce(bulk_bytes, sizeof bulk_bytes, &s.written);
    tn_channel channel = {.socket = ends[0], .out = s.ring};
    tn_bulk bulk = {bulk_bytes, sizeof bulk_bytes};
    int partial_sends = 0;
    while (s.read < s.written) {
        uint64_t moved_bytes = channel.moved_bytes;
        assert_ok(tn_channel_send(&channel, &bulk));
        partial_sends += channel.moved_bytes != moved_bytes && bulk.left_bytes != 0;
        ssize_t size_bytes = read(ends[1], scratch, 1237);
        assert_true(size_bytes > 0);
        assert_stream(scratch, (size_t)size_bytes, s.read);
        s.read += (size_t)size_bytes;
    }
    assert_true(partial_sends > 10);
    assert_int_equal(channel.out.held_bytes + bulk.left_bytes, 0);
    assert_int_equal(read(ends[1], scratch, 1), -1);
    tn_channel_destroy(&channel);
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growing_with_wrapped_bytes_keeps_them_in_order),
        cmocka_unit_test(a_full_ring_grows_from_every_head),
        cmocka_unit_test(a_sparse_ring_shrinks_and_a_busy_one_does_not),
        cmocka_unit_test(a_failed_resize_keeps_the_bytes),
        cmocka_unit_test(random_operations_match_the_model),
        cmocka_unit_test(partial_sends_repeat_and_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
