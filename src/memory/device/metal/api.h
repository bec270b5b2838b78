/* All that Tenure uses of Metal and Foundation. A test compares each row with Apple's bindings. */
#ifndef TN_MEMORY_DEVICE_METAL_API_H
#define TN_MEMORY_DEVICE_METAL_API_H

#include <stdint.h>

typedef void *tn_id;
typedef signed char tn_objc_bool; /* It is bool on arm64, which is passed in the same way. */

typedef struct tn_ns_range {
    uint64_t location;
    uint64_t length;
} tn_ns_range;

typedef struct tn_mtl_size {
    uint64_t width;
    uint64_t height;
    uint64_t depth;
} tn_mtl_size;

enum {
    tn_MTLResourceStorageModeShared = 0,
    tn_MTLResourceStorageModePrivate = 32,
    tn_MTLResourceHazardTrackingModeTracked = 512,
    tn_MTLHazardTrackingModeUntracked = 1,
    tn_MTLCommandBufferStatusNotEnqueued = 0,
    tn_MTLCommandBufferStatusCompleted = 4,
    tn_MTLCommandBufferStatusError = 5,
    tn_NSUTF8StringEncoding = 4
};

/* X(our name, receiver, selector, result, arguments...). The caller owns the result of `retain` and
 * of a selector that starts with "new". Any other lasts only as long as the autorelease pool. */
// clang-format off
#define TN_METAL_MESSAGES(X)                                                                       \
    X(retain, NSObject, "retain", tn_id)                                                           \
    X(release, NSObject, "release", void)                                                          \
    X(count, NSArray, "count", uint64_t)                                                           \
    X(element, NSArray, "objectAtIndex:", tn_id, uint64_t)                                         \
    X(make_string, NSString, "stringWithCString:encoding:", tn_id, const char *, uint64_t)         \
    X(text, NSString, "UTF8String", const char *)                                                  \
    X(description, NSError, "localizedDescription", tn_id)                                         \
    X(name, MTLDevice, "name", tn_id)                                                              \
    X(registry_id, MTLDevice, "registryID", uint64_t)                                              \
    X(is_unified, MTLDevice, "hasUnifiedMemory", tn_objc_bool)                                     \
    X(budget, MTLDevice, "recommendedMaxWorkingSetSize", uint64_t)                                 \
    X(usage, MTLDevice, "currentAllocatedSize", uint64_t)                                          \
    X(longest_buffer, MTLDevice, "maxBufferLength", uint64_t)                                      \
    X(group_shape, MTLDevice, "maxThreadsPerThreadgroup", tn_mtl_size)                             \
    X(new_buffer, MTLDevice, "newBufferWithLength:options:", tn_id, uint64_t, uint64_t)            \
    X(new_queue, MTLDevice, "newCommandQueueWithMaxCommandBufferCount:", tn_id, uint64_t)          \
    X(new_event, MTLDevice, "newSharedEvent", tn_id)                                               \
    X(new_library, MTLDevice, "newLibraryWithSource:options:error:", tn_id, tn_id, tn_id, tn_id *) \
    X(new_pipeline, MTLDevice, "newComputePipelineStateWithFunction:error:", tn_id, tn_id,         \
      tn_id *)                                                                                     \
    X(new_function, MTLLibrary, "newFunctionWithName:", tn_id, tn_id)                              \
    X(pipeline_device, MTLComputePipelineState, "device", tn_id)                                   \
    X(group_size, MTLComputePipelineState, "maxTotalThreadsPerThreadgroup", uint64_t)              \
    X(buffer_device, MTLResource, "device", tn_id)                                                 \
    X(tracking, MTLResource, "hazardTrackingMode", uint64_t)                                       \
    X(length, MTLBuffer, "length", uint64_t)                                                       \
    X(contents, MTLBuffer, "contents", void *)                                                     \
    X(await_value, MTLSharedEvent, "waitUntilSignaledValue:timeoutMS:", tn_objc_bool, uint64_t,    \
      uint64_t)                                                                                    \
    X(make_commands, MTLCommandQueue, "commandBuffer", tn_id)                                      \
    X(queue, MTLCommandBuffer, "commandQueue", tn_id)                                              \
    X(make_blit, MTLCommandBuffer, "blitCommandEncoder", tn_id)                                    \
    X(make_compute, MTLCommandBuffer, "computeCommandEncoder", tn_id)                              \
    X(signal, MTLCommandBuffer, "encodeSignalEvent:value:", void, tn_id, uint64_t)                 \
    X(commit, MTLCommandBuffer, "commit", void)                                                    \
    X(await_end, MTLCommandBuffer, "waitUntilCompleted", void)                                     \
    X(status, MTLCommandBuffer, "status", uint64_t)                                                \
    X(error, MTLCommandBuffer, "error", tn_id)                                                     \
    X(end, MTLCommandEncoder, "endEncoding", void)                                                 \
    X(copy, MTLBlitCommandEncoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", \
      void, tn_id, uint64_t, tn_id, uint64_t, uint64_t)                                            \
    X(fill, MTLBlitCommandEncoder, "fillBuffer:range:value:", void, tn_id, tn_ns_range, uint8_t)   \
    X(set_pipeline, MTLComputeCommandEncoder, "setComputePipelineState:", void, tn_id)             \
    X(set_buffer, MTLComputeCommandEncoder, "setBuffer:offset:atIndex:", void, tn_id, uint64_t,    \
      uint64_t)                                                                                    \
    X(set_bytes, MTLComputeCommandEncoder, "setBytes:length:atIndex:", void, const void *,         \
      uint64_t, uint64_t)                                                                          \
    X(dispatch, MTLComputeCommandEncoder, "dispatchThreadgroups:threadsPerThreadgroup:", void,     \
      tn_mtl_size, tn_mtl_size)
// clang-format on

#endif
