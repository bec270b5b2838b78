/* runs_out CAUSE MIB: a server whose workers come to want MIB of memory between them, for that
 * cause. The one that took the last of it prints its pid. It ends when a worker does. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    WORKER_COUNT = 4,
    STEP_COUNT = 100,
    STEP_US = 20000
};

static void *volatile kept;

__attribute__((noinline)) static void touch(void *block, size_t size_bytes) {
    if (block == NULL) {
        abort();
    }
    kept = memset(block, 1, size_bytes);
}

static void serve(void) {
    touch(malloc(MIB), MIB);
    free(kept);
    usleep(STEP_US);
}

/* The workers start one after another, so the last one's model is the last straw. */
static void work(const char *cause, size_t all_bytes, int number) {
    bool is_last = number == WORKER_COUNT - 1;
    size_t model_bytes = strcmp(cause, "workers") == 0 ? all_bytes / WORKER_COUNT : all_bytes / 32;
    usleep((useconds_t)number * 10 * STEP_US);
    touch(malloc(model_bytes), model_bytes); /* model */
    size_t rest_bytes = all_bytes - WORKER_COUNT * model_bytes;
    for (int step = 0; step < STEP_COUNT; step++) {
        serve();
        if (is_last && strcmp(cause, "leak") == 0) {
            touch(malloc(rest_bytes / STEP_COUNT), rest_bytes / STEP_COUNT); /* leak */
        }
    }
    if (is_last && strcmp(cause, "request") == 0) {
        touch(malloc(rest_bytes), rest_bytes); /* request */
    }
    if (is_last) {
        printf("%d\n", getpid());
        (void)fflush(stdout);
    }
    for (;;) {
        serve();
    }
}

int main(int count, char **arguments) {
    if (count != 3) {
        return 2;
    }
    pid_t workers[WORKER_COUNT];
    for (int i = 0; i < WORKER_COUNT; i++) {
        workers[i] = fork();
        if (workers[i] < 0) {
            abort();
        }
        if (workers[i] == 0) {
            work(arguments[1], strtoul(arguments[2], NULL, 10) * MIB, i);
        }
    }
    pid_t victim = wait(NULL);
    printf("victim %d\n", victim);
    usleep(25 * STEP_US);
    for (int i = 0; i < WORKER_COUNT; i++) {
        if (workers[i] != victim) {
            kill(workers[i], SIGTERM);
            waitpid(workers[i], NULL, 0);
        }
    }
    return 0;
}
