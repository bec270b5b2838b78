/* An operator for tests that runs on every device, since it only copies: its output is its first
 * input and then its second, all rows of uint8. A constant second input goes through a prepare slot
 * to a persistent one, and the first through a temporary slot. */
#ifndef TN_TESTS_OP_APPEND_H
#define TN_TESTS_OP_APPEND_H

#include <stdatomic.h>

#include "reference.h"
#include "support/fixture.h"

#define assert_refused(call, text)                                                                 \
    do {                                                                                           \
        assert_status(call, TN_INVALID_ARGUMENT);                                                  \
        assert_message_has(text);                                                                  \
    } while (0)

enum {
    APPEND_STAGED = 10,
    APPEND_KEPT = 20,
    APPEND_TEMPORARY = 30,
    APPEND_EMPTY = 40,
    TAIL_BYTES = 5000
};

typedef struct append append;

/* It must outlive its operator. */
struct append {
    const char *transform_name; /* Default: "kept". */
    bool run_reads_tail;        /* It then has no transforms. */
    int failing_prepares;
    /* Each runs after the step's own work, if it is set. */
    tn_status (*after_declare)(append *self, tn_step *step);
    tn_status (*after_transform)(append *self, tn_step *step);
    tn_status (*after_prepare)(append *self, tn_step *step);
    tn_status (*after_run)(append *self, tn_step *step);
    void *context;
    atomic_int transform_count; /* Of the persistent slot. */
    atomic_int prepare_count;
    atomic_int run_count;
};

tn_status append_add(tn_sequence *sequence, append *self, tn_tensor_id head, tn_tensor_id tail,
                     tn_tensor_id *out_id);

/* A row of `size` bytes, each `value`. */
tn_tensor *create_row(const fixture *f, int64_t size, uint8_t value);

/* A sequence of `count` operators that each append one constant, TAIL_BYTES of the value 1, which
 * only the sequence holds. */
tn_sequence *create_chain(const fixture *f, append *operators, size_t count);

/* Whether a chain's output is `head_bytes` of `value` and then `count` tails. Releases it. */
bool chain_output_is(tn_queue *queue, tn_tensor *output, int64_t head_bytes, uint8_t value,
                     size_t count);

/* Runs a chain on such a head, and checks the output. */
void run_chain(const fixture *f, tn_sequence *sequence, int64_t head_bytes, uint8_t value,
               size_t count);

tn_sequence_info get_info(tn_sequence *sequence);

#endif
