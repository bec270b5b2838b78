/* OpenCL memory: slabs, their sub-buffers, and pinned host memory. See tn_backend. */
#ifndef TN_MEMORY_DEVICE_OPENCL_MEMORY_H
#define TN_MEMORY_DEVICE_OPENCL_MEMORY_H

#include "memory/device/opencl/device.h"

tn_status tn_opencl_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                             uint64_t alignment_bytes, tn_block *out_block);
void tn_opencl_free(tn_device *device, tn_block *block);

tn_status tn_opencl_window_create(tn_device *device, const tn_block *block, uint64_t offset_bytes,
                                  uint64_t size_bytes, void **out_window);
void tn_opencl_window_release(tn_device *device, void *window);
tn_status tn_opencl_window_check(tn_device *device, void *window, uint64_t size_bytes);

#endif
