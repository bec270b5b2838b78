/* Whole numbers take integer arithmetic only: a double would round sizes above 2^53. */
#include "formats/csv/number.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

enum {
    GROUP_DIGITS = 3,
    /* Scripts write exact round numbers as 1e+05 or 1.2e+07; a display format keeps more digits. */
    EXACT_MANTISSA_DIGITS = 2,
    /* Further out, the result is the same: too large, or a fraction. */
    MAX_EXPONENT = 1000000
};

/* The parts of "1 234.50e3". */
typedef struct spelling {
    const char *start;
    const char *end; /* Of the digits before the exponent. */
    long whole_digits;
    long fraction_digits;
    const char *group_mark; /* NULL if the digits are not grouped. */
    bool has_exponent;
    long exponent;
} spelling;

static long count_digits(const char *text) {
    long count = 0;
    while (text[count] >= '0' && text[count] <= '9') {
        count++;
    }
    return count;
}

/* Returns the mark at `text` if exactly one group of digits follows it. */
static const char *find_group_mark(const char *text) {
    /* The last three are the no-break, narrow no-break and thin spaces. */
    static const char *const marks[] = {",",           ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf",
                                        "\xe2\x80\x89"};
    for (size_t i = 0; i < TN_COUNT_OF(marks) && *text != '\0'; i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(text, marks[i], length) == 0 && count_digits(text + length) == GROUP_DIGITS) {
            return marks[i];
        }
    }
    return NULL;
}

static bool spell(const char *text, spelling *out_parts) {
    spelling parts = {.start = text, .whole_digits = count_digits(text)};
    const char *at = text + parts.whole_digits;
    parts.has_exponent = *at != '\0' && strpbrk(at, "eE") != NULL;
    if (parts.whole_digits > 0 && parts.whole_digits <= GROUP_DIGITS && *text != '0' &&
        !parts.has_exponent) {
        parts.group_mark = find_group_mark(at);
    }
    while (parts.group_mark != NULL && find_group_mark(at) == parts.group_mark) {
        at += strlen(parts.group_mark) + GROUP_DIGITS;
        parts.whole_digits += GROUP_DIGITS;
    }
    if ((*at == '.' || *at == ',') && (parts.group_mark == NULL || *at != *parts.group_mark)) {
        parts.fraction_digits = count_digits(at + 1);
        at += 1 + parts.fraction_digits;
    }
    parts.end = at;
    if (*at == 'e' || *at == 'E') {
        bool is_negative = at[1] == '-';
        at += is_negative || at[1] == '+' ? 2 : 1;
        if (count_digits(at) == 0) {
            return false;
        }
        long magnitude = (long)tn_min(strtoull(at, NULL, 10), MAX_EXPONENT);
        parts.exponent = is_negative ? -magnitude : magnitude;
        at += count_digits(at);
    }
    *out_parts = parts;
    return *at == '\0' && parts.whole_digits + parts.fraction_digits > 0;
}

/* One comma or point before three digits, and nothing else to say what it means. */
static bool is_ambiguous(const spelling *parts) {
    return parts->group_mark != NULL && strchr(".,", *parts->group_mark) != NULL &&
           parts->end - parts->start == parts->whole_digits + 1;
}

static tn_number_kind evaluate(const spelling *parts, uint64_t *out_value) {
    uint64_t value = 0;
    long places_left = parts->whole_digits + parts->exponent;
    for (const char *at = parts->start; at < parts->end; at++) {
        if (*at < '0' || *at > '9') {
            continue;
        }
        if (places_left-- <= 0) {
            if (*at != '0') {
                return TN_NUMBER_FRACTION;
            }
        } else if (!tn_checked_multiply(value, 10, &value) ||
                   !tn_checked_add(value, (uint64_t)(*at - '0'), &value)) {
            return TN_NUMBER_TOO_LARGE;
        }
    }
    for (long place = 0; place < places_left && value != 0; place++) {
        if (!tn_checked_multiply(value, 10, &value)) {
            return TN_NUMBER_TOO_LARGE;
        }
    }
    if (places_left > 0 && parts->whole_digits + parts->fraction_digits > EXACT_MANTISSA_DIGITS) {
        return TN_NUMBER_ROUNDED;
    }
    *out_value = value;
    return TN_NUMBER_WHOLE;
}

static tn_number_kind parse_hexadecimal(const char *digits, uint64_t *out_value) {
    if (*digits == '\0' || digits[strspn(digits, "0123456789abcdefABCDEF")] != '\0') {
        return TN_NUMBER_INVALID;
    }
    errno = 0;
    uint64_t value = strtoull(digits, NULL, 16);
    if (errno != 0) {
        return TN_NUMBER_TOO_LARGE;
    }
    *out_value = value;
    return TN_NUMBER_WHOLE;
}

tn_number_kind tn_number_parse(const char *text, uint64_t *out_value) {
    *out_value = 0;
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) {
        return parse_hexadecimal(text + 2, out_value);
    }
    spelling parts;
    if (!spell(text + (*text == '-' || *text == '+'), &parts)) {
        return TN_NUMBER_INVALID;
    }
    if (*text == '-') {
        return TN_NUMBER_NEGATIVE;
    }
    return is_ambiguous(&parts) ? TN_NUMBER_AMBIGUOUS : evaluate(&parts, out_value);
}

tn_number_kind tn_number_parse_signed(const char *text, int64_t *out_value) {
    *out_value = 0;
    uint64_t magnitude = 0;
    tn_number_kind kind = tn_number_parse(text, &magnitude);
    bool is_negative = kind == TN_NUMBER_NEGATIVE;
    if (is_negative) {
        kind = tn_number_parse(text + 1, &magnitude);
    }
    if (magnitude > (uint64_t)INT64_MAX + is_negative) {
        return TN_NUMBER_TOO_LARGE;
    }
    *out_value = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return kind;
}

double tn_number_estimate(const char *text) {
    spelling parts;
    if (!spell(text + (*text == '+'), &parts)) {
        return 0;
    }
    /* Without a decimal mark, strtod reads this alike in every locale. */
    char plain[64];
    long count = 0;
    for (const char *at = parts.start; at < parts.end && count < 32; at++) {
        if (*at >= '0' && *at <= '9') {
            plain[count++] = *at;
        }
    }
    long exponent = parts.exponent - (is_ambiguous(&parts) ? GROUP_DIGITS : 0);
    (void)snprintf(plain + count, 32, "e%ld", parts.whole_digits - count + exponent);
    return strtod(plain, NULL);
}
