/* The calls that start a program. A recording has to say that it lacks one, however briefly that
 * runs, so its starter judges whether it will be in reach. The C library's own calls from one of
 * these to another do not come through us. All may run in a child of vfork. */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/process/next.h"
#include "agent/snapshot/listener.h"

#define SHELL "/bin/sh"

static void *_Atomic next_execve;
static void *_Atomic next_execvpe;
static void *_Atomic next_fexecve;

/* Looking a symbol up is not safe between fork and exec. */
__attribute__((constructor)) static void look_up_early(void) {
    tn_next_function(&next_execve, "execve");
    tn_next_function(&next_execvpe, "execvpe");
    tn_next_function(&next_fexecve, "fexecve");
}

/* Takes back the gap that was counted for a program, if that did not start after all. */
static void settle(bool is_gap, bool has_failed) {
    if (is_gap && has_failed) {
        tn_recorder_cancel_gap();
    }
}

TN_INTERPOSE int execve(const char *path, char *const arguments[], char *const variables[]) {
    bool is_gap = tn_recorder_count_gap(path, false, variables);
    tn_listener_drop_snapshot();
    int result = TN_CALL_NEXT(next_execve, execve, path, arguments, variables);
    settle(is_gap, true);
    return result;
}

TN_INTERPOSE int execvpe(const char *name, char *const arguments[], char *const variables[]) {
    bool is_gap = tn_recorder_count_gap(name, true, variables);
    tn_listener_drop_snapshot();
    int result = TN_CALL_NEXT(next_execvpe, execvpe, name, arguments, variables);
    settle(is_gap, true);
    return result;
}

TN_INTERPOSE int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

TN_INTERPOSE int execvp(const char *name, char *const arguments[]) {
    return execvpe(name, arguments, environ);
}

static int execute_list(__typeof__(execve) *execute, const char *name, const char *first,
                        va_list rest, bool has_variables) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *each = first; each != NULL; each = va_arg(counted, char *)) {
        count++;
    }
    va_end(counted);
    char **arguments = __builtin_alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++) {
        arguments[i] = va_arg(rest, char *);
    }
    return execute(name, arguments, has_variables ? va_arg(rest, char **) : environ);
}

#define DEFINE_LISTING(function, execute, has_variables)                                           \
    TN_INTERPOSE int function(const char *name, const char *first, ...) {                          \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list(execute, name, first, rest, has_variables);                      \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LISTING(execl, execve, false)
DEFINE_LISTING(execle, execve, true)
DEFINE_LISTING(execlp, execvpe, false)

TN_INTERPOSE int fexecve(int file, char *const arguments[], char *const variables[]) {
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool is_gap = tn_recorder_count_gap(path, false, variables);
    tn_listener_drop_snapshot();
    int result = TN_CALL_NEXT(next_fexecve, fexecve, file, arguments, variables);
    settle(is_gap, true);
    return result;
}

/* Checked mode starts a tool of its own to name frames, which is no part of the program. */
#define DEFINE_SPAWN(function, searches)                                                           \
    TN_INTERPOSE int function(                                                                     \
        pid_t *out_child, const char *name, const posix_spawn_file_actions_t *actions,             \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {   \
        static void *_Atomic next;                                                                 \
        bool is_gap = !tn_next_is_own_code((uintptr_t)__builtin_return_address(0)) &&              \
                      tn_recorder_count_gap(name, searches, variables);                            \
        int error = TN_CALL_NEXT(next, function, out_child, name, actions, attributes, arguments,  \
                                 variables);                                                       \
        settle(is_gap, error != 0);                                                                \
        return error;                                                                              \
    }

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

TN_INTERPOSE int system(const char *command) {
    static void *_Atomic next;
    bool is_gap = tn_recorder_count_gap(SHELL, false, environ);
    int result = TN_CALL_NEXT(next, system, command);
    settle(is_gap, result == -1);
    return result;
}

TN_INTERPOSE FILE *popen(const char *command, const char *mode) {
    static void *_Atomic next;
    bool is_gap = tn_recorder_count_gap(SHELL, false, environ);
    FILE *stream = TN_CALL_NEXT(next, popen, command, mode);
    settle(is_gap, stream == NULL);
    return stream;
}
