/* The running processes whose counters bear one key: a tree, its orphans included. */
#ifndef TN_TOOLS_WATCH_FIGURES_MEMBERS_H
#define TN_TOOLS_WATCH_FIGURES_MEMBERS_H

#include "base/os/cgroup.h"
#include "tools/collect/probe.h"
#include "tools/collect/segments.h"

/* What the soft limit remembers of a process. */
typedef struct tn_course {
    uint64_t since_ns; /* When it was first looked at, or last signalled. */
    uint64_t mark_ns;
    uint64_t mark_bytes;   /* Its size then. Once it has settled, its growth counts from here. */
    uint64_t loaded_bytes; /* Its size when it first settled. */
    bool is_settled;
    bool is_signalled;
} tn_course;

typedef struct tn_member {
    tn_listed_segment segment;
    const tn_counters *block; /* Kept mapped, so that a process's last counts are not lost. */
    tn_probe probe;
    uint64_t found_ns;
    tn_counters counters; /* These two are as of tn_members_measure. */
    tn_sample sample;
    uint32_t label; /* For the metrics: from 1, or zero for none. */
    tn_course course;
} tn_member;

typedef struct tn_device_total {
    char name[TN_DEVICE_NAME_BYTES];
    uint64_t refusal_count;
} tn_device_total;

/* Starts zeroed, but for the first two, and lasts as long as the process. */
typedef struct tn_members {
    char key[TN_WATCH_KEY_BYTES];
    const char *cgroup_folder; /* NULL for our own. */
    TN_VECTOR(tn_member);      /* Oldest first. */
    tn_segment_list listed;
    tn_device_total devices[TN_MOST_COUNTED_DEVICES]; /* Of all members, past ones too. */
    tn_cgroup_room room;
} tn_members;

/* Adds new processes, and drops those that have ended or called exec. */
TN_MUST_CHECK tn_status tn_members_update(tn_members *members);

/* Reads their counters, their resident memory and the cgroup. */
void tn_members_measure(tn_members *members);

#endif
