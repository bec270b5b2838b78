/* The library's objects in checked mode. Call these only while it is on. */
#ifndef TN_MEMORY_CHECK_WATCH_H
#define TN_MEMORY_CHECK_WATCH_H

#include "memory/check/ledger.h"
#include "memory/check/mode.h"

typedef enum tn_watch_kind {
    TN_WATCH_BUFFER,
    TN_WATCH_TENSOR,
    TN_WATCH_SPARSE,
    TN_WATCH_SCOPE,
    TN_WATCH_EXPORT,
    TN_WATCH_POINTER,
    TN_WATCH_KINDS
} tn_watch_kind;

extern tn_ledger tn_watched;
extern const tn_ledger_noun tn_watch_nouns[TN_WATCH_KINDS];

/* An object that cannot be noted goes unchecked. */
void tn_watch_note(tn_watch_kind kind, const void *object, uint64_t size_bytes);

/* The first returns the entry that it has removed, or zeros, and the second puts that back. */
tn_ledger_entry tn_watch_forget(const void *object);
void tn_watch_restore(const tn_ledger_entry *entry);

/* Stands in for free. The storage stays in a quarantine, so that a late use sees it as it was left.
 */
void tn_watch_retire(void *object);

/* Reports a second release or a late use of a released object. Call it with no lock held. */
void tn_watch_explain(const void *object, bool is_release);

#endif
