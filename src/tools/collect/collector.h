/* The process that writes a recording, beside the program. Being apart, it samples a program that
 * is idle or stuck, saves the last events of one that is killed, and meets a full disk in its
 * place. */
#ifndef TN_TOOLS_COLLECT_COLLECTOR_H
#define TN_TOOLS_COLLECT_COLLECTOR_H

#include "formats/recording/writer.h"
#include "tools/collect/source.h"
#include "tools/collect/storage.h"

typedef char tn_collector_key[TN_NAME_LENGTH + TN_PASSWORD_LENGTH + 1];

/* In launch.c. Starts a collector for the calling process and its descendants, and gives the value
 * for TN_COLLECTOR_VARIABLE. Fails as tn_storage_create does. */
TN_MUST_CHECK tn_status tn_collector_launch(const char *path, uint64_t most_bytes,
                                            tn_collector_key out_key);

/* For the collector's own files. */

typedef struct tn_collector {
    const char *path; /* As the user gave it. */
    tn_collector_key key;
    int listener;
    tn_probe top; /* The process that launched us. */
    uint64_t most_bytes;
    uint64_t start_ns;
    tn_writer *writer;
    tn_source *sources; /* Oldest first. */
    uint32_t source_count;
    uint64_t admitted_count;
    uint64_t next_search_ns; /* For unconnected processes. */
    uint32_t gap_count;
    tn_recording_state stop; /* Why it has to stop; TN_RECORDING_OPEN until then. */
} tn_collector;

/* In collector.c. Returns when the tree has ended or the recording has stopped. */
void tn_collector_run(tn_collector *collector);

/* Takes NULL, for a source that there was no memory for. */
void tn_collector_admit(tn_collector *collector, tn_source *source);

/* In discover.c. Adds the unconnected processes of the tree. */
void tn_collector_discover(tn_collector *collector);

/* In transcribe.c. After a failure to write, these set `stop` and the status message. */

/* Writes what a source's backlog holds, a sample if one is due, and its end if that has come.
 * It looks for that only with each sample, unless `must_look` is set. */
void tn_transcribe(tn_collector *collector, tn_source *source, bool must_look);
void tn_transcribe_flush(tn_collector *collector, tn_recording_state state);

#endif
