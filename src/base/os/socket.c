#include "base/os/socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/os/socket_calls.h"

/* A peer that vanishes without a word is noticed after about a minute. */
enum {
    KEEPALIVE_IDLE_SECONDS = 30,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    KEEPALIVE_PROBES = 3
};

static void set_option(int socket, int level, int name, int value) {
    (void)setsockopt(socket, level, name, &value, sizeof value);
}

static void tune(int socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, tn_os_keepalive_idle_option, KEEPALIVE_IDLE_SECONDS);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

tn_status tn_socket_listen(tn_address *address, int *out_socket) {
    struct sockaddr *plain = (struct sockaddr *)&address->storage;
    *out_socket = tn_os_create_socket(address->storage.ss_family);
    if (*out_socket >= 0) {
        set_option(*out_socket, SOL_SOCKET, SO_REUSEADDR, 1);
        if (bind(*out_socket, plain, address->size_bytes) == 0 &&
            listen(*out_socket, SOMAXCONN) == 0 &&
            getsockname(*out_socket, plain, &address->size_bytes) == 0) {
            return TN_OK;
        }
    }
    int error = errno;
    tn_socket_close(*out_socket);
    *out_socket = -1;
    tn_status_set_message("cannot listen on %s: %s", tn_address_format(address).text,
                          strerror(error));
    errno = error;
    return TN_IO_ERROR;
}

static bool may_try_again(void) {
    return errno == EAGAIN || errno == EINTR;
}

tn_status tn_socket_accept(int listener, tn_address *out_peer, int *out_socket) {
    out_peer->size_bytes = sizeof out_peer->storage;
    *out_socket = tn_os_accept(listener, out_peer);
    if (*out_socket >= 0) {
        tune(*out_socket);
    } else if (!may_try_again() && errno != ECONNABORTED) {
        return tn_fail(TN_IO_ERROR, "cannot accept a client: %s", strerror(errno));
    }
    return TN_OK;
}

/* Returns an error number, or zero. */
static int establish(int socket, const tn_address *address, uint64_t deadline_ns) {
    if (connect(socket, (const struct sockaddr *)&address->storage, address->size_bytes) != 0 &&
        errno != EINPROGRESS && errno != EINTR) {
        return errno;
    }
    while (tn_socket_wait(socket, TN_SOCKET_WRITABLE, TN_NO_BELL, deadline_ns) == 0) {
        if (tn_os_now_ns() >= deadline_ns) {
            return ETIMEDOUT;
        }
    }
    int error = 0;
    socklen_t size_bytes = sizeof error;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size_bytes) == 0 ? error : errno;
}

tn_status tn_socket_connect(const tn_address *address, uint64_t deadline_ns, int *out_socket) {
    *out_socket = tn_os_create_socket(address->storage.ss_family);
    int error = *out_socket < 0 ? errno : establish(*out_socket, address, deadline_ns);
    if (error != 0) {
        tn_socket_close(*out_socket);
        *out_socket = -1;
        return tn_fail(error == ETIMEDOUT ? TN_TIMED_OUT : TN_UNAVAILABLE,
                       "cannot connect to %s: %s", tn_address_format(address).text,
                       strerror(error));
    }
    tune(*out_socket);
    return TN_OK;
}

static tn_status check_transfer(ssize_t result, size_t *out_bytes) {
    *out_bytes = result > 0 ? (size_t)result : 0;
    if (result < 0 && !may_try_again()) {
        return tn_fail(TN_IO_ERROR, "the connection was closed (%s)", strerror(errno));
    }
    return TN_OK;
}

/* macOS refuses a call for 2 GiB or more, so a long list is cut short, within `*spare` if need be.
 */
static struct msghdr describe(struct iovec *parts, size_t part_count, struct iovec *spare) {
    size_t total_bytes = 0;
    for (size_t i = 0; i < part_count; i++) {
        if (parts[i].iov_len > TN_GIB - total_bytes) {
            *spare = (struct iovec){parts[i].iov_base, TN_GIB};
            return total_bytes == 0 ? (struct msghdr){.msg_iov = spare, .msg_iovlen = 1}
                                    : (struct msghdr){.msg_iov = parts, .msg_iovlen = i};
        }
        total_bytes += parts[i].iov_len;
    }
    return (struct msghdr){.msg_iov = parts, .msg_iovlen = part_count};
}

tn_status tn_socket_send(int socket, struct iovec *parts, size_t part_count,
                         size_t *out_sent_bytes) {
    struct iovec spare;
    struct msghdr message = describe(parts, part_count, &spare);
    return check_transfer(sendmsg(socket, &message, MSG_NOSIGNAL), out_sent_bytes);
}

tn_status tn_socket_receive(int socket, struct iovec *parts, size_t part_count,
                            size_t *out_received_bytes) {
    struct iovec spare;
    struct msghdr message = describe(parts, part_count, &spare);
    ssize_t result = recvmsg(socket, &message, 0);
    TN_TRY(check_transfer(result, out_received_bytes));
    return result == 0 ? tn_fail(TN_IO_ERROR, "the connection was closed") : TN_OK;
}

void tn_socket_shut(int socket) {
    (void)shutdown(socket, SHUT_RDWR);
}

void tn_socket_close(int socket) {
    if (socket >= 0) {
        (void)close(socket);
    }
}

tn_status tn_bell_create(tn_bell *out_bell) {
    if (!tn_os_create_bell(out_bell)) {
        *out_bell = TN_NO_BELL;
        return tn_fail(TN_IO_ERROR, "cannot create an event descriptor: %s", strerror(errno));
    }
    return TN_OK;
}

void tn_bell_ring(tn_bell bell) {
    int saved = errno;
    /* If there is no room, it is ringing already. */
    (void)!write(bell.rung, &(uint64_t){1}, sizeof(uint64_t));
    errno = saved;
}

void tn_bell_close(tn_bell bell) {
    tn_socket_close(bell.rung);
    tn_socket_close(bell.heard == bell.rung ? -1 : bell.heard);
}

unsigned tn_socket_wait(int socket, unsigned wanted, tn_bell bell, uint64_t deadline_ns) {
    short events = (short)(((wanted & TN_SOCKET_READABLE) != 0 ? POLLIN : 0) |
                           ((wanted & TN_SOCKET_WRITABLE) != 0 ? POLLOUT : 0));
    struct pollfd watched[] = {{.fd = wanted != 0 ? socket : -1, .events = events},
                               {.fd = bell.heard, .events = POLLIN}};
    uint64_t left_ns =
        deadline_ns == UINT64_MAX ? UINT64_MAX : tn_excess(deadline_ns, tn_os_now_ns());
    if (tn_os_poll(watched, bell.heard >= 0 ? 2 : 1, left_ns) <= 0) {
        return 0;
    }
    if (watched[1].revents != 0) {
        uint64_t rings[64];
        (void)!read(bell.heard, rings, sizeof rings);
    }
    if ((watched[0].revents & ~events) != 0) {
        return wanted;
    }
    return ((watched[0].revents & POLLIN) != 0 ? TN_SOCKET_READABLE : 0) |
           ((watched[0].revents & POLLOUT) != 0 ? TN_SOCKET_WRITABLE : 0);
}
