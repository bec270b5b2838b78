#include <stdlib.h>

static void *volatile kept;

__attribute__((visibility("default"))) void allocate(size_t size);
void allocate(size_t size) {
    kept = malloc(size);
}
