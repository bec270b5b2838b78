#include "tools/cli/flags.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

const char *tn_subcommand;

void tn_complain(const char *format, ...) {
    char message[2048];
    char escaped[4 * sizeof message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "tenure%s%s: %s\n", tn_subcommand == NULL ? "" : " ",
                  tn_subcommand == NULL ? "" : tn_subcommand,
                  tn_text_escape(message, escaped, sizeof escaped));
}

static _Noreturn void show_help(const tn_syntax *syntax) {
    printf("usage: tenure %s [OPTION...] %s\n\n%s\n\n", tn_subcommand,
           syntax->operands == NULL ? "" : syntax->operands, syntax->summary);
    for (const tn_flag *flag = syntax->flags; flag->name != NULL; flag++) {
        char left[64];
        (void)snprintf(left, sizeof left, "%s %s", flag->name,
                       flag->value_name == NULL ? "" : flag->value_name);
        printf("  %-19s  %s\n", left, flag->help);
    }
    exit(0);
}

static void store(const tn_flag *flag, const char *value) {
    size_t at = 0;
    if (flag->value_name != NULL && strstr(flag->value_name, "...") != NULL) {
        while (flag->out_value[at] != NULL) {
            at++;
        }
    }
    if (at == TN_FLAG_MOST_REPEATS) {
        tn_refuse("%s may be given %zu times at most", flag->name, at);
    }
    flag->out_value[at] = value;
}

/* Reads the flag at `arguments[0]` and returns how many arguments it took. */
static int read_flag(const tn_syntax *syntax, char **arguments) {
    const char *argument = arguments[0];
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        show_help(syntax);
    }
    size_t length = strcspn(argument, "=");
    const tn_flag *flag = syntax->flags;
    while (flag->name != NULL &&
           (strlen(flag->name) != length || strncmp(flag->name, argument, length) != 0)) {
        flag++;
    }
    bool joined = argument[length] == '=';
    if (flag->name == NULL) {
        tn_complain("unknown option '%s' (see tenure %s --help)", argument, tn_subcommand);
    } else if (flag->value_name == NULL && joined) {
        tn_complain("%s takes no value", flag->name);
    } else if (flag->value_name == NULL || joined) {
        store(flag, joined ? argument + length + 1 : flag->name);
        return 1;
    } else if (arguments[1] == NULL || strncmp(arguments[1], "--", 2) == 0) {
        tn_complain("%s needs a value: %s", flag->name, flag->value_name);
    } else {
        store(flag, arguments[1]);
        return 2;
    }
    exit(TN_EXIT_USAGE);
}

int tn_flags_parse(const tn_syntax *syntax, int count, char **arguments) {
    int operand_count = 0;
    bool flags_ended = false;
    for (int at = 1; at < count;) {
        char *argument = arguments[at];
        if (flags_ended || argument[0] != '-' || argument[1] == '\0') {
            arguments[operand_count++] = arguments[at++];
            flags_ended = flags_ended || syntax->stop_at_operand;
        } else if (strcmp(argument, "--") == 0) {
            flags_ended = true;
            at++;
        } else {
            at += read_flag(syntax, arguments + at);
        }
    }
    if (operand_count > 0 && syntax->operands == NULL) {
        tn_refuse("unexpected argument '%s'", arguments[0]);
    }
    arguments[operand_count] = NULL;
    return operand_count;
}

void tn_flags_read_size(const char *flag, const char *text, const char *zero_advice,
                        uint64_t *size_bytes) {
    if (text != NULL && tn_size_parse(text, size_bytes) != TN_OK) {
        tn_refuse("%s '%s': %s", flag, text, tn_status_message());
    }
    if (text != NULL && *size_bytes == 0 && zero_advice != NULL) {
        tn_refuse("%s '%s' %s", flag, text, zero_advice);
    }
}

uint32_t tn_flags_read_positive(const char *text, const char *what) {
    unsigned long number = text[strspn(text, "0123456789")] == '\0' ? strtoul(text, NULL, 10) : 0;
    if (number == 0 || number > INT32_MAX) {
        tn_refuse("'%s' is not %s", text, what);
    }
    return (uint32_t)number;
}

uint32_t tn_flags_read_pid(const char *text) {
    return tn_flags_read_positive(text, "a process id");
}
