/* Address space and pages, through the driver's virtual-memory calls. */
#ifndef TN_MEMORY_DEVICE_CUDA_PAGES_H
#define TN_MEMORY_DEVICE_CUDA_PAGES_H

#include "memory/device/cuda/context.h"

extern const tn_page_calls tn_cuda_page_calls;

/* Sets `page_bytes` and `page_properties`, unless the device has no virtual-memory calls. */
TN_MUST_CHECK tn_status tn_cuda_choose_pages(tn_device *device, tn_cuda_context *context);

#endif
