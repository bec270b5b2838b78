/* Opened with RTLD_DEEPBIND, this reaches the C library's allocator and not a preloaded one. */
#include <malloc.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT void deep_free(void *block);
void deep_free(void *block) {
    free(block);
}

EXPORT void *deep_realloc(void *block, size_t size_bytes);
void *deep_realloc(void *block, size_t size_bytes) {
    return realloc(block, size_bytes);
}

EXPORT size_t deep_usable_size(void *block);
size_t deep_usable_size(void *block) {
    return malloc_usable_size(block);
}
