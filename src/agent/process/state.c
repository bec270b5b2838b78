#include "agent/process/state.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/hooks/checked.h"
#include "agent/hooks/direct_entries.h"
#include "agent/hooks/summary.h"
#include "agent/process/next.h"
#include "agent/process/say.h"
#include "formats/live/heap_address.h"
#include "memory/heap/budget.h"
#include "memory/heap/fork.h"
#include "memory/heap/small/glibc.h"

tn_process_state tn_state;
_Thread_local volatile unsigned tn_thread_doing;

__attribute__((used)) static volatile tn_beacon beacon = TN_BEACON(&tn_state.heap.pool);

/* AddressSanitizer refuses to start behind another preloaded library unless it is told this. */
TN_INTERPOSE const char *tn_asan_options(void) __asm__("__asan_default_options");
const char *tn_asan_options(void) {
    return "verify_asan_link_order=0";
}

void tn_asan_start(void) __asm__("__asan_init") __attribute__((weak, visibility("default")));

/* A program may define its own getenv, as bash does, which need not work this early. */
const char *tn_state_variable(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return (*entry)[length + 1] == '\0' ? NULL : *entry + length + 1;
        }
    }
    return NULL;
}

static void read_settings(tn_settings *settings) {
    static const char *const variables[] = {TN_LIMIT_VARIABLE, TN_KEEP_VARIABLE,
                                            TN_HUGE_PAGES_VARIABLE, TN_QUIET_VARIABLE};
    *settings = TN_DEFAULT_SETTINGS;
    for (size_t i = 0; i < TN_COUNT_OF(variables); i++) {
        const char *text = tn_state_variable(variables[i]);
        if (text != NULL && tn_settings_apply(settings, variables[i], text) != TN_OK) {
            tn_say("ignoring %s='%.64s': %s", variables[i], text, tn_status_message());
        }
    }
}

bool tn_state_is_own_process(void) {
    return tn_state.process_id == getpid();
}

static void on_tick(bool is_last) {
    if (tn_state.settings.limit_is_auto) {
        tn_budget_relieve();
    }
    tn_small_heap_tick(is_last);
    tn_recorder_note_pool();
}

/* Returns why the heap stays off, or NULL. */
static const char *start_heap(void) {
    const tn_settings *settings = &tn_state.settings;
    tn_heap_options options = {
        .limit_bytes = settings->limit_bytes,
        .keep_ms = settings->keep_ms,
        .keep_adapts = settings->keep_adapts,
        .no_huge_pages = !settings->huge_pages,
        .on_tick = on_tick,
    };
    if (tn_asan_start != NULL) {
        return "it is built with AddressSanitizer, which has to see every allocation";
    }
    tn_checked_start();
    if (tn_heap_initialize(&tn_state.heap, &options) != TN_OK || !tn_fork_watch()) {
        return "there was no memory for the pool's tables";
    }
    tn_direct_entries_redirect();
    return NULL;
}

void tn_state_start(void) {
    tn_phase expected = TN_PHASE_NEW;
    if (environ == NULL ||
        !atomic_compare_exchange_strong(&tn_state.phase, &expected, TN_PHASE_STARTING)) {
        return;
    }
    int saved_errno = errno;
    tn_state.process_id = getpid();
    beacon.is_lit = true;
    tn_next_resolve();
    tn_say_initialize();
    read_settings(&tn_state.settings);
    tn_budget_initialize();
    tn_state.off_reason = start_heap();
    atomic_store(&tn_state.phase, tn_state.off_reason != NULL ? TN_PHASE_OFF
                                  : tn_recorder_start()       ? TN_PHASE_WATCHED
                                                              : TN_PHASE_ON);
    errno = saved_errno;
}

__attribute__((constructor)) static void start_process(void) {
    int saved_errno = errno;
    tn_state_start();
    /* The next allocator may have added its fork handlers since the heap started, or do so on its
     * first use. Ours have to be added later, to run earlier: they wait for threads that allocate.
     */
    tn_next.free(tn_next.malloc(1));
    if (tn_state_is_on()) {
        (void)tn_fork_watch();
    }
    tn_summary_initialize();
    tn_recorder_finish_starting();
    errno = saved_errno;
}
