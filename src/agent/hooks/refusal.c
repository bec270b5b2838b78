/* Rust answers any refusal with a message of its own and abort, and so does C++ if nothing catches
 * std::bad_alloc. So abort comes through here, and the last line names the limit. */
#include "agent/hooks/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "base/stacks/python.h"
#include "base/stacks/stack.h"
#include "base/units.h"
#include "memory/heap/figures.h"

enum {
    FREE_LINES = 20,
    MOST_FRAMES = 16,
    MOST_PATH_BYTES = 160,
    /* A later abort has another cause. Rust may first take seconds to print a backtrace. */
    BLAME_MS = 5000
};

/* This thread's latest refusal. */
static _Thread_local struct {
    uint64_t time_ns;
    uint64_t size_bytes;
    uint64_t allocation_count;
    char place[MOST_PATH_BYTES + 32];
} latest;

static void *_Atomic next_abort;

static void set_place(const char *path, const char *position) {
    size_t cut_bytes = tn_excess(strlen(path), MOST_PATH_BYTES);
    (void)snprintf(latest.place, sizeof latest.place, "%s%.*s%s", cut_bytes > 0 ? "..." : "",
                   MOST_PATH_BYTES, path + cut_bytes, position);
}

/* The innermost Python line, or else the first native frame that is not ours. */
static void find_place(void) {
    char position[24];
    tn_python_frame frame;
    const void *limit = NULL;
    if (tn_python_capture(&frame, 1, &limit) > 0) {
        tn_python_place place;
        tn_python_describe(&frame, &place);
        (void)snprintf(position, sizeof position, ":%" PRIu32, place.line);
        set_place(place.file, position);
        return;
    }
    uintptr_t addresses[MOST_FRAMES];
    size_t count = tn_stack_capture(addresses, MOST_FRAMES, NULL);
    for (size_t i = 0; i < count; i++) {
        uintptr_t call = addresses[i] - 1;
        tn_module module;
        if (!tn_next_is_own_code(call) && tn_stack_find_module(call, &module)) {
            (void)snprintf(position, sizeof position, "+0x%" PRIxPTR, call - module.bias);
            set_place(module.path[0] == '\0' ? program_invocation_name : module.path, position);
            return;
        }
    }
    set_place("an unknown place", "");
}

static const char *advice(void) {
    return tn_state.settings.limit_is_auto ? "--limit auto" : "raise --limit";
}

/* One request may be refused several times on its way through operator new, and gets one line. A
 * program that retries for ever gets a line a second after the first few. */
void tn_refusal_explain(uint64_t size_bytes) {
    static _Atomic uint64_t line_count;
    static _Atomic uint64_t last_line_ns;
    uint64_t allocation_count = tn_heap_get_figures().allocation_count;
    bool is_new = size_bytes != latest.size_bytes || allocation_count != latest.allocation_count;
    latest.time_ns = tn_os_now_ns();
    latest.size_bytes = size_bytes;
    latest.allocation_count = allocation_count;
    find_place();
    if ((is_new && atomic_fetch_add(&line_count, 1) < FREE_LINES) ||
        latest.time_ns > atomic_load(&last_line_ns) + 1000 * TN_NS_PER_MS) {
        atomic_store(&last_line_ns, latest.time_ns);
        tn_say("%s (%s), at %s", tn_status_message(), advice(), latest.place);
    }
}

/* Looking a symbol up is not safe in a signal handler. */
__attribute__((constructor)) static void look_up_abort(void) {
    tn_next_function(&next_abort, "abort");
}

TN_INTERPOSE void abort(void) {
    if (latest.time_ns != 0 && tn_os_now_ns() - latest.time_ns < BLAME_MS * TN_NS_PER_MS) {
        tn_say("the program aborts after the limit refused it %s (%s), at %s",
               TN_SIZE(latest.size_bytes), advice(), latest.place);
    }
    TN_CALL_NEXT(next_abort, abort, );
    __builtin_unreachable();
}
