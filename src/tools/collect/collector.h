/* The process that writes a recording, beside the program. Being apart, it samples a program that
 * is idle or stuck, saves the last events of one that is killed, and meets a full disk in its
 * place. */
#ifndef TN_TOOLS_COLLECT_COLLECTOR_H
#define TN_TOOLS_COLLECT_COLLECTOR_H

#include "formats/recording/writer.h"
#include "tools/collect/source.h"
#include "tools/collect/storage/storage.h"

typedef char tn_collector_key[TN_NAME_LENGTH + TN_PASSWORD_LENGTH + 1];

/* In launch.c. */

typedef struct tn_collector_options {
    const char *path;
    bool is_directory;
    uint64_t most_bytes;
    uint32_t top_pid;
    void (*explain_kill)(const char *path); /* Runs in a child of the collector. */
} tn_collector_options;

/* The directory that the environment names, or NULL; also in a tree that is recorded already. */
const char *tn_collector_read_directory(void);

/* Starts a collector for the process `top_pid` and its descendants, and gives the values for
 * TN_COLLECTOR_VARIABLE and TN_RECORDING_VARIABLE. Fails as tn_storage_create does. */
TN_MUST_CHECK tn_status tn_collector_launch(const tn_collector_options *options,
                                            tn_collector_key out_key, char out_path[PATH_MAX]);

/* For the collector's own files. */

/* From this age of a recording on, its processes are measured less often. */
#define TN_OLD_FROM_NS (60 * TN_NS_PER_SECOND)

typedef struct tn_cgroup_follower {
    const char *stand_in; /* As for tn_cgroup_read. */
    uint64_t first_kill_count;
    uint64_t next_ns;
    uint64_t written_ns;
    uint64_t killed_ns; /* When the count last rose. */
    tn_cgroup_figures written;
} tn_cgroup_follower;

typedef struct tn_kill_teller {
    void (*explain)(const char *path);
    const char *path; /* Of the file, from the root. */
    uint64_t told_count;
    bool is_due;
    int child;
} tn_kill_teller;

typedef struct tn_collector {
    const char *path; /* As the user gave it. */
    tn_collector_key key;
    int listener;
    tn_probe top; /* The tree's first process. */
    uint64_t most_bytes;
    uint64_t start_ns;
    tn_writer *writer;
    tn_source *sources; /* Oldest first. */
    uint32_t source_count;
    uint64_t admitted_count;
    uint64_t next_search_ns; /* For unconnected processes. */
    uint32_t gap_count;
    uint64_t catalog_bytes; /* When it last forgot. */
    tn_cgroup_follower cgroup;
    tn_kill_teller kills;
    tn_map named_files; /* As in census/named.h. */
    /* The latest round of censuses. */
    uint64_t round;
    uint64_t round_ns;
    uint64_t next_round_ns;
    uint32_t counted_count;       /* Processes. */
    uint64_t shared_change_bytes; /* Of shared memory, mapped or unmapped since. */
    tn_recording_state stop;      /* Why it has to stop; TN_RECORDING_OPEN until then. */
} tn_collector;

/* In collector.c. Returns when the tree has ended or the recording has stopped. */
void tn_collector_run(tn_collector *collector);

/* Takes NULL, for a source that there was no memory for. */
void tn_collector_admit(tn_collector *collector, tn_source *source);

/* The running process that `source` was forked from, or NULL. */
const tn_source *tn_collector_find_forker(const tn_collector *collector, const tn_source *source);

/* In discover.c. Adds the unconnected processes of the tree. */
void tn_collector_discover(tn_collector *collector);

/* After a failure to write, all of the rest set `stop` and the status message. */

/* In forget.c. Call between sweeps. Now and then it frees the frames and stacks that have no use.
 */
void tn_collector_forget(tn_collector *collector);

/* In output.c. */

/* Keeps the first failure, and says whether there has been none. */
bool tn_output_check(tn_collector *collector, tn_status status);

/* `record.time_ns` is the clock's own. */
void tn_output_put(tn_collector *collector, tn_source *source, tn_record record);

/* For a record of no process. Sets its time. */
void tn_output_put_for_tree(tn_collector *collector, tn_record record);

void tn_output_note_gap(tn_collector *collector, const tn_source *source, const char *what,
                        const char *why);
void tn_output_flush(tn_collector *collector, tn_recording_state state);

/* In cgroup.c. */

void tn_cgroup_follow_start(tn_cgroup_follower *cgroup, const char *stand_in);

/* Writes the cgroup's figures if they have changed. It looks when that is due, or it must. */
void tn_cgroup_follow(tn_collector *collector, bool must_look);

/* In kills.c. */

/* Call once the cgroup has been read. */
void tn_kills_note_vanished(tn_collector *collector, uint32_t signal);

/* Call between sweeps. It explains one kill at a time, until standard error is about to close. */
void tn_kills_tell(tn_collector *collector, bool is_last_chance);

/* In round.c. */

/* Writes the sampled objects that wait. */
void tn_round_flush(tn_collector *collector, tn_source *source);

/* Writes those and a sample, unless nothing has changed. */
void tn_round_sample(tn_collector *collector, tn_source *source, bool must_write);

/* Writes a census and a sample of every running process, if that is due. */
void tn_round_consider(tn_collector *collector, bool must_count);

/* In kept.c. Takes a TN_MESSAGE_SNAPSHOT or TN_MESSAGE_KEPT. */
TN_MUST_CHECK tn_status tn_kept_take(tn_collector *collector, tn_source *source,
                                     const tn_message *message, const char *payload);

/* Spares the stacks of a snapshot in progress from being forgotten. */
void tn_kept_keep_stacks(const tn_source *source, tn_catalog *catalog);

/* In transcribe.c. */

/* Writes what a source's backlog holds, a sample if one is due, and its end if that has come.
 * It looks for that only with each sample, unless `must_look` is set. */
void tn_transcribe(tn_collector *collector, tn_source *source, bool must_look);

#endif
