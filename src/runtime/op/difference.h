/* Finding the first value in which two arrays in host memory differ. */
#ifndef TN_RUNTIME_OP_DIFFERENCE_H
#define TN_RUNTIME_OP_DIFFERENCE_H

#include <stdbool.h>

#include "tenure/comparator.h"

typedef struct tn_number {
    double value;
    char text[32]; /* Exact, unlike `value` for large integers. */
} tn_number;

typedef struct tn_difference {
    uint64_t element_index;
    tn_number first;
    tn_number second;
} tn_difference;

/* Both arrays hold `element_count` packed elements. True if there is a difference. */
bool tn_difference_find(tn_dtype dtype, uint64_t element_count, const uint8_t *first,
                        const uint8_t *second, const tn_comparator_options *tolerance,
                        tn_difference *out_difference);

#endif
