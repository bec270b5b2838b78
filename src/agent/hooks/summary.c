#include "agent/hooks/summary.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/hooks/libraries/ort.h"
#include "agent/hooks/libraries/variables.h"
#include "agent/process/kills.h"
#include "agent/process/next.h"
#include "agent/process/process_tree.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "agent/snapshot/why.h"
#include "base/units.h"
#include "memory/device/host/pages.h"

static bool arrow_uses_malloc(void) {
    const char *pool = getenv(TN_ARROW_POOL_VARIABLE);
    return pool == NULL || strcmp(pool, TN_ARROW_MALLOC_POOL) == 0;
}

/* Libraries that keep large memory out of our reach, by a part of their path. */
static const struct {
    const char *path_part;
    const char *note;
    bool (*is_brought_in)(void); /* If it ever can be. */
} known_libraries[] = {
    {"/libonnxruntime.so",
     "ONNX Runtime's C library keeps what it frees in an arena, unless the program calls "
     "DisableCpuMemArena",
     tn_ort_native_is_brought_in},
    {"/onnxruntime_pybind11_state",
     "ONNX Runtime keeps what it frees in an arena, unless the program sets "
     "enable_cpu_mem_arena = False",
     tn_ort_is_brought_in},
    {"/libarrow.so",
     "Arrow uses an allocator of its own, since " TN_ARROW_POOL_VARIABLE " is set: not managed",
     arrow_uses_malloc},
#ifdef __aarch64__
    {"/libc10.so",
     "PyTorch 2.10 and later on AArch64 keeps tensors in its own mimalloc: not managed", NULL},
#endif
    {"/libcuda.so", "CUDA device and pinned memory does not come from malloc: not managed", NULL},
    {"polars", "Polars has its own allocator: not managed", NULL},
    {"/libjvm.so", "the Java heap does not come from malloc: not managed", NULL},
};

/* The notes of a tree have a bit for each of those, and then this. */
#define MOVES_ARE_OFF (UINT64_C(1) << TN_COUNT_OF(known_libraries))

static int top_process_id;
static bool malloc_is_overridden;
static bool is_wanted;
static atomic_bool has_ended;

/* Without the loader's lock, which a child of a threaded parent may find held for good. */
static uint64_t gather_notes(void) {
    uint64_t notes = tn_host_refuses_moves() ? MOVES_ARE_OFF : 0;
    for (const struct link_map *at = _r_debug.r_map; at != NULL; at = at->l_next) {
        for (size_t i = 0; i < TN_COUNT_OF(known_libraries); i++) {
            if (strstr(at->l_name, known_libraries[i].path_part) != NULL) {
                bool (*is_brought_in)(void) = known_libraries[i].is_brought_in;
                notes |= (uint64_t)(is_brought_in == NULL || !is_brought_in()) << i;
            }
        }
    }
    return notes;
}

static void print_figures(tn_tree_figures sum) {
    char processes[40] = "";
    if (sum.process_count > 1) {
        (void)snprintf(processes, sizeof processes, " in %" PRIu64 " processes", sum.process_count);
    }
    if (sum.resident_bytes == 0) {
        tn_say("served %" PRIu64 " large requests%s, with at most %s live and %s held",
               sum.request_count, processes, TN_SIZE(sum.live_bytes), TN_SIZE(sum.held_bytes));
    } else if (sum.held_bytes == 0) {
        tn_say("managed 0%% of %s peak resident memory%s: no request came to the pool",
               TN_SIZE(sum.resident_bytes), processes);
    } else {
        tn_say("managed about %" PRIu64 "%% of %s peak resident memory%s; %" PRIu64
               " large request%s, at most %s live and %s held",
               (100 * sum.managed_bytes + sum.resident_bytes / 2) / sum.resident_bytes,
               TN_SIZE(sum.resident_bytes), processes, sum.request_count,
               sum.request_count == 1 ? "" : "s", TN_SIZE(sum.live_bytes), TN_SIZE(sum.held_bytes));
    }
    for (size_t i = 0; i < TN_COUNT_OF(known_libraries); i++) {
        if ((sum.notes >> i & 1) != 0) {
            tn_say("%s", known_libraries[i].note);
        }
    }
    if ((sum.notes & MOVES_ARE_OFF) != 0) {
        tn_say("page moves were off, since the system refused them: as small, but slower");
    }
}

__attribute__((destructor)) static void print_summary(void) {
    if (!is_wanted || !tn_state_is_own_process() || atomic_exchange(&has_ended, true)) {
        return;
    }
    tn_tree_note_exit(tn_state.settings.quiet ? 0 : gather_notes());
    if (top_process_id != getpid()) {
        return;
    }
    tn_kills_say();
    if (tn_state.settings.quiet) {
        return;
    }
    tn_tree_figures sum = tn_tree_add_up();
    bool is_managed = !malloc_is_overridden && tn_state_is_on();
    if (!is_managed) {
        tn_say("did not manage %s: %s", program_invocation_short_name,
               malloc_is_overridden ? "its own malloc, or an earlier preload's, comes first"
                                    : tn_state.off_reason);
    }
    if (is_managed || sum.request_count > 0) {
        print_figures(sum);
    }
}

/* Shells and os._exit end this way. */
TN_INTERPOSE void _exit(int status) {
    tn_why_end();
    tn_recorder_end();
    print_summary();
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

TN_INTERPOSE void _Exit(int status) {
    _exit(status);
}

static void on_exit_start(void *unused) {
    (void)unused;
    if (top_process_id == getpid()) {
        tn_say_hold_open();
    }
}

void tn_summary_initialize(void) {
    if (atomic_load(&tn_state.phase) == TN_PHASE_NEW) {
        return;
    }
    is_wanted = true;
    if (!tn_tree_join()) {
        return;
    }
    top_process_id = getpid();
    tn_kills_start_counting();
    malloc_is_overridden = tn_next_is_overridden("malloc");
    tn_at_thread_exit(on_exit_start, NULL, &top_process_id);
}
