/* The process that starts, measures and stops one run. As a process of its own it inherits every
 * orphan of the run and no other child, and it can clean up after the command that was killed. */
#ifndef TN_TOOLS_COMPARE_SUPERVISOR_H
#define TN_TOOLS_COMPARE_SUPERVISOR_H

#include "tools/compare/trial.h"

/* Call it in a fresh child that blocks SIGCHLD and SIGTERM; the latter cuts the run short. The run
 * writes to `output`, a file of which only the end is kept unless the job shows it. */
TN_MUST_CHECK tn_status tn_supervise(const tn_job *job, const tn_contestant *contestant, int output,
                                     tn_trial *trial);

#endif
