/* Strided copies, against a model that moves one bit at a time. */
#include "common.h"

enum {
    MOST_RANK = 4,
    TRIALS = 150,
    BUFFER_BYTES = 64 * 1024
};

typedef struct arrangement {
    uint64_t offset_bytes;
    int64_t strides[MOST_RANK];
} arrangement;

typedef struct trial {
    tn_dtype dtype;
    uint32_t rank;
    int64_t shape[MOST_RANK];
    int64_t element_count;
    int64_t element_bits;
} trial;

static trial choose_trial(uint64_t *seed) {
    static const tn_dtype dtypes[] = {{TN_DTYPE_UINT, 8, 1},          {TN_DTYPE_FLOAT, 32, 1},
                                      {TN_DTYPE_INT, 16, 3},          {TN_DTYPE_UINT, 1, 1},
                                      {TN_DTYPE_FLOAT6_E2M3FN, 6, 1}, {TN_DTYPE_INT, 4, 1}};
    trial chosen = {.dtype = dtypes[next_random(seed) % TN_COUNT_OF(dtypes)], .element_count = 1};
    chosen.rank = 1 + (uint32_t)(next_random(seed) % MOST_RANK);
    chosen.element_bits = (int64_t)chosen.dtype.bits * chosen.dtype.lanes;
    for (uint32_t axis = 0; axis < chosen.rank; axis++) {
        chosen.shape[axis] = 1 + (int64_t)(next_random(seed) % (chosen.rank < 3 ? 14 : 6));
        chosen.element_count *= chosen.shape[axis];
    }
    return chosen;
}

/* Axes in any order, some reversed or with gaps, and if `repeats`, some broadcast. */
static arrangement choose_arrangement(const trial *shape, bool repeats, uint64_t *seed) {
    arrangement chosen = {.offset_bytes = BUFFER_BYTES / 2 + 4 * (next_random(seed) % 8)};
    bool is_plain = next_random(seed) % 4 == 0;
    uint64_t turn = is_plain ? 0 : next_random(seed);
    int64_t stride = 1;
    for (uint32_t step = shape->rank; step-- > 0;) {
        uint64_t axis = (step + turn) % shape->rank;
        uint64_t oddity = is_plain ? 7 : next_random(seed) % 8;
        stride += oddity == 0;
        chosen.strides[axis] = oddity == 1 ? -stride : oddity == 2 && repeats ? 0 : stride;
        stride *= shape->shape[axis];
    }
    return chosen;
}

static uint64_t find_bit(const trial *shape, const arrangement *at, int64_t element) {
    int64_t position = 0;
    for (uint32_t axis = shape->rank; axis-- > 0; element /= shape->shape[axis]) {
        position += element % shape->shape[axis] * at->strides[axis];
    }
    return at->offset_bytes * 8 + (uint64_t)(position * shape->element_bits);
}

static void put_bit(uint8_t *bytes, uint64_t bit, uint64_t value) {
    bytes[bit / 8] = (uint8_t)((bytes[bit / 8] & ~(1U << bit % 8)) | value << bit % 8);
}

static tn_tensor *make_arranged(tn_queue *queue, tn_buffer *buffer, const uint8_t *bytes,
                                const trial *shape, const arrangement *at) {
    assert_ok(tn_buffer_write(queue, buffer, 0, bytes, BUFFER_BYTES, NULL));
    return make_view(buffer, shape->dtype, shape->rank, shape->shape,
                     (tn_view_options){.offset_bytes = at->offset_bytes, .strides = at->strides});
}

static void run_trial(tn_queue *queue, tn_buffer *target, tn_buffer *source, uint64_t seed) {
    uint8_t *before = make_bytes(BUFFER_BYTES, seed);
    uint8_t *expected = make_bytes(BUFFER_BYTES, target == source ? seed : ~seed);
    uint8_t *got = make_bytes(BUFFER_BYTES, 0);
    trial shape = choose_trial(&seed);
    arrangement to = choose_arrangement(&shape, false, &seed);
    arrangement from = choose_arrangement(&shape, true, &seed);
    tn_tensor *to_view = make_arranged(queue, target, expected, &shape, &to);
    tn_tensor *from_view = make_arranged(queue, source, before, &shape, &from);

    assert_ok(tn_tensor_read(queue, got, from_view, info_of(from_view).size_bytes));
    for (int64_t element = 0; element < shape.element_count; element++) {
        for (int64_t bit = 0; bit < shape.element_bits; bit++) {
            uint64_t value = get_bits(before, find_bit(&shape, &from, element) + bit, 1);
            assert_int_equal(get_bits(got, element * shape.element_bits + bit, 1), value);
            put_bit(expected, find_bit(&shape, &to, element) + bit, value);
        }
    }

    assert_ok(tn_tensor_copy(queue, to_view, from_view, NULL));
    assert_ok(tn_buffer_read(queue, got, target, 0, BUFFER_BYTES));
    assert_int_equal(memcmp(got, expected, BUFFER_BYTES), 0);
    drop(before);
    drop(expected);
    drop(got);
}

