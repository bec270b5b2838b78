/* Starting the heap and the recorder, at the first large request or when the library is loaded. */
#include <errno.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/hooks/checked.h"
#include "agent/hooks/cpython.h"
#include "agent/hooks/direct_entries.h"
#include "agent/hooks/libraries/ort.h"
#include "agent/hooks/libraries/variables.h"
#include "agent/hooks/recorded/python_objects.h"
#include "agent/hooks/request.h"
#include "agent/hooks/sampled.h"
#include "agent/hooks/summary.h"
#include "agent/hooks/system/privileges.h"
#include "agent/hooks/system/shared_run.h"
#include "agent/process/companions.h"
#include "agent/process/next.h"
#include "agent/process/publisher.h"
#include "agent/process/say.h"
#include "agent/process/sharing.h"
#include "agent/process/state.h"
#include "agent/snapshot/why.h"
#include "memory/check/mode.h"

/* AddressSanitizer refuses to start behind another preloaded library unless it is told this. */
TN_INTERPOSE const char *tn_asan_options(void) __asm__("__asan_default_options");
const char *tn_asan_options(void) {
    return "verify_asan_link_order=0";
}

void tn_asan_start(void) __asm__("__asan_init") __attribute__((weak, visibility("default")));

/* Says whether it has complained. */
static bool read_settings(tn_settings *settings, bool may_complain) {
    static const char *const variables[] = {
        TN_LIMIT_VARIABLE, TN_KEEP_VARIABLE, TN_HUGE_PAGES_VARIABLE, TN_QUIET_VARIABLE,
        TN_SMALL_VARIABLE, TN_WHY_VARIABLE,  TN_SHARE_VARIABLE};
    *settings = TN_DEFAULT_SETTINGS;
    bool has_complained = false;
    for (size_t i = 0; i < TN_COUNT_OF(variables); i++) {
        const char *text = tn_state_variable(variables[i]);
        if (text != NULL && tn_settings_apply(settings, variables[i], text) != TN_OK &&
            may_complain) {
            tn_say("ignoring %s='%.64s': %s", variables[i], text, tn_status_message());
            has_complained = true;
        }
    }
    return has_complained;
}

/* Handlers run in reverse before a fork. A library's may wait for a thread that allocates, so ours
 * are registered first, and lock the heap last, as glibc does its own. */
static bool watch_forks(void) {
    static atomic_bool has_begun;
    return atomic_exchange(&has_begun, true) || tn_heap_watch_forks(true);
}

typedef void (*fork_handler)(void);
TN_INTERPOSE int tn_register_atfork(fork_handler before, fork_handler in_parent,
                                    fork_handler in_child,
                                    void *library) __asm__("__register_atfork");
int tn_register_atfork(fork_handler before, fork_handler in_parent, fork_handler in_child,
                       void *library) {
    static void *_Atomic cache;
    __typeof__(&tn_register_atfork) next = tn_next_function(&cache, "__register_atfork");
    return watch_forks() ? next(before, in_parent, in_child, library) : ENOMEM;
}

/* The child of a fork that interrupted the heap cannot use it. */
static void note_fork(void) {
    if (!tn_heap_is_interrupted()) {
        tn_state.process_id = getpid();
        tn_publisher_start(true);
    }
}

/* Returns why the heap stays off, or NULL. */
static const char *start_heap(void) {
    const tn_settings *settings = &tn_state.settings;
    tn_heap_options options = {
        .large = {settings->limit_bytes, settings->keep_ms, settings->keep_adapts,
                  !settings->huge_pages},
        .follows_cgroup = settings->limit_is_auto,
        .cgroup_folder = tn_state_variable(TN_CGROUP_VARIABLE),
    };
    if (tn_asan_start != NULL) {
        return "it is built with AddressSanitizer, which has to see every allocation";
    }
    tn_checked_start();
    if (!watch_forks() || !tn_heap_start(&options) || pthread_atfork(NULL, NULL, note_fork) != 0) {
        return "there was no memory for the pool's tables";
    }
    tn_publisher_start(false);
    tn_direct_entries_redirect();
    tn_variables_bring_in();
    return NULL;
}

void tn_hook_start(void) {
    tn_phase expected = TN_PHASE_NEW;
    if (environ == NULL ||
        !atomic_compare_exchange_strong(&tn_state.phase, &expected, TN_PHASE_STARTING)) {
        return;
    }
    int saved_errno = errno;
    tn_state.process_id = getpid();
    tn_next_resolve();
    tn_say_initialize();
    bool is_first = tn_companions_are_due();
    bool has_complained = read_settings(&tn_state.settings, is_first);
    if (is_first && tn_asan_start == NULL) {
        tn_companions_start(has_complained);
    }
    tn_state.off_reason = start_heap();
    atomic_store(&tn_state.phase, tn_state.off_reason != NULL ? TN_PHASE_OFF
                                  : tn_recorder_start()       ? TN_PHASE_WATCHED
                                                              : TN_PHASE_ON);
    errno = saved_errno;
}

/* Small requests stay with an allocator that the user has put in, and in checked mode with glibc.
 */
static void start_small_objects(void) {
    if (tn_state.settings.small_objects && tn_next.is_glibc && !tn_check_is_on() &&
        !tn_next_is_overridden("malloc")) {
        tn_hook_alignment_mask = 0;
        tn_objects_start();
    }
    bool samples = tn_sampled_start();
    if (samples) {
        tn_python_objects_prepare();
    } else {
        tn_hook_small_below_bytes = tn_objects_below_bytes;
    }
    if (samples || tn_objects_below_bytes != 0) {
        tn_cpython_bring_in();
    }
}

__attribute__((constructor)) static void start_process(void) {
    int saved_errno = errno;
    tn_hook_start();
    /* Another allocator locks itself in a fork handler, which it may add on its first use. Ours
     * have to run before that one: they wait for threads that allocate from it. */
    tn_next.free(tn_next.malloc(1));
    if (tn_state_is_on()) {
        if (!tn_next.is_glibc) {
            (void)tn_heap_watch_forks(true);
        }
        tn_privileges_redirect();
        start_small_objects();
        tn_ort_bring_in();
        tn_sharing_start();
        tn_shared_run_watch();
    }
    tn_summary_initialize();
    tn_recorder_finish_starting();
    if (tn_state_is_on()) {
        tn_why_start();
    }
    errno = saved_errno;
}
