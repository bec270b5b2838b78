#include "base/os/poison.h"

#include "base/os/os.h"

#ifdef TN_HAVE_VALGRIND
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_NOACCESS(address, size) 0
#define VALGRIND_MAKE_MEM_UNDEFINED(address, size) 0
#endif

bool tn_poison_is_active(void) {
    return tn_os_asan_poison != NULL || RUNNING_ON_VALGRIND;
}

void tn_poison(uint64_t address, uint64_t size_bytes) {
    if (tn_os_asan_poison != NULL) {
        tn_os_asan_poison(address, size_bytes);
    }
    (void)VALGRIND_MAKE_MEM_NOACCESS(address, size_bytes);
}

void tn_unpoison(uint64_t address, uint64_t size_bytes) {
    if (tn_os_asan_unpoison != NULL) {
        tn_os_asan_unpoison(address, size_bytes);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(address, size_bytes);
}
