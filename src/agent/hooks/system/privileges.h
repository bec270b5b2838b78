/* Calls that change what a process may do, and that a thread of ours would spoil or escape:
 * namespaces, users, capabilities and sandboxes. */
#ifndef TN_AGENT_HOOKS_SYSTEM_PRIVILEGES_H
#define TN_AGENT_HOOKS_SYSTEM_PRIVILEGES_H

#include <stdbool.h>

/* Also catches the callers that name glibc, as ctypes.CDLL("libc.so.6") does, or that go through
 * its `syscall` or `prctl`. Call it once. */
void tn_privileges_redirect(void);

/* Says whether the program has added a system-call filter. */
bool tn_privileges_are_filtered(void);

#endif
