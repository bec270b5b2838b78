#include <signal.h>
#include <strings.h>

#include "base/arithmetic.h"
#include "base/units.h"
#include "tools/watch/soft_limit/soft_limit.h"

tn_status tn_soft_limit_parse(const char *text, tn_soft_limit *limit) {
    char *rest = NULL;
    double percent = strtod(text, &rest);
    if (strcmp(rest, "%") == 0 && percent >= 1 && percent < 100) {
        limit->share = percent / 100;
        return TN_OK;
    }
    /* A bare 80 or 0.8 is meant as a share. */
    if (tn_size_parse(text, &limit->size_bytes) != TN_OK || limit->size_bytes < TN_MIB) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "not a share from 1%% to 99%%, or a size of 1M or more");
    }
    return TN_OK;
}

tn_status tn_signal_parse(const char *text, int *out_signal) {
    static const struct {
        const char *name;
        int number;
    } names[] = {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT},
                 {"ABRT", SIGABRT}, {"KILL", SIGKILL}, {"USR1", SIGUSR1},
                 {"USR2", SIGUSR2}, {"TERM", SIGTERM}, {"WINCH", SIGWINCH}};
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    char *rest = NULL;
    long number = strtol(text, &rest, 10);
    number = *rest == '\0' ? number : 0;
    for (size_t i = 0; i < TN_COUNT_OF(names); i++) {
        number = strcasecmp(name, names[i].name) == 0 ? names[i].number : number;
    }
    if (number < 1 || number > SIGRTMAX) {
        return tn_fail(
            TN_INVALID_ARGUMENT,
            "not TERM, INT, HUP, QUIT, ABRT, KILL, USR1, USR2, WINCH or a signal's number");
    }
    *out_signal = (int)number;
    return TN_OK;
}
