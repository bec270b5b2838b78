#include "base/os/socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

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
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

static int create(const tn_address *address) {
    return socket(address->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

tn_status tn_socket_listen(tn_address *address, int *out_socket) {
    struct sockaddr *plain = (struct sockaddr *)&address->storage;
    *out_socket = create(address);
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
    *out_socket = accept4(listener, (struct sockaddr *)&out_peer->storage, &out_peer->size_bytes,
                          SOCK_NONBLOCK | SOCK_CLOEXEC);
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
    while (tn_socket_wait(socket, TN_SOCKET_WRITABLE, -1, deadline_ns) == 0) {
        if (tn_os_now_ns() >= deadline_ns) {
            return ETIMEDOUT;
        }
    }
    int error = 0;
    socklen_t size_bytes = sizeof error;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size_bytes) == 0 ? error : errno;
}

tn_status tn_socket_connect(const tn_address *address, uint64_t deadline_ns, int *out_socket) {
    *out_socket = create(address);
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

tn_status tn_socket_send(int socket, struct iovec *parts, size_t part_count,
                         size_t *out_sent_bytes) {
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = part_count};
    return check_transfer(sendmsg(socket, &message, MSG_NOSIGNAL), out_sent_bytes);
}

tn_status tn_socket_receive(int socket, struct iovec *parts, size_t part_count,
                            size_t *out_received_bytes) {
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = part_count};
    ssize_t result = recvmsg(socket, &message, 0);
    TN_TRY(check_transfer(result, out_received_bytes));
    return result == 0 ? tn_fail(TN_IO_ERROR, "the connection was closed") : TN_OK;
}

void tn_socket_acknowledge(int socket) {
    set_option(socket, IPPROTO_TCP, TCP_QUICKACK, 1);
}

void tn_socket_shut(int socket) {
    (void)shutdown(socket, SHUT_RDWR);
}

void tn_socket_close(int socket) {
    if (socket >= 0) {
        (void)close(socket);
    }
}

tn_status tn_bell_create(int *out_bell) {
    *out_bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (*out_bell < 0) {
        return tn_fail(TN_IO_ERROR, "cannot create an event descriptor: %s", strerror(errno));
    }
    return TN_OK;
}

void tn_bell_ring(int bell) {
    int saved = errno;
    (void)eventfd_write(bell, 1);
    errno = saved;
}

unsigned tn_socket_wait(int socket, unsigned wanted, int bell, uint64_t deadline_ns) {
    short events = (short)(((wanted & TN_SOCKET_READABLE) != 0 ? POLLIN : 0) |
                           ((wanted & TN_SOCKET_WRITABLE) != 0 ? POLLOUT : 0));
    struct pollfd watched[] = {{.fd = wanted != 0 ? socket : -1, .events = events},
                               {.fd = bell, .events = POLLIN}};
    uint64_t left_ns = tn_excess(deadline_ns, tn_os_now_ns());
    struct timespec left = {(time_t)(left_ns / TN_NS_PER_SECOND),
                            (long)(left_ns % TN_NS_PER_SECOND)};
    if (ppoll(watched, bell >= 0 ? 2 : 1, deadline_ns == UINT64_MAX ? NULL : &left, NULL) <= 0) {
        return 0;
    }
    if (watched[1].revents != 0) {
        eventfd_t rings = 0;
        (void)eventfd_read(bell, &rings);
    }
    if ((watched[0].revents & ~events) != 0) {
        return wanted;
    }
    return ((watched[0].revents & POLLIN) != 0 ? TN_SOCKET_READABLE : 0) |
           ((watched[0].revents & POLLOUT) != 0 ? TN_SOCKET_WRITABLE : 0);
}
