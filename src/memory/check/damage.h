/* Findings about checked blocks. */
#ifndef TN_MEMORY_CHECK_DAMAGE_H
#define TN_MEMORY_CHECK_DAMAGE_H

#include "memory/check/guard.h"

/* These two only remember, so they can be called under any lock. */
void tn_damage_note(const tn_guard_block *block, const uint8_t *changed);
void tn_damage_note_lack_of_guards(void);

/* The rest is called with no lock held. This reports what was remembered. */
void tn_damage_report(void);

/* Reports that `call` was given `pointer`, which is not a live block. False if it is in no block
 * that is still known. */
bool tn_damage_explain_release(const char *call, const void *pointer);

/* Reports a fault, if the address is ours. `access` is "read", "write" or "access". */
bool tn_damage_explain_fault(const void *address, const char *access, const tn_stack_trace *trace);

#endif
