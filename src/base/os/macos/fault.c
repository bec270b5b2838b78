#include "base/os/fault.h"

#include <signal.h>
#include <sys/ucontext.h>

tn_fault_site tn_os_find_fault_site(const void *context) {
    mcontext_t machine = ((const ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    return (tn_fault_site){machine->__ss.__rip, (machine->__es.__err & 2) != 0 ? "write" : "read"};
#else
    const uint32_t write_bit = 1 << 6;
    return (tn_fault_site){__darwin_arm_thread_state64_get_pc(machine->__ss),
                           (machine->__es.__esr & write_bit) != 0 ? "write" : "read"};
#endif
}

_Static_assert(MINSIGSTKSZ >= 32 * 1024, "every signal stack has room");

bool tn_os_has_room_to_unwind(void) {
    return true;
}

void tn_os_call_with_room(void (*call)(void *argument), void *argument) {
    call(argument);
}
