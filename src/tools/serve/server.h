/* Serves this machine's devices and the function registry in TVM's RPC protocol, with a thread for
 * each client. */
#ifndef TN_TOOLS_SERVE_SERVER_H
#define TN_TOOLS_SERVE_SERVER_H

#include <stdint.h>

#include "base/os/socket.h"

typedef struct tn_server tn_server;

enum {
    TN_MOST_CLIENTS = 256
};

/* Zero means the default in every field but `port`. The strings are borrowed. */
typedef struct tn_server_options {
    const char *host;          /* Default: 127.0.0.1. */
    uint16_t port;             /* Zero picks a free one. */
    const char *key;           /* As for tn_greeting_choose_key. */
    uint64_t limit_bytes;      /* On each device, for all clients together. */
    uint64_t host_limit_bytes; /* A further one, shared by the host and integrated devices. */
    /* Told, on any thread, why a client was dropped. */
    void (*report)(const char *client, const char *reason);
} tn_server_options;

/* A host limit that the system and the cgroup can bear now, with some to spare. */
uint64_t tn_server_find_host_room(void);

/* Starts to listen. With no key it admits only this user, and an address other than loopback is
 * TN_INVALID_ARGUMENT. */
TN_MUST_CHECK tn_status tn_server_create(const tn_server_options *options, tn_server **out_server);

tn_address_text tn_server_get_address(const tn_server *server);

/* Serves until it is stopped, then drops every client and waits until their memory is back. */
void tn_server_run(tn_server *server);

/* Safe on any thread and in a signal handler. */
void tn_server_stop(tn_server *server);

/* It is not running. Takes NULL. */
void tn_server_destroy(tn_server *server);

#endif
