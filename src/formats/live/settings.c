#include "formats/live/settings.h"

#include <string.h>

#include "base/units.h"

static tn_status apply_limit(tn_settings *settings, const char *text) {
    uint64_t limit_bytes = 0;
    bool is_auto = strcmp(text, "auto") == 0;
    if (!is_auto && tn_size_parse(text, &limit_bytes) != TN_OK) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s; 'auto' follows the cgroup", tn_status_message());
    }
    if (!is_auto && limit_bytes == 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "a limit of zero would refuse every request");
    }
    settings->limit_bytes = limit_bytes;
    settings->limit_is_auto = is_auto;
    return TN_OK;
}

static tn_status apply_keep(tn_settings *settings, const char *text) {
    uint64_t keep_ms = UINT64_MAX;
    if (strcmp(text, "forever") != 0 && tn_duration_parse(text, &keep_ms) != TN_OK) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s; 'forever' never gives back", tn_status_message());
    }
    settings->keep_ms = keep_ms;
    settings->keep_adapts = false;
    return TN_OK;
}

static tn_status apply_switch(bool *setting, const char *text) {
    if (strcmp(text, "0") != 0 && strcmp(text, "1") != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "not 0 or 1");
    }
    *setting = text[0] == '1';
    return TN_OK;
}

static tn_status apply_share(tn_settings *settings, const char *text) {
    static const char *const names[] = {"0", "1", "manual"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(text, names[i]) == 0) {
            settings->sharing = (tn_sharing)i;
            return TN_OK;
        }
    }
    return tn_fail(TN_INVALID_ARGUMENT, "not 0, 1 or 'manual'");
}

tn_status tn_settings_apply(tn_settings *settings, const char *variable, const char *text) {
    if (strcmp(variable, TN_LIMIT_VARIABLE) == 0) {
        return apply_limit(settings, text);
    }
    if (strcmp(variable, TN_KEEP_VARIABLE) == 0) {
        return apply_keep(settings, text);
    }
    if (strcmp(variable, TN_SHARE_VARIABLE) == 0) {
        return apply_share(settings, text);
    }
    if (strcmp(variable, TN_SMALL_VARIABLE) == 0) {
        return apply_switch(&settings->small_objects, text);
    }
    if (strcmp(variable, TN_WHY_VARIABLE) == 0) {
        bool is_on = false;
        TN_TRY(apply_switch(&is_on, text));
        settings->why = is_on ? TN_WHY_ON : TN_WHY_OFF;
        return TN_OK;
    }
    return apply_switch(
        strcmp(variable, TN_QUIET_VARIABLE) == 0 ? &settings->quiet : &settings->huge_pages, text);
}
