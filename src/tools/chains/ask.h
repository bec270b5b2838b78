/* Asking a running process what keeps its memory. */
#ifndef TN_TOOLS_CHAINS_ASK_H
#define TN_TOOLS_CHAINS_ASK_H

#include "base/status.h"
#include "formats/chains/answer.h"

/* Says whether the process has a thread that listens. */
bool tn_ask_is_possible(uint32_t pid);

/* Waits for the answer. A failure's message completes "cannot tell: ". */
TN_MUST_CHECK tn_status tn_ask(uint32_t pid, uint64_t most_pause_ms, tn_answer *out_answer);

#endif
