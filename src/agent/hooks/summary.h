/* What the top process says as it exits. */
#ifndef TN_AGENT_HOOKS_SUMMARY_H
#define TN_AGENT_HOOKS_SUMMARY_H

/* Call once, from the library's constructor. */
void tn_summary_initialize(void);

#endif
