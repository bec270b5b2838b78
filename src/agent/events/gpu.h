/* A process's GPU memory, as its hooks see it. This keeps the table of live blocks and the
 * published counters, and tells the recorder. The calls are thread-safe, never allocate and keep
 * errno. They do nothing in a child that was forked after the first, since it cannot use CUDA. */
#ifndef TN_AGENT_EVENTS_GPU_H
#define TN_AGENT_EVENTS_GPU_H

#include <stddef.h>

#include "formats/recording/gpu.h"

#pragma GCC visibility push(hidden)

/* Call these two as tn_recorder_object_made and its fellow. Pinned memory has no reserve. */
void tn_gpu_block_made(uint32_t device, const void *start, uint64_t size_bytes,
                       uint64_t reserved_bytes);
void tn_gpu_block_released(uint32_t device, const void *start, uint64_t reserved_bytes);

/* Takes the device and the sizes. */
void tn_gpu_note_refusal(tn_gpu_figures figures);

/* `library` is empty but for TN_GPU_OTHER_LIBRARY. */
void tn_gpu_note_unseen(tn_gpu_event why, const char *library);

uint64_t tn_gpu_count_live_bytes(void);

/* Takes no lock, so it is only for a snapshot, where it may fault. */
void tn_gpu_visit(void (*visit)(uintptr_t start, uint64_t size_bytes));

#pragma GCC visibility pop

#endif
