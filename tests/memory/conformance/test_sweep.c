/* A small program runs again and again with its first call failed, then its second, until it runs
 * out of calls to fail. Each time it must give right bytes or a status, and leave nothing behind. A
 * step that fails once must work when it is repeated, unless its queue has failed. */
#include <inttypes.h>

#include "buffers.h"
#include "runtime/tensor/buffer/handle.h"

enum {
    SMALL_BYTES = 5000,
    VALUE = 7
};

typedef struct program {
    tn_pool_policy policy;
    /* Holds the work back until it is all queued, so that every run makes the same calls. */
    tn_queue *starter;
    tn_point start;
    tn_device *device;
    tn_device *host;
    tn_pool *pool;
    tn_pool *host_pool;
    tn_queue *queues[3]; /* The last is the host's. */
    tn_buffer *buffers[6];
    tn_point point;
    int lent;
    int returned;
} program;

static tn_status release_buffer(program *p, size_t index) {
    tn_buffer_release(p->buffers[index]);
    p->buffers[index] = NULL;
    return TN_OK;
}

static tn_status start_work(program *p) {
    test_queue_advance(p->starter, p->start);
    return TN_OK;
}

static void count_return(void *context) {
    ((program *)context)->returned++;
}

static tn_status borrow(program *p) {
    static uint8_t bytes[SMALL_BYTES];
    p->lent++;
    return tn_buffer_borrow(p->host, bytes, sizeof bytes, 0, count_return, p, &p->buffers[4]);
}

static tn_status fill(program *p, size_t queue, size_t to) {
    const uint8_t value = VALUE;
    TN_TRY(tn_queue_wait_point(p->queues[queue], p->point));
    tn_point point;
    TN_TRY(tn_buffer_fill(p->queues[queue], p->buffers[to], 0, SMALL_BYTES, &value, 1, &point));
    p->point = point;
    return TN_OK;
}

static tn_status copy(program *p, size_t queue, size_t to, size_t from) {
    TN_TRY(tn_queue_wait_point(p->queues[queue], p->point));
    tn_point point;
    TN_TRY(tn_buffer_copy(p->queues[queue], p->buffers[to], 0, p->buffers[from], 0, SMALL_BYTES,
                          &point));
    p->point = point;
    return TN_OK;
}

enum {
    STEPS = 30
};

/* The work of failed queues is not ordered, so a buffer changes queue only after a wait here. */
static tn_status take_step(program *p, int step) {
    tn_pool_options options = {
        .struct_size = sizeof options, .policy = p->policy, .idle_ms = 60000};
    uint64_t unit_bytes = p->policy == TN_POLICY_DEFAULT ? 2 * TN_MIB : SMALL_BYTES;
    // clang-format off
    switch (step) {
    case 0: return fixture_open_device(&p->device);
    case 1: return tn_device_open("host", &p->host);
    case 2: return tn_pool_create(p->device, &options, &p->pool);
    case 3: return tn_pool_create(p->host, NULL, &p->host_pool);
    case 4: return tn_queue_create(p->device, &p->queues[0]);
    case 5: return tn_queue_create(p->device, &p->queues[1]);
    case 6: return tn_queue_create(p->host, &p->queues[2]);
    /* A hole too small for the next request, so that its pages move. */
    case 7: return try_buffer(p->pool, 2 * unit_bytes, NULL, &p->buffers[1]);
    case 8: return try_buffer(p->pool, SMALL_BYTES, p->queues[0], &p->buffers[0]);
    case 9: return release_buffer(p, 1);
    case 10: return try_buffer(p->pool, 3 * unit_bytes, NULL, &p->buffers[1]);
    case 11: return try_buffer(p->host_pool, SMALL_BYTES, NULL, &p->buffers[2]);
    case 12: return borrow(p);
    case 13: return try_buffer(p->pool, SMALL_BYTES, NULL, &p->buffers[5]);
    case 14: return tn_queue_wait_point(p->queues[0], p->start);
    case 15: return fill(p, 0, 0);
    case 16: return copy(p, 0, 1, 0);
    case 17: return release_buffer(p, 0);
    case 18: return try_buffer(p->pool, SMALL_BYTES, p->queues[0], &p->buffers[3]);
    case 19: return fill(p, 1, 5);
    case 20: return copy(p, 2, 2, 4);
    case 21: return release_buffer(p, 4);
    case 22: return start_work(p);
    case 23: return tn_point_wait(p->point, TN_WAIT_FOREVER);
    case 24: return copy(p, 2, 2, 1);
    case 25: return release_buffer(p, 1);
    case 26: return tn_point_wait(p->point, TN_WAIT_FOREVER);
    case 27: return copy(p, 0, 3, 2);
    case 28: return check_filled(p->queues[0], p->buffers[3], VALUE);
    default: return tn_pool_trim(p->pool, 0, NULL);
    }
    // clang-format on
}

