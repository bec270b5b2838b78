/* The two functions of PyTorch's libc10.so that its CUDA allocator reports to. */
#ifndef TESTS_AGENT_GPU_IMITATION_C10_H
#define TESTS_AGENT_GPU_IMITATION_C10_H

#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

typedef struct device {
    int8_t type;
    int8_t index;
} device;

#ifdef WITH_OTHER_NAMES
#define NAMED(name)
#else
#define NAMED(name) __asm__(name)
#endif

EXPORT void report_use(void *start, int64_t change, size_t allocated, size_t reserved, device where)
    NAMED("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
EXPORT void report_refusal(int64_t size, size_t allocated, size_t reserved, device where)
    NAMED("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

#endif
