/* Serves /metrics over HTTP, with libevent. No client makes it wait. */
#ifndef TN_TOOLS_WATCH_METRICS_ENDPOINT_H
#define TN_TOOLS_WATCH_METRICS_ENDPOINT_H

#include <stdint.h>
#include <stdio.h>

#include "base/status.h"

/* Takes "9464", which is on loopback, ":9464", which is everywhere, "HOST:9464" or "[::1]:9464".
 * TN_INVALID_ARGUMENT if it is none of these. */
TN_MUST_CHECK tn_status tn_endpoint_listen(const char *address, int *out_listener);

/* Starts zeroed, but for the first two, and lasts as long as the process. */
typedef struct tn_endpoint {
    void (*write)(void *context, FILE *stream);
    void *context;
    struct event_base *events;
    struct evconnlistener *listener;
} tn_endpoint;

TN_MUST_CHECK tn_status tn_endpoint_start(tn_endpoint *endpoint, int listener);

/* Answers requests for that long. */
void tn_endpoint_serve(tn_endpoint *endpoint, uint64_t duration_ms);

#endif
