/* An allocator of the program's own maps chunks as it needs them, and never unmaps one.
 *
 * Verdict: not growing
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 1 << 18,
    MOST_CHUNKS = 200
};

int main(void) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *chunks[MOST_CHUNKS];
    int count = 0;
    for (int request = 0; request < 300; request++) {
        int needed = 1 + (request * 7919 + request * request * 31) % MOST_CHUNKS;
        for (; count < needed; count++) {
            chunks[count] = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
            if (chunks[count] == MAP_FAILED) {
                return 1;
            }
        }
        for (int i = 0; i < needed; i++) {
            memset(chunks[i], request, CHUNK_BYTES);
        }
        usleep(4000);
    }
    return 0;
}
