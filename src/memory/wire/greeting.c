#include "memory/wire/greeting.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/os.h"
#include "base/os/socket.h"
#include "base/units.h"

enum {
    TEXT_BYTES = 1024
};

tn_status tn_greeting_choose_key(const char *given, const char **out_key) {
    const char *key = given != NULL ? given : getenv("TENURE_RPC_KEY");
    *out_key = key != NULL ? key : "";
    for (size_t i = 0; (*out_key)[i] != '\0'; i++) {
        if (i == TN_LONGEST_KEY_BYTES || (unsigned char)(*out_key)[i] <= ' ') {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "a key has at most %d bytes, and no spaces or control characters",
                           TN_LONGEST_KEY_BYTES);
        }
    }
    return TN_OK;
}

static tn_status send_greeting(tn_channel *channel, const char *role, const char *key,
                               uint64_t timeout_ms) {
    char text[TEXT_BYTES];
    uint32_t head[] = {TN_GREETING_MAGIC,
                       (uint32_t)snprintf(text, sizeof text, "%s:%s", role, key)};
    TN_TRY(tn_ring_reserve(&channel->out, sizeof head + head[1]));
    tn_ring_put(&channel->out, head, sizeof head);
    tn_ring_put(&channel->out, text, head[1]);
    return tn_channel_flush(channel, (tn_bulk){0}, timeout_ms);
}

static tn_status receive(tn_channel *channel, void *to, size_t size_bytes, uint64_t deadline_ns) {
    TN_TRY(tn_channel_await(channel, size_bytes, deadline_ns));
    tn_ring_take(&channel->in, to, size_bytes);
    return TN_OK;
}

/* `text` is all zeros, and stays so after its end. */
static tn_status receive_text(tn_channel *channel, char text[TEXT_BYTES], uint64_t deadline_ns) {
    uint32_t length = 0;
    TN_TRY(receive(channel, &length, sizeof length, deadline_ns));
    if (length >= TEXT_BYTES) {
        return tn_fail(TN_IO_ERROR, "a greeting of %" PRIu32 " bytes is past the limit of %d",
                       length, TEXT_BYTES - 1);
    }
    return receive(channel, text, length, deadline_ns);
}

tn_status tn_greeting_offer(tn_channel *channel, const char *key, uint64_t timeout_ms) {
    uint64_t deadline_ns = tn_os_deadline_ns(timeout_ms);
    uint32_t code = 0;
    TN_TRY(send_greeting(channel, "client", key, timeout_ms));
    tn_status status = receive(channel, &code, sizeof code, deadline_ns);
    if (status == TN_TIMED_OUT) {
        return tn_fail(
            status, "no greeting within %" PRIu64 " ms (TVM's server takes one client at a time)",
            timeout_ms);
    }
    TN_TRY(status);
    switch (code) {
    case TN_GREETING_MAGIC:
        return receive_text(channel, (char[TEXT_BYTES]){0}, deadline_ns);
    case TN_GREETING_BUSY:
        return tn_fail(TN_UNAVAILABLE, "the server has no room for another client");
    case TN_GREETING_WRONG_KEY:
        return tn_fail(TN_UNAVAILABLE, "the server has another key (set TENURE_RPC_KEY), or has "
                                       "none and admits only its own user");
    default:
        return tn_fail(TN_UNAVAILABLE, "what listens there is not an RPC server");
    }
}

/* Takes as long wherever the first difference is. */
static bool has_key(const char text[TEXT_BYTES], const char *key) {
    char wanted[TEXT_BYTES];
    size_t length = (size_t)snprintf(wanted, sizeof wanted, "client:%s", key);
    volatile unsigned difference = text[length] != '\0' && text[length] != ' ';
    for (size_t i = 0; i < length; i++) {
        difference |= (unsigned char)(text[i] ^ wanted[i]);
    }
    return difference == 0;
}

/* Options that cannot be read are passed over, as unknown ones are. */
static uint64_t find_session_ms(char *text) {
    static const char option[] = " -timeout=";
    char *value = strstr(text, option);
    uint64_t session_ms = 0;
    if (value == NULL) {
        return UINT64_MAX;
    }
    value += strlen(option);
    value[strcspn(value, " ")] = '\0';
    return tn_duration_parse(value, &session_ms) == TN_OK && session_ms != 0 ? session_ms
                                                                             : UINT64_MAX;
}

tn_status tn_greeting_answer(tn_channel *channel, const char *key, uint64_t timeout_ms,
                             uint64_t *out_session_ms) {
    uint64_t deadline_ns = tn_os_deadline_ns(timeout_ms);
    uint32_t magic = 0;
    char text[TEXT_BYTES] = {0};
    TN_TRY(receive(channel, &magic, sizeof magic, deadline_ns));
    if (magic != TN_GREETING_MAGIC) {
        return tn_fail(TN_IO_ERROR, "it is not an RPC client");
    }
    TN_TRY(receive_text(channel, text, deadline_ns));
    if (!has_key(text, key)) {
        tn_greeting_refuse(channel->socket, TN_GREETING_WRONG_KEY);
        return tn_fail(TN_IO_ERROR, "it has the wrong key");
    }
    *out_session_ms = find_session_ms(text);
    return send_greeting(channel, "server", key, timeout_ms);
}

void tn_greeting_refuse(int socket, uint32_t code) {
    size_t sent_bytes = 0;
    tn_ignore(tn_socket_send(socket, &(struct iovec){&code, sizeof code}, 1, &sent_bytes));
}
