#include "agent/snapshot/why.h"

#include <errno.h>
#include <unistd.h>

#include "agent/events/gpu.h"
#include "agent/events/recorder.h"
#include "agent/process/next.h"
#include "agent/process/state.h"
#include "agent/snapshot/listener.h"
#include "agent/snapshot/take.h"
#include "base/os/os.h"
#include "base/stacks/python.h"
#include "base/stacks/python_layout.h"
#include "memory/heap/walk.h"

/* A process that has gained less since it started is not worth a snapshot. */
#define LEAST_GAIN_BYTES TN_MIB
/* It waits for one for this long, and for a part of its life. */
#define LEAST_PATIENCE_NS (5 * TN_NS_PER_SECOND)

enum {
    PATIENCE_DIVISOR = 10,
    GAIN_DIVISOR = 16,
    TAKES_NO_ARGUMENTS = 4
};

typedef void (*deallocator)(void *object);

/* PyMethodDef. */
typedef struct method {
    const char *name;
    void *(*call)(void *self, void *unused);
    int flags;
    const char *help;
} method;

int is_initialized(void) TN_FROM_PYTHON(Py_IsInitialized);
int add_pending_call(int (*call)(void *), void *argument) TN_FROM_PYTHON(Py_AddPendingCall);
void *import_module(const char *name) TN_FROM_PYTHON(PyImport_ImportModule);
void *make_function(method *definition, void *self, void *module) TN_FROM_PYTHON(PyCFunction_NewEx);
void *call_method(void *object, const char *name, const char *format, ...)
    TN_FROM_PYTHON(PyObject_CallMethod);
void *build_value(const char *format, ...) TN_FROM_PYTHON(Py_BuildValue);
void drop_reference(void *object) TN_FROM_PYTHON(Py_DecRef);
void clear_error(void) TN_FROM_PYTHON(PyErr_Clear);

atomic_bool tn_why_awaits_python;
static bool is_on;
static bool listens;
static atomic_bool has_ended;
static uint64_t start_ns;
static uint64_t due_bytes; /* Live bytes that are worth another snapshot. */
static bool has_early_snapshot;
static deallocator free_code;

static uint64_t choose_patience_ns(void) {
    return tn_min(LEAST_PATIENCE_NS + (tn_os_now_ns() - start_ns) / PATIENCE_DIVISOR,
                  TN_MOST_PATIENCE_NS);
}

static uint64_t count_live_bytes(void) {
    return tn_heap_recall_use().live_bytes + tn_gpu_count_live_bytes();
}

static bool is_worth_a_snapshot(void) {
    return tn_recorder_is_on() && !tn_python_is_finalizing() && count_live_bytes() >= due_bytes;
}

void tn_why_end(void) {
    if (!is_on || !tn_state_is_own_process() || tn_heap_is_interrupted() || tn_heap_is_forking() ||
        atomic_exchange(&has_ended, true)) {
        return;
    }
    int saved_errno = errno;
    bool is_due = is_worth_a_snapshot();
    bool needs_earlier = has_early_snapshot || tn_listener_has_seen_more();
    if (!needs_earlier) {
        tn_listener_end(false); /* A snapshot would prevent the last census. */
    }
    /* A wait comes after the last sample, or it would pass for the end of growth. */
    bool waits = (is_due || needs_earlier) && tn_recorder_begin_teardown();
    if (needs_earlier) {
        tn_listener_end(waits);
    }
    if (waits && is_due) {
        tn_snapshot snapshot = tn_snapshot_take((tn_snapshot_options){-1, 0, choose_patience_ns()});
        tn_snapshot_finish(&snapshot, true);
    }
    errno = saved_errno;
}

static bool has_left_main_code(void) {
    static tn_python_place place;
    tn_python_frame frames[2];
    const void *limit = NULL;
    size_t depth = tn_python_capture(frames, TN_COUNT_OF(frames), &limit);
    if (depth > 1 || syscall(SYS_gettid) != getpid()) {
        return false;
    }
    if (depth == 1) {
        tn_python_describe(&frames[0], &place);
    }
    return depth == 0 || strcmp(place.function, "_run_module_as_main") == 0;
}

/* The snapshot reads only live code for the names that it may show, so it sees a reference. */
static bool record_with_code(void *code) {
    uint32_t *reference_count = code;
    *reference_count = 1;
    bool is_taken = tn_listener_record(choose_patience_ns());
    *reference_count = 0;
    return is_taken;
}

/* The main module's code is freed as soon as it has run. After that, pools end their threads and
 * atexit functions empty their libraries, so this is the last sight of what those keep. */
static void notice_and_free_code(void *code) {
    if (!has_ended && is_worth_a_snapshot() && has_left_main_code() &&
        !tn_listener_has_seen_more() && record_with_code(code)) {
        uint64_t live_bytes = count_live_bytes();
        due_bytes = live_bytes + tn_max(LEAST_GAIN_BYTES, live_bytes / GAIN_DIVISOR);
        has_early_snapshot = true;
    }
    free_code(code);
}

static void watch_code(void) {
    const tn_python_layout *layout = tn_python_get_layout();
    if (layout != NULL && layout->object_extra == 0) {
        deallocator *slot = (deallocator *)(tn_python_get_code_type() + TN_PYTHON_TYPE_DEALLOCATOR);
        free_code = *slot;
        *slot = notice_and_free_code;
    }
}

static void *end_for_python(void *self, void *unused) {
    (void)self;
    (void)unused;
    if (tn_recorder_is_on()) {
        tn_why_end();
    }
    return build_value("");
}

/* The first of the atexit functions runs last, while the modules are still whole. */
static int greet_python(void *unused) {
    (void)unused;
    static method definition = {"tenure_record", end_for_python, TAKES_NO_ARGUMENTS, NULL};
    if (listens) {
        tn_listener_start();
    }
    if (tn_recorder_is_on()) {
        watch_code();
        void *module = import_module("atexit");
        void *function = module == NULL ? NULL : make_function(&definition, NULL, NULL);
        drop_reference(function == NULL ? NULL : call_method(module, "register", "O", function));
        drop_reference(function);
        drop_reference(module);
        clear_error();
    }
    return 0;
}

void tn_why_look_for_python(void) {
    if (is_initialized() != 0 && atomic_exchange(&tn_why_awaits_python, false)) {
        int saved_errno = errno;
        (void)add_pending_call(greet_python, NULL);
        errno = saved_errno;
    }
}

static void on_exit_start(void *unused) {
    (void)unused;
    tn_why_end();
}

static void note_birth(void) {
    has_ended = false;
    start_ns = tn_os_now_ns();
    due_bytes = count_live_bytes() + LEAST_GAIN_BYTES;
    has_early_snapshot = false;
}

void tn_why_start(void) {
    const tn_settings *settings = &tn_state.settings;
    is_on = settings->why != TN_WHY_OFF;
    if (!is_on) {
        return;
    }
    bool has_python = is_initialized != NULL && add_pending_call != NULL;
    bool wants_no_thread = settings->keep_ms == 0 || settings->keep_ms == UINT64_MAX;
    if (settings->why == TN_WHY_ON) {
        tn_listener_start();
    }
    listens = settings->why == TN_WHY_USUAL && !wants_no_thread;
    tn_why_awaits_python = has_python && (listens || tn_recorder_is_on());
    if (tn_recorder_is_on()) {
        note_birth();
        pthread_atfork(NULL, NULL, note_birth);
        tn_at_thread_exit(on_exit_start, NULL, &is_on);
    }
}
