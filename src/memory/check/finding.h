/* Writing a finding and handing it over. One thread writes at a time. Naming code takes the
 * loader's lock and calls malloc for small blocks, so callers hold no lock that an allocation
 * needs.
 */
#ifndef TN_MEMORY_CHECK_FINDING_H
#define TN_MEMORY_CHECK_FINDING_H

#include "base/stacks/stack_trace.h"
#include "memory/check/mode.h"

/* NULL is standard error. */
void tn_findings_send_to(tn_check_callback callback, void *context);

/* Starts a finding. False if this thread is already writing one; the calls below are then not
 * allowed. */
bool tn_findings_lock(void);

/* Adds a line, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void tn_finding_add(const char *format, ...);

/* Adds "HEADING:" and the frames of `trace`, which may be NULL. */
void tn_finding_add_stack(const char *heading, const tn_stack_trace *trace);

/* Hands over the lines so far. The first goes on with a new finding. */
void tn_finding_flush(void);
void tn_findings_unlock(void);

/* A whole finding of one line. */
#define tn_finding_note(...)                                                                       \
    (tn_findings_lock() ? (tn_finding_add(__VA_ARGS__), tn_findings_unlock()) : (void)0)

#endif
