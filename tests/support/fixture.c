#include "support/fixture.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memory/pool/pool.h"

enum {
    CHILD_LIMIT_SECONDS = 60,
    MOST_HOLDS = 64
};

struct hold {
    tn_queue *_Atomic queue; /* NULL while the entry is free. */
};

/* What the CUDA stand-in and the OpenCL layer both export. */
static struct {
    uint64_t (*live_objects)(void);
    void (*arm)(uint64_t nth_call, bool persistent);
    bool (*fired)(void);
} spy;

static hold holds[MOST_HOLDS];
static fixture current;
static tn_pool_policy current_policy;
static uint64_t objects_before;
static int64_t threads_before;

static const char *device_name(void) {
    const char *name = getenv("TENURE_TEST_DEVICE");
    return name != NULL ? name : "host";
}

bool fixture_device_is(const char *prefix) {
    return strncmp(device_name(), prefix, strlen(prefix)) == 0;
}

tn_status fixture_open_device(tn_device **out_device) {
    if (fixture_device_is("test")) {
        test_device_options options = {.paged = fixture_device_is("test-pages")};
        return test_device_open(&options, out_device);
    }
    return tn_device_open(device_name(), out_device);
}

/* False if TENURE_TEST_SPY names a library that the driver did not load. */
static bool find_spy(void) {
    const char *path = getenv("TENURE_TEST_SPY");
    void *library = path != NULL ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (library == NULL) {
        return path == NULL;
    }
    *(void **)&spy.live_objects = dlsym(library, "tn_spy_live_objects");
    *(void **)&spy.arm = dlsym(library, "tn_spy_fail");
    *(void **)&spy.fired = dlsym(library, "tn_spy_fired");
    return spy.live_objects != NULL && spy.arm != NULL && spy.fired != NULL;
}

uint64_t driver_live_objects(void) {
    return test_device_live_objects() + (spy.live_objects != NULL ? spy.live_objects() : 0);
}

bool driver_can_fail(void) {
    return spy.arm != NULL || fixture_device_is("test");
}

void driver_arm(uint64_t nth_call, bool persistent) {
    if (spy.arm != NULL) {
        spy.arm(nth_call, persistent);
    } else {
        faults_arm(FAULT_TEST_DEVICE, nth_call, persistent);
    }
}

bool driver_disarm(void) {
    if (spy.arm == NULL) {
        return faults_disarm(FAULT_TEST_DEVICE);
    }
    bool fired = spy.fired();
    spy.arm(0, false);
    return fired;
}

tn_point mark_queue(tn_queue *queue) {
    tn_point point;
    assert_ok(tn_queue_mark(queue, &point));
    return point;
}

bool is_complete(tn_point point) {
    bool complete = false;
    assert_ok(tn_point_poll(point, &complete));
    return complete;
}

bool passes_in_child(bool (*check)(void *context), void *context) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(CHILD_LIMIT_SECONDS);
        /* cmocka's handlers would carry on with the next test in here. */
        (void)signal(SIGSEGV, SIG_DFL);
        (void)signal(SIGBUS, SIG_DFL);
        _exit(check(context) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status == 0;
}

hold *hold_queue(tn_queue *queue) {
    tn_device *device = NULL;
    tn_queue *holder = NULL;
    assert_ok(test_device_open(NULL, &device));
    assert_ok(tn_queue_create(device, &holder));
    tn_device_release(device);
    test_queue_set_paused(holder, true);
    assert_ok(tn_queue_wait_point(queue, mark_queue(holder)));
    for (size_t i = 0; i < MOST_HOLDS; i++) {
        tn_queue *none = NULL;
        if (atomic_compare_exchange_strong(&holds[i].queue, &none, holder)) {
            return &holds[i];
        }
    }
    fail_msg("more than %d holds", MOST_HOLDS);
    abort();
}

