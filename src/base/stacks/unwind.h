/* A cache of the way out of each x86-64 frame, which tn_stack_capture uses where it may.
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

/* As tn_stack_capture, starting in the caller of the function whose __builtin_frame_address(0) is
 * `frame`. False if this stack takes a full unwinder. */
bool tn_unwind_quickly(const uintptr_t *frame, uintptr_t *addresses, size_t capacity,
                       const void *limit, size_t *out_count);

/* These bracket the unloading of a library, whose addresses another may come to have. */
void tn_unwind_begin_unload(void);
void tn_unwind_end_unload(void);

/* Changes when what is known about addresses may have become wrong. */
uint32_t tn_unwind_count_unloads(void);

#endif
