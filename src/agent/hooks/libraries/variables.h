#ifndef TN_AGENT_HOOKS_LIBRARIES_VARIABLES_H
#define TN_AGENT_HOOKS_LIBRARIES_VARIABLES_H

#define TN_ARROW_POOL_VARIABLE "ARROW_DEFAULT_MEMORY_POOL"
#define TN_ARROW_MALLOC_POOL "system"

/* Has Arrow and MKL use malloc and free in place of their own pools. Does not allocate. */
void tn_variables_bring_in(void);

#endif
