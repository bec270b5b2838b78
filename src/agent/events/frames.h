/* Stacks as the collector gets them: each frame is described once, and then named by its slot. */
#ifndef TN_AGENT_EVENTS_FRAMES_H
#define TN_AGENT_EVENTS_FRAMES_H

#include "agent/events/sender.h"
#include "base/containers/map.h"
#include "base/stacks/python.h"

typedef struct tn_captured {
    size_t native_count;
    size_t python_count;
    uintptr_t native[TN_RECORDING_MOST_FRAMES / 2];
    tn_python_frame python[TN_RECORDING_MOST_FRAMES / 2];
} tn_captured;

/* Starts as zeros followed by tn_frames_forget. One thread at a time may use it. */
typedef struct tn_frame_table {
    tn_map slots; /* Of the frames that have been described. */
    uint16_t used_count;
    uint32_t unload_count;      /* Of libraries, when the table was last cleared. */
    const char *python_library; /* The path of a libpython that a frame was in. */
    uint16_t stack[TN_RECORDING_MOST_FRAMES];
    tn_python_place place;
    char payload[TN_MOST_PAYLOAD_BYTES];
} tn_frame_table;

/* The calling thread's stack. Needs no lock. */
void tn_frames_capture(tn_captured *out_captured);

/* Has every frame described again when it is next met. */
void tn_frames_forget(tn_frame_table *table);

/* Describes the frames that are new, puts the slots of all in `table->stack`, and returns their
 * number. Our own frames are left out. Call it on the thread that captured them. */
size_t tn_frames_send(tn_frame_table *table, tn_sender *sender, const tn_captured *captured);

#endif
