/* The least that counts as a peer. */
#include <stdlib.h>

void *__libc_malloc(size_t size_bytes);

void *malloc(size_t size_bytes) {
    return __libc_malloc(size_bytes);
}
