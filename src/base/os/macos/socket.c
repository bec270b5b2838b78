#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/os/socket_calls.h"

const int tn_os_keepalive_idle_option = TCP_KEEPALIVE;

/* These cannot be asked for at creation, so an exec in another thread may just inherit it. */
static int prepare(int file) {
    if (file >= 0) {
        (void)fcntl(file, F_SETFD, FD_CLOEXEC);
        (void)fcntl(file, F_SETFL, O_NONBLOCK);
        (void)fcntl(file, F_SETNOSIGPIPE, 1);
    }
    return file;
}

int tn_os_create_socket(int family) {
    return prepare(socket(family, SOCK_STREAM, 0));
}

int tn_os_accept(int listener, tn_address *peer) {
    return prepare(accept(listener, (struct sockaddr *)&peer->storage, &peer->size_bytes));
}

/* The nearest that this system has: it acknowledges every other packet. */
void tn_socket_acknowledge(int socket) {
    (void)setsockopt(socket, IPPROTO_TCP, TCP_SENDMOREACKS, &(int){1}, sizeof(int));
}

bool tn_os_create_bell(tn_bell *out_bell) {
    int ends[2];
    if (pipe(ends) != 0) {
        return false;
    }
    *out_bell = (tn_bell){.heard = prepare(ends[0]), .rung = prepare(ends[1])};
    return true;
}

int tn_os_poll(struct pollfd *watched, nfds_t count, uint64_t timeout_ns) {
    uint64_t timeout_ms = timeout_ns / TN_NS_PER_MS + (timeout_ns % TN_NS_PER_MS != 0);
    return poll(watched, count, timeout_ns == UINT64_MAX ? -1 : (int)tn_min(timeout_ms, INT_MAX));
}