void hold_lift(hold *held) {
    tn_queue *holder = atomic_exchange(&held->queue, NULL);
    if (holder != NULL) {
        test_queue_set_paused(holder, false);
        tn_queue_release(holder);
    }
}

void hold_fail(hold *held) {
    test_queue_fail(atomic_load(&held->queue));
    hold_lift(held);
}

tn_pool *fixture_create_pool(const fixture *f, tn_pool_options options) {
    options.struct_size = sizeof options;
    options.policy = f->policy;
    tn_pool *pool = NULL;
    assert_ok(tn_pool_create(f->device, &options, &pool));
    return pool;
}

tn_queue *fixture_create_queue(const fixture *f) {
    tn_queue *queue = NULL;
    assert_ok(tn_queue_create(f->device, &queue));
    return queue;
}

tn_pool_stats fixture_stats(tn_pool *pool) {
    tn_spinlock_lock(&pool->space.lock);
    tn_pool_check(pool);
    tn_spinlock_unlock(&pool->space.lock);
    tn_pool_stats stats = {.struct_size = sizeof stats};
    assert_ok(tn_pool_get_stats(pool, &stats));
    uint64_t parts[] = {stats.live_bytes, stats.waiting_bytes, stats.cached_bytes,
                        stats.stranded_bytes};
    uint64_t sum = 0;
    for (size_t i = 0; i < TN_COUNT_OF(parts); i++) {
        assert_true(parts[i] <= stats.held_bytes); /* A part that wrapped would still add up. */
        sum += parts[i];
    }
    assert_int_equal(sum, stats.held_bytes);
    assert_true(stats.peak_held_bytes >= stats.held_bytes);
    assert_true(stats.peak_live_bytes >= stats.live_bytes);
    return stats;
}

int fixture_setup(void **state) {
    objects_before = driver_live_objects();
    threads_before = faults_live_threads();
    current = (fixture){.policy = current_policy};
    assert_ok(fixture_open_device(&current.device));
    assert_ok(tn_device_open("host", &current.host));
    assert_ok(tn_pool_create(current.host, NULL, &current.host_pool));
    current.pool = fixture_create_pool(&current, (tn_pool_options){0});
    current.queue = fixture_create_queue(&current);
    *state = &current;
    return 0;
}

int fixture_teardown(void **state) {
    fixture *f = *state;
    driver_disarm();
    for (int kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        faults_disarm((fault_kind)kind);
    }
    for (size_t i = 0; i < MOST_HOLDS; i++) {
        hold_lift(&holds[i]);
    }
    tn_queue_release(f->queue);
    tn_pool_release(f->pool);
    tn_pool_release(f->host_pool);
    tn_device_release(f->device);
    tn_device_release(f->host);
    *f = (fixture){0};
    tn_collect();
    assert_int_equal(test_device_take_violations(), 0);
    assert_int_equal(driver_live_objects(), objects_before);
    assert_int_equal(faults_live_threads(), threads_before);
    return 0;
}

int fixture_run_tests(const struct CMUnitTest *tests, size_t count, tn_pool_policy last_policy) {
    static const char *const policy_names[] = {"default", "naive", "exact", "rounded"};
    tn_device *device = NULL;
    if (fixture_open_device(&device) != TN_OK) {
        print_error("cannot open %s: %s\n", device_name(), tn_status_message());
        return EXIT_FAILURE;
    }
    tn_device_release(device);
    if (!find_spy()) {
        print_error("the driver did not load the spy named in TENURE_TEST_SPY\n");
        return EXIT_FAILURE;
    }
    cmocka_set_test_filter(getenv("TENURE_TEST_FILTER"));
    int failures = 0;
    for (unsigned policy = 0; policy <= last_policy && policy < TN_COUNT_OF(policy_names);
         policy++) {
        char group[96];
        (void)snprintf(group, sizeof group, "%s, %s policy", device_name(), policy_names[policy]);
        current_policy = (tn_pool_policy)policy;
        failures += _cmocka_run_group_tests(group, tests, count, NULL, NULL);
    }
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
