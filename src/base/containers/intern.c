/* Chains that only ever gain a new head, by compare-and-swap. */
#include "base/containers/intern.h"

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/os/os.h"

enum {
    CHAIN_COUNT = 1 << 14,
    STORE_BYTES = 1 << 20
};

typedef struct entry {
    const struct entry *next;
    size_t size_bytes;
    char bytes[];
} entry;

typedef struct store {
    _Atomic size_t used_bytes;
    char bytes[STORE_BYTES];
} store;

static const entry *_Atomic chains[CHAIN_COUNT];
static store *_Atomic current_store;

static void *take_bytes(size_t size_bytes) {
    size_bytes = tn_round_up(size_bytes, _Alignof(entry));
    for (store *seen = current_store;;) {
        size_t offset =
            seen == NULL ? STORE_BYTES : atomic_fetch_add(&seen->used_bytes, size_bytes);
        if (offset + size_bytes <= STORE_BYTES) {
            return seen->bytes + offset;
        }
        store *fresh = tn_os_table_allocate(sizeof *fresh);
        if (fresh == NULL) {
            return NULL;
        }
        if (atomic_compare_exchange_strong(&current_store, &seen, fresh)) {
            seen = fresh;
        } else {
            tn_os_table_free(fresh, sizeof *fresh);
        }
    }
}

const void *tn_intern(const void *bytes, size_t size_bytes) {
    const entry *_Atomic *chain = &chains[tn_hash_bytes(0, bytes, size_bytes) % CHAIN_COUNT];
    entry *fresh = NULL;
    for (const entry *first = *chain;;) {
        for (const entry *each = first; each != NULL; each = each->next) {
            if (each->size_bytes == size_bytes && memcmp(each->bytes, bytes, size_bytes) == 0) {
                return each->bytes;
            }
        }
        fresh = fresh != NULL ? fresh : take_bytes(sizeof *fresh + size_bytes);
        if (fresh == NULL) {
            return NULL;
        }
        *fresh = (entry){first, size_bytes};
        memcpy(fresh->bytes, bytes, size_bytes);
        if (atomic_compare_exchange_strong(chain, &first, fresh)) {
            return fresh->bytes;
        }
    }
}
