#include "memory/check/trail.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/os/os.h"
#include "base/stacks/stack.h"

enum {
    MOST_ADDRESSES = 32,
    MOST_SCRIPT_BYTES = 1536,
    SLOT_COUNT = 1 << 14,
    STORE_BYTES = 1 << 20
};

typedef struct store {
    _Atomic size_t used_bytes;
    char bytes[STORE_BYTES];
} store;

static const tn_trail *_Atomic slots[SLOT_COUNT];
static store *_Atomic current_store;
static _Atomic tn_script_walker script_walker;

void tn_trails_set_walker(tn_script_walker walker) {
    script_walker = walker;
}

void tn_trails_borrow_walker(void) {
    tn_script_walker walker = NULL;
    *(void **)&walker = dlsym(RTLD_DEFAULT, TN_SCRIPT_WALKER_SYMBOL);
    (void)dlerror();
    script_walker = walker;
}

static void *take_bytes(size_t size_bytes) {
    size_bytes = tn_round_up(size_bytes, _Alignof(tn_trail));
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

static const tn_trail *intern(const uintptr_t *addresses, uint32_t count, const char *script,
                              uint32_t script_bytes) {
    size_t address_bytes = count * sizeof *addresses;
    uint64_t hash =
        tn_hash_bytes(tn_hash_bytes(count, addresses, address_bytes), script, script_bytes);
    const tn_trail *_Atomic *slot = &slots[hash % SLOT_COUNT];
    tn_trail *fresh = NULL;
    for (const tn_trail *first = *slot;;) {
        for (const tn_trail *trail = first; trail != NULL; trail = trail->same_slot) {
            if (trail->address_count == count && trail->script_bytes == script_bytes &&
                memcmp(trail->addresses, addresses, address_bytes) == 0 &&
                memcmp(tn_trail_get_script(trail), script, script_bytes) == 0) {
                return trail;
            }
        }
        fresh = fresh != NULL ? fresh : take_bytes(sizeof *fresh + address_bytes + script_bytes);
        if (fresh == NULL) {
            return NULL;
        }
        *fresh = (tn_trail){first, count, script_bytes};
        memcpy(fresh->addresses, addresses, address_bytes);
        memcpy(fresh->addresses + count, script, script_bytes);
        if (atomic_compare_exchange_strong(slot, &first, fresh)) {
            return fresh;
        }
    }
}

const tn_trail *tn_trail_capture_from(uintptr_t return_address) {
    int saved_errno = errno;
    uintptr_t addresses[MOST_ADDRESSES];
    uint32_t count = (uint32_t)tn_stack_capture(addresses, MOST_ADDRESSES, NULL);
    uint32_t first = 0;
    if (return_address != 0) {
        while (first < count && addresses[first] != return_address) {
            first++;
        }
        if (first == count) {
            first = 0;
            count = 1;
            addresses[0] = return_address;
        }
    }
    char script[MOST_SCRIPT_BYTES];
    tn_script_walker walker = script_walker;
    uint32_t script_bytes = walker == NULL ? 0 : (uint32_t)walker(script, sizeof script);
    const tn_trail *trail = intern(addresses + first, count - first, script, script_bytes);
    errno = saved_errno;
    return trail;
}
