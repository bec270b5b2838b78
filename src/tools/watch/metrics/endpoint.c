#include "tools/watch/metrics/endpoint.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os/os.h"
#include "base/os/socket.h"

enum {
    /* The watcher of a service that is being restarted lets go of the port within this time. */
    PORT_PATIENCE_MS = 2000,
    PORT_RETRY_MS = 50,
    SILENCE_SECONDS = 30,
    MOST_HEADER_BYTES = 16 * 1024,
    /* Further clients wait in the kernel's queue, so they cannot use up our descriptors. */
    MOST_DESCRIPTORS = 128
};

static tn_status resolve(const char *text, tn_addresses *out_addresses) {
    const char *colon = strrchr(text, ':');
    const char *digits = colon == NULL ? text : colon + 1;
    char host[256] = "127.0.0.1";
    int length = colon == NULL ? 0 : (int)(colon - text);
    bool is_bracketed = length > 2 && text[0] == '[' && colon[-1] == ']';
    uint16_t port = 0;
    if (!tn_port_parse(digits, strlen(digits), &port) || port == 0 ||
        (!is_bracketed && memchr(text, ':', (size_t)length) != NULL)) {
        return tn_fail(TN_INVALID_ARGUMENT, "not a port from 1 to 65535, or HOST:PORT");
    }
    if (colon != NULL) {
        (void)snprintf(host, sizeof host, "%.*s", length == 0 ? -1 : length - 2 * is_bracketed,
                       length == 0 ? "0.0.0.0" : text + is_bracketed);
    }
    return tn_address_resolve(host, port, out_addresses);
}

tn_status tn_endpoint_listen(const char *address, int *out_listener) {
    tn_addresses found;
    *out_listener = -1;
    TN_TRY(resolve(address, &found));
    for (uint64_t deadline_ns = tn_os_deadline_ns(PORT_PATIENCE_MS);;) {
        tn_status status = tn_socket_listen(&found.entries[0], out_listener);
        if (status == TN_OK || errno != EADDRINUSE || tn_os_now_ns() >= deadline_ns) {
            return status;
        }
        tn_os_sleep_ns(PORT_RETRY_MS * TN_NS_PER_MS);
    }
}

static void answer(struct evhttp_request *request, void *context) {
    const tn_endpoint *endpoint = context;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream != NULL) {
        endpoint->write(endpoint->context, stream);
    }
    if (stream == NULL || fclose(stream) != 0 ||
        evbuffer_add(evhttp_request_get_output_buffer(request), text, length) != 0) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
    } else {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                          "text/plain; version=0.0.4; charset=utf-8");
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    }
    free(text);
}

static void admit_while_there_is_room(const tn_endpoint *endpoint) {
    int lowest_free = dup(STDIN_FILENO);
    close(lowest_free);
    bool has_room = lowest_free >= 0 && lowest_free < MOST_DESCRIPTORS;
    (has_room ? evconnlistener_enable : evconnlistener_disable)(endpoint->listener);
}

/* NULL leaves the buffer to libevent. */
static struct bufferevent *note_client(struct event_base *events, void *context) {
    (void)events;
    admit_while_there_is_room(context);
    return NULL;
}

tn_status tn_endpoint_start(tn_endpoint *endpoint, int listener) {
    endpoint->events = event_base_new();
    struct evhttp *http = endpoint->events == NULL ? NULL : evhttp_new(endpoint->events);
    struct evhttp_bound_socket *bound =
        http == NULL ? NULL : evhttp_accept_socket_with_handle(http, listener);
    if (bound == NULL || evhttp_set_cb(http, "/metrics", answer, endpoint) != 0) {
        return tn_fail(TN_IO_ERROR, "cannot serve the metrics: %s", strerror(errno));
    }
    endpoint->listener = evhttp_bound_socket_get_listener(bound);
    evhttp_set_bevcb(http, note_client, endpoint);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_timeout(http, SILENCE_SECONDS);
    evhttp_set_max_headers_size(http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    return TN_OK;
}

void tn_endpoint_serve(tn_endpoint *endpoint, uint64_t duration_ms) {
    admit_while_there_is_room(endpoint);
    event_base_loopexit(endpoint->events, &(struct timeval){(time_t)(duration_ms / 1000),
                                                            (long)(duration_ms % 1000) * 1000});
    event_base_dispatch(endpoint->events);
}
