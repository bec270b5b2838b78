#include "c10.h"

/* The arguments of the latest call, as a profiler would see them. */
EXPORT extern int64_t profiled[6];
int64_t profiled[6];

static void profile(void *start, int64_t change, size_t allocated, size_t reserved, device where) {
    profiled[0] = (intptr_t)start;
    profiled[1] = change;
    profiled[2] = (int64_t)allocated;
    profiled[3] = (int64_t)reserved;
    profiled[4] = (uint8_t)where.type;
    profiled[5] = (uint8_t)where.index;
}

void report_use(void *start, int64_t change, size_t allocated, size_t reserved, device where) {
    profile(start, change, allocated, reserved, where);
}

void report_refusal(int64_t size, size_t allocated, size_t reserved, device where) {
    profile(NULL, size, allocated, reserved, where);
}
