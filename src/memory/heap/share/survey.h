/* Finding out whether pages may be replaced. Each call gives what rules out the whole process, as a
 * phrase that follows its name, or NULL. */
#ifndef TN_MEMORY_HEAP_SHARE_SURVEY_H
#define TN_MEMORY_HEAP_SHARE_SURVEY_H

#include "memory/heap/share/swap.h"

/* Before a series of pauses. It reads all mappings, which a pause has no time for. */
const char *tn_survey_process(void);

/* Behind the barrier. Also cuts each run's `checked_bytes` down to what is plain memory. */
const char *tn_survey_runs(tn_run *runs, uint32_t count);

#endif
