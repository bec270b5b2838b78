/* A process of the tree, and the collector's end of its channel. The process may have written
 * anything there. One without a channel is unconnected. */
#ifndef TN_TOOLS_COLLECT_SOURCE_H
#define TN_TOOLS_COLLECT_SOURCE_H

#include "base/containers/vector.h"
#include "tools/collect/census/objects.h"
#include "tools/collect/census/parts.h"
#include "tools/collect/probe.h"

#define TN_OWN_FRAME UINT32_MAX /* In place of a frame of Tenure's. */

/* forget.c has to know of every frame and stack that one refers to. */
typedef struct tn_source {
    struct tn_source *next;
    tn_probe probe;
    tn_channel *channel;
    uint64_t ring_bytes;
    uint64_t taken_bytes;
    TN_VECTOR(uint8_t) backlog; /* Taken from the ring; the first `handled_bytes` are done with. */
    uint32_t handled_bytes;
    bool is_damaged;
    int error; /* The errno that left it unconnected, if it is known. */
    uint64_t found_ns;
    int end_watch; /* From tn_probe_watch_end. */

    /* The rest is the collector's. */
    tn_presence presence;
    bool follows_exec;
    bool has_successor;
    bool is_noted;    /* As missing, or as the starter of one that is. */
    char command[96]; /* Only while it is unconnected. */
    bool is_tearing_down;
    bool has_ended;
    uint32_t number; /* In the recording. TN_NO_PROCESS until it is there. */
    uint64_t start_ns;
    uint64_t seen_ns; /* All that it sent before this is in the backlog, or done with. */
    uint64_t last_ns;
    uint64_t sampled_ns;
    uint64_t next_sample_ns;
    tn_sample sample;
    TN_VECTOR(uint32_t) frames; /* By slot. */
    tn_known_objects objects;
    tn_map gpu_blocks; /* tn_known_object by address. */
    tn_mapped_ranges ranges;
    tn_map in_snapshot; /* By address. */
    char *chain;        /* The latest of a snapshot, or NULL, */
    tn_map kept;        /* and what it keeps of each stack. */
    tn_parts parts;     /* At its latest census, */
    tn_sample counted;  /* and the cheap figures then. */
} tn_source;

/* An unconnected process, or NULL if there is no memory. */
tn_source *tn_source_create(tn_probe probe);

/* Takes one connection, or returns false if none waits. It gives a source if it brought a greeting
 * with the right password. */
bool tn_source_receive(int listener, const char *password, tn_source **out_source);

/* Tells the process that nothing more is recorded. */
void tn_source_destroy(tn_source *source);

/* Empties the ring into the backlog, unless that is very long, and shows that we are alive. */
void tn_source_pull(tn_source *source);

/* Takes a message from the backlog, if there is one. Two zeros are put after its payload. */
bool tn_source_next(tn_source *source, tn_message *out_message,
                    char out_payload[TN_MOST_PAYLOAD_BYTES + 2]);

/* Tells the process that every message so far taken from the backlog is in the file. */
void tn_source_confirm(tn_source *source);

/* Sets the pool's figures in a sample. */
void tn_source_read_pool(const tn_source *source, tn_sample *sample);

#endif
