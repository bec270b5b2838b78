/* Native call stacks. Nothing here calls malloc, so all of it can run inside an allocator. A shared
 * library that uses it links with -static-libgcc, and so needs nothing beyond libc. */
#ifndef TN_BASE_STACKS_STACK_H
#define TN_BASE_STACKS_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stores return addresses, innermost first and starting in the caller, and returns their number.
 * Stops at the frame that holds the stack address `limit`, if that is not NULL. Needs no frame
 * pointers, and crosses signal handlers. */
size_t tn_stack_capture(uintptr_t *addresses, size_t capacity, const void *limit);

/* Makes capturing much faster, for a caller that reports every dlclose as unwind.h says. */
void tn_stack_use_cache(void);

typedef struct tn_module {
    const char *path; /* As the loader has it: empty for the main program. */
    uintptr_t bias;   /* What was added to the file's addresses. */
    const uint8_t *build_id;
    size_t build_id_bytes; /* Zero if it has none. */
} tn_module;

/* Finds the module that holds `address`. The result lasts while that stays loaded. Linux only. */
bool tn_stack_find_module(uintptr_t address, tn_module *out_module);

#endif
