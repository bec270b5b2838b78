/* Tenure beside a program's own Metal code: bring a device or take Tenure's, and run kernels on its
 * buffers. Every call is thread-safe. None of Tenure's calls needs an autorelease pool, or leaves
 * anything in the caller's.
 *
 * Each `void *` is an Objective-C object: cast it with __bridge, or to metal-cpp's pointer. One
 * that Tenure gives is borrowed from the object that it came from, so do not release it.
 *
 * TN_INVALID_ARGUMENT for an object of another backend; TN_UNAVAILABLE where there is no Metal. */
#ifndef TENURE_METAL_H
#define TENURE_METAL_H

#include <stdint.h>

#include "tenure/buffer.h"

TN_BEGIN_DECLS

/* Makes a device from the program's MTLDevice, and retains that. The caller owns the result. */
TN_API TN_MUST_CHECK tn_status tn_metal_device_adopt(void *mtl_device, tn_device **out_device);

TN_API TN_MUST_CHECK tn_status tn_metal_device_get_native(tn_device *device, void **out_mtl_device);

/* Gives the MTLCommandQueue to make command buffers from, fewer than 200 at a time. Pass each to
 * tn_metal_queue_submit.
 *
 * One that you or a library commit directly comes before the next tn_queue_mark, but its error is
 * not seen, and it overtakes work that the queue keeps on the host. So call tn_buffer_wait on its
 * buffers first: tn_buffer_prepare_use does not hold it back. */
TN_API TN_MUST_CHECK tn_status tn_metal_queue_get_native(tn_queue *queue, void **out_command_queue);

/* Retains an MTLCommandBuffer of the queue's, and commits it in the queue's order, perhaps later.
 * Its encoders have ended, and it is neither enqueued nor committed. If it ends in an error, the
 * queue fails. Waits only while the queue has more than 256 points that are not complete. */
TN_API TN_MUST_CHECK tn_status tn_metal_queue_submit(tn_queue *queue, void *command_buffer,
                                                     tn_point *out_point);

/* Gives the MTLBuffer that holds the buffer, perhaps with others, and the offset of its first byte,
 * which suits setBuffer:offset:atIndex:; NULL and zero for size zero. Both stay the same while the
 * buffer lives. It is private, or for a pinned pool shared with the host. Put tn_buffer_prepare_use
 * before the commands that use it, and tn_buffer_record_use after them. */
TN_API TN_MUST_CHECK tn_status tn_metal_buffer_get_native(tn_buffer *buffer, void **out_mtl_buffer,
                                                          uint64_t *out_offset_bytes);

/* Checks a threadgroup against the limit of an MTLComputePipelineState, which can be below the
 * device's, and against the device's on each axis. TN_INVALID_ARGUMENT, with the request and the
 * limit in the message, where Metal would abort or skip the dispatch. Queues nothing. */
TN_API TN_MUST_CHECK tn_status tn_metal_check_launch(tn_device *device, void *pipeline,
                                                     uint64_t width, uint64_t height,
                                                     uint64_t depth);

TN_END_DECLS

#endif
