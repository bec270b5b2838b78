/* Whole numbers as spreadsheets and scripts write them, in any locale. */
#ifndef TN_FORMATS_CSV_NUMBER_H
#define TN_FORMATS_CSV_NUMBER_H

#include <stdint.h>

typedef enum tn_number_kind {
    TN_NUMBER_WHOLE,     /* 4096, +4096, 4096.0, 4096,00, 4 096, 1,048,576, 4.096e3, 1e5, 0x1000 */
    TN_NUMBER_FRACTION,  /* 12.5 */
    TN_NUMBER_AMBIGUOUS, /* 4,096 or 4.096: the mark may be a decimal point or group thousands. */
    TN_NUMBER_ROUNDED,   /* 2.62E+05: what is left of 262144 in a narrow column. */
    TN_NUMBER_NEGATIVE,
    TN_NUMBER_TOO_LARGE, /* For 64 bits. */
    TN_NUMBER_INVALID,
} tn_number_kind;

/* `*out_value` is zero unless the result is TN_NUMBER_WHOLE. */
tn_number_kind tn_number_parse(const char *text, uint64_t *out_value);

/* The same, but never TN_NUMBER_NEGATIVE. */
tn_number_kind tn_number_parse_signed(const char *text, int64_t *out_value);

/* About the value of a fraction, or of a rounded or ambiguous number; 4,096 counts as 4.096. */
double tn_number_estimate(const char *text);

#endif
