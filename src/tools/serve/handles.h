/* What one client holds. A handle is an entry's index and a serial number that is never used again,
 * so a stale or invented one names nothing, and none can name another client's object. */
#ifndef TN_TOOLS_SERVE_HANDLES_H
#define TN_TOOLS_SERVE_HANDLES_H

#include "base/containers/vector.h"
#include "tenure/function.h"
#include "tools/serve/devices.h"

enum {
    TN_MOST_HANDLES = 1 << 16
};

typedef enum tn_holding_kind {
    TN_HOLDING_MEMORY,
    TN_HOLDING_STREAM,
    TN_HOLDING_FUNCTION,
} tn_holding_kind;

/* It owns its buffer or function. */
typedef struct tn_holding {
    uint64_t handle; /* Zero while the entry is free. */
    tn_holding_kind kind;
    uint32_t next_free;
    const tn_served_device *served; /* Of memory or a stream. */
    tn_function *function;
    tn_buffer *buffer; /* The client may reach only the part that follows. */
    uint64_t offset_bytes;
    uint64_t size_bytes;
} tn_holding;

/* All zeros is empty. */
typedef struct tn_holdings {
    TN_VECTOR(tn_holding) entries;
    uint32_t first_free; /* An index plus one, or zero. */
    uint64_t serial;
} tn_holdings;

/* Takes over what `holding` owns, also when it fails. */
TN_MUST_CHECK tn_status tn_holdings_add(tn_holdings *holdings, tn_holding holding,
                                        uint64_t *out_handle);

/* The entry is valid until the next is added. */
TN_MUST_CHECK tn_status tn_holdings_find(const tn_holdings *holdings, tn_holding_kind kind,
                                         uint64_t handle, tn_holding **out_holding);

void tn_holdings_remove(tn_holdings *holdings, tn_holding *holding);

void tn_holdings_destroy(tn_holdings *holdings);

#endif
