#include "memory/check/mode.h"

#include <string.h>

#include "base/units.h"
#include "memory/check/finding.h"

tn_check_mode tn_check;

bool tn_check_read_switch(const char *text) {
    if (text == NULL || text[0] == '\0' || strcmp(text, "0") == 0) {
        return false;
    }
    if (strcmp(text, "1") != 0) {
        tn_finding_note("ignoring " TN_CHECK_VARIABLE "='%.64s': not 0 or 1", text);
        return false;
    }
    return true;
}

uint64_t tn_check_read_slack(const char *text) {
    uint64_t slack_bytes = 0;
    if (text != NULL && text[0] != '\0' &&
        (tn_size_parse(text, &slack_bytes) != TN_OK || slack_bytes > TN_CHECK_MOST_SLACK_BYTES)) {
        tn_finding_note("ignoring " TN_CHECK_SLACK_VARIABLE "='%.64s': not a size from 0 to %d",
                        text, TN_CHECK_MOST_SLACK_BYTES);
        return 0;
    }
    return slack_bytes;
}
