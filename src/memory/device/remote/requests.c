/* Requests that a thread waits for, and the functions that they have found. */
#include <stdlib.h>
#include <string.h>

#include "memory/device/remote/device.h"

typedef struct tn_known_function {
    struct tn_known_function *next;
    uint64_t handle;
    char name[];
} tn_known_function;

tn_status tn_remote_ask(tn_remote *remote, tn_opcode opcode, const tn_wire_value *values,
                        uint32_t value_count, tn_exchange *out_answer) {
    tn_packet packet = {.opcode = opcode,
                        .version = tn_wire_string(TN_PROTOCOL_VERSION).as.text,
                        .values = values,
                        .value_count = value_count};
    tn_exchange exchange = {.packet = &packet};
    tn_status status = tn_connection_exchange(remote->connection, &exchange);
    exchange.packet = NULL;
    if (out_answer != NULL) {
        *out_answer = exchange;
    } else {
        free(exchange.text);
    }
    return status;
}

static tn_status look_up(tn_remote *remote, const char *name, uint64_t *out_function) {
    tn_known_function *added = malloc(sizeof *added + strlen(name) + 1);
    TN_REQUIRE_MEMORY(added, "no host memory to look up a function");
    tn_wire_value value = tn_wire_string(name);
    tn_exchange answer;
    tn_status status = tn_remote_ask(remote, TN_OP_FIND_FUNCTION, &value, 1, &answer);
    free(answer.text);
    *out_function = answer.last_handle;
    if (*out_function == 0) {
        free(added);
        return status;
    }
    *added = (tn_known_function){.next = remote->functions, .handle = *out_function};
    memcpy(added->name, name, strlen(name) + 1);
    remote->functions = added;
    return status;
}

tn_status tn_remote_find(tn_remote *remote, const char *name, uint64_t *out_function) {
    tn_mutex_lock(&remote->functions_lock);
    const tn_known_function *known = remote->functions;
    while (known != NULL && strcmp(known->name, name) != 0) {
        known = known->next;
    }
    *out_function = known != NULL ? known->handle : 0;
    tn_status status = known != NULL ? TN_OK : look_up(remote, name, out_function);
    tn_mutex_unlock(&remote->functions_lock);
    return status;
}

void tn_remote_forget_functions(tn_remote *remote) {
    while (remote->functions != NULL) {
        tn_known_function *known = remote->functions;
        remote->functions = known->next;
        free(known);
    }
}
