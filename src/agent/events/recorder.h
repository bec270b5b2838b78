/* What a process does under `tenure run --record`. Otherwise these calls do nothing. They are
 * thread-safe and keep errno. */
#ifndef TN_AGENT_EVENTS_RECORDER_H
#define TN_AGENT_EVENTS_RECORDER_H

#include "formats/chains/answer.h"
#include "formats/live/channel.h"

#pragma GCC visibility push(hidden)

/* Call once, as the heap starts. Says whether the process is recorded. */
bool tn_recorder_start(void);

bool tn_recorder_is_on(void);

/* Call once, from the library's constructor. */
void tn_recorder_finish_starting(void);

/* Call these from outside the heap: the first when the object exists, and the second before its id
 * can be used again. */
void tn_recorder_object_made(tn_object_kind kind, uint64_t id, uint64_t size_bytes);
void tn_recorder_object_released(tn_object_kind kind, uint64_t id);

/* A small object that stands for `estimate_bytes`. It is released as TN_OBJECT_SMALL. */
void tn_recorder_sample_made(uint64_t id, uint64_t size_bytes, uint64_t estimate_bytes);

/* As formats/live/remarks.h describes. */
void tn_recorder_mark(const char *name);
void tn_recorder_name_cell(const char *file, uint32_t number);

/* Says that this process and those forked from it sample nothing. `why` must last. */
void tn_recorder_miss_small_objects(const char *why);

/* As for objects. A mapping replaces whatever was at its addresses. `detail` is as in
 * TN_MESSAGE_MAP. */
void tn_recorder_mapping_made(tn_mapping_use use, const void *start, size_t size, uint64_t detail);
void tn_recorder_mapping_released(const void *start, size_t size);

/* Sends a TN_RECORD_GPU, with the caller's stack. */
void tn_recorder_tell_of_gpu(const tn_gpu_figures *figures, const char *library);

/* Call before starting a program, which is looked up in PATH if `searches` is set. Says whether it
 * will go unrecorded; if so, the recording has a gap unless that is cancelled. These two take no
 * lock, so a child of vfork may call them. */
bool tn_recorder_count_gap(const char *name, bool searches, char *const *variables);
void tn_recorder_cancel_gap(void);

/* Call before a snapshot is taken, which waits for any census to end, and after it has gone. */
void tn_recorder_note_snapshot(bool exists);
void tn_recorder_send_chains(const tn_answer *answer);

/* False if the process is not recorded. */
bool tn_recorder_begin_teardown(void);

/* Marks the start of tear-down if Python has begun to shut down. */
void tn_recorder_look_for_teardown(void);

/* Call as the process ends. */
void tn_recorder_end(void);

#pragma GCC visibility pop

#endif
