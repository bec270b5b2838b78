/* Reads a variable as Arrow and MKL do, from a library that exports what marks those. */
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT const char *read_as_mkl(const char *name) __asm__("mkl_serv_getenv");
EXPORT const char *read_as_arrow(const char *name) __asm__("_ZN5arrow19default_memory_poolEv");

const char *read_as_mkl(const char *name) {
    const char *value = getenv(name);
    return value == NULL ? "unset" : value;
}

const char *read_as_arrow(const char *name) {
    return read_as_mkl(name);
}
