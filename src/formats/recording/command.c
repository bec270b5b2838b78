#include "formats/recording/command.h"

#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"

#define LEFT_OUT " ..."

/* `text` is the whole line, with a zero after each argument. */
typedef struct arguments {
    char text[TN_RECORDING_MOST_TEXT_BYTES - sizeof LEFT_OUT];
    char *end;
    bool were_joined;
} arguments;

static char *after(const arguments *all, char *argument) {
    return argument >= all->end ? all->end : argument + strlen(argument) + 1;
}

static bool is_named(const char *path, const char *stem) {
    const char *slash = strrchr(path, '/');
    const char *name = slash == NULL ? path : slash + 1;
    if (strncmp(name, stem, strlen(stem)) != 0) {
        return false;
    }
    const char *version = name + strlen(stem);
    const char *rest = version + strspn(version, "0123456789.");
    return *rest == '\0' || (rest != version && rest[strspn(rest, "dt")] == '\0');
}

/* Each of these gives the end of what may be kept. `at` follows the interpreter's own name. */

static char *pass_script(const arguments *all, char *at) {
    return at < all->end && (at[0] != '-' || strcmp(at, "-c") == 0) ? after(all, at) : at;
}

/* The values of -W and -X are free text, and are blanked. Python allows each option to be joined to
 * the next, and to its value. */
static char *pass_python(const arguments *all, char *at) {
    for (char *next; at < all->end && at[0] == '-' && at[1] != '\0'; at = next) {
        next = after(all, at);
        char *option = at + 1 + strspn(at + 1, "bBdEiIOPqRsSuvx");
        char *end = option[0] != '\0' && option[1] == '\0' ? after(all, next) : next;
        if (option[0] == 'm') {
            return end;
        }
        if (option[0] == 'c') {
            return option + 1;
        }
        if ((option[0] == 'W' || option[0] == 'X') && !all->were_joined) {
            memset(at, 0, (size_t)(end - at));
            next = end;
        } else if (option[0] != '\0') {
            return at;
        }
    }
    return pass_script(all, at);
}

static char *pass_names(arguments *all) {
    static const char *const interpreters[] = {"sh", "bash", "dash", "zsh", "perl", "ruby"};
    char *program = all->text;
    /* A process may have put a whole title in the place of its name. */
    size_t length = strcspn(program, " \t\n=:@?,;");
    if (program[length] != '\0' && (all->were_joined || access(program, F_OK) != 0)) {
        return program + length;
    }
    if (is_named(program, "python") || is_named(program, "pypy")) {
        return pass_python(all, after(all, program));
    }
    for (size_t i = 0; i < TN_COUNT_OF(interpreters); i++) {
        if (is_named(program, interpreters[i])) {
            return pass_script(all, after(all, program));
        }
    }
    return after(all, program);
}

void tn_command_redact(const char *line, size_t size_bytes, char separator,
                       char out_command[TN_RECORDING_MOST_TEXT_BYTES]) {
    arguments all = {.were_joined = separator != '\0'};
    size_bytes = tn_min(size_bytes, sizeof all.text - 2);
    all.end = all.text;
    for (size_t i = 0; i < size_bytes; i++) {
        if (line[i] != separator) {
            all.text[i] = line[i];
            all.end = all.text + i + 2;
        }
    }
    const char *kept_end = pass_names(&all);
    char *to = out_command;
    for (const char *at = all.text; at < kept_end; at++) {
        if (*at != '\0' && to != out_command && at[-1] == '\0') {
            *to++ = ' ';
        }
        if (*at != '\0') {
            *to++ = *at;
        }
    }
    stpcpy(to, kept_end + 1 < all.end ? LEFT_OUT : "");
}
