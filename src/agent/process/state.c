#include "agent/process/state.h"

#include <string.h>
#include <unistd.h>

tn_process_state tn_state;

/* A program may define its own getenv, as bash does, which need not work this early. */
const char *tn_state_variable(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return (*entry)[length + 1] == '\0' ? NULL : *entry + length + 1;
        }
    }
    return NULL;
}

bool tn_state_is_own_process(void) {
    return tn_state.process_id == getpid();
}
