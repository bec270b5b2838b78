#include "common.h"

#include "runtime/tensor/buffer/handle.h"

static struct {
    void *object; /* NULL once it is dropped. */
    tn_release_callback release;
} owned[1 << 16];
static size_t owned_count;
static int64_t allocations_before;

int64_t live_allocations(void) {
    tn_handles_flush();
    return faults_live_allocations();
}

int common_setup(void **state) {
    allocations_before = live_allocations();
    return fixture_setup(state);
}

int common_teardown(void **state) {
    for (; owned_count > 0; owned_count--) {
        if (owned[owned_count - 1].object != NULL) {
            drop(owned[owned_count - 1].object);
        }
    }
    fixture_teardown(state);
    assert_int_equal(live_allocations(), allocations_before);
    return 0;
}

static void *own(void *object, tn_release_callback release) {
    assert_true(owned_count < sizeof owned / sizeof *owned);
    owned[owned_count].object = object;
    owned[owned_count++].release = release;
    return object;
}

void drop(const void *object) {
    size_t next = owned_count;
    while (next > 0 && owned[next - 1].object != object) {
        next--;
    }
    assert_true(next > 0);
    owned[next - 1].object = NULL;
    owned[next - 1].release((void *)object);
}

#define DEFINE_RELEASE(kind)                                                                       \
    static void release_##kind(void *object) {                                                     \
        tn_##kind##_release(object);                                                               \
    }

DEFINE_RELEASE(device)
DEFINE_RELEASE(queue)
DEFINE_RELEASE(pool)
DEFINE_RELEASE(buffer)
DEFINE_RELEASE(tensor)
DEFINE_RELEASE(sparse)

tn_queue *make_queue(tn_device *device) {
    tn_queue *queue = NULL;
    assert_ok(tn_queue_create(device, &queue));
    return own(queue, release_queue);
}

tn_pool *make_pool(tn_device *device, tn_pool_options options) {
    tn_pool *pool = NULL;
    options.struct_size = sizeof options;
    assert_ok(tn_pool_create(device, &options, &pool));
    return own(pool, release_pool);
}

tn_device *make_device(void) {
    tn_device *device = NULL;
    assert_ok(fixture_open_device(&device));
    return own(device, release_device);
}

tn_buffer *make_buffer(tn_pool *pool, uint64_t size_bytes, tn_queue *queue) {
    tn_buffer *buffer = NULL;
    tn_buffer_options options = {.struct_size = sizeof options, .queue = queue};
    assert_ok(tn_buffer_create(pool, size_bytes, &options, &buffer));
    return own(buffer, release_buffer);
}

tn_tensor *make_tensor(tn_pool *pool, tn_dtype dtype, uint32_t rank, const int64_t *shape) {
    tn_tensor *tensor = NULL;
    assert_ok(tn_tensor_create(pool, dtype, rank, shape, NULL, &tensor));
    return own(tensor, release_tensor);
}

tn_tensor *make_view(tn_buffer *buffer, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                     tn_view_options options) {
    tn_tensor *tensor = NULL;
    options.struct_size = sizeof options;
    assert_ok(tn_tensor_view(buffer, dtype, rank, shape, &options, &tensor));
    return own(tensor, release_tensor);
}

tn_sparse *make_sparse(tn_pool *pool, tn_sparse_format format, tn_dtype dtype, uint32_t rank,
                       const int64_t *shape) {
    tn_sparse *sparse = NULL;
    assert_ok(tn_sparse_create(pool, format, dtype, rank, shape, &sparse));
    return own(sparse, release_sparse);
}

uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}

uint8_t *make_bytes(uint64_t size_bytes, uint64_t seed) {
    uint8_t *bytes = faults_exempt_allocate(size_bytes + 4);
    assert_non_null(bytes);
    for (uint64_t at = 0; at < size_bytes; at += 4) {
        uint32_t word = (uint32_t)next_random(&seed);
        memcpy(bytes + at, &word, sizeof word);
    }
    return own(bytes, faults_exempt_free);
}

uint64_t get_bits(const uint8_t *bytes, uint64_t first_bit, unsigned bit_count) {
    uint64_t value = 0;
    for (uint64_t bit = first_bit + bit_count; bit-- > first_bit;) {
        value = value << 1 | ((bytes[bit / 8] >> (bit % 8)) & 1);
    }
    return value;
}

tn_tensor_info info_of(const tn_tensor *tensor) {
    tn_tensor_info info = {.struct_size = sizeof info};
    assert_ok(tn_tensor_get_info(tensor, &info));
    return info;
}

void count_call(void *counter) {
    ++*(_Atomic int *)counter;
}

/* cmocka's own comparison is slow on megabytes, so it only describes a difference. */
static void assert_same_and_drop(uint8_t *got, const void *expected, uint64_t size_bytes) {
    if (memcmp(got, expected, size_bytes) != 0) {
        assert_memory_equal(got, expected, size_bytes);
    }
    drop(got);
}

void assert_buffer_holds(tn_queue *queue, tn_buffer *buffer, const void *expected) {
    uint64_t size_bytes = tn_buffer_get_size(buffer);
    uint8_t *got = make_bytes(size_bytes, UINT64_MAX);
    assert_ok(tn_buffer_read(queue, got, buffer, 0, size_bytes));
    assert_same_and_drop(got, expected, size_bytes);
}

void assert_tensor_holds(tn_queue *queue, tn_tensor *tensor, const void *expected) {
    uint64_t size_bytes = info_of(tensor).size_bytes;
    uint8_t *got = make_bytes(size_bytes, UINT64_MAX);
    assert_ok(tn_tensor_read(queue, got, tensor, size_bytes));
    assert_same_and_drop(got, expected, size_bytes);
}
