/* The cache reads ELF's tables, so here every stack takes the system's unwinder. */
#include "base/stacks/unwind.h"

bool tn_unwind_quickly(uintptr_t *addresses, size_t capacity, const void *limit,
                       size_t *out_count) {
    (void)addresses;
    (void)capacity;
    (void)limit;
    (void)out_count;
    return false;
}
