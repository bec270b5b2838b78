#include "local_server.h"

#include <stdio.h>

#include "base/os/thread.h"
#include "memory/wire/vocabulary.h"
#include "tools/serve/server.h"

static served current;
static tn_server *server;
static tn_thread thread;
static bool is_running;
static const char *offered[8];
static size_t offered_count;

static void run(void *context) {
    tn_server_run(context);
}

int served_setup(void **state) {
    common_setup(state);
    current = (served){.local = *state};
    tn_server_options options = {.key = LOCAL_SERVER_KEY,
                                 .limit_bytes = LOCAL_SERVER_LIMIT_BYTES,
                                 .host_limit_bytes = LOCAL_SERVER_HOST_LIMIT_BYTES};
    assert_ok(tn_server_create(&options, &server));
    assert_ok(tn_thread_start(&thread, "server", run, server));
    is_running = true;
    char name[sizeof current.address + 64];
    (void)snprintf(current.address, sizeof current.address, "remote:%s",
                   tn_server_get_address(server).text);
    (void)snprintf(name, sizeof name, "%s/%s", current.address, current.local->device->name);
    tn_remote_options remote = {sizeof remote, LOCAL_SERVER_KEY, 120000};
    assert_ok(tn_remote_device_open(name, &remote, &current.device));
    current.pool = make_pool(current.device, (tn_pool_options){0});
    current.queue = make_queue(current.device);
    tn_device_release(current.device);
    *state = &current;
    return 0;
}

void stop_server(void) {
    if (is_running) {
        tn_server_stop(server);
        tn_thread_join(&thread);
        is_running = false;
    }
}

void offer_function(const char *name, tn_function_callback callback, void *context) {
    assert_true(offered_count < TN_COUNT_OF(offered));
    assert_ok(tn_function_register(name, callback, context, NULL, 0));
    offered[offered_count++] = name;
}

/* The server goes first, so every test also releases its objects on a dead connection. */
int served_teardown(void **state) {
    stop_server();
    tn_server_destroy(server);
    assert_ok(tn_function_remove(TN_FILL_FUNCTION));
    while (offered_count > 0) {
        assert_ok(tn_function_remove(offered[--offered_count]));
    }
    *state = (void *)current.local;
    return common_teardown(state);
}
