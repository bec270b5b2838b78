/* How `tenure stats` finds a process's heap: it looks for this in the interposer's data, and reads
 * the heap from outside. So the process does no work for it, and may be busy, idle or stuck. */
#ifndef TN_FORMATS_LIVE_HEAP_ADDRESS_H
#define TN_FORMATS_LIVE_HEAP_ADDRESS_H

#include "memory/pages/pages.h"
#include "tenure/version.h"

#define TN_HEAP_ADDRESS_MAGIC "tenure heap at:"

typedef struct tn_heap_address {
    char magic[sizeof TN_HEAP_ADDRESS_MAGIC];
    char release[16];
    uint64_t layout; /* Tells apart most builds of one release whose heaps differ. */
    const tn_space *space;
} tn_heap_address;

#define TN_HEAP_LAYOUT                                                                             \
    (sizeof(tn_pages) << 48 | sizeof(tn_space) << 24 | sizeof(tn_segment) << 16 |                  \
     sizeof(tn_page_word) << 8 | sizeof(tn_page))

#define TN_HEAP_ADDRESS                                                                            \
    { TN_HEAP_ADDRESS_MAGIC, TN_VERSION, TN_HEAP_LAYOUT, NULL }

#endif
