/* The public calls of checked mode, and what it has to know about tensors. */

#include "memory/check/damage.h"
#include "memory/check/switch.h"
#include "memory/check/watch.h"
#include "runtime/tensor/sparse.h"

tn_status tn_check_enable(const tn_check_options *options) {
    TN_TRY(tn_check_turn_on(options));
    tn_handles_flush();
    return TN_OK;
}

bool tn_check_explain_fault(const void *address) {
    return tn_check_is_on() && tn_damage_explain_fault(address, "access", tn_stack_trace_capture());
}

static uint64_t count_references(const tn_ledger_entry *entry) {
    if (entry->kind == TN_WATCH_POINTER || entry->kind == TN_WATCH_EXPORT) {
        return entry->is_open;
    }
    return atomic_load(&((const tn_handle *)entry->object)->references);
}

static void discount(const void *part) {
    tn_ledger_entry *entry = tn_ledger_find(&tn_watched, part);
    if (entry != NULL) {
        entry->references = tn_excess(entry->references, 1);
    }
}

static uint64_t measure(const tn_tensor *tensor) {
    return tensor == NULL || tensor->buffer == NULL ? 0 : tn_layout_size_bytes(&tensor->layout);
}

/* Measures an open object, and takes the references that it holds off its parts. */
static void account_for(tn_ledger_entry *entry) {
    if (entry->kind == TN_WATCH_BUFFER) {
        entry->size_bytes = tn_buffer_get_size(entry->object);
    } else if (entry->kind == TN_WATCH_TENSOR) {
        entry->size_bytes = measure(entry->object);
        discount(((const tn_tensor *)entry->object)->buffer);
    } else if (entry->kind == TN_WATCH_EXPORT) {
        discount(tn_dlpack_get_exported_buffer(entry->object));
    } else if (entry->kind == TN_WATCH_SPARSE) {
        const tn_sparse *sparse = entry->object;
        discount(sparse->dense);
        entry->size_bytes = 0;
        for (size_t i = 0; i < TN_SPARSE_ARRAYS; i++) {
            entry->size_bytes += measure(sparse->arrays[i]);
            discount(sparse->arrays[i]);
        }
    }
}

/* Leaves open only what the program itself holds: a tensor is listed, and not its buffer too. */
static void find_owners(void) {
    const tn_map *entries = &tn_watched.entries;
    tn_ledger_entry *entry = NULL;
    for (size_t cursor = 0; (entry = tn_map_next(entries, &cursor)) != NULL;) {
        entry->references = count_references(entry);
        entry->is_open = entry->references != 0;
    }
    for (size_t cursor = 0; (entry = tn_map_next(entries, &cursor)) != NULL;) {
        if (entry->is_open) {
            account_for(entry);
        }
    }
    for (size_t cursor = 0; (entry = tn_map_next(entries, &cursor)) != NULL;) {
        entry->is_open = entry->references != 0;
    }
}

__attribute__((constructor)) static void offer_find_owners(void) {
    tn_check_find_owners = find_owners;
}

tn_handle *tn_check_allocate_handle(tn_handle_kind kind, size_t size_bytes) {
    static const tn_watch_kind kinds[TN_HANDLE_KINDS] = {
        [TN_HANDLE_BUFFER] = TN_WATCH_BUFFER, [TN_HANDLE_TENSOR] = TN_WATCH_TENSOR,
        [TN_HANDLE_SPARSE] = TN_WATCH_SPARSE, [TN_HANDLE_SCOPE] = TN_WATCH_SCOPE,
        [TN_HANDLE_PAIR] = TN_WATCH_TENSOR,
    };
    /* Zeroed, since the list at exit may meet a handle that another thread is still filling in. */
    tn_handle *handle = calloc(1, size_bytes);
    if (handle != NULL) {
        tn_watch_note(kinds[kind], handle, 0);
    }
    return handle;
}

tn_status tn_check_list_open(uint64_t *out_count) {
    tn_check_consult_environment();
    uint64_t count = tn_check_is_on() ? tn_check_report_open() : 0;
    if (out_count != NULL) {
        *out_count = count;
    }
    if (!tn_check_is_on()) {
        return tn_fail(TN_UNAVAILABLE,
                       "checked mode is off: call tn_check_enable, or set " TN_CHECK_VARIABLE "=1");
    }
    return TN_OK;
}
