#include "agent/hooks/checked.h"

#include <stdlib.h>
#include <string.h>

#include "agent/events/recorder.h"
#include "agent/hooks/request.h"
#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "memory/check/damage.h"
#include "memory/check/fault.h"
#include "memory/check/finding.h"

static void *_Atomic next_sigaction;
static void *_Atomic next_signal;
static void *_Atomic next_sysv_signal;

int system_sigaction(int number, const struct sigaction *action,
                     struct sigaction *out_old) __asm__("__sigaction");

/* Signal handlers call these, where looking a symbol up is not safe. */
__attribute__((constructor)) static void look_up_early(void) {
    tn_next_function(&next_sigaction, "sigaction");
    tn_next_function(&next_signal, "signal");
    tn_next_function(&next_sysv_signal, "__sysv_signal");
}

static int call_next_sigaction(int number, const struct sigaction *action,
                               struct sigaction *out_old) {
    return next_sigaction == NULL
               ? system_sigaction(number, action, out_old)
               : TN_CALL_NEXT(next_sigaction, sigaction, number, action, out_old);
}

/* A child of vfork shares our memory, but has handlers of its own. */
static bool keeps_handler_first(int number) {
    return number == SIGSEGV && tn_check_is_on() && tn_state_is_own_process();
}

TN_INTERPOSE int sigaction(int number, const struct sigaction *action, struct sigaction *out_old) {
    /* Python gives up this signal before its last collection of garbage, which frees no block for
     * a long while and would pass for a program that has stopped growing. */
    if (number == SIGINT) {
        tn_recorder_look_for_teardown();
    }
    return keeps_handler_first(number) ? tn_fault_exchange(action, out_old)
                                       : call_next_sigaction(number, action, out_old);
}

static sighandler_t exchange_handler(sighandler_t handler, unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    struct sigaction old;
    return tn_fault_exchange(&action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

TN_INTERPOSE sighandler_t signal(int number, sighandler_t handler) {
    return keeps_handler_first(number) && handler != SIG_ERR
               ? exchange_handler(handler, SA_RESTART)
               : TN_CALL_NEXT(next_signal, signal, number, handler);
}

/* What signal is in a program that was built as strict ISO C. */
TN_INTERPOSE sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return keeps_handler_first(number) && handler != SIG_ERR
               ? exchange_handler(handler, SA_RESETHAND | SA_NODEFER)
               : TN_CALL_NEXT(next_sysv_signal, __sysv_signal, number, handler);
}

static void say_lines(void *unused, const char *text) {
    (void)unused;
    for (const char *at = text; *at != '\0'; at = strchr(at, '\n') + 1) {
        tn_say("%.*s", (int)strcspn(at, "\n"), at);
    }
}

void tn_checked_start(void) {
    const char *text = tn_state_variable(TN_CHECK_VARIABLE);
    if (text == NULL) {
        return;
    }
    tn_findings_send_to(say_lines, NULL);
    if (tn_check_read_switch(text) && tn_fault_watch(call_next_sigaction)) {
        tn_check.slack_bytes = tn_check_read_slack(tn_state_variable(TN_CHECK_SLACK_VARIABLE));
        tn_check.on_damage = abort;
        tn_check.is_on = true;
        tn_hook_alignment_mask = 0;
    }
}

/* A block that is never freed has had its margins compared by nobody. A signal handler that calls
 * exit may have interrupted the guard itself. */
__attribute__((destructor)) static void sweep_at_exit(void) {
    if (tn_check_is_on() && !tn_heap_is_interrupted() && !tn_heap_is_forking()) {
        tn_guard_sweep();
        tn_damage_report();
    }
}
