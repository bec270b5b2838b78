/* A libvulkan.so.1 that stands in front of the real loader. It
 *   - turns on the Khronos validation layer with its synchronization checks, and aborts on any
 * message;
 *   - shows lavapipe as a discrete GPU would be: 4,096 allocations, device memory that the host
 *     cannot map, a smaller heap for the memory that it can, and a limit on a buffer's size;
 *   - counts objects, and fails the Nth call.
 * It exports only vkGetInstanceProcAddr and these. Thread-safe. */
#ifndef TN_TESTS_VULKAN_SPY_H
#define TN_TESTS_VULKAN_SPY_H

#include <stdbool.h>
#include <stdint.h>

#include "tenure/export.h"

enum {
    TN_SPY_MOST_ALLOCATIONS = 4096,
    TN_SPY_HOST_HEAP_BYTES = 1024 << 20,
    TN_SPY_LARGEST_BUFFER_BYTES = 1536 << 20
};

/* For support/fixture.c. */
TN_API uint64_t tn_spy_live_objects(void);
TN_API void tn_spy_fail(uint64_t nth_call, bool persistent);
TN_API bool tn_spy_fired(void);

TN_API uint64_t tn_spy_live_allocations(void);

/* Failed calls give VK_ERROR_DEVICE_LOST, and not a shortage of memory, until the next tn_spy_fail.
 */
TN_API void tn_spy_lose_device(void);

/* As on Mesa after the reset of a hung GPU, until the next tn_spy_fail: timelines still advance,
 * and only a wait gives VK_ERROR_DEVICE_LOST. */
TN_API void tn_spy_reset_device(void);

/* Unless it is zero, devices opened later have VK_EXT_memory_budget, with this budget. */
TN_API void tn_spy_set_budget(uint64_t budget_bytes);

/* Drops pipeline barriers from now on. */
TN_API void tn_spy_drop_barriers(void);

#endif
