#include "agent/process/after_fork.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/stacks/python.h"
#include "base/stacks/python_layout.h"

enum {
    COUNTED_FRAMES = 128,
    MOST_DEFERRALS = 100000
};

int add_pending_call(int (*call)(void *), void *argument) TN_FROM_PYTHON(Py_AddPendingCall);

static size_t measure_depth(void) {
    tn_python_frame frames[COUNTED_FRAMES];
    const void *limit = NULL;
    return tn_python_capture(frames, COUNTED_FRAMES, &limit);
}

/* It is still inside os.fork while that calls the program's handlers. */
static int resume_if_due(void *context) {
    tn_deferral *deferral = context;
    if (deferral->is_pending &&
        (measure_depth() <= deferral->depth_at_fork || deferral->count++ == MOST_DEFERRALS ||
         add_pending_call(resume_if_due, deferral) != 0)) {
        deferral->is_pending = false;
        deferral->resume();
    }
    return 0;
}

bool tn_defer_past_fork(tn_deferral *deferral) {
    const tn_python_layout *layout = tn_python_get_layout();
    if (add_pending_call == NULL || layout == NULL || layout->minor < 12 ||
        syscall(SYS_gettid) != getpid() || deferral->is_pending) {
        return false;
    }
    deferral->depth_at_fork = measure_depth();
    deferral->count = 0;
    deferral->is_pending =
        deferral->depth_at_fork != 0 && add_pending_call(resume_if_due, deferral) == 0;
    return deferral->is_pending;
}
