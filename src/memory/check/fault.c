#include "memory/check/fault.h"

#include <errno.h>
#include <ucontext.h>

#include "base/os/os.h"
#include "memory/check/arenas.h"
#include "memory/check/damage.h"

enum {
    ROOMY_STACK_BYTES = 32 * 1024,
    OWN_STACK_BYTES = 256 * 1024
};

typedef struct fault {
    const void *address;
    const char *access;
    const tn_stack_trace *trace;
    ucontext_t handler;
    ucontext_t reporter;
} fault;

static tn_sigaction system_sigaction;
static struct sigaction program_action;

/* Like a return address, the result lies past the start of the instruction. */
static uintptr_t find_instruction(const ucontext_t *context, const char **out_access) {
#if defined(__x86_64__)
    *out_access = (context->uc_mcontext.gregs[REG_ERR] & 2) != 0 ? "write" : "read";
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP] + 1;
#elif defined(__aarch64__)
    *out_access = "access";
    return context->uc_mcontext.pc + 1;
#else
    (void)context;
    *out_access = "access";
    return 0;
#endif
}

/* makecontext passes only ints. */
static void explain_halves(unsigned high, unsigned low) {
    const fault *found = (const fault *)(uintptr_t)((uint64_t)high << 32 | low);
    tn_damage_explain_fault(found->address, found->access, found->trace);
}

/* A signal stack may be too small to format text and start a child on. */
static bool explain_on_own_stack(const void *address, const char *access,
                                 const tn_stack_trace *trace) {
    fault *found = tn_os_table_allocate(sizeof *found + OWN_STACK_BYTES);
    bool switched = found != NULL && getcontext(&found->reporter) == 0;
    if (switched) {
        found->address = address;
        found->access = access;
        found->trace = trace;
        found->reporter.uc_stack = (stack_t){.ss_sp = found + 1, .ss_size = OWN_STACK_BYTES};
        found->reporter.uc_link = &found->handler;
        /* Another signal would be put on the signal stack as if that were free. */
        sigfillset(&found->reporter.uc_sigmask);
        makecontext(&found->reporter, (void (*)(void))explain_halves, 2,
                    (unsigned)((uint64_t)(uintptr_t)found >> 32), (unsigned)(uintptr_t)found);
        switched = swapcontext(&found->handler, &found->reporter) == 0;
    }
    tn_os_table_free(found, sizeof *found + OWN_STACK_BYTES);
    return switched;
}

static void explain(const void *address, const ucontext_t *context) {
    /* A handler that returns makes the same fault come again. */
    static _Thread_local const void *last_address;
    static _Thread_local const tn_stack_trace *last_trace;
    const char *access = NULL;
    const tn_stack_trace *trace = tn_stack_trace_capture_from(find_instruction(context, &access));
    if (address == last_address && trace == last_trace) {
        return;
    }
    last_address = address;
    last_trace = trace;
    stack_t stack;
    bool is_cramped = sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0 &&
                      stack.ss_size < ROOMY_STACK_BYTES;
    if (!is_cramped || !explain_on_own_stack(address, access, trace)) {
        tn_damage_explain_fault(address, access, trace);
    }
}

static void on_fault(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool was_sent = info->si_code <= 0;
    if (!was_sent && tn_arenas_contain(info->si_addr)) {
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
        if (was_sent) {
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
        if (system_sigaction(SIGSEGV, &ours, NULL) != 0) {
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
    return set_action(SIGSEGV, NULL, &current) == 0 &&
           (current.sa_sigaction == on_fault || tn_fault_exchange(&current, NULL) == 0);
}
