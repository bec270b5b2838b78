/* Telling the user that a limit refused a request, and where. */
#ifndef TN_AGENT_HOOKS_REFUSAL_H
#define TN_AGENT_HOOKS_REFUSAL_H

#include <stdint.h>

/* Call on the thread that was refused, while tn_status_message() says why. */
void tn_refusal_explain(uint64_t size_bytes);

#endif
