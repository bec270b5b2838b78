/* A device with no addresses, whose queues never run by themselves: work is done when something
 * waits for it or the test advances it. It checks every call, and counts as a violation a page or
 * block that is moved or freed under pending work. Thread-safe. */
#ifndef TN_TESTS_TEST_DEVICE_H
#define TN_TESTS_TEST_DEVICE_H

#include "memory/device/queue.h"

/* Zero means the default in every field. */
typedef struct test_device_options {
    bool paged;                    /* Movable pages of 2 MiB. Default: slabs. */
    uint64_t total_bytes;          /* Default: 1 GiB. */
    uint64_t max_allocation_bytes; /* Default: all of it. */
} test_device_options;

typedef struct test_device_counts {
    uint64_t device_bytes; /* In blocks and backed pages. */
    uint64_t pinned_bytes;
    uint64_t memory_calls; /* Every call so far that took, moved or freed memory. */
} test_device_counts;

extern const tn_backend test_backend;

/* `options` may be NULL. */
TN_MUST_CHECK tn_status test_device_open(const test_device_options *options,
                                         tn_device **out_device);

test_device_counts test_device_get_counts(tn_device *device);

/* Fails all its queues, and every later call that can fail. */
void test_device_lose(tn_device *device);

/* Devices, queues, blocks, pages and windows, of all test devices. */
uint64_t test_device_live_objects(void);

/* Returns how many rules were broken since the last call. Each was printed. */
uint64_t test_device_take_violations(void);

/* While a queue is paused, waiting does not advance it, so its last release blocks if it has work.
 */
void test_queue_set_paused(tn_queue *queue, bool paused);

/* Runs the queue's work up to `point`, paused or not, or as far as its own waits allow. */
void test_queue_advance(tn_queue *queue, tn_point point);

/* Fails the queue. Its work stays pending, and still runs when the queue is destroyed. */
void test_queue_fail(tn_queue *queue);

#endif
