/* How `tenure stats` finds a process's pool: it looks for this in the interposer's data, and reads
 * the pool from outside. So the process does no work for it, and may be busy, idle or stuck. */
#ifndef TN_FORMATS_LIVE_HEAP_ADDRESS_H
#define TN_FORMATS_LIVE_HEAP_ADDRESS_H

#include "memory/pages/pages.h"
#include "tenure/version.h"

#define TN_BEACON_MAGIC "tenure beacon 1"

/* Later releases keep the first two members. */
typedef struct tn_beacon {
    char magic[sizeof TN_BEACON_MAGIC];
    char release[16];
    uint64_t layout; /* Tells apart most builds of one release whose pools differ. */
    const tn_pool *pool;
    bool is_lit; /* Writing this keeps the linker from dropping the beacon. */
} tn_beacon;

#define TN_BEACON_LAYOUT                                                                           \
    (sizeof(tn_pool) << 32 | sizeof(tn_segment) << 16 | sizeof(tn_page_word) << 8 | sizeof(tn_page))

#define TN_BEACON(pool)                                                                            \
    { TN_BEACON_MAGIC, TN_VERSION, TN_BEACON_LAYOUT, (pool), false }

#endif
