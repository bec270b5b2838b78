/* Reading a subcommand's flags. */
#ifndef TN_TOOLS_CLI_FLAGS_H
#define TN_TOOLS_CLI_FLAGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    TN_EXIT_FAILURE = 1,
    TN_EXIT_USAGE = 2,
    TN_FLAG_MOST_REPEATS = 1024
};

/* The name in messages and in the usage line, once main has chosen. */
extern const char *tn_subcommand;

/* A flag whose value name ends in "..." may be repeated. Its `out_value` is then a zeroed array of
 * TN_FLAG_MOST_REPEATS + 1, which gets the values in order. */
typedef struct tn_flag {
    const char *name;       /* "--limit". NULL ends a table. */
    const char *value_name; /* "SIZE", or NULL for a switch. */
    const char *help;
    const char **out_value; /* Set if the flag is given: to its value, or a switch's own name. */
} tn_flag;

typedef struct tn_syntax {
    const char *operands; /* "TRACE.csv", for the usage line. NULL refuses any. */
    const char *summary;
    const tn_flag *flags;
    bool stop_at_operand; /* Everything from the first operand on belongs to another program. */
} tn_syntax;

/* Takes "--name value", "--name=value" and "--". Moves the operands to the front of `arguments`,
 * ends them with NULL and returns their number. Prints and exits on --help or a bad flag. */
int tn_flags_parse(const tn_syntax *syntax, int count, char **arguments);

/* Reads a flag's value, unless `text` is NULL. Prints and exits if it is no size, or if it is zero
 * and there is a `zero_advice` to give. */
void tn_flags_read_size(const char *flag, const char *text, const char *zero_advice,
                        uint64_t *size_bytes);

/* Reads a number from 1 to INT32_MAX. Otherwise prints that `text` is not `what`, and exits. */
uint32_t tn_flags_read_positive(const char *text, const char *what);
uint32_t tn_flags_read_pid(const char *text);

/* Prints "tenure COMMAND: ..." and a newline on standard error, with control characters escaped so
 * that a user's text stays text. */
__attribute__((format(printf, 1, 2))) void tn_complain(const char *format, ...);

/* Complains of a wrong command line, and exits. */
#define tn_refuse(...) (tn_complain(__VA_ARGS__), exit(TN_EXIT_USAGE))

#endif
