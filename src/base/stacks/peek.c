#include "base/stacks/peek.h"

#include "base/arithmetic.h"
#include "base/os/os.h"

void tn_peeker_refresh(tn_peeker *peeker) {
    peeker->has_failed = false;
    peeker->read_count = 0;
}

bool tn_peek_afresh(const tn_peeker *peeker, uintptr_t address, void *out_bytes,
                    size_t size_bytes) {
    return tn_os_peek(peeker->process_id, address, out_bytes, size_bytes);
}

static const char *find_page(tn_peeker *peeker, uintptr_t start) {
    for (size_t i = 0; i < tn_min(peeker->read_count, TN_PEEK_PAGE_COUNT); i++) {
        if (peeker->starts[i] == start) {
            return peeker->pages[i];
        }
    }
    size_t oldest = peeker->read_count++ % TN_PEEK_PAGE_COUNT;
    peeker->starts[oldest] = start;
    if (peeker->has_failed ||
        !tn_peek_afresh(peeker, start, peeker->pages[oldest], TN_PEEK_PAGE_BYTES)) {
        peeker->has_failed = true;
        memset(peeker->pages[oldest], 0, TN_PEEK_PAGE_BYTES);
    }
    return peeker->pages[oldest];
}

void tn_peek_kept(tn_peeker *peeker, uintptr_t address, void *out_bytes, size_t size_bytes) {
    for (char *to = out_bytes; size_bytes > 0;) {
        size_t offset = address % TN_PEEK_PAGE_BYTES;
        size_t part_bytes = tn_min(size_bytes, TN_PEEK_PAGE_BYTES - offset);
        memcpy(to, find_page(peeker, address - offset) + offset, part_bytes);
        to += part_bytes;
        address += part_bytes;
        size_bytes -= part_bytes;
    }
}
