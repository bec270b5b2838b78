/* What the spy's files share. */
#ifndef TN_TESTS_VULKAN_SPY_REAL_H
#define TN_TESTS_VULKAN_SPY_REAL_H

#define VK_NO_PROTOTYPES
#include <stdatomic.h>
#include <vulkan/vulkan_core.h>

#include "spy.h"

/* The real loader's function. */
PFN_vkVoidFunction spy_find_real(const char *name);
#define REAL(name) ((PFN_vk##name)spy_find_real("vk" #name))

/* Counts a call, and gives the error that it is to fail with, if any. */
VkResult spy_strike(void);

bool spy_was_reset(void);

#define MAY_FAIL()                                                                                 \
    do {                                                                                           \
        VkResult struck_ = spy_strike();                                                           \
        if (struck_ != VK_SUCCESS) {                                                               \
            return struck_;                                                                        \
        }                                                                                          \
    } while (0)

/* Adds to the live objects, if `result` is a success, and returns it. */
VkResult spy_count(VkResult result, int64_t change);

__attribute__((noreturn)) void spy_refuse(const char *reason);

typedef struct spy_entry {
    const char *name;
    PFN_vkVoidFunction function;
} spy_entry;

#define ENTRY(name, function)                                                                      \
    { "vk" #name, (PFN_vkVoidFunction)(1 ? (function) : (PFN_vk##name)0) }

/* Each ends with a NULL name. */
extern const spy_entry spy_memory_entries[];
extern const spy_entry spy_work_entries[];

#endif
