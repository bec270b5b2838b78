/* What `tenure run` does before a program starts, for a program that was only preloaded: check the
 * settings, and start the recorder and the watcher that they ask for. The first process of a tree
 * does that, and its descendants find it done. */
#ifndef TN_AGENT_PROCESS_COMPANIONS_H
#define TN_AGENT_PROCESS_COMPANIONS_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* False if an ancestor has acted on these same settings, or this is the tenure command. */
bool tn_companions_are_due(void);

/* Call if they are due, before the heap starts. Whatever fails costs one line on standard error. */
void tn_companions_start(bool has_complained);

#pragma GCC visibility pop

#endif
