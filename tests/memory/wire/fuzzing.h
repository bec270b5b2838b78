/* What the fuzzer does with an input, which is the bytes that a client sends after its greeting.
 * Both calls abort if a rule is broken. */
#ifndef TN_TESTS_FUZZING_H
#define TN_TESTS_FUZZING_H

#include "memory/wire/packet.h"

/* Reads the packets as they arrive in parts of `step_bytes`, and appends each that is read, written
 * anew, to `out_written`. Returns the state that the reader ends in. */
tn_packet_state fuzz_reader(const uint8_t *bytes, size_t size_bytes, size_t step_bytes,
                            tn_ring *out_written);

/* Checks that splitting changes nothing and that what was read survives writing. Then runs a
 * session on the bytes, checks that it left no memory behind, and returns how many of its answers
 * were not exceptions. */
size_t fuzz_one(const uint8_t *bytes, size_t size_bytes);

/* Releases the pool that the sessions share. */
void fuzz_finish(void);

/* Appends a session that uses every request, all of which succeed. Returns their number. */
size_t write_sample_session(tn_ring *ring);

#endif
