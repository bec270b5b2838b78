/* The handler of SIGSEGV, or on macOS of SIGBUS. It explains a fault in checked memory, and then
 * does with every signal what the program's own action would have done, with that action's mask and
 * flags. */
#ifndef TN_MEMORY_CHECK_FAULT_H
#define TN_MEMORY_CHECK_FAULT_H

#include <signal.h>
#include <stdbool.h>

typedef int (*tn_sigaction)(int, const struct sigaction *, struct sigaction *);

/* Puts the handler in front of the current action. `set_action` is the system's sigaction. */
bool tn_fault_watch(tn_sigaction set_action);

/* sigaction for that signal, as the program should see it, once the handler is in place. */
int tn_fault_exchange(const struct sigaction *action, struct sigaction *out_old);

#endif
