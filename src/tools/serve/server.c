/* Listening, and the threads of the clients. Only the thread that runs the server closes a client's
 * socket, after joining its thread, so that it can safely shut any socket that it has listed. */
#include "tools/serve/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/cgroup.h"
#include "base/os/os.h"
#include "base/os/thread.h"
#include "memory/wire/greeting.h"
#include "tools/serve/session.h"

#define ACCEPT_PAUSE_NS (100 * TN_NS_PER_MS)

enum {
    SPARE_DIVISOR = 8,
    STALL_MS = 10000
};

typedef struct client {
    tn_server *server; /* NULL while the entry is free. */
    int socket;
    tn_address_text name;
    tn_thread thread;
    atomic_bool is_done;
} client;

struct tn_server {
    tn_server_options options;
    tn_address address;
    int listener;
    tn_bell bell;
    atomic_bool is_stopping;
    tn_service service;
    client clients[TN_MOST_CLIENTS];
};

static void report(const tn_server *server, const char *who) {
    if (server->options.report != NULL && !atomic_load(&server->is_stopping)) {
        server->options.report(who, tn_status_message());
    }
}

/* Clients' own libraries mostly try IPv4 first, or only. */
static tn_status choose_address(const tn_server_options *options, tn_address *out_address) {
    tn_addresses found;
    TN_TRY(tn_address_resolve(options->host != NULL ? options->host : "127.0.0.1", options->port,
                              &found));
    *out_address = found.entries[0];
    for (size_t i = found.count; i-- > 0;) {
        if (found.entries[i].storage.ss_family == AF_INET) {
            *out_address = found.entries[i];
        }
    }
    return TN_OK;
}

static tn_status start(tn_server *server) {
    const tn_server_options *options = &server->options;
    tn_service *service = &server->service;
    service->stall_ms = STALL_MS;
    service->devices.limit_bytes = options->limit_bytes;
    service->devices.host_limit_bytes = options->host_limit_bytes;
    TN_TRY(tn_greeting_choose_key(options->key, &service->key));
    TN_TRY(choose_address(options, &server->address));
    if (service->key[0] == '\0' && !tn_address_is_loopback(&server->address)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "other machines could reach %s, so it needs a key (--key or TENURE_RPC_KEY)",
                       tn_address_format(&server->address).text);
    }
    TN_TRY(tn_session_register_functions());
    TN_TRY(tn_bell_create(&server->bell));
    return tn_socket_listen(&server->address, &server->listener);
}

tn_status tn_server_create(const tn_server_options *options, tn_server **out_server) {
    tn_server *server = *out_server = calloc(1, sizeof *server);
    TN_REQUIRE_MEMORY(server, "no host memory for a server");
    server->options = *options;
    server->listener = -1;
    server->bell = TN_NO_BELL;
    tn_status status = start(server);
    if (status != TN_OK) {
        tn_server_destroy(server);
        *out_server = NULL;
    }
    return status;
}

/* Every allocation is written at once, so a client could otherwise have the server killed. */
uint64_t tn_server_find_host_room(void) {
    tn_device *host = NULL;
    tn_device_info info = {.struct_size = sizeof info};
    tn_cgroup_room room;
    bool is_known =
        tn_device_open("host", &host) == TN_OK && tn_device_get_info(host, &info) == TN_OK;
    tn_device_release(host);
    uint64_t free_bytes = is_known ? info.free_bytes : UINT64_MAX;
    if (tn_cgroup_read(NULL, &room)) {
        free_bytes = tn_min(free_bytes, room.free_bytes);
    }
    return tn_max(free_bytes - free_bytes / SPARE_DIVISOR, 1);
}

tn_address_text tn_server_get_address(const tn_server *server) {
    return tn_address_format(&server->address);
}

