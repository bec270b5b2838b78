/* The tenure command: picks a subcommand. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/arithmetic.h"
#include "formats/live/settings.h"
#include "tenure/version.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"

static const struct {
    const char *name;
    int (*run)(int count, char **arguments);
    const char *summary; /* NULL for a private one. */
} commands[] = {
    {"run", tn_command_run, "run an unmodified program on Tenure's pool"},
    {"compare", tn_command_compare, "measure a program under glibc, other allocators and Tenure"},
    {"report", tn_command_report, "say whether a recorded program leaks, and where"},
    {"stats", tn_command_stats, "show the pools of a running process tree"},
    {"top", tn_command_top, "watch those pools change, and the lines that hold and gain the most"},
    {"why", tn_command_why, "say which variables keep a running process's memory"},
    {"replay", tn_command_replay, "run an allocation trace through a pool"},
    {"plan", tn_command_plan, "give buffers with known lifetimes fixed offsets in one arena"},
    {"devices", tn_command_devices, "list the devices that libtenure can use"},
    {"serve", tn_command_serve, "offer this machine's devices over the network"},
    {TN_BESIDE_COMMAND, tn_command_beside, NULL},
};

static void show_usage(FILE *stream) {
    (void)fputs("usage: tenure COMMAND [ARGUMENT...]\n\n", stream);
    for (size_t i = 0; i < TN_COUNT_OF(commands); i++) {
        if (commands[i].summary != NULL) {
            (void)fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
        }
    }
    (void)fputs("\nSee also: tenure COMMAND --help, tenure --version\n", stream);
}

static int dispatch(int count, char **arguments) {
    const char *name = arguments[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        show_usage(stdout);
        return 0;
    }
    if (strcmp(name, "--version") == 0) {
        printf("tenure %s\n", tn_version());
        return 0;
    }
    for (size_t i = 0; i < TN_COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0) {
            tn_subcommand = name;
            return commands[i].run(count, arguments);
        }
    }
    tn_refuse("unknown command '%s' (see tenure --help)", name);
}

int main(int count, char **arguments) {
    if (count < 2) {
        show_usage(stderr);
        return TN_EXIT_USAGE;
    }
    int status = dispatch(count - 1, arguments + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        tn_complain("cannot write the output: %s", strerror(errno));
        return TN_EXIT_FAILURE;
    }
    return status;
}
