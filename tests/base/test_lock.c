/* The spinlock's bias: it is granted, withdrawn, and never lets two threads in. */
#include "support/test.h"

#include <pthread.h>

#include "base/os/lock.h"
#include "base/os/os.h"

enum {
    VISIT_COUNT = 100
};

static tn_spinlock lock;
static volatile uint64_t counter;
static atomic_bool visits_are_done;

static void count(void) {
    tn_spinlock_lock(&lock);
    counter = counter + 1;
    tn_spinlock_unlock(&lock);
}

static void *visit_while_biased(void *unused) {
    for (int visit = 0; visit < VISIT_COUNT; visit++) {
        while (atomic_load(&lock.biased_to) == NULL) {
            tn_os_sleep_ns(10000);
        }
        count();
    }
    atomic_store(&visits_are_done, true);
    return unused;
}

static void allow_bias_or_skip(tn_spinlock *biased) {
    tn_spinlock_allow_bias(biased);
    if (!biased->allows_bias) {
        print_message("skipped: the kernel has no membarrier\n");
        skip();
    }
}

static void no_update_is_lost_when_the_bias_is_withdrawn(void **state) {
    (void)state;
    allow_bias_or_skip(&lock);
    pthread_t visitor;
    assert_int_equal(pthread_create(&visitor, NULL, visit_while_biased, NULL), 0);
    uint64_t own_count = 0;
    for (; !atomic_load(&visits_are_done); own_count++) {
        count();
    }
    pthread_join(visitor, NULL);
    assert_int_equal(counter, own_count + VISIT_COUNT);
}

static void a_try_fails_while_the_owner_is_inside_by_its_bias(void **state) {
    (void)state;
    tn_spinlock own = {0};
    allow_bias_or_skip(&own);
    for (tn_spinlock_lock(&own); !own.entered_by_bias; tn_spinlock_lock(&own)) {
        tn_spinlock_unlock(&own);
    }
    assert_false(tn_spinlock_try(&own));
    assert_false(tn_spinlock_try(&own));
    tn_spinlock_unlock(&own);
    assert_true(tn_spinlock_try(&own));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_update_is_lost_when_the_bias_is_withdrawn),
        cmocka_unit_test(a_try_fails_while_the_owner_is_inside_by_its_bias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
