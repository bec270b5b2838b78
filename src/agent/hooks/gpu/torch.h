/* Watching PyTorch's CUDA allocator, and the pinned memory of the CUDA runtime that it uses. */
#ifndef TN_AGENT_HOOKS_GPU_TORCH_H
#define TN_AGENT_HOOKS_GPU_TORCH_H

#include <stdbool.h>

/* Call once, with the loader's name for libc10_cuda.so. False if that cannot be watched. */
bool tn_torch_watch(const char *library);

#endif
