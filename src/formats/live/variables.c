#include "formats/live/variables.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "memory/check/mode.h"

#define PREFIX "TENURE_"

enum {
    MOST_NAME_LENGTH = 64
};

static const char *const known_names[] = {
    TN_RECORD_VARIABLE,     TN_RECORD_MAX_VARIABLE,  TN_LIMIT_VARIABLE,  TN_KEEP_VARIABLE,
    TN_HUGE_PAGES_VARIABLE, TN_QUIET_VARIABLE,       TN_SMALL_VARIABLE,  TN_WHY_VARIABLE,
    TN_SHARE_VARIABLE,      TN_ORT_ARENA_VARIABLE,   TN_CGROUP_VARIABLE, TN_METRICS_VARIABLE,
    TN_SOFT_LIMIT_VARIABLE, TN_SOFT_SIGNAL_VARIABLE, TN_CHECK_VARIABLE,  TN_CHECK_SLACK_VARIABLE,
    "TENURE_RPC_KEY",
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Some belong to the build and its tests. Kubernetes makes others for a Service named "tenure" or
 * "tenure-metrics": TENURE_SERVICE_HOST, TENURE_PORT=tcp://... and TENURE_PORT_80_TCP_ADDR. */
static bool is_users_setting(const char *entry) {
    static const char *const other_starts[] = {"PRIVATE_", "BUILD_", "TEST_", "PYTORCH_TESTS"};
    static const char *const other_parts[] = {"_SERVICE_", "_PORT_", "_PORT=tcp:", "_PORT=udp:"};
    bool is_setting = starts_with(entry, PREFIX);
    size_t name_length = strcspn(entry, "=");
    for (size_t i = 0; is_setting && i < TN_COUNT_OF(other_starts); i++) {
        is_setting = !starts_with(entry + strlen(PREFIX), other_starts[i]);
    }
    for (size_t i = 0; is_setting && i < TN_COUNT_OF(other_parts); i++) {
        const char *part = strstr(entry, other_parts[i]);
        is_setting = part == NULL || part >= entry + name_length;
    }
    return is_setting;
}

/* The length of the longest subsequence that the two have in common. */
static size_t count_common(const char *name, size_t length, const char *known) {
    size_t row[MOST_NAME_LENGTH + 1] = {0};
    for (; *known != '\0'; known++) {
        for (size_t i = 1, diagonal = 0; i <= length; i++) {
            size_t above = row[i];
            row[i] = toupper((unsigned char)name[i - 1]) == *known ? diagonal + 1
                                                                   : tn_max(above, row[i - 1]);
            diagonal = above;
        }
    }
    return row[length];
}

/* NULL if none shares two thirds of the letters after the prefix. */
static const char *find_nearest(const char *name, size_t length) {
    const char *nearest = NULL;
    double most = 0.66;
    for (size_t i = 0; i < TN_COUNT_OF(known_names); i++) {
        const char *known = known_names[i] + strlen(PREFIX);
        double share =
            2.0 * (double)count_common(name, length, known) / (double)(length + strlen(known));
        nearest = share > most ? known_names[i] : nearest;
        most = share > most ? share : most;
    }
    return nearest;
}

tn_status tn_variable_check_name(const char *entry) {
    size_t length = strcspn(entry, "=");
    if (!is_users_setting(entry) || entry[length] == '\0' || entry[length + 1] == '\0') {
        return TN_OK;
    }
    for (size_t i = 0; i < TN_COUNT_OF(known_names); i++) {
        if (strlen(known_names[i]) == length && starts_with(entry, known_names[i])) {
            return TN_OK;
        }
    }
    length = tn_min(length, MOST_NAME_LENGTH);
    const char *nearest = find_nearest(entry + strlen(PREFIX), length - strlen(PREFIX));
    return nearest == NULL
               ? tn_fail(TN_INVALID_ARGUMENT, "%.*s: there is no such setting (see man tenure)",
                         (int)length, entry)
               : tn_fail(TN_INVALID_ARGUMENT, "%.*s: there is no such setting (did you mean %s?)",
                         (int)length, entry, nearest);
}

void tn_variables_digest(char *const *entries, char out_digest[TN_DIGEST_BYTES]) {
    uint64_t sum = 0; /* A shell may change their order. */
    for (; *entries != NULL; entries++) {
        sum += is_users_setting(*entries) ? tn_hash_bytes(0, *entries, strlen(*entries)) : 0;
    }
    (void)snprintf(out_digest, TN_DIGEST_BYTES, "%" PRIx64, sum);
}
