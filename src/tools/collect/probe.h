/* Looking at another process through /proc. A probe keeps no descriptor, so any number of processes
 * can be followed under any ulimit -n. */
#ifndef TN_TOOLS_COLLECT_PROBE_H
#define TN_TOOLS_COLLECT_PROBE_H

#include <dirent.h>
#include <stdio.h>

#include "formats/live/channel.h"

typedef struct tn_probe {
    uint32_t pid;
    uint32_t parent_pid;  /* When the probe was made. */
    uint64_t start_ticks; /* Tells it from a later process with the same id. */
    uint64_t image;       /* Of the program that it should be running, or zero for any. */
} tn_probe;

typedef enum tn_presence {
    TN_PRESENT,
    TN_REPLACED, /* It has called exec. */
    TN_GONE,     /* Its children have passed to another parent. */
} tn_presence;

tn_probe tn_probe_make(uint32_t pid);

/* Goes through an open /proc, passing over the caller. False at the end. */
bool tn_probe_next(DIR *processes, tn_probe *out_probe);

tn_presence tn_probe_presence(const tn_probe *probe);

/* A descriptor for the next call, or -1 if there is none to spare. */
int tn_probe_watch_end(const tn_probe *probe);

/* The signal that killed a process that has gone, or zero. Before Linux 6.15 it is known only until
 * the parent has waited for the process. */
uint32_t tn_probe_find_signal(const tn_probe *probe, int watch);

/* Sets what is cheap to learn from the kernel. False if the process has let go of
 * its memory, or called exec. */
bool tn_probe_sample(const tn_probe *probe, tn_sample *sample);

/* Sets the outside and proportional bytes, if it can. Returns the part of the pool's resident bytes
 * that other processes account for. The kernel walks all of the process's page tables for this. */
uint64_t tn_probe_survey(const tn_probe *probe, const tn_pool_spans *pool, tn_sample *sample);

/* A process's part of the copies that `tenure run --share` has made, and of what they save. */
typedef struct tn_copy_use {
    uint64_t used_bytes;
    uint64_t saved_bytes;
} tn_copy_use;

/* Costs as much as a survey. */
tn_copy_use tn_probe_count_copies(const tn_probe *probe);

/* As tn_command_redact gives it. Empty if the process has gone. */
void tn_probe_command(const tn_probe *probe, char out_command[TN_RECORDING_MOST_TEXT_BYTES]);

/* One of the process's files, or NULL with errno set. */
FILE *tn_probe_open_stream(const tn_probe *probe, const char *name);

/* Fills in the cached and stranded bytes, so that the three parts make up what is held. */
void tn_sample_divide(tn_sample *sample, uint64_t cached_bytes);

#endif
