/* Writes the recording of an imagined program, with clocks that the caller sets. Any failure ends
 * the process. The tests and the benchmark of `tenure report` share it. */
#ifndef BENCH_REPORT_SYNTHETIC_H
#define BENCH_REPORT_SYNTHETIC_H

#include "formats/recording/recording.h"

typedef struct synthetic_block {
    uint64_t address;
    uint64_t size_bytes;
    tn_object_kind kind;
} synthetic_block;

typedef struct synthetic_process {
    uint64_t live_bytes;
    uint64_t untouched_bytes; /* Of those. */
    uint64_t outside_bytes;
    uint64_t request_count;
    uint64_t processor_ns;
    bool has_ended;
} synthetic_process;

enum {
    SYNTHETIC_MOST_PROCESSES = 256
};

typedef struct synthetic {
    tn_writer *writer;
    uint64_t time_ns;
    uint64_t sample_ns; /* Between samples. */
    uint64_t next_address;
    uint64_t random_state;
    uint32_t current; /* The process that the calls below act on. */
    uint32_t process_count;
    synthetic_process processes[SYNTHETIC_MOST_PROCESSES];
} synthetic;

/* Starts with one process. */
void synthetic_begin(synthetic *run, const char *path, uint64_t seed);

/* Ends every process, with no tear-down. */
void synthetic_finish(synthetic *run);

/* The new process becomes the current one. */
void synthetic_spawn(synthetic *run, const char *command);

/* Writes a record that has only a kind: a tear-down or an end. */
void synthetic_mark(synthetic *run, tn_record_kind kind);

/* As tenure.mark("request"). */
void synthetic_count_request(synthetic *run);

/* A Python stack: a line of `library` if it is not NULL, called from a line of /app/main.py. */
uint32_t synthetic_stack(synthetic *run, uint32_t line, const char *library, uint32_t library_line);

/* The same, through a function of `library` with that name. */
uint32_t synthetic_call(synthetic *run, uint32_t line, const char *library, const char *function);

synthetic_block synthetic_make(synthetic *run, tn_object_kind kind, uint32_t stack,
                               uint64_t size_bytes);
synthetic_block synthetic_allocate(synthetic *run, uint32_t stack, uint64_t size_bytes);

/* Takes a zeroed block, and does nothing with it. */
void synthetic_free(synthetic *run, synthetic_block block);

/* Lets time pass, and samples every process meanwhile. */
void synthetic_pass(synthetic *run, uint64_t duration_us, bool is_busy);

/* From `least` to `most`, both included. */
uint64_t synthetic_random(synthetic *run, uint64_t least, uint64_t most);

#endif
