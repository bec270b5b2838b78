/* Vulkan Memory Allocator, the peer of bench_vulkan, behind C calls. */
#ifndef TN_BENCH_LIBRARY_VMA_H
#define TN_BENCH_LIBRARY_VMA_H

#include "tenure/vulkan.h"

TN_BEGIN_DECLS

typedef struct vma_peer vma_peer;

/* A `block_bytes` of zero is its default. These abort on failure. */
vma_peer *vma_create(const tn_vulkan_handles *handles, uint64_t block_bytes);
void vma_destroy(vma_peer *peer);

/* Its cheapest allocation: device memory with no VkBuffer. */
void *vma_allocate(vma_peer *peer, uint64_t size_bytes, uint64_t alignment_bytes);
void vma_free(vma_peer *peer, void *allocation);

/* Sets peak_held_bytes and device_allocation_count. */
void vma_get_stats(const vma_peer *peer, tn_pool_stats *stats);

TN_END_DECLS

#endif
