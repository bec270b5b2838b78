/* A cache of the way out of each x86-64 or AArch64 frame, which tn_stack_capture uses where it may.
 * Thread-safe; takes no lock and never allocates.
 *
 * libgcc decodes the unwind tables at every frame, so that a recorded loop of PyTorch additions on
 * 64 KiB tensors takes 2.8 times as long. libunwind is nearly as fast as this, but unsafe inside
 * malloc: it fills its cache under the loader's lock, so a forked child can hang; it keeps a pipe
 * open in the program; and once preloaded, its _Unwind functions carry the exceptions of C++
 * libraries that are loaded later. */
#ifndef TN_BASE_STACKS_UNWIND_H
#define TN_BASE_STACKS_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As tn_stack_capture, but starting in the caller's caller. False if this stack takes a full
 * unwinder. */
bool tn_unwind_quickly(uintptr_t *addresses, size_t capacity, const void *limit, size_t *out_count);

/* Part of another thread's stack, whose registers are not known. */
typedef struct tn_stack_copy {
    uintptr_t start; /* Where the first word was. */
    const uintptr_t *words;
    size_t count;
} tn_stack_copy;

/* Takes the word at `index` for a return address, and unwinds from it to the frame in which the
 * copy ends. True if the frames lead there, and `is_goal` accepts the address in that frame. */
bool tn_unwind_copy(const tn_stack_copy *copy, size_t index, bool (*is_goal)(uintptr_t address));

/* Without the signature that AArch64 may put in the top bits of a return address. */
static inline uintptr_t tn_unwind_strip(uintptr_t address) {
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which older processors pass over. */
    return link;
#else
    return address;
#endif
}

/* These bracket the unloading of a library, whose addresses another may come to have. */
void tn_unwind_begin_unload(void);
void tn_unwind_end_unload(void);

/* Changes when what is known about addresses may have become wrong. */
uint32_t tn_unwind_count_unloads(void);

#endif
