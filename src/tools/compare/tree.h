/* The caller's descendants. It must be a subreaper, so that none can leave. */
#ifndef TN_TOOLS_COMPARE_TREE_H
#define TN_TOOLS_COMPARE_TREE_H

#include "base/containers/vector.h"
#include "tools/collect/probe.h"

typedef enum tn_role {
    TN_ROLE_STRANGER,
    TN_ROLE_MEASURED,
    TN_ROLE_CLIENT, /* Ours to stop, but not to measure. */
} tn_role;

typedef struct tn_process {
    tn_probe probe;
    tn_role role;
    uint64_t work_ns;        /* These two are the meter's. */
    uint64_t resident_bytes; /* Zero once it has ended. */
} tn_process;

typedef TN_VECTOR(tn_process) tn_processes;

/* Starts zeroed. The owner frees the items of `all`. */
typedef struct tn_tree {
    tn_processes all;    /* In order of id. Strangers are kept so that each is read only once. */
    uint32_t client_pid; /* The child whose descendants and group are clients, or zero. */
} tn_tree;

TN_MUST_CHECK tn_status tn_tree_update(tn_tree *tree);

/* As of the last update; NULL if it was not there. */
tn_process *tn_tree_find(const tn_tree *tree, uint32_t pid);

/* To all but strangers, as of the last update. */
void tn_tree_signal(const tn_tree *tree, int signal_number);

#endif
