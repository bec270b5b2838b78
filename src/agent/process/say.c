#include "agent/process/say.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

static struct stat original;
static int held = -1;

void tn_say_initialize(void) {
    (void)fstat(STDERR_FILENO, &original);
}

static bool is_original(int file) {
    struct stat now;
    return fstat(file, &now) == 0 && now.st_dev == original.st_dev && now.st_ino == original.st_ino;
}

void tn_say_hold_open(void) {
    held = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void write_without_sigpipe(int file, const char *line, size_t length) {
    sigset_t pipe_only;
    sigset_t saved;
    sigset_t pending;
    sigemptyset(&pipe_only);
    sigaddset(&pipe_only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_only, &saved);
    sigpending(&pending);
    if (syscall(SYS_write, file, line, length) < 0 && errno == EPIPE &&
        !sigismember(&pending, SIGPIPE)) {
        sigtimedwait(&pipe_only, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void tn_say(const char *format, ...) {
    int saved_errno = errno;
    int file = is_original(STDERR_FILENO) ? STDERR_FILENO : held;
    if (is_original(file)) {
        char text[400];
        char line[512] = "tenure: ";
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        size_t length = strlen(line);
        length += strlen(tn_text_escape(text, line + length, sizeof line - length - 1));
        line[length++] = '\n';
        write_without_sigpipe(file, line, length);
    }
    errno = saved_errno;
}
