#include "tools/serve/handles.h"

#include <inttypes.h>

static void release(tn_holding *holding) {
    tn_buffer_release(holding->buffer);
    tn_function_release(holding->function);
    *holding = (tn_holding){0};
}

static tn_status take_index(tn_holdings *holdings, uint32_t *out_index) {
    if (holdings->first_free != 0) {
        *out_index = holdings->first_free - 1;
        holdings->first_free = holdings->entries.items[*out_index].next_free;
        return TN_OK;
    }
    if (holdings->entries.count == TN_MOST_HANDLES) {
        return tn_fail(TN_LIMIT_EXCEEDED, "a client may hold at most %d handles", TN_MOST_HANDLES);
    }
    *out_index = holdings->entries.count;
    return tn_vector_extend(&holdings->entries);
}

tn_status tn_holdings_add(tn_holdings *holdings, tn_holding holding, uint64_t *out_handle) {
    uint32_t index = 0;
    tn_status status = take_index(holdings, &index);
    if (status != TN_OK) {
        release(&holding);
        return status;
    }
    *out_handle = holding.handle = ++holdings->serial * TN_MOST_HANDLES + index;
    holdings->entries.items[index] = holding;
    return TN_OK;
}

tn_status tn_holdings_find(const tn_holdings *holdings, tn_holding_kind kind, uint64_t handle,
                           tn_holding **out_holding) {
    static const char *const kind_names[] = {"memory", "stream", "function"};
    uint64_t index = handle % TN_MOST_HANDLES;
    tn_holding *found = index < holdings->entries.count ? &holdings->entries.items[index] : NULL;
    if (handle == 0 || found == NULL || found->handle != handle || found->kind != kind) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "handle 0x%" PRIx64 " names no %s of this client: it may have been freed",
                       handle, kind_names[kind]);
    }
    *out_holding = found;
    return TN_OK;
}

void tn_holdings_remove(tn_holdings *holdings, tn_holding *holding) {
    release(holding);
    holding->next_free = holdings->first_free;
    holdings->first_free = (uint32_t)(holding - holdings->entries.items) + 1;
}

void tn_holdings_destroy(tn_holdings *holdings) {
    for (uint32_t index = 0; index < holdings->entries.count; index++) {
        release(&holdings->entries.items[index]);
    }
    free(holdings->entries.items);
    *holdings = (tn_holdings){0};
}
