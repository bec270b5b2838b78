/* tenure serve: offers this machine's devices and functions to RPC clients until it is stopped. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "memory/wire/greeting.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/serve/server.h"

static tn_server *running;

static void stop(int signal_number) {
    (void)signal_number;
    tn_server_stop(running); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is signal-safe.
}

static void handle_stops(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

static void report(const char *client, const char *reason) {
    tn_complain("dropped %s: %s", client, reason);
}

static void read_options(int count, char **arguments, tn_server_options *options) {
    const char *port = "9090";
    const char *limit = NULL;
    const tn_flag flags[] = {
        {"--host", "ADDR", "listen here (default 127.0.0.1); all but loopback needs a key",
         &options->host},
        {"--port", "N", "listen on this port (default 9090); 0 picks a free one", &port},
        {"--key", "KEY", "admit whoever gives this (default $TENURE_RPC_KEY); with none, only you",
         &options->key},
        {"--limit", "SIZE", "let all clients together hold this much on each device", &limit},
        {NULL, NULL, NULL, NULL},
    };
    const tn_syntax syntax = {
        .summary = "Serves this machine's devices and functions in TVM's RPC protocol, which is "
                   "not encrypted.",
        .flags = flags,
    };
    (void)tn_flags_parse(&syntax, count, arguments);
    if (!tn_port_parse(port, strlen(port), &options->port)) {
        tn_refuse("--port '%s' is not a number from 0 to 65535", port);
    }
    tn_flags_read_size("--limit", limit, "allows nothing: leave it out for the default",
                       &options->limit_bytes);
    options->host_limit_bytes = limit == NULL ? tn_server_find_host_room() : 0;
}

/* Every user can read a command line, so the key moves out of it. */
static void hide_key(tn_server_options *options) {
    static char key[TN_LONGEST_KEY_BYTES + 2]; /* One that is too long stays so. */
    if (options->key != NULL) {
        (void)snprintf(key, sizeof key, "%s", options->key);
        memset((char *)options->key, 0, strlen(options->key));
        options->key = key;
    }
}

int tn_command_serve(int count, char **arguments) {
    tn_server_options options = {.report = report};
    read_options(count, arguments, &options);
    hide_key(&options);
    tn_status status = tn_server_create(&options, &running);
    if (status != TN_OK) {
        tn_complain("%s", tn_status_message());
        return status == TN_INVALID_ARGUMENT ? TN_EXIT_USAGE : TN_EXIT_FAILURE;
    }
    handle_stops(stop);
    (void)signal(SIGPIPE, SIG_IGN);
    printf("listening on %s\n", tn_server_get_address(running).text);
    (void)fflush(stdout);
    tn_server_run(running);
    handle_stops(SIG_IGN);
    tn_server_destroy(running);
    return 0;
}
