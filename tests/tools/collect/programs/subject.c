/* Programs to record. The tests know each block by its size. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

static char **arguments;
static void *volatile kept;

static void say_ready_and_wait(void) {
    CHECK(puts("ready") >= 0 && fflush(stdout) == 0);
    (void)getchar();
}

static void family(void) {
    void *aligned = NULL;
    errno = EDOM;
    free(malloc(100001));
    CHECK(errno == EDOM);
    free(malloc(65535));
    kept = calloc(1, 100002);
    CHECK(posix_memalign(&aligned, 1 << 20, 100003) == 0);
    kept = realloc(aligned, 5000004);
    kept = realloc(malloc(100005), 100);
    kept = malloc(100006);
    kept = realloc(kept, (size_t)1 << 60);
    CHECK(kept == NULL);
}

__attribute__((noinline)) static void inner_function(void) {
    kept = malloc(100001);
}

static void on_signal(int number) {
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): programs do this. */
    kept = malloc(100002);
}

__attribute__((noinline)) static void outer_function(void) {
    inner_function();
    CHECK(signal(SIGUSR1, on_signal) != SIG_ERR && raise(SIGUSR1) == 0);
}

static void stacks(void) {
    outer_function();
    kept = NULL;
}

/* The second library gets the addresses of the first. */
static void plugins(void) {
    for (size_t i = 0; i < 2; i++) {
        void *library = dlopen(arguments[2 + i], RTLD_NOW);
        CHECK(library != NULL);
        void (*allocate)(size_t size) = dlsym(library, "allocate");
        allocate(100001 + i);
        CHECK(dlclose(library) == 0);
    }
}

static void *churn(void *count) {
    void *blocks[8] = {0};
    for (size_t i = 0; i < (size_t)count; i++) {
        if (i % 3 != 0) {
            free(blocks[i % 8]);
            blocks[i % 8] = NULL;
        }
        blocks[i % 8] = realloc(blocks[i % 8], 70000 + i % 5 * 8192);
    }
    for (size_t i = 0; i < 8; i++) {
        free(blocks[i]);
    }
    return NULL;
}

static void threads(void) {
    pthread_t workers[4];
    for (size_t i = 0; i < 4; i++) {
        CHECK(pthread_create(&workers[i], NULL, churn, (void *)2000) == 0);
    }
    for (size_t i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            kept = malloc(200000 + i);
            _exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child);
    }
    for (size_t i = 0; i < 4; i++) {
        pthread_join(workers[i], NULL);
    }
}

static void leak_while_churning(void) {
    for (size_t i = 0; i < 100; i++) {
        kept = malloc(100001);
        churn((void *)300);
    }
    CHECK(puts("finished") >= 0);
}

static void leak_much(void) {
    for (size_t i = 0; i < 20000; i++) {
        kept = malloc(65536);
    }
    CHECK(puts("finished") >= 0);
}

static void killed(void) {
    kept = malloc(100001);
    CHECK(raise((int)strtol(arguments[2], NULL, 10)) == 0);
}

static void waits(void) {
    kept = memset(malloc(8 << 20), 1, 8 << 20);
    say_ready_and_wait();
    leak_much();
}

static void dies_with_a_child(void) {
    pid_t child = fork();
    if (child == 0) {
        kept = malloc(100002);
        CHECK(raise(SIGKILL) == 0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
    kept = malloc(100001);
    CHECK(raise(SIGKILL) == 0);
}

/* All live at once. The last one leaks. */
static void many_workers(void) {
    int gate[2];
    CHECK(pipe(gate) == 0);
    for (size_t i = 0; i < 100; i++) {
        if (fork() == 0) {
            close(gate[1]);
            kept = malloc(100001);
            for (size_t leaks = i == 99 ? 100 : 0; leaks > 0; leaks--) {
                kept = malloc(1 << 20);
            }
            _exit((int)read(gate[0], gate, 1));
        }
    }
    say_ready_and_wait();
    close(gate[1]);
    while (wait(NULL) > 0) {
    }
}

/* For each line of input, allocates and frees that many blocks, and keeps one of that size more. */
static void on_demand(void) {
    char line[32];
    while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
        size_t count = strtoul(line, NULL, 10);
        for (size_t i = 0; i < count; i++) {
            free(malloc(65536));
        }
        kept = malloc(100000 + count);
    }
}

/* No fork handler runs in this child. */
static void raw_clone(void) {
    long child = syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L);
    kept = malloc(child == 0 ? 100002 : 100001);
    if (child == 0) {
        _exit(0);
    }
    CHECK(wait(NULL) == child);
}

static void daemonizes(void) {
    CHECK(daemon(1, 0) == 0);
    for (int file = 0; file < 64; file++) {
        close(file);
    }
    usleep(100000);
    kept = malloc(100001);
}

static void count_entries(const char *path) {
    DIR *folder = opendir(path);
    CHECK(folder != NULL);
    int count = 0;
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    printf("%s: %d\n", path, count);
}

static void surroundings(void) {
    kept = malloc(100001);
    count_entries("/proc/self/fd");
    count_entries("/proc/self/task");
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static void embeds_python(void) {
    void *library = dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL);
    CHECK(library != NULL);
    void (*initialize)(void) = dlsym(library, "Py_Initialize");
    int (*run)(const char *source) = dlsym(library, "PyRun_SimpleString");
    initialize();
    CHECK(run("a = bytearray(200000)\nb = bytearray(100000)") == 0);
}

int main(int count, char **given) {
#define CASE(name)                                                                                 \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(family),
                 CASE(stacks),
                 CASE(plugins),
                 CASE(threads),
                 CASE(leak_much),
                 CASE(killed),
                 CASE(waits),
                 CASE(leak_while_churning),
                 CASE(raw_clone),
                 CASE(daemonizes),
                 CASE(surroundings),
                 CASE(embeds_python),
                 CASE(dies_with_a_child),
                 CASE(many_workers),
                 CASE(on_demand)};
    arguments = given;
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(given[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
