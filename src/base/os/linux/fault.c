#include "base/os/fault.h"

#include <signal.h>
#include <ucontext.h>

#include "base/os/os.h"

enum {
#ifdef __aarch64__
    UNWINDER_BYTES = 10 * 1024, /* libgcc keeps several tables of a hundred registers. */
#else
    UNWINDER_BYTES = 4 * 1024,
#endif
    ROOMY_STACK_BYTES = 32 * 1024,
    OWN_STACK_BYTES = 256 * 1024
};

typedef struct detour {
    void (*call)(void *argument);
    void *argument;
    ucontext_t handler;
    ucontext_t callee;
} detour;

#if defined(__aarch64__)
/* The kernel lists records after the registers, and one has the exception's syndrome. */
static const char *name_access(const mcontext_t *machine) {
    const uint64_t write_bit = 1 << 6;
    const unsigned char *end = machine->__reserved + sizeof machine->__reserved;
    for (const unsigned char *at = machine->__reserved; at + sizeof(struct esr_context) <= end;) {
        const struct esr_context *record = (const struct esr_context *)at;
        if (record->head.magic == ESR_MAGIC) {
            return (record->esr & write_bit) != 0 ? "write" : "read";
        }
        at = record->head.size == 0 ? end : at + record->head.size;
    }
    return "access";
}
#endif

tn_fault_site tn_os_find_fault_site(const void *context) {
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    return (tn_fault_site){(uintptr_t)machine->gregs[REG_RIP],
                           (machine->gregs[REG_ERR] & 2) != 0 ? "write" : "read"};
#elif defined(__aarch64__)
    return (tn_fault_site){machine->pc, name_access(machine)};
#else
    (void)machine;
    return (tn_fault_site){0, "access"};
#endif
}

bool tn_os_has_room_to_unwind(void) {
    stack_t stack;
    return sigaltstack(NULL, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) == 0 ||
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.ss_sp >= UNWINDER_BYTES;
}

/* makecontext passes only ints. */
static void call_by_halves(unsigned high, unsigned low) {
    const detour *way = (const detour *)(uintptr_t)((uint64_t)high << 32 | low);
    way->call(way->argument);
}

static bool call_on_own_stack(void (*call)(void *argument), void *argument) {
    detour *way = tn_os_table_allocate(sizeof *way + OWN_STACK_BYTES);
    bool switched = way != NULL && getcontext(&way->callee) == 0;
    if (switched) {
        way->call = call;
        way->argument = argument;
        way->callee.uc_stack = (stack_t){.ss_sp = way + 1, .ss_size = OWN_STACK_BYTES};
        way->callee.uc_link = &way->handler;
        /* Another signal would be put on the signal stack as if that were free. */
        sigfillset(&way->callee.uc_sigmask);
        makecontext(&way->callee, (void (*)(void))call_by_halves, 2,
                    (unsigned)((uint64_t)(uintptr_t)way >> 32), (unsigned)(uintptr_t)way);
        switched = swapcontext(&way->handler, &way->callee) == 0;
    }
    tn_os_table_free(way, sizeof *way + OWN_STACK_BYTES);
    return switched;
}

void tn_os_call_with_room(void (*call)(void *argument), void *argument) {
    stack_t stack;
    bool is_cramped = sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0 &&
                      stack.ss_size < ROOMY_STACK_BYTES;
    if (!is_cramped || !call_on_own_stack(call, argument)) {
        call(argument);
    }
}
