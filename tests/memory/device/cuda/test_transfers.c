/* Copies, fills, gates and pages, where CUDA needs more than one driver call for them. */
#include "memory/device/cuda/queue.h"
#include "support.h"

static uint8_t byte_at(uint64_t index) {
    return (uint8_t)(index * 7 + (index >> 13));
}

static uint8_t *bytes_of(tn_buffer *buffer) {
    void *pointer = NULL;
    assert_ok(tn_buffer_get_pointer(buffer, TN_WAIT_FOREVER, &pointer));
    return pointer;
}

static void check_fill(const fixture *f, tn_buffer *buffer, const char *pattern,
                       size_t pattern_bytes, size_t offset_bytes, size_t size_bytes) {
    uint8_t expected[256] = {0};
    uint8_t found[sizeof expected];
    for (size_t i = 0; i < size_bytes; i++) {
        expected[offset_bytes + i] = (uint8_t)pattern[i % pattern_bytes];
    }
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, sizeof expected, "", 1, NULL));
    assert_ok(
        tn_buffer_fill(f->queue, buffer, offset_bytes, size_bytes, pattern, pattern_bytes, NULL));
    assert_ok(tn_buffer_read(f->queue, found, buffer, 0, sizeof found));
    assert_memory_equal(found, expected, sizeof expected);
}

static void a_fill_is_exact_for_every_pattern_alignment_and_length(void **state) {
    static const char *const patterns[] = {"0123456789abcdef", "0123012301230123",
                                           "aaaaaaaaaaaaaaab", "ababababcdcdcdcd"};
    const fixture *f = *state;
    tn_buffer *buffer = create_buffer(f->pool, 256);
    for (size_t i = 0; i < TN_COUNT_OF(patterns); i++) {
        for (size_t pattern_bytes = 1; pattern_bytes <= 16; pattern_bytes *= 2) {
            for (size_t offset_bytes = 0; offset_bytes < 5; offset_bytes++) {
                for (size_t repeats = 1; repeats < 10; repeats++) {
                    check_fill(f, buffer, patterns[i], pattern_bytes, offset_bytes,
                               repeats * pattern_bytes);
                }
            }
        }
    }
    tn_buffer_release(buffer);
}

static void pageable_copies_keep_the_queues_order_without_waiting_for_it(void **state) {
    const fixture *f = *state;
    const uint64_t size_bytes = 2 * TN_CUDA_BOUNCE_BYTES + 5;
    tn_buffer *source = create_buffer(f->host_pool, size_bytes);
    tn_buffer *middle = create_buffer(f->host_pool, size_bytes);
    tn_buffer *target = create_buffer(f->host_pool, size_bytes);
    tn_buffer *on_device = create_buffer(f->pool, size_bytes + 3);
    uint8_t *written = bytes_of(source);
    hold *held = hold_queue(f->queue);
    assert_ok(tn_buffer_copy(f->queue, on_device, 3, source, 0, size_bytes, NULL));
    assert_ok(tn_buffer_copy(f->queue, middle, 0, on_device, 3, size_bytes, NULL));
    assert_ok(tn_buffer_copy(f->queue, target, 0, middle, 0, size_bytes, NULL));
    for (uint64_t i = 0; i < size_bytes; i++) {
        written[i] = byte_at(i);
    }
    hold_lift(held);
    assert_int_equal(memcmp(bytes_of(target), written, size_bytes), 0);
    tn_buffer *buffers[] = {source, middle, target, on_device};
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        tn_buffer_release(buffers[i]);
    }
}

static void pinned_memory_is_copied_in_one_operation(void **state) {
    const fixture *f = *state;
    const tn_stand_in_controls *stand_in = need_stand_in();
    tn_pool *pool = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_buffer *pinned = create_buffer(pool, 3 * TN_MIB);
    tn_buffer *on_device = create_buffer(f->pool, 3 * TN_MIB);
    uint64_t operations = stand_in->get_counts().operations;
    assert_ok(tn_buffer_copy(f->queue, on_device, 0, pinned, 0, 3 * TN_MIB, NULL));
    assert_ok(tn_buffer_copy(f->queue, pinned, 0, on_device, 0, 3 * TN_MIB, NULL));
    assert_int_equal(stand_in->get_counts().operations, operations + 2);
    tn_buffer_release(pinned);
    tn_buffer_release(on_device);
    tn_pool_release(pool);
}

