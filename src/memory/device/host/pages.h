/* Host address space and the pages under it. */
#ifndef TN_MEMORY_DEVICE_HOST_PAGES_H
#define TN_MEMORY_DEVICE_HOST_PAGES_H

#include "base/arithmetic.h"
#include "memory/device/backend.h"

#define TN_HOST_PAGE_BYTES (2 * TN_MIB)
#define TN_HOST_MOST_BYTES (UINT64_C(1) << 46)

extern const tn_page_calls tn_host_page_calls;

/* Maps `size_bytes`, a multiple of the system's page, at `alignment_bytes`. NULL on failure. */
uint8_t *tn_host_map(uint64_t size_bytes, uint64_t alignment_bytes, int protection);

/* Unmaps the `cut_bytes` by which a reserved block has just been shortened. */
void tn_host_unreserve_end(const tn_block *block, uint64_t cut_bytes);

/* True once the system has shown that it will not move pages. */
bool tn_host_refuses_moves(void);

#endif
