/* The packet reader and a session, on a valid stream that is split, cut short and damaged. */
#include "base/arithmetic.h"
#include "fuzzing.h"
#include "support/test.h"

static uint8_t sample[4096];
static size_t sample_bytes;
static size_t request_count;

static int make_sample(void **state) {
    (void)state;
    tn_ring ring = {0};
    request_count = write_sample_session(&ring);
    sample_bytes = ring.held_bytes;
    assert_true(sample_bytes <= sizeof sample);
    tn_ring_take(&ring, sample, sample_bytes);
    tn_ring_destroy(&ring);
    return 0;
}

static void the_sample_session_succeeds_throughout(void **state) {
    (void)state;
    assert_int_equal(fuzz_one(sample, sample_bytes), request_count);
}

static void packets_split_at_every_byte_are_read_the_same(void **state) {
    (void)state;
    for (size_t step_bytes = 1; step_bytes <= sample_bytes; step_bytes++) {
        tn_ring written = {0};
        assert_int_equal(fuzz_reader(sample, sample_bytes, step_bytes, &written),
                         TN_PACKET_INCOMPLETE);
        assert_int_equal(written.held_bytes, sample_bytes);
        assert_memory_equal(tn_ring_view(&written, sample_bytes), sample, sample_bytes);
        tn_ring_destroy(&written);
    }
}

static void a_session_cut_at_any_byte_answers_what_was_whole(void **state) {
    (void)state;
    size_t answered = 0;
    for (size_t size_bytes = 0; size_bytes < sample_bytes; size_bytes++) {
        size_t count = fuzz_one(sample, size_bytes);
        assert_in_range(count, answered, answered + 1);
        answered = count;
    }
    assert_int_equal(answered, request_count - 1);
}

static void damage(uint8_t *bytes) {
    static const uint64_t edges[] = {0,  1,  7,  64,        65,         UINT32_MAX, UINT64_MAX,
                                     11, 12, 22, INT64_MAX, 1ULL << 40, 1ULL << 63, 1 << 20};
    size_t at = (size_t)rand() % (sample_bytes - sizeof *edges);
    if (rand() % 2 == 0) {
        bytes[at] ^= (uint8_t)(1 << rand() % 8);
    } else {
        memcpy(bytes + at, &edges[(size_t)rand() % TN_COUNT_OF(edges)], (size_t)1 << rand() % 4);
    }
}

static void damaged_sessions_break_no_rule(void **state) {
    (void)state;
    enum {
        TRIALS = 1000
    };
    srand(1);
    size_t refused = 0;
    size_t answered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint8_t bytes[sizeof sample];
        memcpy(bytes, sample, sample_bytes);
        for (int count = 1 + rand() % 3; count > 0; count--) {
            damage(bytes);
        }
        size_t count = fuzz_one(bytes, sample_bytes);
        refused += count < request_count;
        answered += count;
    }
    assert_true(refused > TRIALS / 2);
    assert_true(answered > TRIALS * request_count / 4);
}

static void a_packet_may_be_as_long_as_the_limit_and_no_longer(void **state) {
    (void)state;
    static char text[TN_LARGEST_PACKET_BYTES];
    const size_t overhead_bytes = 3 * sizeof(uint32_t) + sizeof(uint64_t);
    tn_wire_value value = {TN_WIRE_BYTES, {.text = {text, sizeof text - overhead_bytes + 1}}};
    tn_packet packet = {TN_OP_RETURN, .values = &value, .value_count = 1};
    tn_ring ring = {0};
    assert_status(tn_packet_write(&ring, &packet), TN_INVALID_ARGUMENT);
    assert_int_equal(ring.held_bytes, 0);
    value.as.text.size_bytes--;
    assert_ok(tn_packet_write(&ring, &packet));
    tn_received received;
    assert_int_equal(tn_packet_read(&ring, &received), TN_PACKET_READY);
    ring.bytes[0]++;
    assert_int_equal(tn_packet_read(&ring, &received), TN_PACKET_BROKEN);
    assert_message_has("past the limit of 1.0 MiB");
    tn_ring_destroy(&ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_session_succeeds_throughout),
        cmocka_unit_test(packets_split_at_every_byte_are_read_the_same),
        cmocka_unit_test(a_session_cut_at_any_byte_answers_what_was_whole),
        cmocka_unit_test(damaged_sessions_break_no_rule),
        cmocka_unit_test(a_packet_may_be_as_long_as_the_limit_and_no_longer),
    };
    int failures = cmocka_run_group_tests(tests, make_sample, NULL);
    fuzz_finish();
    return failures;
}
