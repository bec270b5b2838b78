#include "tools/compare/serving.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUESTION_VARIABLE "TENURE_PRIVATE_SERVES"

/* Exit statuses that a library's own exit is unlikely to have. */
enum {
    SERVES = 40,
    NOT_LOADED,
    PASSED_OVER
};

void tn_serving_answer(void) {
    const char *library = getenv(QUESTION_VARIABLE);
    if (library == NULL) {
        return;
    }
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *asked = NULL;
    if (handle == NULL || dlinfo(handle, RTLD_DI_LINKMAP, &asked) != 0) {
        _exit(NOT_LOADED);
    }
    Dl_info place;
    void *owner = NULL;
    bool is_found = dladdr1(dlsym(RTLD_NEXT, "malloc"), &place, &owner, RTLD_DL_LINKMAP) != 0;
    _exit(is_found && owner == asked ? SERVES : PASSED_OVER);
}

static _Noreturn void ask(const char *library) {
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0 && dup2(nowhere, STDERR_FILENO) >= 0 &&
        setenv("LD_PRELOAD", library == NULL ? "" : library, 1) == 0 &&
        setenv(QUESTION_VARIABLE, library == NULL ? LIBC_SO : library, 1) == 0) {
        execl(TN_OWN_PROGRAM, "tenure", "compare", (char *)NULL);
    }
    _exit(EXIT_FAILURE);
}

const char *tn_serving_find_obstacle(const char *library) {
    pid_t child = fork();
    if (child == 0) {
        ask(library);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        return "could not be tried";
    }
    switch (WIFEXITED(status) ? WEXITSTATUS(status) : -1) {
    case SERVES:
        return NULL;
    case NOT_LOADED:
        return "is not installed, or cannot be loaded";
    case PASSED_OVER:
        return "does not serve malloc";
    default:
        return "ends a program that preloads it";
    }
}
