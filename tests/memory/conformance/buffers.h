/* Buffers whose bytes all have one value, which is enough to see who wrote last. */
#ifndef TN_TESTS_CONFORMANCE_BUFFERS_H
#define TN_TESTS_CONFORMANCE_BUFFERS_H

#include "support/fixture.h"
#include "tenure/buffer.h"

/* `queue` may be NULL. */
TN_MUST_CHECK tn_status try_buffer(tn_pool *pool, uint64_t size_bytes, tn_queue *queue,
                                   tn_buffer **out_buffer);
tn_buffer *make_buffer(tn_pool *pool, uint64_t size_bytes, tn_queue *queue);

/* Returns once the bytes are written. */
tn_buffer *make_filled(tn_pool *pool, uint64_t size_bytes, tn_queue *queue, uint8_t value);

tn_point fill_buffer(tn_queue *queue, tn_buffer *buffer, uint8_t value);
tn_point copy_buffer(tn_queue *queue, tn_buffer *to, tn_buffer *from);

/* Reads through `queue`. TN_IO_ERROR if a byte differs. */
TN_MUST_CHECK tn_status check_filled(tn_queue *queue, tn_buffer *buffer, uint8_t value);
#define assert_filled(queue, buffer, value) assert_ok(check_filled(queue, buffer, value))

/* Releases a buffer that `queue`, now held back, has yet to fill. */
hold *release_in_use(tn_pool *pool, uint64_t size_bytes, tn_queue *queue);

#endif
