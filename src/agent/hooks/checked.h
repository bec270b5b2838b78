/* `tenure run --check`: the interposer's side of checked mode. */
#ifndef TN_AGENT_HOOKS_CHECKED_H
#define TN_AGENT_HOOKS_CHECKED_H

/* Turns checked mode on if the environment asks for it. Call it before the heap is set up. */
void tn_checked_start(void);

#endif
