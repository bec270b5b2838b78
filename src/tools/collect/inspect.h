/* The pools of running processes, read from outside them. */
#ifndef TN_TOOLS_COLLECT_INSPECT_H
#define TN_TOOLS_COLLECT_INSPECT_H

#include "base/containers/vector.h"
#include "tools/collect/probe.h"
#include "tools/collect/segments.h"

typedef struct tn_inspected {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t depth; /* Below the first process. */
    char command[TN_RECORDING_MOST_TEXT_BYTES];
    /* TN_OK if the pool was read, TN_UNAVAILABLE if there is none. Otherwise `problem` says more.
     */
    tn_status status;
    char problem[TN_MESSAGE_BYTES];
    tn_sample sample;
    /* The part of the pool's resident bytes that others account for, since they share them. */
    uint64_t shared_bytes;
    uint64_t saved_bytes; /* Its part of what `tenure run --share` saves. */
    tn_counters counters;
} tn_inspected;

typedef TN_VECTOR(tn_inspected) tn_inspected_list;

#define TN_ALL_PROCESSES 0

/* Lists a process and its descendants, or all the processes whose pools we may read, each before
 * its children. Fails if none has a pool. The
 * caller frees the items, even after a failure. */
TN_MUST_CHECK tn_status tn_inspect_tree(uint32_t pid, tn_inspected_list *out_processes);

/* A page that processes share counts once. */
tn_sample tn_inspect_add_up(const tn_inspected_list *processes);

#endif
