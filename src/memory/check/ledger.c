/* Linear probing, at most half full. */
#include "memory/check/ledger.h"

#include "base/os/os.h"

enum {
    FIRST_CAPACITY = 1024
};

static uint64_t find_home(const tn_ledger *ledger, const void *object) {
    return ((uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15)) >>
           (64 - tn_floor_log2(ledger->capacity));
}

static tn_ledger_entry *find_slot(const tn_ledger *ledger, const void *object) {
    uint64_t slot = find_home(ledger, object);
    while (ledger->entries[slot].object != NULL && ledger->entries[slot].object != object) {
        slot = (slot + 1) & (ledger->capacity - 1);
    }
    return &ledger->entries[slot];
}

static bool grow(tn_ledger *ledger) {
    tn_ledger_entry *old = ledger->entries;
    uint64_t old_capacity = ledger->capacity;
    uint64_t capacity = tn_max(2 * old_capacity, FIRST_CAPACITY);
    tn_ledger_entry *entries = tn_os_table_allocate(capacity * sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    ledger->entries = entries;
    ledger->capacity = capacity;
    for (uint64_t slot = 0; slot < old_capacity; slot++) {
        if (old[slot].object != NULL) {
            *find_slot(ledger, old[slot].object) = old[slot];
        }
    }
    tn_os_table_free(old, old_capacity * sizeof *old);
    return true;
}

tn_ledger_entry *tn_ledger_add(tn_ledger *ledger, const void *object, unsigned kind,
                               const tn_trail *made) {
    if (2 * ledger->count >= ledger->capacity && !grow(ledger)) {
        return NULL;
    }
    tn_ledger_entry *entry = find_slot(ledger, object);
    ledger->count += entry->object == NULL;
    *entry = (tn_ledger_entry){.object = object,
                               .made = made,
                               .fork_generation = tn_os_fork_generation,
                               .kind = (uint8_t)kind,
                               .is_open = true};
    return entry;
}

tn_ledger_entry *tn_ledger_find(const tn_ledger *ledger, const void *object) {
    tn_ledger_entry *entry = ledger->count == 0 ? NULL : find_slot(ledger, object);
    return entry != NULL && entry->object != NULL ? entry : NULL;
}

/* Later entries move back into the hole, unless that would put them before their homes. */
void tn_ledger_remove(tn_ledger *ledger, tn_ledger_entry *entry) {
    uint64_t mask = ledger->capacity - 1;
    uint64_t hole = (uint64_t)(entry - ledger->entries);
    for (uint64_t slot = (hole + 1) & mask; ledger->entries[slot].object != NULL;
         slot = (slot + 1) & mask) {
        uint64_t home = find_home(ledger, ledger->entries[slot].object);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            ledger->entries[hole] = ledger->entries[slot];
            hole = slot;
        }
    }
    ledger->entries[hole] = (tn_ledger_entry){0};
    ledger->count--;
}
