#include "agent/hooks/opencl/tally.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/hooks/opencl/names.h"
#include "base/stacks/python.h"
#include "base/units.h"
#include "formats/live/settings.h"
#include "memory/check/finding.h"
#include "memory/check/ledger.h"

typedef struct totals {
    uint64_t made_count;
    uint64_t live_count;
    uint64_t peak_count;
    uint64_t live_bytes;
    uint64_t peak_bytes;
} totals;

static const tn_ledger_noun nouns[TN_OBJECT_KIND_COUNT] = {
    [TN_OBJECT_CL_BUFFER] = {"OpenCL buffer", "OpenCL buffers"},
    [TN_OBJECT_CL_EVENT] = {"OpenCL event", "OpenCL events"},
    [TN_OBJECT_CL_KERNEL] = {"OpenCL kernel", "OpenCL kernels"},
    [TN_OBJECT_CL_PROGRAM] = {"OpenCL program", "OpenCL programs"},
    [TN_OBJECT_CL_QUEUE] = {"OpenCL queue", "OpenCL queues"},
};

static tn_ledger ledger = TN_LEDGER_EMPTY;
static totals totals_by_kind[TN_OBJECT_KIND_COUNT]; /* Guarded by the ledger's lock. */
static const tn_opencl_recorder *recorder;
static int process_id;
static bool lists_at_exit;
static bool is_quiet;

static void lock(void) {
    tn_mutex_lock(&ledger.lock);
}

static void unlock(void) {
    tn_mutex_unlock(&ledger.lock);
}

void tn_tally_start(void) {
    recorder = dlsym(RTLD_DEFAULT, TN_OPENCL_RECORDER_SYMBOL);
    (void)pthread_atfork(lock, unlock, unlock);
    const char *quiet = getenv(TN_QUIET_VARIABLE);
    is_quiet = quiet != NULL && strcmp(quiet, "1") == 0;
    lists_at_exit = getenv(TN_OPENCL_LISTS_VARIABLE) != NULL;
    process_id = getpid();
    if (lists_at_exit) {
        (void)tn_python_find(NULL);
    }
}

/* Returns the kind of an object whose last reference this was, or TN_OBJECT_BLOCK. */
static tn_object_kind drop(const void *object, bool drops_all) {
    tn_object_kind kind = TN_OBJECT_BLOCK;
    tn_ledger_entry *entry = tn_ledger_find(&ledger, object);
    if (entry != NULL && (--entry->references == 0 || drops_all)) {
        kind = entry->kind;
        totals_by_kind[kind].live_count--;
        totals_by_kind[kind].live_bytes -= entry->size_bytes;
        tn_map_remove(&ledger.entries, entry);
    }
    return kind;
}

static void pass_release_on(tn_object_kind kind, const void *object) {
    if (kind != TN_OBJECT_BLOCK && recorder != NULL) {
        recorder->released(kind, (uintptr_t)object);
    }
}

void tn_tally_create(tn_object_kind kind, const void *object, uint64_t size_bytes,
                     const void *caller) {
    if (object == NULL) {
        return;
    }
    const tn_stack_trace *trace =
        lists_at_exit ? tn_stack_trace_capture_from((uintptr_t)caller) : NULL;
    lock();
    /* An earlier object at this address was released by a call that bypasses layers. */
    tn_object_kind earlier_kind = drop(object, true);
    tn_ledger_entry *entry = tn_ledger_add(&ledger, object, kind, trace);
    if (entry != NULL) {
        entry->references = 1;
        entry->size_bytes = size_bytes;
        totals *sums = &totals_by_kind[kind];
        sums->made_count++;
        sums->live_count++;
        sums->live_bytes += size_bytes;
        sums->peak_count = tn_max(sums->peak_count, sums->live_count);
        sums->peak_bytes = tn_max(sums->peak_bytes, sums->live_bytes);
    }
    unlock();
    pass_release_on(earlier_kind, object);
    if (entry != NULL && recorder != NULL) {
        recorder->made(kind, (uintptr_t)object, size_bytes);
    }
}

void tn_tally_retain(const void *object) {
    lock();
    tn_ledger_entry *entry = tn_ledger_find(&ledger, object);
    if (entry != NULL) {
        entry->references++;
    }
    unlock();
}

void tn_tally_release(const void *object) {
    lock();
    tn_object_kind kind = drop(object, false);
    unlock();
    pass_release_on(kind, object);
}

static void print_totals(tn_object_kind kind) {
    lock();
    totals sums = totals_by_kind[kind];
    unlock();
    if (sums.peak_bytes != 0) {
        tn_finding_note("%s in process %d: %" PRIu64 " made, at most %" PRIu64
                        " and %s live, %" PRIu64 " and %s not released",
                        nouns[kind].many, process_id, sums.made_count, sums.peak_count,
                        TN_SIZE(sums.peak_bytes), sums.live_count, TN_SIZE(sums.live_bytes));
    } else if (sums.made_count != 0) {
        tn_finding_note("%s in process %d: %" PRIu64 " made, at most %" PRIu64 " live, %" PRIu64
                        " not released",
                        nouns[kind].many, process_id, sums.made_count, sums.peak_count,
                        sums.live_count);
    }
}

/* The layer interface has no call for shutting down. A forked child cannot use the objects. */
__attribute__((destructor)) static void sum_up(void) {
    if (process_id != getpid()) {
        return;
    }
    for (unsigned kind = TN_OBJECT_CL_BUFFER; kind <= TN_OBJECT_CL_QUEUE && !is_quiet; kind++) {
        print_totals(kind);
    }
    if (lists_at_exit) {
        tn_ledger_list(&ledger, nouns, "not released");
    }
}
