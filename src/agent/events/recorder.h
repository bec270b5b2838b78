/* What a process does under `tenure run --record`. Otherwise these calls do nothing. They are
 * thread-safe and keep errno. */
#ifndef TN_AGENT_EVENTS_RECORDER_H
#define TN_AGENT_EVENTS_RECORDER_H

#include "formats/recording/recording.h"

#pragma GCC visibility push(hidden)

/* Call once, as the heap starts. Says whether the process is recorded. */
bool tn_recorder_start(void);

/* Call once, from the library's constructor. */
void tn_recorder_finish_starting(void);

/* Call these from outside the heap: the first when the object exists, and the second before its id
 * can be used again. */
void tn_recorder_object_made(tn_object_kind kind, uint64_t id, uint64_t size_bytes);
void tn_recorder_object_released(tn_object_kind kind, uint64_t id);

/* Call before starting a program, which is looked up in PATH if `searches` is set. Says whether it
 * will go unrecorded; if so, the recording has a gap unless that is cancelled. These two take no
 * lock, so a child of vfork may call them. */
bool tn_recorder_count_gap(const char *name, bool searches, char *const *variables);
void tn_recorder_cancel_gap(void);

/* Marks the start of tear-down if Python has begun to shut down. */
void tn_recorder_look_for_teardown(void);

/* Call as the process ends. */
void tn_recorder_end(void);

#pragma GCC visibility pop

#endif
