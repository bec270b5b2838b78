/* filler malloc|calloc KIB: beside 150 MiB of small objects, takes blocks of that size until one is
 * refused, and only then writes them. Prints how many MiB it got. Needs a limit. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"

enum {
    OBJECT_BYTES = 256
};

/* Returns false if one is refused. */
static bool take_objects(size_t total_bytes) {
    static void *chain;
    for (size_t at = 0; at < total_bytes; at += OBJECT_BYTES) {
        void **object = malloc(OBJECT_BYTES);
        if (object == NULL) {
            return false;
        }
        *object = chain;
        chain = object;
    }
    return true;
}

int main(int count, char **arguments) {
    static void *blocks[4096];
    CHECK(count == 3);
    bool is_zeroed = strcmp(arguments[1], "calloc") == 0;
    /* Then small objects are never refused, and cannot use the pages that blocks leave. */
    bool is_glibc = getenv("TENURE_SMALL") != NULL;
    size_t size_bytes = strtoul(arguments[2], NULL, 10) * KIB;
    CHECK(take_objects(150 * MIB));

    size_t block_count = 0;
    while ((blocks[block_count] = is_zeroed ? calloc(1, size_bytes) : malloc(size_bytes)) != NULL) {
        CHECK(++block_count < COUNT_OF(blocks));
    }
    CHECK(take_objects(2 * MIB));
    CHECK(is_glibc || !take_objects(SIZE_MAX / 2));
    for (size_t at = 0; at < block_count; at++) {
        stamp(blocks[at], size_bytes, 0);
    }
    for (size_t at = 0; at < block_count; at++) {
        CHECK(has_stamp(blocks[at], size_bytes, 0));
        free(blocks[at]);
    }
    if (is_glibc) {
        malloc_trim(0);
    }
    CHECK(take_objects(16 * MIB));
    free(take(size_bytes));
    printf("%zu\n", block_count * size_bytes / MIB);
    return EXIT_SUCCESS;
}
