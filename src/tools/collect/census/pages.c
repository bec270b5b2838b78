#include "tools/collect/census/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void tn_pagemap_open(uint32_t pid, tn_pagemap *out_pagemap) {
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%" PRIu32 "/pagemap", pid);
    out_pagemap->file = open(path, O_RDONLY | O_CLOEXEC);
    out_pagemap->window = UINT64_MAX;
}

void tn_pagemap_close(tn_pagemap *pagemap) {
    if (pagemap->file >= 0) {
        close(pagemap->file);
    }
}

bool tn_pagemap_has(tn_pagemap *pagemap, uint64_t page, uint64_t bits) {
    uint64_t window = page - page % TN_PAGEMAP_WINDOW;
    if (window != pagemap->window) {
        pagemap->window = window;
        if (pread(pagemap->file, pagemap->entries, sizeof pagemap->entries,
                  (off_t)(window * sizeof *pagemap->entries)) != sizeof pagemap->entries) {
            memset(pagemap->entries, 0, sizeof pagemap->entries);
        }
    }
    return (pagemap->entries[page - window] & bits) == bits;
}
