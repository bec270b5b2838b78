/* CPython's arenas of small objects, which it would otherwise map for itself. */
#ifndef TN_AGENT_HOOKS_CPYTHON_H
#define TN_AGENT_HOOKS_CPYTHON_H

/* Call before the interpreter starts. Does nothing in a program that has none. */
void tn_cpython_bring_in(void);

#endif
