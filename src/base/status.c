#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static _Thread_local char message[TN_MESSAGE_BYTES];

void tn_status_set_message(const char *format, ...) {
    char text[TN_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)tn_text_escape(text, message, sizeof message);
}

void tn_status_save_message(char (*out_text)[TN_MESSAGE_BYTES]) {
    memcpy(*out_text, message, strlen(message) + 1);
}

void tn_status_restore_message(char (*text)[TN_MESSAGE_BYTES]) {
    memcpy(message, *text, strlen(*text) + 1);
}

tn_status tn_status_fail(tn_status status, const char *text) {
    return tn_fail(status, "%s", text != NULL ? text : tn_status_name(status));
}

const char *tn_status_message(void) {
    return message;
}

const char *tn_status_name(tn_status status) {
    static const char *const names[] = {
        "TN_OK",           "TN_INVALID_ARGUMENT", "TN_OUT_OF_MEMORY", "TN_LIMIT_EXCEEDED",
        "TN_UNSUPPORTED",  "TN_UNAVAILABLE",      "TN_TIMED_OUT",     "TN_DEVICE_LOST",
        "TN_DRIVER_ERROR", "TN_FORKED",           "TN_IO_ERROR",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "TN_UNKNOWN_STATUS";
}
