/* Sharing tensors with other libraries through DLPack 1.x, without copying. The structs are only
 * declared here: include DLPack's own dlpack.h, before or after this header, to look inside.
 * Every call here is thread-safe. */
#ifndef TENURE_DLPACK_H
#define TENURE_DLPACK_H

#include "tenure/tensor.h"

TN_BEGIN_DECLS

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Exports `tensor`, whose buffer then lives until the consumer calls the deleter: once, from any
 * thread, after its own work on the memory has finished. On OpenCL `data` is the cl_mem, on
 * Vulkan the VkBuffer, and on Metal the MTLBuffer.
 *
 * With a NULL `consumer_queue` this waits as tn_buffer_wait does. Otherwise it does not wait, and
 * the data is ready only for later work on that queue. */
TN_API TN_MUST_CHECK tn_status tn_dlpack_export(tn_tensor *tensor, tn_queue *consumer_queue,
                                                struct DLManagedTensorVersioned **out_managed);

/* The same for consumers older than DLPack 1.0. TN_UNSUPPORTED for a read-only or padded tensor,
 * which this struct cannot describe. */
TN_API TN_MUST_CHECK tn_status tn_dlpack_export_legacy(tn_tensor *tensor, tn_queue *consumer_queue,
                                                       struct DLManagedTensor **out_managed);

/* Makes a tensor of `managed`, whose memory is on `device`; for OpenCL, in its context. The caller
 * owns the result. Does not wait: the producer has made the data ready.
 *
 * This takes `managed` over even if it fails. The deleter runs exactly once, when the callback of
 * tn_buffer_borrow would. TN_UNSUPPORTED for a major version other than 1. */
TN_API TN_MUST_CHECK tn_status tn_dlpack_import(tn_device *device,
                                                struct DLManagedTensorVersioned *managed,
                                                tn_tensor **out_tensor);

/* The same for producers older than DLPack 1.0. */
TN_API TN_MUST_CHECK tn_status tn_dlpack_import_legacy(tn_device *device,
                                                       struct DLManagedTensor *managed,
                                                       tn_tensor **out_tensor);

TN_END_DECLS

#endif
