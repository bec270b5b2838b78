/* Tests that run on every device and pool policy. Register the program with
 * tenure_add_device_test; TENURE_TEST_DEVICE names the device: "test-slabs", "test-pages", or
 * whatever tn_device_open takes. TENURE_TEST_FILTER, a pattern with * and ?, picks tests.
 *
 * After each test the fixture releases its own objects, and fails the test unless the driver, the
 * test devices and the count of threads are then as they were before it. */
#ifndef TN_TESTS_FIXTURE_H
#define TN_TESTS_FIXTURE_H

#include "base/arithmetic.h"
#include "support/faults.h"
#include "support/test.h"
#include "support/test_device.h"
#include "tenure/pool.h"

/* A test finds this in `*state`. It may release a member early, if it sets it to NULL. */
typedef struct fixture {
    tn_pool_policy policy;
    tn_device *device;
    tn_pool *pool;
    tn_queue *queue;
    tn_device *host;
    tn_pool *host_pool;
} fixture;

#define fixture_test(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)

/* Both give main's result. A device that cannot be opened is a failure. */
#define fixture_run(tests) fixture_run_tests(tests, TN_COUNT_OF(tests), TN_POLICY_DEFAULT)
#define fixture_run_on_every_policy(tests)                                                         \
    fixture_run_tests(tests, TN_COUNT_OF(tests), TN_POLICY_ROUNDED)

int fixture_run_tests(const struct CMUnitTest *tests, size_t count, tn_pool_policy last_policy);
int fixture_setup(void **state);
int fixture_teardown(void **state);

/* Opens the device under test again. */
TN_MUST_CHECK tn_status fixture_open_device(tn_device **out_device);

/* Whether the device under test has a name that starts so, such as "opencl" or "test". */
bool fixture_device_is(const char *prefix);

/* Another pool or queue on the fixture's device, for the caller to release. The options' size and
 * policy are filled in. */
tn_pool *fixture_create_pool(const fixture *f, tn_pool_options options);
tn_queue *fixture_create_queue(const fixture *f);

tn_point mark_queue(tn_queue *queue);

/* Polls a point that has not failed. */
bool is_complete(tn_point point);

/* A pool's statistics, checked to add up. Checks the pool's invariants too. */
tn_pool_stats fixture_stats(tn_pool *pool);

/* Holds back all later work on any queue until the hold ends. Teardown lifts those that are left.
 */
typedef struct hold hold;
hold *hold_queue(tn_queue *queue);
/* Any thread may end a hold. */
void hold_lift(hold *held);
/* Ends the hold by failing it, which fails the queue. */
void hold_fail(hold *held);

/* Runs `check` in a forked child and returns whether it gave true. It must not assert. */
bool passes_in_child(bool (*check)(void *context), void *context);

/* What the test devices, and the driver under test if it has a spy, hold for us. */
uint64_t driver_live_objects(void);

/* As faults_arm and faults_disarm, for the driver under test. driver_can_fail is false for the
 * host and for a real GPU. */
bool driver_can_fail(void);
void driver_arm(uint64_t nth_call, bool persistent);
bool driver_disarm(void);

#define skip_because(reason)                                                                       \
    do {                                                                                           \
        print_message("skipped: %s\n", (reason));                                                  \
        skip();                                                                                    \
    } while (0)

#endif
