#include "memory/check/switch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/os/os.h"
#include "base/sized.h"
#include "base/stacks/python.h"
#include "memory/check/damage.h"
#include "memory/check/fault.h"
#include "memory/check/finding.h"
#include "memory/check/watch.h"

void (*tn_check_find_owners)(void);

static bool lists_at_exit;

static void lock_for_fork(void) {
    tn_mutex_lock(&tn_watched.lock);
    tn_guard_lock();
}

static void unlock_after_fork(void) {
    tn_guard_unlock();
    tn_mutex_unlock(&tn_watched.lock);
}

static void install(void) {
    (void)tn_python_find(NULL);
    tn_check.poisons_new_blocks = true;
    tn_check.is_on = tn_os_watch_forks() &&
                     pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork) == 0 &&
                     tn_fault_watch(sigaction);
}

tn_status tn_check_turn_on(const tn_check_options *options) {
    tn_check_options ours;
    TN_TRY(tn_sized_read("tn_check_options", options, &ours, sizeof ours));
    if (ours.slack_bytes > TN_CHECK_MOST_SLACK_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT, "tn_check_options.slack_bytes is %" PRIu64 ", over %d",
                       ours.slack_bytes, TN_CHECK_MOST_SLACK_BYTES);
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    if (!tn_check_is_on()) {
        return tn_fail(TN_OUT_OF_MEMORY, "the system refused checked mode's handlers");
    }
    tn_findings_send_to(ours.on_finding, ours.context);
    tn_check.slack_bytes = ours.slack_bytes != 0
                               ? ours.slack_bytes
                               : tn_check_read_slack(tn_os_get_variable(TN_CHECK_SLACK_VARIABLE));
    return TN_OK;
}

static void read_environment(void) {
    lists_at_exit = tn_check_read_switch(tn_os_get_variable(TN_CHECK_VARIABLE)) &&
                    (tn_check_is_on() || tn_check_turn_on(NULL) == TN_OK);
}

void tn_check_consult_environment(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

uint64_t tn_check_report_open(void) {
    tn_guard_sweep();
    tn_damage_report();
    if (tn_check_find_owners != NULL) {
        tn_mutex_lock(&tn_watched.lock);
        tn_check_find_owners();
        tn_mutex_unlock(&tn_watched.lock);
    }
    return tn_ledger_list(&tn_watched, tn_watch_nouns, "left open");
}

/* The lowest priority runs last, after a statically linked program's own destructors. A callback
 * may be gone by now. */
__attribute__((destructor(101))) static void list_at_exit(void) {
    if (lists_at_exit) {
        tn_findings_send_to(NULL, NULL);
        tn_check_report_open();
    }
}
