#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>

#include "base/os/os.h"
#include "base/os/socket_calls.h"

const int tn_os_keepalive_idle_option = TCP_KEEPIDLE;

int tn_os_create_socket(int family) {
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int tn_os_accept(int listener, tn_address *peer) {
    return accept4(listener, (struct sockaddr *)&peer->storage, &peer->size_bytes,
                   SOCK_NONBLOCK | SOCK_CLOEXEC);
}

void tn_socket_acknowledge(int socket) {
    (void)setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

bool tn_os_create_bell(tn_bell *out_bell) {
    out_bell->heard = out_bell->rung = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return out_bell->heard >= 0;
}

int tn_os_poll(struct pollfd *watched, nfds_t count, uint64_t timeout_ns) {
    struct timespec timeout = {(time_t)(timeout_ns / TN_NS_PER_SECOND),
                               (long)(timeout_ns % TN_NS_PER_SECOND)};
    return ppoll(watched, count, timeout_ns == UINT64_MAX ? NULL : &timeout, NULL);
}
