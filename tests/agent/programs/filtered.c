/* filtered ALLOWED REFUSED COMMAND...: runs a command under a filter. The first two are lists of
 * system calls, with spaces between; a call in neither kills the process. */
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

static void add_rules(scmp_filter_ctx filter, char *names, uint32_t action) {
    for (char *name = strtok(names, " "); name != NULL; name = strtok(NULL, " ")) {
        int call = seccomp_syscall_resolve_name(name);
        CHECK(call < 0 || seccomp_rule_add(filter, action, call, 0) == 0);
    }
}

int main(int count, char **arguments) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    CHECK(count > 3 && filter != NULL);
    add_rules(filter, arguments[1], SCMP_ACT_ALLOW);
    add_rules(filter, arguments[2], SCMP_ACT_ERRNO(EPERM));
    if (seccomp_load(filter) != 0) {
        skip_because("the system has no seccomp filters");
    }
    execvp(arguments[3], arguments + 3);
    fail_at(__FILE__, __LINE__, "cannot run %s", arguments[3]);
}
