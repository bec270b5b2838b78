/* For a handler of faults. */
#ifndef TN_BASE_OS_FAULT_H
#define TN_BASE_OS_FAULT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tn_fault_site {
    uintptr_t instruction; /* Its start; zero if unknown. */
    const char *access;    /* "read", "write", or "access" if unknown. */
} tn_fault_site;

/* `context` is the handler's third argument. */
tn_fault_site tn_os_find_fault_site(const void *context);

/* False on a signal stack with too little left to unwind on. */
bool tn_os_has_room_to_unwind(void);

/* Makes the call, on a stack of its own if the signal stack is too small to format text and start a
 * child on. */
void tn_os_call_with_room(void (*call)(void *argument), void *argument);

#endif
