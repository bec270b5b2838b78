/* Which worker the soft limit signals, and when. The workers are real children that ignore the
 * signal; their figures and the clock are made up. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "support/test.h"
#include "tools/watch/soft_limit/soft_limit.h"
#include "tools/watch/soft_limit/workers.h"

enum {
    MASTER = 0,
    WORKER_COUNT = 3,
    NOBODY = -1
};

static tn_member tree[1 + WORKER_COUNT];
static tn_members members;
static tn_soft_limit limit;
static uint64_t now_ns;

static void resize(int index, uint64_t size_mib) {
    tree[index].sample.live_bytes = size_mib * TN_MIB;
    tree[index].counters.devices[0].pool.live_bytes = size_mib * TN_MIB;
}

static void fill_cgroup(void) {
    members.room = (tn_cgroup_room){.limit_bytes = 100, .free_bytes = 10};
}

static int start_tree(void **state) {
    (void)state;
    for (int i = 0; i <= WORKER_COUNT; i++) {
        pid_t pid = i == MASTER ? getpid() : fork();
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            pause();
            _exit(0);
        }
        tree[i] = (tn_member){.probe = tn_probe_make((uint32_t)pid)};
        tree[i].counters.is_forked = i != MASTER;
        tree[i].counters.devices[0].pool.limit_bytes = 1000 * TN_MIB;
        resize(i, 100);
    }
    members = (tn_members){.items = tree, .count = TN_COUNT_OF(tree)};
    members.room.limit_bytes = UINT64_MAX;
    limit = (tn_soft_limit){.share = 0.8, .signal = SIGWINCH};
    return 0;
}

static int end_tree(void **state) {
    (void)state;
    for (int i = 1; i <= WORKER_COUNT; i++) {
        kill((pid_t)tree[i].probe.pid, SIGKILL);
        waitpid((pid_t)tree[i].probe.pid, NULL, 0);
    }
    return 0;
}

/* Gives the first that is signalled in that time. */
static int pass_seconds(int count) {
    for (uint64_t before = limit.signal_count; count > 0; count--) {
        now_ns += TN_NS_PER_SECOND;
        tn_soft_limit_enforce(&limit, &members, now_ns);
        for (int i = 0; limit.signal_count != before; i++) {
            if (tree[i].course.is_signalled) {
                return i;
            }
        }
    }
    return NOBODY;
}

static void it_is_the_worker_that_grew_most_and_not_the_largest_or_the_master(void **state) {
    (void)state;
    resize(1, 300);
    pass_seconds(5);
    resize(MASTER, 700);
    resize(1, 320);
    resize(2, 150);
    assert_int_equal(pass_seconds(100), NOBODY);
    fill_cgroup();
    assert_int_equal(pass_seconds(1), 2);
}

static void a_limit_for_each_process_picks_only_one_that_is_past_it(void **state) {
    (void)state;
    resize(1, 190);
    pass_seconds(5);
    resize(1, 210);
    resize(2, 199);
    limit = (tn_soft_limit){.size_bytes = 200 * TN_MIB, .signal = SIGWINCH};
    assert_int_equal(pass_seconds(1), 1);
}

static void the_next_waits_until_the_last_has_gone_and_one_always_stays(void **state) {
    (void)state;
    pass_seconds(5);
    for (int i = 1; i <= WORKER_COUNT; i++) {
        resize(i, 900 + (uint64_t)i);
    }
    assert_int_equal(pass_seconds(1), 3);
    assert_int_equal(pass_seconds(50), NOBODY);
    members.count--;
    assert_int_equal(pass_seconds(1), 2);
    members.count--;
    assert_int_equal(pass_seconds(200), NOBODY);
    assert_true(limit.has_said_stuck);
}

static void a_worker_that_is_loading_stands_in_for_nobody(void **state) {
    (void)state;
    pass_seconds(5);
    members.count = 3;
    resize(1, 900);
    tree[2].course = (tn_course){0};
    for (uint64_t second = 0; second < 30; second++) {
        resize(2, 100 + 20 * second);
        assert_int_equal(pass_seconds(1), NOBODY);
    }
    assert_int_equal(pass_seconds(5), 1);
}

static void a_small_helper_stands_in_for_nobody(void **state) {
    (void)state;
    members.count = 3;
    resize(2, 8);
    pass_seconds(5);
    resize(1, 900);
    assert_int_equal(pass_seconds(100), NOBODY);
}

static void a_limit_below_what_fresh_workers_need_recycles_none(void **state) {
    (void)state;
    fill_cgroup();
    assert_int_equal(pass_seconds(200), NOBODY);
}

static void a_worker_that_survives_is_signalled_again_only_if_it_grows_again(void **state) {
    (void)state;
    pass_seconds(5);
    resize(1, 850);
    assert_int_equal(pass_seconds(1), 1);
    assert_int_equal(pass_seconds(200), NOBODY);
    resize(1, 900);
    assert_int_equal(pass_seconds(1), 1);
}

/* For each process, from id 1: its parent, and a letter for its command, a capital if it was
 * forked. `expected` has a w for each worker. */
static void assert_workers(const char *shape, const char *expected) {
    tn_kin kin[9];
    char found[TN_COUNT_OF(kin) + 1] = "";
    uint32_t count = (uint32_t)strlen(expected);
    for (uint32_t i = 0; i < count; i++, shape += 3) {
        kin[i] = (tn_kin){i + 1, (uint32_t)(shape[0] - '0'), shape[1] < 'a',
                          (uint64_t)(shape[1] | ' '), false};
    }
    tn_workers_mark(kin, count);
    for (uint32_t i = 0; i < count; i++) {
        found[i] = kin[i].is_worker ? 'w' : '-';
    }
    assert_string_equal(found, expected);
}

static void masters_launchers_and_helpers_are_no_workers(void **state) {
    (void)state;
    assert_workers("0s 1g 2G 2G 1t", "--ww-");         /* Under a shell, beside a tool. */
    assert_workers("0G 1G 1G", "-ww");                 /* A daemon. */
    assert_workers("0g 1G", "--");                     /* One worker. */
    assert_workers("0s 1g 1g 2G 2G 3G", "---ww-");     /* Two masters under a supervisor. */
    assert_workers("0s 1u 1u 2p 2p 3p 3p", "---wwww"); /* Two that spawn their workers. */
    assert_workers("0g 1G 1G 2t", "-ww-");             /* A worker runs a tool. */
    assert_workers("0g 1G 1G 2G 2G", "--w--");         /* A worker has a pool of its own. */
}

#define tree_test(name) cmocka_unit_test_setup_teardown(name, start_tree, end_tree)

int main(void) {
    const struct CMUnitTest tests[] = {
        tree_test(it_is_the_worker_that_grew_most_and_not_the_largest_or_the_master),
        tree_test(a_limit_for_each_process_picks_only_one_that_is_past_it),
        tree_test(the_next_waits_until_the_last_has_gone_and_one_always_stays),
        tree_test(a_worker_that_is_loading_stands_in_for_nobody),
        tree_test(a_small_helper_stands_in_for_nobody),
        tree_test(a_limit_below_what_fresh_workers_need_recycles_none),
        tree_test(a_worker_that_survives_is_signalled_again_only_if_it_grows_again),
        cmocka_unit_test(masters_launchers_and_helpers_are_no_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
