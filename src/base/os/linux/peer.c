/* Who is at the other end of a socket. TCP carries no credentials, but both ends of a loopback
 * connection are in this kernel, and sock_diag(7) finds the other one by its addresses. */
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/os/socket.h"

typedef union endpoint {
    struct sockaddr plain;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} endpoint;

typedef struct question {
    struct nlmsghdr head;
    struct inet_diag_req_v2 body;
} question;

typedef struct answer {
    struct nlmsghdr head;
    union {
        struct inet_diag_msg found;
        struct nlmsgerr refusal;
    };
} answer;

static void name_end(const endpoint *end, __be32 out_address[4], __be16 *out_port) {
    if (end->plain.sa_family == AF_INET) {
        memcpy(out_address, &end->four.sin_addr, sizeof end->four.sin_addr);
        *out_port = end->four.sin_port;
    } else {
        memcpy(out_address, &end->six.sin6_addr, sizeof end->six.sin6_addr);
        *out_port = end->six.sin6_port;
    }
}

/* Returns an error number, or zero. The kernel has answered by the time that send returns. */
static int ask_kernel(const question *asked, answer *out_answer) {
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool is_answered = kernel >= 0 && send(kernel, asked, sizeof *asked, 0) >= 0 &&
                       recv(kernel, out_answer, sizeof *out_answer, MSG_DONTWAIT) >= 0;
    int error = is_answered ? 0 : errno;
    tn_socket_close(kernel);
    return out_answer->head.nlmsg_type == NLMSG_ERROR ? -out_answer->refusal.error : error;
}

static int find_other_end(int socket, answer *out_answer) {
    endpoint own = {0};
    endpoint other = {0};
    if (getsockname(socket, &own.plain, &(socklen_t){sizeof own}) != 0 ||
        getpeername(socket, &other.plain, &(socklen_t){sizeof other}) != 0) {
        return errno;
    }
    question asked = {
        .head = {.nlmsg_len = sizeof asked,
                 .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                 .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = (uint8_t)own.plain.sa_family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    name_end(&other, asked.body.id.idiag_src, &asked.body.id.idiag_sport);
    name_end(&own, asked.body.id.idiag_dst, &asked.body.id.idiag_dport);
    return ask_kernel(&asked, out_answer);
}

tn_status tn_socket_find_peer_user(int socket, uid_t *out_user) {
    answer reply = {0};
    int error = find_other_end(socket, &reply);
    /* A closed socket has no inode and may pass for root's. With no connection, the kernel gives
     * whatever listens on that port. */
    if (error == 0 && (reply.found.idiag_inode == 0 || reply.found.idiag_state == TCP_LISTEN)) {
        error = ENOTCONN;
    }
    if (error != 0) {
        return tn_fail(TN_UNAVAILABLE, "the kernel does not name the user at the other end (%s)",
                       strerror(error));
    }
    *out_user = reply.found.idiag_uid;
    return TN_OK;
}
