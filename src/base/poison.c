#include "base/poison.h"

#include <stddef.h>

#ifdef TN_HAVE_VALGRIND
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_NOACCESS(address, size) 0
#define VALGRIND_MAKE_MEM_UNDEFINED(address, size) 0
#endif

#define WEAK_IMPORT(name) __asm__(name) __attribute__((weak, visibility("default")))

void asan_poison(uintptr_t address, size_t size) WEAK_IMPORT("__asan_poison_memory_region");
void asan_unpoison(uintptr_t address, size_t size) WEAK_IMPORT("__asan_unpoison_memory_region");

bool tn_poison_is_active(void) {
    return asan_poison != NULL || RUNNING_ON_VALGRIND;
}

void tn_poison(uint64_t address, uint64_t size_bytes) {
    if (asan_poison != NULL) {
        asan_poison(address, size_bytes);
    }
    (void)VALGRIND_MAKE_MEM_NOACCESS(address, size_bytes);
}

void tn_unpoison(uint64_t address, uint64_t size_bytes) {
    if (asan_unpoison != NULL) {
        asan_unpoison(address, size_bytes);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(address, size_bytes);
}
