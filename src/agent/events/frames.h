/* Stacks as the collector gets them: each frame is described once, and then named by its slot. */
#ifndef TN_AGENT_EVENTS_FRAMES_H
#define TN_AGENT_EVENTS_FRAMES_H

#include "agent/events/sender.h"
#include "base/containers/map.h"
#include "base/stacks/waiter.h"

enum {
    TN_RECENT_FRAME_COUNT = 4096
};

typedef struct tn_captured {
    size_t native_count;
    size_t python_count;
    uintptr_t native[TN_RECORDING_MOST_FRAMES / 2];
    tn_python_frame python[TN_RECORDING_MOST_FRAMES / 2];
} tn_captured;

/* Starts as zeros followed by tn_frames_forget. One thread at a time may use it. */
typedef struct tn_frame_table {
    tn_map slots; /* Of the frames that have been described. */
    /* The latest slots by address, which spare most frames a look at their code and at the map. */
    uint64_t recent_native[TN_RECENT_FRAME_COUNT];
    uint64_t recent_python[TN_RECENT_FRAME_COUNT];
    uint64_t freed_code_count; /* When `recent_python` was last cleared. */
    uint16_t used_count;
    uint32_t unload_count;      /* Of libraries, when the table was last cleared. */
    const char *python_library; /* The path of a libpython that a frame was in. */
    uint16_t stack[TN_RECORDING_MOST_FRAMES];
    tn_waiter_search search;
    tn_python_place place;
    char payload[TN_MOST_PAYLOAD_BYTES];
} tn_frame_table;

/* The calling thread's stack. Needs no lock. */
void tn_frames_capture(tn_captured *out_captured);

/* Has every frame described again when it is next met. */
void tn_frames_forget(tn_frame_table *table);

/* Describes the frames that are new, puts the slots of all in `table->stack`, and returns their
 * number. Our own frames are left out. A stack with no Python frames goes on with the mark of an
 * inference and the frames of its waiter, if it has one. Call it on the thread that captured them.
 */
size_t tn_frames_send(tn_frame_table *table, tn_sender *sender, const tn_captured *captured);

#endif
