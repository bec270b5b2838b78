/* Does what its arguments say, in order, with memory that no allocator has a part in.
 *   +N  touches N more MiB      -  lets go of the latest      sN  sleeps N ms
 *   wN  works for N ms          f  forks; both go on          v   has a vfork child for a second */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int sleep_a_second(void *unused) {
    (void)unused;
    return (int)sleep(1);
}

int main(int count, char **arguments) {
    static _Alignas(16) char stack[1 << 16];
    void *block = NULL;
    size_t size_bytes = 0;
    for (int i = 1; i < count; i++) {
        long number = strtol(arguments[i] + 1, NULL, 10);
        switch (arguments[i][0]) {
        case '+':
            size_bytes = (size_t)number << 20U;
            block =
                mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memset(block, 1, size_bytes);
            break;
        case '-':
            munmap(block, size_bytes);
            break;
        case 's':
            usleep((useconds_t)number * 1000);
            break;
        case 'w':
            for (clock_t end = clock() + (number * CLOCKS_PER_SEC / 1000); clock() < end;) {
            }
            break;
        case 'f':
            if (fork() < 0) {
                return 1;
            }
            break;
        case 'v':
            clone(sleep_a_second, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
            break;
        default:
            return 2;
        }
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}
