/* The buffers are static, since a signal handler may have little stack. */
#include "memory/check/finding.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/os/os.h"
#include "base/os/thread.h"
#include "base/text.h"
#include "memory/check/symbols.h"

enum {
    LINE_BYTES = 400,
    MOST_FRAMES = 16,
    MOST_FRAMES_ABOVE_PYTHON = 6
};

/* The writer's process and thread. A forked child sees that the writer is not its own. */
static _Atomic uint64_t writer;
static int saved_errno;
static int saved_cancel_state;
static tn_check_callback receiver;
static void *receiver_context;
static char text[96 * LINE_BYTES];
static size_t text_length;

bool tn_findings_lock(void) {
    uint64_t self = (uint64_t)getpid() << 32 | (uint32_t)tn_thread_get_id();
    for (;;) {
        uint64_t seen = writer;
        if (seen == self) {
            return false;
        }
        if (seen >> 32 != self >> 32 && atomic_compare_exchange_strong(&writer, &seen, self)) {
            break;
        }
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state);
    text_length = 0;
    return true;
}

void tn_findings_send_to(tn_check_callback callback, void *context) {
    if (tn_findings_lock()) {
        receiver = callback;
        receiver_context = context;
        tn_findings_unlock();
    }
}

void tn_finding_add(const char *format, ...) {
    static char line[LINE_BYTES];
    if (text_length + LINE_BYTES + 1 > sizeof text) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_length += strlen(tn_text_escape(line, text + text_length, LINE_BYTES));
    text[text_length++] = '\n';
    text[text_length] = '\0';
}

typedef struct listing {
    unsigned count;
    bool has_python;
    bool is_done;
} listing;

static void add_frame(void *context, const tn_symbol *symbol) {
    listing *state = context;
    state->is_done |= state->has_python && strncmp(symbol->function, "_PyEval_", 8) == 0;
    if (state->is_done || symbol->is_ours) {
        return;
    }
    tn_finding_add("    %.120s (%s)", symbol->function, symbol->place);
    state->is_done =
        ++state->count == (state->has_python ? MOST_FRAMES_ABOVE_PYTHON : MOST_FRAMES) ||
        strcmp(symbol->function, "main") == 0;
}

void tn_finding_add_stack(const char *heading, const tn_stack_trace *trace) {
    if (trace == NULL || trace->address_count + trace->python_bytes == 0) {
        tn_finding_add("  %s: an unknown place", heading);
        return;
    }
    tn_finding_add("  %s:", heading);
    listing state = {.has_python = trace->python_bytes != 0};
    for (uint32_t i = 0; i < trace->address_count && !state.is_done; i++) {
        tn_symbols_look_up(trace->addresses[i], add_frame, &state);
    }
    const char *file = tn_stack_trace_get_python(trace);
    for (const char *end = file + trace->python_bytes; file < end;) {
        const char *line = file + strlen(file) + 1;
        const char *function = line + strlen(line) + 1;
        tn_finding_add("    %.100s (%s:%s)", function, file, line);
        file = function + strlen(function) + 1;
    }
}

static void print_lines(void) {
    static char line[LINE_BYTES + sizeof "tenure: \n"];
    for (const char *at = text; *at != '\0'; at = strchr(at, '\n') + 1) {
        int length = snprintf(line, sizeof line, "tenure: %.*s\n", (int)strcspn(at, "\n"), at);
        if (write(STDERR_FILENO, line, (size_t)length) < 0) {
            return;
        }
    }
}

void tn_finding_flush(void) {
    if (text_length != 0 && receiver != NULL) {
        receiver(receiver_context, text);
    } else if (text_length != 0) {
        print_lines();
    }
    text_length = 0;
}

void tn_findings_unlock(void) {
    tn_symbols_finish();
    tn_finding_flush();
    pthread_setcancelstate(saved_cancel_state, NULL);
    errno = saved_errno;
    writer = 0;
}
