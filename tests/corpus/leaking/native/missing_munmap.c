/* A scratch mapping is made for each job and never unmapped.
 *
 * Verdict: growing
 * Kept by: nothing
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    for (int job = 0; job < 150; job++) {
        void *scratch = mmap(NULL, 1 << 19, PROT_READ | PROT_WRITE, flags, -1, 0); // ALLOCATES
        if (scratch == MAP_FAILED) {
            return 1;
        }
        memset(scratch, job, 1 << 19);
        usleep(12000);
    }
    return 0;
}
