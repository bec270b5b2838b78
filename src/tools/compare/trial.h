/* One run of the command under one allocator. */
#ifndef TN_TOOLS_COMPARE_TRIAL_H
#define TN_TOOLS_COMPARE_TRIAL_H

#include <signal.h>

#include "tools/compare/contestants.h"

typedef struct tn_job {
    char **command;      /* At least one word, and then NULL. */
    const char *load;    /* For a server: the shell command that is timed. Otherwise NULL. */
    const char *ready;   /* A shell command that must succeed before that one starts, or NULL. */
    uint64_t idle_ms;    /* From the end of the load to the reading of idle memory. */
    uint64_t timeout_ms; /* UINT64_MAX for none. */
    bool shows_output;   /* On our standard error. */
} tn_job;

typedef enum tn_figure {
    TN_FIGURE_SECONDS,
    TN_FIGURE_PROCESSOR_SECONDS,
    TN_FIGURE_PEAK_BYTES,
    TN_FIGURE_IDLE_BYTES,
    TN_FIGURE_COUNT
} tn_figure;

typedef enum tn_ending {
    TN_ENDING_WELL,
    TN_ENDING_COMMAND_FAILED,
    TN_ENDING_SERVER_ENDED,
    TN_ENDING_LOAD_FAILED,
    TN_ENDING_TIMED_OUT,
    TN_ENDING_INTERRUPTED,
} tn_ending;

typedef struct tn_trial {
    tn_ending ending;
    int wait_status;                 /* Of the process that failed or ended. */
    double figures[TN_FIGURE_COUNT]; /* Zero where there is none. */
    char last_output[1024];
} tn_trial;

/* Returns once every process of the run has ended. The caller blocks SIGCHLD and `interruptions`.
 * If one of those comes, the run is cut short and the signal stays pending. A failure is one of
 * ours, not of the command. */
TN_MUST_CHECK tn_status tn_trial_run(const tn_job *job, const tn_contestant *contestant,
                                     const sigset_t *interruptions, tn_trial *out_trial);

#endif
