/* Makes the calls that PyTorch's libc10_cuda.so does. programs/cuda.py is the allocator. */
#include <stdlib.h>

#include "c10.h"

int ask_device(size_t *out_free, size_t *out_capacity) __asm__("cudaMemGetInfo");

static void destroy(void) {
}

__attribute__((constructor)) static void construct(void) {
    (void)atexit(destroy);
}

EXPORT void use(void *start, int64_t change, size_t allocated, size_t reserved, int type,
                int index);
void use(void *start, int64_t change, size_t allocated, size_t reserved, int type, int index) {
    report_use(start, change, allocated, reserved, (device){(int8_t)type, (int8_t)index});
}

EXPORT void refuse(int64_t size, size_t allocated, size_t reserved, int index);
void refuse(int64_t size, size_t allocated, size_t reserved, int index) {
    size_t free_bytes = 0;
    size_t capacity_bytes = 0;
    ask_device(&free_bytes, &capacity_bytes);
    report_refusal(size, allocated, reserved, (device){1, (int8_t)index});
}
