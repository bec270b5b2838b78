/* The exchange that opens a connection. Each end sends a magic number and a text: "client:KEY",
 * perhaps with options after spaces, and then "server:KEY". A refusal is another number alone. */
#ifndef TN_MEMORY_WIRE_GREETING_H
#define TN_MEMORY_WIRE_GREETING_H

#include "memory/wire/channel.h"

enum {
    TN_GREETING_MAGIC = 0xFF271,
    TN_GREETING_BUSY = 0xFF272,
    TN_GREETING_WRONG_KEY = 0xFF273,
    TN_LONGEST_KEY_BYTES = 255
};

/* `given`, or else the variable TENURE_RPC_KEY, or else "". TN_INVALID_ARGUMENT for a key that the
 * greeting cannot carry. No message shows a key. */
TN_MUST_CHECK tn_status tn_greeting_choose_key(const char *given, const char **out_key);

/* The client's side. TN_UNAVAILABLE if the server refuses. */
TN_MUST_CHECK tn_status tn_greeting_offer(tn_channel *channel, const char *key,
                                          uint64_t timeout_ms);

/* The server's side. Gives how long the client wants its session to last, or UINT64_MAX. */
TN_MUST_CHECK tn_status tn_greeting_answer(tn_channel *channel, const char *key,
                                           uint64_t timeout_ms, uint64_t *out_session_ms);

/* Sends a refusal, if that can be done at once. */
void tn_greeting_refuse(int socket, uint32_t code);

#endif