static void release_all(program *p) {
    start_work(p);
    tn_device_release(p->device);
    tn_device_release(p->host);
    tn_pool_release(p->pool);
    tn_pool_release(p->host_pool);
    for (size_t i = 0; i < TN_COUNT_OF(p->buffers); i++) {
        tn_buffer_release(p->buffers[i]);
    }
    for (size_t i = 0; i < TN_COUNT_OF(p->queues); i++) {
        tn_queue_release(p->queues[i]);
    }
    tn_handles_flush();
}

/* Returns what is wrong, or NULL. */
static const char *run_program(program p, bool retry, tn_status *out_status) {
    const char *problem = NULL;
    tn_status status = TN_OK;
    for (int step = 0; step < STEPS && status == TN_OK; step++) {
        tn_status_set_message("%s", "");
        status = take_step(&p, step);
        if (status == TN_IO_ERROR) {
            problem = "wrong bytes";
        } else if (status != TN_OK && tn_status_message()[0] == '\0') {
            problem = "a failure with no message";
        } else if (status != TN_OK && retry) {
            status = take_step(&p, step);
            problem = status == TN_OK || status == TN_DEVICE_LOST ? problem : "a retry failed";
        }
        if (p.pool != NULL) {
            fixture_stats(p.pool);
        }
    }
    release_all(&p);
    *out_status = status;
    return p.returned == p.lent ? problem : "borrowed memory was not returned once";
}

static program prepare_program(const fixture *f, tn_queue *starter) {
    return (program){.policy = f->policy, .starter = starter, .start = mark_queue(starter)};
}

typedef struct holdings {
    int64_t allocations;
    int64_t mapped_bytes;
    int64_t refused_moves;
    int64_t threads;
    uint64_t driver_objects;
} holdings;

static holdings count_holdings(void) {
    return (holdings){faults_live_allocations(), faults_mapped_bytes(), faults_refused_moves(),
                      faults_live_threads(), driver_live_objects()};
}

static const char *find_leak(holdings before) {
    holdings now = count_holdings();
    if (now.allocations != before.allocations) {
        return "leaked memory";
    }
    /* After a failed move the target may be another thread's, so its reservation stays mapped. */
    if (now.mapped_bytes != before.mapped_bytes && now.refused_moves == before.refused_moves) {
        return "leaked mappings";
    }
    if (now.threads != before.threads) {
        return "leaked threads";
    }
    return now.driver_objects != before.driver_objects ? "leaked driver objects" : NULL;
}

/* Returns whether there was such a call. */
static bool fail_one_call(program p, fault_kind kind, uint64_t call, bool persistent) {
    holdings before = count_holdings();
    if (kind == FAULT_TEST_DEVICE) {
        driver_arm(call, persistent);
    } else {
        faults_arm(kind, call, persistent);
    }
    tn_status status = TN_OK;
    const char *problem = run_program(p, !persistent, &status);
    bool fired = kind == FAULT_TEST_DEVICE ? driver_disarm() : faults_disarm(kind);
    problem = problem != NULL ? problem : find_leak(before);
    if (problem != NULL || (!fired && status != TN_OK)) {
        fail_msg("failing call %" PRIu64 " %s: %s (%s: %s)", call, persistent ? "for good" : "once",
                 problem != NULL ? problem : "a failure with no fault", tn_status_name(status),
                 tn_status_message());
    }
    return fired;
}

static void sweep(const fixture *f, fault_kind kind) {
    tn_status status = TN_OK;
    tn_device *device = NULL;
    tn_queue *starter = NULL;
    assert_ok(test_device_open(NULL, &device));
    assert_ok(tn_queue_create(device, &starter));
    tn_device_release(device);
    test_queue_set_paused(starter, true);
    /* Fills whatever is filled only once. */
    assert_null(run_program(prepare_program(f, starter), false, &status));
    assert_ok(status);
    for (int persistent = 0; persistent < 2; persistent++) {
        uint64_t call = 1;
        while (fail_one_call(prepare_program(f, starter), kind, call, persistent)) {
            call++;
        }
        print_message("failed each of %" PRIu64 " calls\n", call - 1);
        assert_true(call > 1);
    }
    tn_queue_release(starter);
}

static void any_allocation_may_fail(void **state) {
    sweep(*state, FAULT_MALLOC);
}

static void any_system_call_may_fail(void **state) {
    sweep(*state, FAULT_SYSTEM);
}

static void any_driver_call_may_fail(void **state) {
    if (!driver_can_fail()) {
        skip_because("this device has no driver that can be told to fail");
    }
    sweep(*state, FAULT_TEST_DEVICE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(any_allocation_may_fail),
        fixture_test(any_system_call_may_fail),
        fixture_test(any_driver_call_may_fail),
    };
    /* A policy's failures do not depend on the driver, and a driver has hundreds of calls. */
    bool has_driver = !fixture_device_is("host") && !fixture_device_is("test");
    return has_driver ? fixture_run(tests) : fixture_run_on_every_policy(tests);
}