static void run_trials(tn_queue *queue, tn_buffer *target, tn_buffer *source) {
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        run_trial(queue, target, source, seed * UINT64_C(0x9e3779b97f4a7c15));
    }
}

static void copies_on_a_device_match_the_model(void **state) {
    fixture *f = *state;
    run_trials(f->queue, make_buffer(f->pool, BUFFER_BYTES, NULL),
               make_buffer(f->pool, BUFFER_BYTES, NULL));
}

static void copies_to_and_from_the_host_match_the_model(void **state) {
    fixture *f = *state;
    tn_buffer *on_host = make_buffer(f->host_pool, BUFFER_BYTES, NULL);
    tn_buffer *on_device = make_buffer(f->pool, BUFFER_BYTES, NULL);
    run_trials(f->queue, on_host, on_device);
    run_trials(f->queue, on_device, on_host);
}

static void overlapping_copies_read_the_source_first(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, BUFFER_BYTES, NULL);
    run_trials(fixture_device_is("host") ? NULL : f->queue, buffer, buffer);
}

static void rows_that_lie_far_apart_are_read_without_their_gaps(void **state) {
    fixture *f = *state;
    uint8_t *bytes = make_bytes(BUFFER_BYTES, 1);
    trial shape = {.dtype = UINT8, .rank = 2, .shape = {2, 3}};
    arrangement apart = {BUFFER_BYTES - 3, {3 - BUFFER_BYTES, 1}};
    tn_tensor *rows =
        make_arranged(f->queue, make_buffer(f->pool, BUFFER_BYTES, NULL), bytes, &shape, &apart);
    uint8_t expected[6];
    memcpy(expected, bytes + BUFFER_BYTES - 3, 3);
    memcpy(expected + 3, bytes, 3);
    assert_tensor_holds(f->queue, rows, expected);
}

/* Were the gaps written back from an image, one queue would undo the other's work. */
static void writing_a_column_leaves_its_neighbour_to_another_queue(void **state) {
    fixture *f = *state;
    enum {
        ROWS = 100
    };
    if (fixture_device_is("host")) {
        skip_because("host memory is rearranged in place, after waiting for the queue");
    }
    tn_buffer *buffer = make_buffer(f->pool, 2 * ROWS, NULL);
    tn_queue *queues[2] = {f->queue, make_queue(f->device)};
    tn_tensor *columns[2];
    hold *held = hold_queue(f->queue);
    for (size_t i = 0; i < 2; i++) {
        columns[i] = make_view(buffer, UINT8, SHAPE(ROWS),
                               (tn_view_options){.offset_bytes = i, .strides = INT64S(2)});
        assert_ok(tn_tensor_write(queues[i], columns[i], make_bytes(ROWS, i), ROWS, NULL));
    }
    assert_ok(tn_queue_finish(queues[1], TN_WAIT_FOREVER));
    hold_lift(held);
    for (size_t i = 0; i < 2; i++) {
        assert_tensor_holds(f->queue, columns[i], make_bytes(ROWS, i));
    }
}

/* On the test device and the CUDA stand-in, the first queue's write runs last. */
static void writing_packed_elements_leaves_the_bytes_between_to_another_queue(void **state) {
    fixture *f = *state;
    tn_queue *other = make_queue(f->device);
    tn_buffer *buffer = make_buffer(f->pool, 3, NULL);
    tn_tensor *ends = make_view(buffer, (tn_dtype){TN_DTYPE_UINT, 4, 1}, SHAPE(2),
                                (tn_view_options){.strides = INT64S(4)});
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, 3, "\x55", 1, NULL));
    assert_ok(tn_tensor_write(f->queue, ends, "\x21", 1, NULL));
    assert_ok(tn_buffer_fill(other, buffer, 1, 1, "\x77", 1, NULL));
    assert_ok(tn_queue_finish(other, TN_WAIT_FOREVER));
    uint8_t found[3];
    assert_ok(tn_buffer_read(f->queue, found, buffer, 0, sizeof found));
    assert_memory_equal(found, "\x51\x77\x52", sizeof found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(copies_on_a_device_match_the_model),
        tensor_test(copies_to_and_from_the_host_match_the_model),
        tensor_test(overlapping_copies_read_the_source_first),
        tensor_test(rows_that_lie_far_apart_are_read_without_their_gaps),
        tensor_test(writing_a_column_leaves_its_neighbour_to_another_queue),
        tensor_test(writing_packed_elements_leaves_the_bytes_between_to_another_queue),
    };
    return fixture_run(tests);
}