static void blocks_have_the_alignment_asked_for(void **state) {
    const fixture *f = *state;
    for (uint64_t alignment_bytes = 1; alignment_bytes <= 4 * TN_MIB; alignment_bytes *= 4) {
        tn_block device;
        tn_block pinned;
        assert_ok(tn_block_allocate(f->device, TN_MEMORY_DEVICE, 100, alignment_bytes, &device));
        assert_ok(
            tn_block_allocate(f->device, TN_MEMORY_PINNED_HOST, 100, alignment_bytes, &pinned));
        assert_int_equal(device.device_address % alignment_bytes, 0);
        assert_int_equal((uintptr_t)pinned.host_address % alignment_bytes, 0);
        tn_point point;
        assert_ok(tn_queue_submit_copy(f->queue, &(tn_location){.block = &device},
                                       &(tn_location){.host_address = pinned.host_address}, 100,
                                       &point));
        assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
        tn_block_free(f->device, &device);
        tn_block_free(f->device, &pinned);
    }
}

static void memory_goes_back_while_a_queue_is_held(void **state) {
    const fixture *f = *state;
    hold_queue(f->queue);
    uint64_t objects = driver_live_objects();
    tn_block block;
    assert_ok(tn_block_allocate(f->device, TN_MEMORY_DEVICE, TN_MIB, 256, &block));
    tn_block_free(f->device, &block);
    assert_int_equal(driver_live_objects(), objects);
}

static void work_reaches_the_stream_only_after_a_point_that_needs_the_driver(void **state) {
    const fixture *f = *state;
    const tn_stand_in_controls *stand_in = need_stand_in();
    tn_queue *on_host = NULL;
    tn_queue *last = fixture_create_queue(f);
    assert_ok(tn_queue_create(f->host, &on_host));
    tn_buffer *buffer = create_buffer(f->pool, 8);
    tn_point point;
    char found[8];
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, 8, "a", 1, &point));
    hold *held = hold_queue(on_host);
    assert_ok(tn_queue_wait_point(on_host, point));
    assert_ok(tn_queue_wait_point(last, mark_queue(on_host)));
    uint64_t operations = stand_in->get_counts().operations;
    assert_ok(tn_buffer_fill(last, buffer, 4, 4, "b", 1, NULL));
    assert_int_equal(stand_in->get_counts().operations, operations);
    hold_lift(held);
    assert_ok(tn_buffer_read(last, found, buffer, 0, 8));
    assert_memory_equal(found, "aaaabbbb", 8);
    tn_buffer_release(buffer);
    tn_queue_release(on_host);
    tn_queue_release(last);
}

/* Opens the device as `changed` describes it, and gives a pool there. */
static tn_pool *open_pool(const fixture *f, tn_stand_in_settings changed) {
    if (f->device->page_bytes == 0) {
        skip_because("the device has no virtual-memory calls");
    }
    tn_device *device = NULL;
    tn_pool *pool = NULL;
    need_stand_in()->set_settings(changed);
    assert_ok(fixture_open_device(&device));
    assert_ok(tn_pool_create(device, NULL, &pool));
    tn_device_release(device);
    return pool;
}

static void pages_are_rdma_capable_and_shareable_where_the_device_allows(void **state) {
    const fixture *f = *state;
    tn_stand_in_settings settings = need_stand_in()->get_settings();
    for (int allows = 0; allows < 2; allows++) {
        settings.has_no_sharing = !allows;
        tn_pool *pool = open_pool(f, settings);
        tn_buffer *buffer = create_buffer(pool, 64);
        CUdeviceptr pointer = 0;
        unsigned is_capable = 0;
        unsigned types = 0;
        CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE,
                                            CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES};
        void *values[] = {&is_capable, &types};
        assert_ok(tn_cuda_buffer_get_native(buffer, &pointer));
        push_context(f->device);
        assert_cuda(cuPointerGetAttributes, 2, attributes, values, pointer);
        pop_context();
        assert_int_equal(is_capable, allows);
        assert_int_equal(types, allows ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0);
        tn_buffer_release(buffer);
        tn_pool_release(pool);
    }
}

