/* Walks two arrangements of one shape together, as runs that are unbroken in both. */
#ifndef TN_RUNTIME_TENSOR_RUNS_H
#define TN_RUNTIME_TENSOR_RUNS_H

#include "runtime/tensor/layout.h"

typedef struct tn_runs {
    uint64_t count;
    uint64_t run_bits;
    int64_t to_bit; /* Where the current run starts, from the first element. */
    int64_t from_bit;
    uint32_t rank;
    struct tn_run_axis {
        int64_t size;
        int64_t index;
        int64_t to_step_bits;
        int64_t from_step_bits;
    } axes[TN_MAX_RANK]; /* Fastest first. */
} tn_runs;

/* Starts at the first run of a layout that has elements. NULL strides mean row-major. */
void tn_runs_start(tn_runs *runs, const tn_layout *layout, const int64_t *to_strides,
                   const int64_t *from_strides);

/* False after the last run. */
bool tn_runs_advance(tn_runs *runs);

/* Copies every run between two first elements in host memory. */
void tn_runs_copy(tn_runs *runs, uint8_t *to, const uint8_t *from);

/* Positions may be negative. The bits around the target stay as they are. */
void tn_bits_copy(uint8_t *to, int64_t to_bit, const uint8_t *from, int64_t from_bit,
                  uint64_t bit_count);

bool tn_bits_any(const uint8_t *bytes, uint64_t first_bit, uint64_t bit_count);

#endif
