#include <stdio.h>
#include <string.h>

#include "base/os/socket.h"
#include "memory/device/remote/device.h"

/* Returns what follows the host, or NULL. */
static const char *parse_host(const char *text, char *host) {
    bool is_bracketed = text[0] == '[';
    const char *start = text + is_bracketed;
    size_t length = strcspn(start, is_bracketed ? "]" : ":/");
    if (length == 0 || length > TN_LONGEST_HOST_BYTES || start[length] == '\0') {
        return NULL;
    }
    memcpy(host, start, length);
    return start + length + is_bracketed;
}

static bool parse_device(const char *text, tn_remote_name *name) {
    size_t length = strcspn(text, ":");
    const char *digits = text[length] == ':' ? text + length + 1 : "0";
    name->kind = tn_device_kind_named(text, length);
    return name->kind != NULL && tn_port_parse(digits, strlen(digits), &name->index);
}

static bool parse(const char *text, tn_remote_name *name) {
    static const char prefix[] = "remote:";
    if (strncmp(text, prefix, strlen(prefix)) != 0 || strlen(text) >= sizeof name->text) {
        return false;
    }
    (void)snprintf(name->text, sizeof name->text, "%s", text);
    const char *rest = parse_host(text + strlen(prefix), name->host);
    if (rest == NULL || *rest++ != ':') {
        return false;
    }
    size_t length = strcspn(rest, "/");
    return tn_port_parse(rest, length, &name->port) && name->port != 0 &&
           parse_device(rest[length] == '/' ? rest + length + 1 : "host", name);
}

tn_status tn_remote_name_parse(const char *text, tn_remote_name *out_name) {
    *out_name = (tn_remote_name){0};
    if (!parse(text, out_name)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "bad device name '%.128s': write it like remote:127.0.0.1:9090 or "
                       "remote:[::1]:9090/opencl:0",
                       text);
    }
    return TN_OK;
}
