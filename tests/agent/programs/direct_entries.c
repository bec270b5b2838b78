/* Hands blocks from malloc to allocators' own entries, and prints the names of those that exist.
 * With a module's path, uses that module's. Under a limit of 12 MiB, a block that is lost shows. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe.h"

#define SIZE_BYTES (4 * MIB)

/* As AWS-LC and BoringSSL refer to it, so it is bound before any constructor runs. */
void sdallocx(void *block, size_t size_bytes, int flags) __attribute__((weak));

typedef size_t (*entry)(void *block, size_t second, size_t third);

static void check_release(entry call) {
    call(take(SIZE_BYTES), 0, 0);
}

static void check_sized_release(entry call) {
    call(take(SIZE_BYTES), SIZE_BYTES, 0);
}

static void check_measure(entry call) {
    void *block = take(SIZE_BYTES);
    CHECK(call(block, 0, 0) >= SIZE_BYTES);
    free(block);
}

static void check_resize_in_place(entry call) {
    void *block = take(SIZE_BYTES);
    CHECK(call(block, SIZE_BYTES, 0) != 0 && has_stamp(block, SIZE_BYTES, 0));
    free(block);
}

static void check_resize(entry call) {
    void *block = take(SIZE_BYTES);
    CHECK(call(block, SIZE_MAX / 4, 0) == 0 && has_stamp(block, SIZE_BYTES, 0));
    block = (void *)call(block, 2 * SIZE_BYTES, 0);
    CHECK(block != NULL && has_stamp(block, SIZE_BYTES, 0));
    free(block);
}

static void check_resize_to_nothing(entry call) {
    free((void *)call(take(SIZE_BYTES), 0, 0));
}

static void try_entry(const char *name, entry call, void (*check)(entry)) {
    for (int round = 0; call != NULL && round < 4; round++) {
        check(call);
    }
    if (call != NULL) {
        puts(name);
    }
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*check)(entry);
    } entries[] = {
        {"deep_free", check_release},
        {"deep_usable_size", check_measure},
        {"deep_realloc", check_resize},
        {"deep_realloc", check_resize_to_nothing},
        {"dallocx", check_release},
        {"sallocx", check_measure},
        {"xallocx", check_resize_in_place},
        {"rallocx", check_resize},
        {"tc_free", check_release},
        {"tc_free_sized", check_sized_release},
        {"tc_malloc_size", check_measure},
        {"tc_realloc", check_resize},
        {"mi_free", check_release},
        {"mi_free_size", check_sized_release},
        {"mi_usable_size", check_measure},
        {"mi_realloc", check_resize},
        {"mi_realloc", check_resize_to_nothing},
        {"__libc_free", check_release},
    };
    void *library = count > 1 ? dlopen(arguments[1], RTLD_LAZY | RTLD_DEEPBIND) : RTLD_DEFAULT;
    CHECK(count == 1 || library != NULL);
    for (size_t at = 0; at < COUNT_OF(entries); at++) {
        /* jemalloc leaves the C library's own name as it is. */
        bool is_glibcs = at + 1 == COUNT_OF(entries) && sdallocx != NULL;
        try_entry(entries[at].name, is_glibcs ? NULL : (entry)dlsym(library, entries[at].name),
                  entries[at].check);
    }
    try_entry("sdallocx", (entry)(void (*)(void))sdallocx, check_sized_release);
    return EXIT_SUCCESS;
}