static void a_larger_gpu_maps_the_same_bytes_in_fewer_handles(void **state) {
    const tn_stand_in_controls *stand_in = need_stand_in();
    static const uint64_t cases[][2] = {{4, 32}, {16, 32}, {24, 16}, {80, 4}, {192, 4}};
    tn_stand_in_settings before = stand_in->get_settings();
    for (size_t i = 0; i < TN_COUNT_OF(cases); i++) {
        tn_pool *pool = open_pool(*state, (tn_stand_in_settings){.device_gib = cases[i][0]});
        uint64_t calls = stand_in->get_counts().mapping_calls;
        tn_buffer *buffer = create_buffer(pool, 64 * TN_MIB);
        /* Each handle is created and mapped, and one call opens them all. */
        assert_int_equal(stand_in->get_counts().mapping_calls - calls, 2 * cases[i][1] + 1);
        assert_int_equal(fixture_stats(pool).held_bytes, 64 * TN_MIB);
        tn_buffer_release(buffer);
        tn_pool_release(pool);
    }
    stand_in->set_settings(before);
}

static void a_gate_opened_out_of_turn_lets_nothing_past_an_earlier_one(void **state) {
    const fixture *f = *state;
    void *gates[2];
    tn_point points[2];
    for (size_t i = 0; i < TN_COUNT_OF(gates); i++) {
        assert_ok(tn_cuda_queue_calls.gate_close(f->queue, &gates[i]));
        assert_ok(tn_queue_mark(f->queue, &points[i]));
    }
    tn_cuda_queue_calls.gate_open(f->queue, gates[1]);
    tn_status early = tn_point_wait(points[0], 30);
    tn_cuda_queue_calls.gate_open(f->queue, gates[0]);
    assert_int_equal(early, TN_TIMED_OUT);
    assert_ok(tn_point_wait(points[1], TN_WAIT_FOREVER));
}

static void a_queue_follows_one_on_another_gpu(void **state) {
    const fixture *f = *state;
    tn_device *other = NULL;
    if (tn_device_open("cuda:1", &other) != TN_OK) {
        skip_because("there is only one GPU");
    }
    tn_pool *pool = NULL;
    tn_queue *queue = NULL;
    assert_ok(tn_pool_create(other, NULL, &pool));
    assert_ok(tn_queue_create(other, &queue));
    tn_buffer *here = create_buffer(f->pool, 8);
    tn_buffer *there = create_buffer(pool, 8);
    tn_point filled;
    char found[8];
    assert_ok(tn_buffer_fill(f->queue, here, 0, 8, "two gpus", 8, &filled));
    assert_ok(tn_queue_wait_point(queue, filled));
    assert_ok(tn_buffer_copy(queue, there, 0, here, 0, 8, NULL));
    assert_ok(tn_buffer_read(queue, found, there, 0, 8));
    assert_memory_equal(found, "two gpus", 8);
    tn_buffer_release(here);
    tn_buffer_release(there);
    tn_queue_release(queue);
    tn_pool_release(pool);
    tn_device_release(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_fill_is_exact_for_every_pattern_alignment_and_length),
        fixture_test(pageable_copies_keep_the_queues_order_without_waiting_for_it),
        fixture_test(pinned_memory_is_copied_in_one_operation),
        fixture_test(blocks_have_the_alignment_asked_for),
        fixture_test(memory_goes_back_while_a_queue_is_held),
        fixture_test(work_reaches_the_stream_only_after_a_point_that_needs_the_driver),
        fixture_test(pages_are_rdma_capable_and_shareable_where_the_device_allows),
        fixture_test(a_larger_gpu_maps_the_same_bytes_in_fewer_handles),
        fixture_test(a_gate_opened_out_of_turn_lets_nothing_past_an_earlier_one),
        fixture_test(a_queue_follows_one_on_another_gpu),
    };
    return fixture_run(tests);
}
