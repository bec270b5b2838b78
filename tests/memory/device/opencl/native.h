/* What a user's own OpenCL code does, for tests. Each call fails the test if it cannot be done. */
#ifndef TN_TESTS_OPENCL_NATIVE_H
#define TN_TESTS_OPENCL_NATIVE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "spy.h"
#include "support/fixture.h"
#include "tenure/opencl.h"

#define assert_cl(call) assert_int_equal((call), CL_SUCCESS)

/* Like fixture_test, and gives the driver its own limits back afterwards. */
#define native_test(name) cmocka_unit_test_setup_teardown(name, fixture_setup, native_teardown)
int native_teardown(void **state);

/* Replaces the fixture's device, pool and queue with ones that see `limits`. */
void native_reopen(fixture *f, tn_spy_limits limits);

cl_context native_context(tn_device *device);
cl_device_id native_id(tn_device *device);
cl_command_queue native_commands(tn_queue *queue);
cl_mem native_memory(tn_buffer *buffer);

/* The caller releases what these create. */
cl_context native_create_context(cl_device_id id);
cl_command_queue native_create_commands(cl_context context, cl_device_id id,
                                        cl_command_queue_properties properties);
tn_buffer *native_create_buffer(tn_pool *pool, uint64_t size_bytes);

/* "count" adds one to each item's uint in its only argument. "count_8_by_4" does the same, and
 * requires a work group of that shape. */
cl_kernel native_create_kernel(tn_device *device, const char *name);

/* Holds back `queue` behind a user event, which native_end_event gives `status` and releases. */
cl_event native_block(tn_queue *queue);
void native_end_event(cl_event event, cl_int status);

/* Checks a launch of one work group and, if it fits, queues it and records its use of `buffer`. */
TN_MUST_CHECK tn_status native_launch(tn_queue *queue, cl_kernel kernel, tn_buffer *buffer,
                                      uint32_t axis_count, const size_t *shape);

void native_fill(tn_queue *queue, tn_buffer *buffer, uint32_t value);
void native_assert_filled(tn_queue *queue, tn_buffer *buffer, uint32_t value);

#endif
