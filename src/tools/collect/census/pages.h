/* The state of another process's pages, from its pagemap. That needs no more right than its smaps.
 */
#ifndef TN_TOOLS_COLLECT_CENSUS_PAGES_H
#define TN_TOOLS_COLLECT_CENSUS_PAGES_H

#include <stdbool.h>
#include <stdint.h>

#define TN_PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define TN_PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56) /* No other process maps it. */

enum {
    TN_PAGEMAP_WINDOW = 512
};

/* Quickest for pages in rising order. */
typedef struct tn_pagemap {
    int file;
    uint64_t window; /* The first page of `entries`, or UINT64_MAX. */
    uint64_t entries[TN_PAGEMAP_WINDOW];
} tn_pagemap;

/* If it cannot be read, no page is present. */
void tn_pagemap_open(uint32_t pid, tn_pagemap *out_pagemap);
void tn_pagemap_close(tn_pagemap *pagemap);

/* Says whether the page of that number has all of `bits`. */
bool tn_pagemap_has(tn_pagemap *pagemap, uint64_t page, uint64_t bits);

#endif
