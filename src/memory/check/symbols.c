#include "memory/check/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"

enum {
    MOST_CHILDREN = 16,
    PATIENCE_MS = 30000,
    LINE_BYTES = 1024
};

/* One addr2line, for one file of code. */
typedef struct child {
    const struct link_map *module;
    pid_t process;
    int socket; /* Negative if it did not start, or has failed. */
} child;

static child children[MOST_CHILDREN];
static size_t child_count;

static const char *find_path(const struct link_map *module) {
    static char own_path[PATH_MAX];
    if (module->l_name[0] != '\0') {
        return module->l_name;
    }
    ssize_t length = readlink("/proc/self/exe", own_path, sizeof own_path - 1);
    own_path[length < 0 ? 0 : length] = '\0';
    return own_path;
}

/* The child's environment is empty, so that it preloads nothing and asks no server for symbols. */
static bool spawn(const char *path, int socket, pid_t *out_process) {
    char *arguments[] = {"addr2line", "-a", "-f", "-C", "-i", "-e", (char *)path, NULL};
    char *variables[] = {NULL};
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0) {
        return false;
    }
    bool started =
        posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawnp(out_process, arguments[0], &actions, NULL, arguments, variables) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

static void stop(child *entry) {
    if (entry->socket >= 0) {
        shutdown(entry->socket, SHUT_RDWR);
        close(entry->socket);
        entry->socket = -1;
        while (waitpid(entry->process, NULL, 0) < 0 && errno == EINTR) {
        }
    }
}

void tn_symbols_finish(void) {
    while (child_count > 0) {
        stop(&children[--child_count]);
    }
}

static child *find_child(const struct link_map *module) {
    for (size_t i = 0; i < child_count; i++) {
        if (children[i].module == module) {
            return &children[i];
        }
    }
    if (child_count == MOST_CHILDREN) {
        tn_symbols_finish();
    }
    child *entry = &children[child_count++];
    *entry = (child){.module = module, .socket = -1};
    int ends[2];
    /* A set-user-ID program must not run what its caller's PATH names. */
    if (secure_getenv("PATH") != NULL &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        if (spawn(find_path(module), ends[1], &entry->process)) {
            entry->socket = ends[0];
        } else {
            close(ends[0]);
        }
        close(ends[1]);
    }
    return entry;
}

/* Keeps the start of a long line. Stops the child on a failure. */
static bool read_line(child *entry, char line[LINE_BYTES]) {
    for (size_t length = 0; entry->socket >= 0;) {
        int ready = poll(&(struct pollfd){entry->socket, POLLIN, 0}, 1, PATIENCE_MS);
        if (ready < 0 && errno == EINTR) {
            continue;
        }
        if (ready == 0) {
            kill(entry->process, SIGKILL);
        }
        if (ready <= 0 || recv(entry->socket, line + length, 1, 0) != 1) {
            stop(entry);
        } else if (line[length] == '\n') {
            line[length] = '\0';
            return true;
        } else {
            length = tn_min(length + 1, LINE_BYTES - 1);
        }
    }
    return false;
}

/* Cuts "FILE:LINE (discriminator 2)" down, and says whether it names a line. */
static bool tidy_place(char *place) {
    char *remark = strstr(place, " (discriminator ");
    if (remark != NULL) {
        *remark = '\0';
    }
    const char *colon = strrchr(place, ':');
    return colon != NULL && colon[1] >= '1' && colon[1] <= '9';
}

/* Where Tenure is linked into a program, its functions are known by their names or by the folder of
 * their sources, which a stack's first frame gives away. */
static bool is_ours(const tn_symbol *symbol) {
    static char folder[LINE_BYTES];
    const char *rest = strstr(symbol->place, "/base/stacks/stack_trace.");
    if (rest != NULL && strncmp(symbol->function, "tn_stack_trace_", 15) == 0) {
        (void)snprintf(folder, sizeof folder, "%.*s/", (int)(rest - symbol->place), symbol->place);
    }
    return strncmp(symbol->function, "tn_", 3) == 0 ||
           (folder[0] != '\0' && strncmp(symbol->place, folder, strlen(folder)) == 0);
}

/* An answer is the address and then two lines for each function. A second question, for address
 * zero, marks its end. Returns false if nothing was visited. */
static bool ask(child *entry, uintptr_t offset, const tn_symbol *fallback,
                void (*visit)(void *, const tn_symbol *), void *context) {
    static char function[LINE_BYTES];
    static char place[LINE_BYTES];
    int length = snprintf(place, sizeof place, "0x%" PRIxPTR "\n0x0\n", offset);
    if (entry->socket < 0 || send(entry->socket, place, (size_t)length, MSG_NOSIGNAL) != length) {
        return false;
    }
    /* The rest of the previous marker's answer comes first. */
    while (read_line(entry, place) && strncmp(place, "0x", 2) != 0) {
    }
    bool visited = false;
    while (read_line(entry, function) && strncmp(function, "0x", 2) != 0 &&
           read_line(entry, place)) {
        tn_symbol symbol = *fallback;
        symbol.function = strcmp(function, "??") != 0 ? function : symbol.function;
        symbol.place = tidy_place(place) ? place : symbol.place;
        symbol.is_ours = is_ours(&symbol);
        visit(context, &symbol);
        visited = true;
    }
    return visited;
}

void tn_symbols_look_up(uintptr_t return_address, void (*visit)(void *, const tn_symbol *),
                        void *context) {
    static char place[NAME_MAX + 32];
    uintptr_t address = return_address - 1;
    tn_symbol symbol = {"?", place, false};
    Dl_info info;
    void *found = NULL;
    if (dladdr1((void *)address, &info, &found, RTLD_DL_LINKMAP) == 0) {
        (void)snprintf(place, sizeof place, "0x%" PRIxPTR, address);
        visit(context, &symbol);
        return;
    }
    const struct link_map *module = found;
    uintptr_t offset = address - module->l_addr;
    (void)snprintf(place, sizeof place, "%.*s+0x%" PRIxPTR, NAME_MAX, basename(find_path(module)),
                   offset);
    symbol.function = info.dli_sname != NULL ? info.dli_sname : symbol.function;
    symbol.is_ours = strncmp(place, "libtenure", 9) == 0;
    if (symbol.is_ours || !ask(find_child(module), offset, &symbol, visit, context)) {
        visit(context, &symbol);
    }
}
