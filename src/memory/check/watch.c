#include "memory/check/watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "memory/check/finding.h"

enum {
    MOST_RETIRED = 1 << 16
};

tn_ledger tn_watched = TN_LEDGER_EMPTY;

const tn_ledger_noun tn_watch_nouns[TN_WATCH_KINDS] = {
    [TN_WATCH_BUFFER] = {"buffer", "buffers"},
    [TN_WATCH_TENSOR] = {"tensor", "tensors"},
    [TN_WATCH_SPARSE] = {"sparse tensor", "sparse tensors"},
    [TN_WATCH_SCOPE] = {"scope", "scopes"},
    [TN_WATCH_EXPORT] = {"DLPack export", "DLPack exports"},
    [TN_WATCH_POINTER] = {"pointer", "pointers"},
};

/* Guarded by the ledger's lock. */
static void *retired[MOST_RETIRED];
static uint64_t retired_count;

static void add_entry(tn_watch_kind kind, const void *object, uint64_t size_bytes,
                      const tn_stack_trace *made) {
    tn_mutex_lock(&tn_watched.lock);
    tn_ledger_entry *entry = tn_ledger_add(&tn_watched, object, kind, made);
    if (entry != NULL) {
        entry->size_bytes = size_bytes;
    }
    tn_mutex_unlock(&tn_watched.lock);
}

void tn_watch_note(tn_watch_kind kind, const void *object, uint64_t size_bytes) {
    add_entry(kind, object, size_bytes, tn_stack_trace_capture());
}

void tn_watch_restore(const tn_ledger_entry *entry) {
    add_entry(entry->kind, entry->object, entry->size_bytes, entry->made);
}

static tn_ledger_entry remove_entry(const void *object) {
    tn_ledger_entry removed = {0};
    tn_ledger_entry *entry = tn_ledger_find(&tn_watched, object);
    if (entry != NULL) {
        removed = *entry;
        tn_map_remove(&tn_watched.entries, entry);
    }
    return removed;
}

tn_ledger_entry tn_watch_forget(const void *object) {
    tn_mutex_lock(&tn_watched.lock);
    tn_ledger_entry removed = remove_entry(object);
    tn_mutex_unlock(&tn_watched.lock);
    return removed;
}

void tn_watch_retire(void *object) {
    const tn_stack_trace *trace = tn_stack_trace_capture();
    tn_mutex_lock(&tn_watched.lock);
    tn_ledger_entry *entry = tn_ledger_find(&tn_watched, object);
    if (entry != NULL) {
        entry->released = trace;
        entry->is_open = false;
    }
    void **slot = &retired[retired_count++ % MOST_RETIRED];
    void *oldest = *slot;
    *slot = object;
    remove_entry(oldest);
    tn_mutex_unlock(&tn_watched.lock);
    free(oldest);
}

void tn_watch_explain(const void *object, bool is_release) {
    tn_mutex_lock(&tn_watched.lock);
    const tn_ledger_entry *found = tn_ledger_find(&tn_watched, object);
    tn_ledger_entry entry = found != NULL ? *found : (tn_ledger_entry){0};
    tn_mutex_unlock(&tn_watched.lock);
    if (found == NULL || !tn_findings_lock()) {
        return;
    }
    tn_finding_add("%s in process %d: the %s at %p was already released",
                   is_release ? "double free" : "use after free", getpid(),
                   tn_watch_nouns[entry.kind].one, object);
    tn_finding_add_stack("called at", tn_stack_trace_capture());
    tn_finding_add_stack("released at", entry.released);
    tn_finding_add_stack("made at", entry.made);
    tn_findings_unlock();
}
