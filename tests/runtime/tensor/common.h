/* What the tensor tests share. Whatever a make_ function gives is released when the test ends.
 * A test fails if Tenure has more host allocations after it than before. */
#ifndef TN_TESTS_TENSOR_COMMON_H
#define TN_TESTS_TENSOR_COMMON_H

#include "support/fixture.h"
#include "tenure/tenure.h"

#define tensor_test(name) cmocka_unit_test_setup_teardown(name, common_setup, common_teardown)

int common_setup(void **state);
int common_teardown(void **state);

#define FLOAT32 ((tn_dtype){TN_DTYPE_FLOAT, 32, 1})
#define INT32 ((tn_dtype){TN_DTYPE_INT, 32, 1})
#define UINT8 ((tn_dtype){TN_DTYPE_UINT, 8, 1})
#define UINT4 ((tn_dtype){TN_DTYPE_UINT, 4, 1})

#define INT64S(...) ((const int64_t[]){__VA_ARGS__})
/* Expands to the two arguments `rank, shape`. */
#define SHAPE(...) (uint32_t) TN_COUNT_OF(INT64S(__VA_ARGS__)), INT64S(__VA_ARGS__)

#define assert_refused(call, part)                                                                 \
    do {                                                                                           \
        assert_status(call, TN_INVALID_ARGUMENT);                                                  \
        assert_message_has(part);                                                                  \
    } while (0)

/* Releases an object from a make_ function before the test ends. */
void drop(const void *object);

tn_queue *make_queue(tn_device *device);
tn_pool *make_pool(tn_device *device, tn_pool_options options);
/* A second device of the kind under test. */
tn_device *make_device(void);
/* `queue` may be NULL. */
tn_buffer *make_buffer(tn_pool *pool, uint64_t size_bytes, tn_queue *queue);
tn_tensor *make_tensor(tn_pool *pool, tn_dtype dtype, uint32_t rank, const int64_t *shape);
tn_tensor *make_view(tn_buffer *buffer, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                     tn_view_options options);
tn_sparse *make_sparse(tn_pool *pool, tn_sparse_format format, tn_dtype dtype, uint32_t rank,
                       const int64_t *shape);
/* Host memory of bytes that depend on `seed` and do not repeat. */
uint8_t *make_bytes(uint64_t size_bytes, uint64_t seed);

uint64_t next_random(uint64_t *state);
uint64_t get_bits(const uint8_t *bytes, uint64_t first_bit, unsigned bit_count);
tn_tensor_info info_of(const tn_tensor *tensor);

/* Tenure's live host allocations, apart from the handles that this thread keeps for reuse. */
int64_t live_allocations(void);

/* A release callback that adds one to the `_Atomic int` at `counter`. */
void count_call(void *counter);

void assert_buffer_holds(tn_queue *queue, tn_buffer *buffer, const void *expected);
void assert_tensor_holds(tn_queue *queue, tn_tensor *tensor, const void *expected);

#endif
