#include "memory/check/ledger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/containers/vector.h"
#include "base/os/os.h"
#include "base/units.h"
#include "memory/check/finding.h"

enum {
    MOST_SITES = 20
};

typedef struct site {
    const tn_stack_trace *made;
    uint64_t kind;
    uint64_t count;
    uint64_t size_bytes;
} site;

tn_ledger_entry *tn_ledger_add(tn_ledger *ledger, const void *object, unsigned kind,
                               const tn_stack_trace *made) {
    tn_ledger_entry *entry = tn_map_reach(&ledger->entries, (tn_key){(uintptr_t)object, 0});
    if (entry != NULL) {
        *entry = (tn_ledger_entry){.object = object,
                                   .made = made,
                                   .serial = ++ledger->last_serial,
                                   .fork_generation = tn_os_fork_generation,
                                   .kind = (uint8_t)kind,
                                   .is_open = true};
    }
    return entry;
}

tn_ledger_entry *tn_ledger_find(const tn_ledger *ledger, const void *object) {
    return tn_map_find(&ledger->entries, (tn_key){(uintptr_t)object, 0});
}

static int by_place(const void *left, const void *right) {
    const site *a = left;
    const site *b = right;
    return a->made != b->made ? tn_order((uintptr_t)a->made, (uintptr_t)b->made)
                              : tn_order(a->kind, b->kind);
}

/* What a loop leaves behind matters more than what was made once. */
static int by_weight(const void *left, const void *right) {
    const site *a = left;
    const site *b = right;
    if (a->count != b->count) {
        return tn_order(b->count, a->count);
    }
    return a->size_bytes != b->size_bytes ? tn_order(b->size_bytes, a->size_bytes) : by_place(a, b);
}

static uint64_t merge(site *sites, uint64_t count) {
    qsort(sites, count, sizeof *sites, by_place);
    uint64_t merged_count = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (merged_count > 0 && by_place(&sites[merged_count - 1], &sites[i]) == 0) {
            sites[merged_count - 1].count++;
            sites[merged_count - 1].size_bytes += sites[i].size_bytes;
        } else {
            sites[merged_count++] = sites[i];
        }
    }
    qsort(sites, merged_count, sizeof *sites, by_weight);
    return merged_count;
}

static void report(const site *sites, uint64_t count, const tn_ledger_noun *nouns,
                   const char *verdict) {
    if (!tn_findings_lock()) {
        return;
    }
    for (uint64_t i = 0; i < tn_min(count, MOST_SITES); i++) {
        const site *entry = &sites[i];
        bool has_size = entry->size_bytes != 0;
        tn_finding_add("%s in process %d: %" PRIu64 " %s%s%s", verdict, getpid(), entry->count,
                       entry->count == 1 ? nouns[entry->kind].one : nouns[entry->kind].many,
                       has_size ? ", " : "", has_size ? TN_SIZE(entry->size_bytes) : "");
        tn_finding_add_stack("made at", entry->made);
        tn_finding_flush();
    }
    if (count > MOST_SITES) {
        tn_finding_add("%s in process %d: more objects, made at %" PRIu64 " other places", verdict,
                       getpid(), count - MOST_SITES);
    }
    tn_findings_unlock();
}

uint64_t tn_ledger_list(tn_ledger *ledger, const tn_ledger_noun *nouns, const char *verdict) {
    tn_mutex_lock(&ledger->lock);
    size_t table_bytes = ledger->entries.count * sizeof(site);
    site *sites = table_bytes == 0 ? NULL : tn_os_table_allocate(table_bytes);
    uint64_t count = 0;
    size_t cursor = 0;
    for (const tn_ledger_entry *entry; (entry = tn_map_next(&ledger->entries, &cursor)) != NULL;) {
        if (entry->is_open && entry->fork_generation == tn_os_fork_generation) {
            if (sites != NULL) {
                sites[count] = (site){entry->made, entry->kind, 1, entry->size_bytes};
            }
            count++;
        }
    }
    tn_mutex_unlock(&ledger->lock);
    if (sites != NULL) {
        report(sites, merge(sites, count), nouns, verdict);
    } else if (count > 0) {
        tn_finding_note("%s: %" PRIu64 " objects, and no memory to list them", verdict, count);
    }
    tn_os_table_free(sites, table_bytes);
    return count;
}
