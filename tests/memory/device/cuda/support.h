/* For tests that call the driver themselves, as a program would: the stand-in, or a real one. */
#ifndef TN_TESTS_CUDA_SUPPORT_H
#define TN_TESTS_CUDA_SUPPORT_H

#include <cuda.h>

#include "stand_in/controls.h"
#include "support/fixture.h"
#include "tenure/cuda.h"

#define QUOTED(name) #name
#define DRIVER(function) ((__typeof__(function) *)driver_symbol(QUOTED(function)))
#define assert_cuda(function, ...) assert_int_equal(DRIVER(function)(__VA_ARGS__), CUDA_SUCCESS)

/* NULL if the loaded driver lacks it. */
void *driver_symbol(const char *name);

/* NULL on a real driver. */
const tn_stand_in_controls *find_stand_in(void);

/* Skips the test on a real driver. */
const tn_stand_in_controls *need_stand_in(void);

void push_context(tn_device *device);
void pop_context(void);

tn_buffer *create_buffer(tn_pool *pool, uint64_t size_bytes);

/* `add_one(uint32_t *words, uint32_t count)`, compiled for blocks of at most 512 threads. */
typedef struct kernel {
    tn_device *device;
    CUmodule module;
    CUfunction function;
} kernel;

kernel kernel_load(tn_device *device);
void kernel_unload(const kernel *loaded);

/* Checks, launches and records one block of `x` by `y` threads, as the manual says to. */
tn_status kernel_launch(const kernel *loaded, tn_queue *queue, tn_buffer *words, unsigned x,
                        unsigned y);

#endif
