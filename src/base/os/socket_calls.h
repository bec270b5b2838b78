/* What socket.c needs from linux/ and macos/. Failures are as in the C library. */
#ifndef TN_BASE_OS_SOCKET_CALLS_H
#define TN_BASE_OS_SOCKET_CALLS_H

#include <poll.h>

#include "base/os/socket.h"

/* Each gives a socket that is as socket.h says. */
int tn_os_create_socket(int family);
int tn_os_accept(int listener, tn_address *peer);

/* The option for the seconds of silence before TCP's first probe. */
extern const int tn_os_keepalive_idle_option;

/* Both ends never block, and are closed on exec. Ringing writes eight bytes. */
bool tn_os_create_bell(tn_bell *out_bell);

/* UINT64_MAX is no timeout. */
int tn_os_poll(struct pollfd *watched, nfds_t count, uint64_t timeout_ns);

#endif
