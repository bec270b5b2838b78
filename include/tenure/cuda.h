/* Tenure beside a program's own CUDA code: bring streams, or take Tenure's, and run kernels on its
 * buffers. A CUDA device uses the GPU's primary context, as the CUDA runtime does, and no call
 * changes a thread's current context. Every call here is thread-safe, and none waits for a queue
 * unless it says so.
 *
 * The handles are CUDA's own types, spelt so that no CUDA header is needed: `struct CUstream_st *`
 * is `CUstream` and `cudaStream_t`, and `unsigned long long` is `CUdeviceptr`. A handle that Tenure
 * gives is borrowed from the object that it came from.
 *
 * Tenure cannot hold back a stream that the program has, adopted or taken. When its queue is to
 * wait for a point that is not on a CUDA stream, the calling thread waits instead.
 *
 * TN_INVALID_ARGUMENT for an object of another backend; TN_UNAVAILABLE in a build without CUDA. */
#ifndef TENURE_CUDA_H
#define TENURE_CUDA_H

#include <stdint.h>

#include "tenure/buffer.h"

TN_BEGIN_DECLS

struct CUctx_st;
struct CUfunc_st;
struct CUstream_st;

/* Makes a queue from a stream of the device's primary context. NULL is the legacy default stream;
 * the per-thread default stream is refused. The stream stays the program's and must outlive the
 * queue. The caller owns the result, whose last release also waits for the program's own work.
 * While the stream captures a graph, submissions to the queue give TN_UNSUPPORTED. So do those to
 * the default stream while a blocking stream captures. */
TN_API TN_MUST_CHECK tn_status tn_cuda_queue_adopt(tn_device *device, struct CUstream_st *stream,
                                                   tn_queue **out_queue);

/* Gives the primary context of the device's GPU. */
TN_API TN_MUST_CHECK tn_status tn_cuda_device_get_native(tn_device *device,
                                                         struct CUctx_st **out_context);

/* Gives the stream. tn_queue_mark gives a point for what the program puts on it. A stream that
 * Tenure made does not synchronise with the default stream. The first call waits until any work
 * that the queue is holding back for another device has reached the stream. */
TN_API TN_MUST_CHECK tn_status tn_cuda_queue_get_native(tn_queue *queue,
                                                        struct CUstream_st **out_stream);

/* Gives the device pointer of the buffer's first byte, or zero for size zero. It stays the same
 * while the buffer lives. For pinned host memory use tn_buffer_get_pointer. Put
 * tn_buffer_prepare_use before the work that uses it, and tn_buffer_record_use after. */
TN_API TN_MUST_CHECK tn_status tn_cuda_buffer_get_native(tn_buffer *buffer,
                                                         unsigned long long *out_pointer);

/* Checks a block of threads against the limit of `function` as compiled for `device`, and the
 * device's limit on each axis. TN_INVALID_ARGUMENT, with the request and the limit in the message,
 * if it does not fit. Queues nothing. */
TN_API TN_MUST_CHECK tn_status tn_cuda_check_launch(tn_device *device, struct CUfunc_st *function,
                                                    uint64_t block_x, uint64_t block_y,
                                                    uint64_t block_z);

TN_END_DECLS

#endif
