/* An early return skips a free.
 *
 * Verdict: growing
 * Kept by: nothing
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t handle(int request) {
    char *header = malloc(3000); // ALLOCATES
    if (header == NULL) {
        abort();
    }
    memset(header, 'x', 2999);
    header[2999] = '\0';
    size_t length = strlen(header);
    if (request % 4 == 0) {
        return length; // NOLINT(clang-analyzer-unix.Malloc)
    }
    free(header);
    return length;
}

int main(void) {
    for (int request = 0; request < 15000; request++) {
        handle(request);
        if (request % 50 == 0) {
            usleep(5000);
        }
    }
    return 0;
}
