/* A server on a thread of this process, so that it offers the functions that a test registers. */
#ifndef TN_TESTS_LOCAL_SERVER_H
#define TN_TESTS_LOCAL_SERVER_H

#include "runtime/tensor/common.h"

#define LOCAL_SERVER_KEY "secret"
#define LOCAL_SERVER_LIMIT_BYTES (32 * TN_MIB)
#define LOCAL_SERVER_HOST_LIMIT_BYTES (48 * TN_MIB)

/* A test finds this in `*state`: the device under test, as a client of the server sees it. */
typedef struct served {
    const fixture *local;
    char address[128]; /* "remote:HOST:PORT" */
    tn_device *device;
    tn_pool *pool;
    tn_queue *queue;
} served;

#define served_test(name) cmocka_unit_test_setup_teardown(name, served_setup, served_teardown)

int served_setup(void **state);
int served_teardown(void **state);

/* Drops every client. Its port stays taken until the test ends. */
void stop_server(void);

/* The name is removed when the test ends. */
void offer_function(const char *name, tn_function_callback callback, void *context);

#endif
