/* Copies and fills on drivers that take only aligned words, and no host pointers. */
#include "memory/conformance/buffers.h"
#include "memory/device/queue.h"

static void a_fill_of_any_width_at_any_offset_writes_only_its_bytes(void **state) {
    fixture *f = *state;
    const uint8_t pattern[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 254, 255};
    uint8_t expected[128];
    uint8_t seen[sizeof expected];
    tn_buffer *buffer = make_buffer(f->pool, sizeof expected, NULL);
    for (size_t width = 1; width <= sizeof pattern; width *= 2) {
        for (size_t offset = 0; offset < 5; offset++) {
            for (size_t repeats = 1; repeats <= 7; repeats += 3) {
                memset(expected, 99, sizeof expected);
                for (size_t i = 0; i < repeats; i++) {
                    memcpy(expected + offset + i * width, pattern, width);
                }
                fill_buffer(f->queue, buffer, 99);
                assert_ok(tn_buffer_fill(f->queue, buffer, offset, repeats * width, pattern, width,
                                         NULL));
                assert_ok(tn_buffer_read(f->queue, seen, buffer, 0, sizeof seen));
                assert_memory_equal(seen, expected, sizeof seen);
            }
        }
    }
    tn_buffer_release(buffer);
}

/* There and back through a device buffer, at odd offsets and in several pieces. */
static void check_round_trip(const fixture *f, tn_pool *host_pool, uint64_t alignment_bytes) {
    const uint64_t size_bytes = 5 * TN_MIB + 3;
    tn_buffer_options options = {.struct_size = sizeof options, .alignment_bytes = alignment_bytes};
    tn_buffer *ends[2];
    uint8_t *bytes[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tn_buffer_create(host_pool, size_bytes + 8, &options, &ends[i]));
        assert_ok(tn_buffer_get_pointer(ends[i], TN_WAIT_FOREVER, (void **)&bytes[i]));
        assert_int_equal((uintptr_t)bytes[i] % alignment_bytes, 0);
    }
    for (uint64_t i = 0; i < size_bytes + 8; i++) {
        bytes[0][i] = (uint8_t)(i % 251);
    }
    tn_buffer *middle = make_buffer(f->pool, size_bytes + 8, NULL);
    assert_ok(tn_buffer_copy(f->queue, middle, 3, ends[0], 1, size_bytes, NULL));
    assert_ok(tn_buffer_copy(f->queue, ends[1], 7, middle, 3, size_bytes, NULL));
    assert_ok(tn_buffer_wait(ends[1], TN_WAIT_FOREVER));
    assert_int_equal(memcmp(bytes[1] + 7, bytes[0] + 1, size_bytes), 0);
    tn_buffer_release(middle);
    tn_buffer_release(ends[0]);
    tn_buffer_release(ends[1]);
}

static void host_memory_of_every_kind_reaches_memory_that_the_host_cannot_see(void **state) {
    fixture *f = *state;
    fixture twin = {0};
    assert_ok(fixture_open_device(&twin.device));
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_pool *foreign = fixture_create_pool(&twin, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    check_round_trip(f, pinned, TN_MIB);
    assert_null(f->queue->relay); /* The device copied its own pinned memory directly. */
    check_round_trip(f, foreign, 64);
    check_round_trip(f, f->host_pool, 64);
    tn_pool_release(pinned);
    tn_pool_release(foreign);
    tn_device_release(twin.device);
}

static void a_held_queue_does_not_stall_another(void **state) {
    fixture *f = *state;
    tn_queue *other = fixture_create_queue(f);
    hold *held = release_in_use(f->pool, 64, f->queue);
    tn_buffer *buffer = make_filled(f->pool, 64, other, 5);
    assert_filled(other, buffer, 5);
    hold_lift(held);
    tn_buffer_release(buffer);
    tn_queue_release(other);
}

static void a_long_wide_fill_and_a_copy_of_it_keep_their_phase(void **state) {
    fixture *f = *state;
    const uint64_t size_bytes = 17 * TN_MIB;
    const uint8_t pattern[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    tn_buffer *first = make_filled(f->pool, size_bytes + 8, f->queue, 99);
    tn_buffer *second = make_filled(f->pool, size_bytes + 8, f->queue, 98);
    assert_ok(tn_buffer_fill(f->queue, first, 3, size_bytes, pattern, sizeof pattern, NULL));
    assert_ok(tn_buffer_copy(f->queue, second, 1, first, 2, size_bytes + 2, NULL));
    uint8_t *seen = faults_exempt_allocate(size_bytes + 4);
    assert_ok(tn_buffer_read(f->queue, seen, second, 0, size_bytes + 4));
    assert_memory_equal(seen, ((uint8_t[]){98, 99, 1, 2, 3, 4, 5, 6, 7, 8}), 10);
    assert_int_equal(memcmp(seen + 2, seen + 2 + sizeof pattern, size_bytes - sizeof pattern), 0);
    assert_memory_equal(seen + 2 + size_bytes, ((uint8_t[]){99, 98}), 2);
    faults_exempt_free(seen);
    tn_buffer_release(first);
    tn_buffer_release(second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_fill_of_any_width_at_any_offset_writes_only_its_bytes),
        fixture_test(host_memory_of_every_kind_reaches_memory_that_the_host_cannot_see),
        fixture_test(a_held_queue_does_not_stall_another),
        fixture_test(a_long_wide_fill_and_a_copy_of_it_keep_their_phase),
    };
    return fixture_run(tests);
}
