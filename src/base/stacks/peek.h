/* Reads memory that another thread may change or unmap at any moment. The kernel does the copying,
 * so a bad address is a failure and never a fault. */
#ifndef TN_BASE_STACKS_PEEK_H
#define TN_BASE_STACKS_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    TN_PEEK_PAGE_BYTES = 4096,
    TN_PEEK_PAGE_COUNT = 4
};

/* Keeps the latest pages that it read, since a system call costs more than a page. */
typedef struct tn_peeker {
    int process_id;
    bool has_failed;
    unsigned read_count;
    uintptr_t starts[TN_PEEK_PAGE_COUNT];
    char pages[TN_PEEK_PAGE_COUNT][TN_PEEK_PAGE_BYTES];
} tn_peeker;

/* Forgets the pages, and any failure. `process_id` must have been set to the caller's. */
void tn_peeker_refresh(tn_peeker *peeker);

/* Goes past the kept pages. False unless all could be read. */
bool tn_peek_afresh(const tn_peeker *peeker, uintptr_t address, void *out_bytes, size_t size_bytes);

/* Gives zeros for what cannot be read, and sets `has_failed`. */
void tn_peek_kept(tn_peeker *peeker, uintptr_t address, void *out_bytes, size_t size_bytes);

/* Without a peeker, these read the memory directly. */
static inline void tn_peek(tn_peeker *peeker, const char *address, void *out_bytes,
                           size_t size_bytes) {
    if (peeker == NULL) {
        memcpy(out_bytes, address, size_bytes);
    } else {
        tn_peek_kept(peeker, (uintptr_t)address, out_bytes, size_bytes);
    }
}

static inline const char *tn_peek_pointer(tn_peeker *peeker, const char *object, size_t offset) {
    const char *pointer = NULL;
    tn_peek(peeker, (const char *)((uintptr_t)object + offset), &pointer, sizeof pointer);
    return pointer;
}

/* Of up to four bytes, lowest first. */
static inline uint32_t tn_peek_number(tn_peeker *peeker, const char *object, size_t offset,
                                      size_t size_bytes) {
    uint32_t number = 0;
    tn_peek(peeker, (const char *)((uintptr_t)object + offset), &number, size_bytes);
    return number;
}

#endif
