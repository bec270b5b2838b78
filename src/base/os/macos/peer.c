/* Who is at the other end of a socket. TCP carries no credentials, and a user may look only into
 * that user's own processes. So those are searched for the socket with our two ends swapped. */
#include <errno.h>
#include <libproc.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os/socket.h"

enum {
    FOUR_AT = 12,      /* Where the sixteen bytes of an address hold one of IPv4. */
    SPARE_BYTES = 4096 /* For a list that grows between two calls. */
};

typedef struct end {
    struct in6_addr address;
    bool is_four;
    uint16_t port; /* In the network's order, as the kernel gives it. */
} end;

static bool read_end(int socket, int (*get)(int, struct sockaddr *, socklen_t *), end *out_end) {
    union {
        struct sockaddr plain;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } name;
    if (get(socket, &name.plain, &(socklen_t){sizeof name}) != 0) {
        return false;
    }
    if (name.plain.sa_family == AF_INET) {
        *out_end = (end){.is_four = true, .port = name.four.sin_port};
        memcpy(out_end->address.s6_addr + FOUR_AT, &name.four.sin_addr, sizeof name.four.sin_addr);
    } else {
        *out_end = (end){name.six.sin6_addr, IN6_IS_ADDR_V4MAPPED(&name.six.sin6_addr),
                         name.six.sin6_port};
    }
    return true;
}

static bool is_end(const end *wanted, bool is_four, const struct in6_addr *address, int port) {
    size_t first = is_four ? FOUR_AT : 0;
    return is_four == wanted->is_four && (uint16_t)port == wanted->port &&
           memcmp(address->s6_addr + first, wanted->address.s6_addr + first,
                  sizeof *address - first) == 0;
}

static bool joins(pid_t process, int file, const end *local, const end *remote) {
    struct socket_fdinfo found;
    if (proc_pidfdinfo(process, file, PROC_PIDFDSOCKETINFO, &found, sizeof found) != sizeof found ||
        found.psi.soi_kind != SOCKINFO_TCP) {
        return false;
    }
    const struct tcp_sockinfo *tcp = &found.psi.soi_proto.pri_tcp;
    const struct in_sockinfo *ends = &tcp->tcpsi_ini;
    bool is_four = (ends->insi_vflag & INI_IPV4) != 0;
    /* A closed socket keeps its addresses, which another user's may have by now. */
    return tcp->tcpsi_state >= TSI_S_ESTABLISHED && tcp->tcpsi_state != TSI_S_TIME_WAIT &&
           is_end(local, is_four, &ends->insi_laddr.ina_6, ends->insi_lport) &&
           is_end(remote, is_four, &ends->insi_faddr.ina_6, ends->insi_fport);
}

static bool has_socket(pid_t process, const end *local, const end *remote) {
    int size_bytes = proc_pidinfo(process, PROC_PIDLISTFDS, 0, NULL, 0) + SPARE_BYTES;
    struct proc_fdinfo *files = malloc((size_t)size_bytes);
    size_bytes = files == NULL ? 0 : proc_pidinfo(process, PROC_PIDLISTFDS, 0, files, size_bytes);
    bool is_found = false;
    for (int i = 0; i < size_bytes / (int)sizeof *files && !is_found; i++) {
        is_found = files[i].proc_fdtype == PROX_FDTYPE_SOCKET &&
                   joins(process, files[i].proc_fd, local, remote);
    }
    free(files);
    return is_found;
}

tn_status tn_socket_find_peer_user(int socket, uid_t *out_user) {
    end own;
    end other;
    if (!read_end(socket, getsockname, &own) || !read_end(socket, getpeername, &other)) {
        return tn_fail(TN_UNAVAILABLE, "the kernel does not name the other end (%s)",
                       strerror(errno));
    }
    uid_t user = geteuid();
    int size_bytes = proc_listpids(PROC_UID_ONLY, user, NULL, 0) + SPARE_BYTES;
    pid_t *processes = malloc((size_t)size_bytes);
    size_bytes = processes == NULL ? 0 : proc_listpids(PROC_UID_ONLY, user, processes, size_bytes);
    bool is_found = false;
    for (int i = 0; i < size_bytes / (int)sizeof *processes && !is_found; i++) {
        is_found = has_socket(processes[i], &other, &own);
    }
    free(processes);
    if (!is_found) {
        return tn_fail(TN_UNAVAILABLE, "the other end is in no process of user %u", user);
    }
    *out_user = user;
    return TN_OK;
}
