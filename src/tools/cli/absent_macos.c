/* The subcommands that load Tenure into a program, or read one through /proc. */
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"

static int explain(void) {
    tn_complain("this command needs Linux; macOS has report, replay, plan, devices and serve");
    return TN_EXIT_FAILURE;
}

#define NEEDS_LINUX(name)                                                                          \
    int tn_command_##name(int count, char **arguments) {                                           \
        (void)count;                                                                               \
        (void)arguments;                                                                           \
        return explain();                                                                          \
    }

NEEDS_LINUX(run)
NEEDS_LINUX(compare)
NEEDS_LINUX(stats)
NEEDS_LINUX(top)
NEEDS_LINUX(why)
NEEDS_LINUX(beside)
