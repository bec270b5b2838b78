/* TCP sockets that never block, raise no signal and are closed on exec. A failure is TN_IO_ERROR
 * unless stated. Deadlines are times of tn_os_now_ns; UINT64_MAX is none. */
#ifndef TN_BASE_OS_SOCKET_H
#define TN_BASE_OS_SOCKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "base/status.h"

enum {
    TN_MOST_ADDRESSES = 8
};

typedef struct tn_address {
    struct sockaddr_storage storage;
    socklen_t size_bytes;
} tn_address;

typedef struct tn_addresses {
    size_t count; /* Not zero. */
    tn_address entries[TN_MOST_ADDRESSES];
} tn_addresses;

/* Takes a name or a number. A name may wait for the system's resolver. TN_UNAVAILABLE if it has no
 * address. */
TN_MUST_CHECK tn_status tn_address_resolve(const char *host, uint16_t port, tn_addresses *out_list);

/* True if only this machine can reach it. */
bool tn_address_is_loopback(const tn_address *address);

typedef struct tn_address_text {
    char text[80];
} tn_address_text;

/* "127.0.0.1:9090" or "[::1]:9090". */
tn_address_text tn_address_format(const tn_address *address);

/* Reads the `length` bytes of `text` as a number from 0 to 65535. */
bool tn_port_parse(const char *text, size_t length, uint16_t *out_port);

/* Sets the port in `address`, if it was zero. A failure sets errno. */
TN_MUST_CHECK tn_status tn_socket_listen(tn_address *address, int *out_socket);

/* Gives -1 if nobody is waiting. */
TN_MUST_CHECK tn_status tn_socket_accept(int listener, tn_address *out_peer, int *out_socket);

/* TN_UNAVAILABLE if it is refused, and TN_TIMED_OUT. */
TN_MUST_CHECK tn_status tn_socket_connect(const tn_address *address, uint64_t deadline_ns,
                                          int *out_socket);

/* The owner of the other end. TN_UNAVAILABLE unless that is open, accepted and on this machine; on
 * macOS, also unless it is the caller's user. */
TN_MUST_CHECK tn_status tn_socket_find_peer_user(int socket, uid_t *out_user);

/* Each moves what it can at once, which may be nothing. The end of the stream is a failure. */
TN_MUST_CHECK tn_status tn_socket_send(int socket, struct iovec *parts, size_t part_count,
                                       size_t *out_sent_bytes);
TN_MUST_CHECK tn_status tn_socket_receive(int socket, struct iovec *parts, size_t part_count,
                                          size_t *out_received_bytes);

/* Acknowledges what has arrived now, for a peer that holds small packets back until then. */
void tn_socket_acknowledge(int socket);

/* Ends the stream both ways, which also wakes whoever waits on it. */
void tn_socket_shut(int socket);

/* Takes -1. */
void tn_socket_close(int socket);

/* A bell interrupts tn_socket_wait. Ringing it is safe in a signal handler. */
typedef struct tn_bell {
    int heard; /* Descriptors, which may be the same one. */
    int rung;
} tn_bell;

#define TN_NO_BELL ((tn_bell){-1, -1})

TN_MUST_CHECK tn_status tn_bell_create(tn_bell *out_bell);
void tn_bell_ring(tn_bell bell);
void tn_bell_close(tn_bell bell); /* Takes TN_NO_BELL. */

enum {
    TN_SOCKET_READABLE = 1,
    TN_SOCKET_WRITABLE = 2
};

/* Waits for one of the `wanted` states, or the bell, and returns the states that
 * hold. A broken socket is in every wanted state. May return early. */
unsigned tn_socket_wait(int socket, unsigned wanted, tn_bell bell, uint64_t deadline_ns);

#endif
