#include "buffers.h"

#include <inttypes.h>

tn_status try_buffer(tn_pool *pool, uint64_t size_bytes, tn_queue *queue, tn_buffer **out_buffer) {
    tn_buffer_options options = {.struct_size = sizeof options, .queue = queue};
    return tn_buffer_create(pool, size_bytes, &options, out_buffer);
}

tn_buffer *make_buffer(tn_pool *pool, uint64_t size_bytes, tn_queue *queue) {
    tn_buffer *buffer = NULL;
    assert_ok(try_buffer(pool, size_bytes, queue, &buffer));
    return buffer;
}

tn_buffer *make_filled(tn_pool *pool, uint64_t size_bytes, tn_queue *queue, uint8_t value) {
    tn_buffer *buffer = make_buffer(pool, size_bytes, queue);
    assert_ok(tn_point_wait(fill_buffer(queue, buffer, value), TN_WAIT_FOREVER));
    return buffer;
}

tn_point fill_buffer(tn_queue *queue, tn_buffer *buffer, uint8_t value) {
    tn_point point;
    assert_ok(tn_buffer_fill(queue, buffer, 0, tn_buffer_get_size(buffer), &value, 1, &point));
    return point;
}

tn_point copy_buffer(tn_queue *queue, tn_buffer *to, tn_buffer *from) {
    tn_point point;
    assert_ok(tn_buffer_copy(queue, to, 0, from, 0, tn_buffer_get_size(from), &point));
    return point;
}

tn_status check_filled(tn_queue *queue, tn_buffer *buffer, uint8_t value) {
    uint64_t size_bytes = tn_buffer_get_size(buffer);
    uint8_t *bytes = faults_exempt_allocate(size_bytes);
    tn_status status = tn_buffer_read(queue, bytes, buffer, 0, size_bytes);
    if (status == TN_OK && (bytes[0] != value || memcmp(bytes, bytes + 1, size_bytes - 1) != 0)) {
        uint64_t at = 0;
        while (bytes[at] == value) {
            at++;
        }
        status = tn_fail(TN_IO_ERROR, "byte %" PRIu64 " is %d, not %d", at, bytes[at], value);
    }
    faults_exempt_free(bytes);
    return status;
}

hold *release_in_use(tn_pool *pool, uint64_t size_bytes, tn_queue *queue) {
    tn_buffer *buffer = make_buffer(pool, size_bytes, NULL);
    hold *held = hold_queue(queue);
    fill_buffer(queue, buffer, 0xee);
    tn_buffer_release(buffer);
    return held;
}
