#include "base/units.h"

#include <stdio.h>
#include <string.h>

#include "base/arithmetic.h"

typedef struct unit {
    const char *name;
    uint64_t factor;
} unit;

typedef struct quantity {
    const char *noun;
    const char *examples;
    const unit *units; /* Ends with a NULL name. */
} quantity;

tn_size_text tn_size_format(uint64_t size_bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    tn_size_text result;
    unsigned rank = size_bytes == 0 ? 0 : tn_floor_log2(size_bytes) / 10;
    double value = (double)size_bytes / (double)(UINT64_C(1) << (10 * rank));
    /* Integers only, so that the program's locale cannot change the decimal mark. */
    unsigned tenths = (unsigned)(value * 10 + 0.5);
    if (rank > 0 && tenths < 100) {
        (void)snprintf(result.text, sizeof result.text, "%u.%u %s", tenths / 10, tenths % 10,
                       names[rank]);
    } else {
        (void)snprintf(result.text, sizeof result.text, "%u %s", (unsigned)(value + 0.5),
                       names[rank]);
    }
    return result;
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static const unit *find_unit(const unit *units, const char *text) {
    for (; units->name != NULL; units++) {
        size_t at = 0;
        while (units->name[at] != '\0' && (text[at] | 0x20) == units->name[at]) {
            at++;
        }
        if (units->name[at] == '\0' && text[at + strspn(text + at, " ")] == '\0') {
            return units;
        }
    }
    return NULL;
}

static tn_status parse(const quantity *kind, const char *text, uint64_t *out_value) {
    *out_value = 0;
    const char *at = text + strspn(text, " ");
    if (*at == '-' && is_digit(at[1])) {
        return tn_fail(TN_INVALID_ARGUMENT, "a %s cannot be negative", kind->noun);
    }
    bool has_digits = is_digit(*at) || (*at == '.' && is_digit(at[1]));
    bool fits = true;
    uint64_t whole = 0;
    for (; is_digit(*at); at++) {
        fits = fits && tn_checked_multiply(whole, 10, &whole) &&
               tn_checked_add(whole, (uint64_t)(*at - '0'), &whole);
    }
    uint64_t millionths = 0;
    if (*at == '.') {
        at++;
        for (uint64_t place = 100000; is_digit(*at); at++, place /= 10) {
            millionths += place * (uint64_t)(*at - '0');
        }
    }
    const unit *found = find_unit(kind->units, at + strspn(at, " "));
    if (!has_digits || found == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "not a %s (examples: %s)", kind->noun, kind->examples);
    }
    uint64_t value = 0;
    if (!fits || !tn_checked_multiply(whole, found->factor, &value) ||
        !tn_checked_add(value, millionths * found->factor / 1000000, &value)) {
        return tn_fail(TN_INVALID_ARGUMENT, "the %s does not fit in 64 bits", kind->noun);
    }
    *out_value = value;
    return TN_OK;
}

tn_status tn_size_parse(const char *text, uint64_t *out_bytes) {
    static const unit units[] = {
        {"", 1},
        {"b", 1},
        {"k", TN_KIB},
        {"kb", TN_KIB},
        {"ki", TN_KIB},
        {"kib", TN_KIB},
        {"m", TN_MIB},
        {"mb", TN_MIB},
        {"mi", TN_MIB},
        {"mib", TN_MIB},
        {"g", TN_GIB},
        {"gb", TN_GIB},
        {"gi", TN_GIB},
        {"gib", TN_GIB},
        {"t", TN_GIB << 10},
        {"tb", TN_GIB << 10},
        {"ti", TN_GIB << 10},
        {"tib", TN_GIB << 10},
        {NULL, 0},
    };
    static const quantity size = {"size", "512M, 1.5G, 65536", units};
    return parse(&size, text, out_bytes);
}

tn_status tn_duration_parse(const char *text, uint64_t *out_ms) {
    static const unit units[] = {
        {"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60000}, {"min", 60000}, {"h", 3600000}, {NULL, 0},
    };
    static const quantity duration = {"duration", "500ms, 5s, 2m", units};
    return parse(&duration, text, out_ms);
}
