/* The addresses of base/os/socket.h. */
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "base/os/socket.h"

enum {
    LOOPBACK_NETWORK = 127
};

tn_status tn_address_resolve(const char *host, uint16_t port, tn_addresses *out_list) {
    char service[8];
    (void)snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    out_list->count = 0;
    int error = getaddrinfo(host, service, &hints, &found);
    if (error != 0) {
        return tn_fail(TN_UNAVAILABLE, "cannot find the address of '%.255s': %s", host,
                       gai_strerror(error));
    }
    for (const struct addrinfo *next = found; next != NULL && out_list->count < TN_MOST_ADDRESSES;
         next = next->ai_next) {
        tn_address *address = &out_list->entries[out_list->count++];
        memcpy(&address->storage, next->ai_addr, next->ai_addrlen);
        address->size_bytes = next->ai_addrlen;
    }
    freeaddrinfo(found);
    return TN_OK;
}

bool tn_address_is_loopback(const tn_address *address) {
    if (address->storage.ss_family == AF_INET) {
        struct sockaddr_in four;
        memcpy(&four, &address->storage, sizeof four);
        return ntohl(four.sin_addr.s_addr) >> 24 == LOOPBACK_NETWORK;
    }
    struct sockaddr_in6 six;
    memcpy(&six, &address->storage, sizeof six);
    return six.sin6_family == AF_INET6 && (IN6_IS_ADDR_LOOPBACK(&six.sin6_addr) ||
                                           (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr) &&
                                            six.sin6_addr.s6_addr[12] == LOOPBACK_NETWORK));
}

tn_address_text tn_address_format(const tn_address *address) {
    char host[64] = "?";
    char port[8] = "?";
    (void)getnameinfo((const struct sockaddr *)&address->storage, address->size_bytes, host,
                      sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    tn_address_text result;
    (void)snprintf(result.text, sizeof result.text,
                   address->storage.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}

bool tn_port_parse(const char *text, size_t length, uint16_t *out_port) {
    uint32_t port = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9' || port > UINT16_MAX) {
            return false;
        }
        port = 10 * port + (uint32_t)(text[i] - '0');
    }
    *out_port = (uint16_t)port;
    return length > 0 && port <= UINT16_MAX;
}
