/* Allocates on command. Each line of input is a size in MiB to take and keep, or 0 to free every
 * block; the answer is a line, "ok" or "refused". */
#include <stdio.h>
#include <stdlib.h>

#include "probe.h"

int main(void) {
    static void *blocks[256];
    size_t count = 0;
    for (char line[32]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        size_t size_bytes = strtoul(line, NULL, 10) * MIB;
        if (size_bytes == 0) {
            while (count > 0) {
                free(blocks[--count]);
            }
            puts("ok");
            continue;
        }
        CHECK(count < COUNT_OF(blocks));
        blocks[count] = malloc(size_bytes);
        puts(blocks[count] == NULL ? "refused" : "ok");
        if (blocks[count] != NULL) {
            stamp(blocks[count++], size_bytes, 0);
        }
    }
    return EXIT_SUCCESS;
}
