#include "memory/check/fault.h"

#include <errno.h>

#include "base/os/fault.h"
#include "base/os/platform.h"
#include "memory/check/arenas.h"
#include "memory/check/damage.h"

typedef struct fault {
    const void *address;
    tn_fault_site site;
    const tn_stack_trace *trace; /* NULL if there was no room to capture it. */
} fault;

static tn_sigaction system_sigaction;
static struct sigaction program_action;

static const tn_stack_trace *capture(tn_fault_site site) {
    /* Like a return address, this lies past the start of the instruction. */
    return tn_stack_trace_capture_from(site.instruction + (site.instruction != 0));
}

static void report(void *argument) {
    /* A handler that returns makes the same fault come again. */
    static _Thread_local const void *last_address;
    static _Thread_local const tn_stack_trace *last_trace;
    const fault *found = argument;
    /* From another stack, this finds only the instruction and Python's frames. */
    const tn_stack_trace *trace = found->trace != NULL ? found->trace : capture(found->site);
    if (found->address != last_address || trace != last_trace) {
        last_address = found->address;
        last_trace = trace;
        tn_damage_explain_fault(found->address, found->site.access, trace);
    }
}

static void explain(const void *address, const void *context) {
    fault found = {address, tn_os_find_fault_site(context), NULL};
    if (tn_os_has_room_to_unwind()) {
        found.trace = capture(found.site);
    }
    tn_os_call_with_room(report, &found);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool was_sent = TN_OS_TELLS_SENT_SIGNALS && info->si_code <= 0;
    bool is_checked = !was_sent && tn_arenas_contain(info->si_addr);
    if (is_checked) {
        explain(info->si_addr, context);
    }
    errno = saved_errno;
    struct sigaction action = program_action;
    if (action.sa_handler == SIG_IGN && was_sent) {
        return;
    }
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        /* The instruction runs again, so that a core dump or a debugger shows the real fault. */
        system_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (was_sent || (!TN_OS_TELLS_SENT_SIGNALS && !is_checked)) {
            raise(number);
        }
        return;
    }
    if ((action.sa_flags & SA_RESETHAND) != 0) {
        program_action.sa_handler = SIG_DFL;
    }
    if ((action.sa_flags & SA_SIGINFO) != 0) {
        action.sa_sigaction(number, info, context);
    } else {
        action.sa_handler(number);
    }
}

int tn_fault_exchange(const struct sigaction *action, struct sigaction *out_old) {
    struct sigaction old = program_action;
    if (action != NULL) {
        struct sigaction ours = *action;
        ours.sa_sigaction = on_fault;
        ours.sa_flags = (int)(((unsigned)action->sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
        program_action = *action;
        if (system_sigaction(TN_OS_GUARD_SIGNAL, &ours, NULL) != 0) {
            program_action = old;
            return -1;
        }
    }
    if (out_old != NULL) {
        *out_old = old;
    }
    return 0;
}

bool tn_fault_watch(tn_sigaction set_action) {
    system_sigaction = set_action;
    struct sigaction current;
    return set_action(TN_OS_GUARD_SIGNAL, NULL, &current) == 0 &&
           (current.sa_sigaction == on_fault || tn_fault_exchange(&current, NULL) == 0);
}