static void serve_client(void *context) {
    client *entry = context;
    tn_server *server = entry->server;
    if (tn_session_serve(&server->service, entry->socket) != TN_OK) {
        report(server, entry->name.text);
    }
    atomic_store(&entry->is_done, true);
    tn_bell_ring(server->bell);
}

static void join_client(client *entry) {
    tn_thread_join(&entry->thread);
    tn_socket_close(entry->socket);
    entry->server = NULL;
}

/* Returns a free entry, or NULL. */
static client *reap(tn_server *server) {
    client *vacant = NULL;
    for (size_t i = TN_MOST_CLIENTS; i-- > 0;) {
        client *entry = &server->clients[i];
        if (entry->server != NULL && atomic_load(&entry->is_done)) {
            join_client(entry);
        }
        vacant = entry->server == NULL ? entry : vacant;
    }
    return vacant;
}

static tn_status admit(tn_server *server, client *entry, int socket, tn_address_text name) {
    if (entry == NULL) {
        return tn_fail(TN_LIMIT_EXCEEDED, "there are %d clients already", TN_MOST_CLIENTS);
    }
    *entry = (client){.server = server, .socket = socket, .name = name};
    tn_status status = tn_thread_start(&entry->thread, "tenure-client", serve_client, entry);
    if (status != TN_OK) {
        entry->server = NULL;
    }
    return status;
}

/* Root is no exception: a proxy that it runs would bring in everyone. */
static tn_status check_user(const tn_server *server, int socket) {
    uid_t user = 0;
    if (server->service.key[0] != '\0') {
        return TN_OK;
    }
    if (tn_socket_find_peer_user(socket, &user) != TN_OK) {
        return tn_fail(TN_UNAVAILABLE, "%s; with --key, no user is checked", tn_status_message());
    }
    if (user != geteuid()) {
        return tn_fail(TN_UNAVAILABLE, "it belongs to user %u; with --key, others may connect",
                       user);
    }
    return TN_OK;
}

static void refuse(const tn_server *server, int socket, const tn_address *peer, uint32_t code) {
    report(server, tn_address_format(peer).text);
    tn_greeting_refuse(socket, code);
    tn_socket_close(socket);
}

static void accept_one(tn_server *server, client *vacant) {
    tn_address peer;
    int socket = -1;
    if (tn_socket_accept(server->listener, &peer, &socket) != TN_OK) {
        /* Descriptors have run out, until a client leaves. */
        tn_socket_wait(-1, 0, server->bell, tn_os_now_ns() + ACCEPT_PAUSE_NS);
    } else if (socket >= 0 && check_user(server, socket) != TN_OK) {
        refuse(server, socket, &peer, TN_GREETING_WRONG_KEY);
    } else if (socket >= 0 && admit(server, vacant, socket, tn_address_format(&peer)) != TN_OK) {
        refuse(server, socket, &peer, TN_GREETING_BUSY);
    }
}

void tn_server_run(tn_server *server) {
    while (!atomic_load(&server->is_stopping)) {
        unsigned ready =
            tn_socket_wait(server->listener, TN_SOCKET_READABLE, server->bell, UINT64_MAX);
        client *vacant = reap(server);
        if (ready != 0) {
            accept_one(server, vacant);
        }
    }
    for (size_t i = 0; i < TN_MOST_CLIENTS; i++) {
        if (server->clients[i].server != NULL) {
            tn_socket_shut(server->clients[i].socket);
        }
    }
    for (size_t i = 0; i < TN_MOST_CLIENTS; i++) {
        if (server->clients[i].server != NULL) {
            join_client(&server->clients[i]);
        }
    }
}

void tn_server_stop(tn_server *server) {
    atomic_store(&server->is_stopping, true);
    tn_bell_ring(server->bell);
}

void tn_server_destroy(tn_server *server) {
    if (server != NULL) {
        tn_socket_close(server->listener);
        tn_bell_close(server->bell);
        tn_served_devices_close(&server->service.devices);
        free(server);
    }
}
