/* Python frames for checked mode and the OpenCL layer, which keep stacks without a recording. */
#include <stdio.h>
#include <string.h>

#include "agent/events/python.h"
#include "agent/hooks/opencl/names.h"
#include "agent/hooks/request.h"
#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "memory/check/mode.h"
#include "memory/check/trail.h"

enum {
    MOST_FRAMES = 10,
    MOST_FILE_BYTES = 240
};

TN_INTERPOSE size_t walk_script(char *script, size_t capacity) __asm__(TN_SCRIPT_WALKER_SYMBOL);

size_t walk_script(char *script, size_t capacity) {
    tn_python_frame frames[MOST_FRAMES];
    const void *limit = NULL;
    size_t count = tn_python_capture(frames, MOST_FRAMES, &limit);
    size_t used_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        tn_python_place place;
        tn_python_describe(&frames[i], &place);
        /* The end of a long path says more than its start. */
        const char *file = place.file + tn_excess(strlen(place.file), MOST_FILE_BYTES);
        int length = snprintf(script + used_bytes, capacity - used_bytes, "%.100s (%s%s:%u)",
                              place.function, file == place.file ? "" : "...", file, place.line);
        if (length < 0 || (size_t)length >= capacity - used_bytes) {
            break;
        }
        used_bytes += (size_t)length + 1;
    }
    return used_bytes;
}

__attribute__((constructor)) static void find_interpreter(void) {
    tn_hook_start();
    if (!tn_check_is_on() && tn_state_variable(TN_OPENCL_LISTS_VARIABLE) == NULL) {
        return;
    }
    if (tn_python_find(NULL) == TN_PYTHON_UNSUPPORTED) {
        tn_say("%s", tn_status_message());
    }
    tn_trails_set_walker(walk_script);
}
