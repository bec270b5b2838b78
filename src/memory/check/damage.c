#include "memory/check/damage.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/os/os.h"
#include "memory/check/arenas.h"
#include "memory/check/finding.h"

enum {
    MOST_PENDING = 16
};

typedef struct damage {
    tn_guard_block block;
    const uint8_t *changed;
} damage;

/* Guarded by the guard's lock. */
static damage pending[MOST_PENDING];
static _Atomic unsigned pending_count;
static atomic_bool lacks_guards;

void tn_damage_note(const tn_guard_block *block, const uint8_t *changed) {
    if (pending_count < MOST_PENDING) {
        pending[pending_count] = (damage){*block, changed};
        pending_count++;
    }
}

void tn_damage_note_lack_of_guards(void) {
    lacks_guards = true;
}

static void add_headline(const tn_guard_block *block, const uint8_t *address, const char *access) {
    const char *fault = address < block->start ? "underrun" : "overrun";
    fault = block->is_released ? "use after free" : fault;
    tn_finding_add("%s in process %d: %s at offset %td of a %sblock of %" PRIu64 " bytes at %p",
                   fault, getpid(), access, address - block->start,
                   block->is_released ? "released " : "", block->size_bytes, (void *)block->start);
}

static void add_history(const tn_guard_block *block) {
    if (block->is_released || block->released != NULL) {
        tn_finding_add_stack("released at", block->released);
    }
    tn_finding_add_stack("allocated at", block->allocated);
}

static bool take_pending(damage *out_damage) {
    if (pending_count == 0) {
        return false;
    }
    tn_guard_lock();
    bool any = pending_count > 0;
    if (any) {
        *out_damage = pending[--pending_count];
    }
    tn_guard_unlock();
    return any;
}

void tn_damage_report(void) {
    static atomic_bool has_said_so;
    if (lacks_guards && !atomic_exchange(&has_said_so, true)) {
        tn_finding_note(
            "note: some blocks have margins and poison but no guard pages, so bad reads "
            "of them go unseen (raise vm.max_map_count from %" PRIu64 ")",
            tn_os_mapping_limit());
    }
    bool any = false;
    for (damage found; take_pending(&found) && tn_findings_lock(); any = true) {
        add_headline(&found.block, found.changed, "an earlier write");
        add_history(&found.block);
        tn_findings_unlock();
    }
    if (any && tn_check.on_damage != NULL) {
        tn_check.on_damage();
    }
}

bool tn_damage_explain_release(const char *call, const void *pointer) {
    tn_guard_block block;
    if (!tn_guard_find(pointer, &block) || !tn_findings_lock()) {
        return false;
    }
    if (pointer == block.start && block.is_released) {
        tn_finding_add("double free in process %d: %s of a released block of %" PRIu64
                       " bytes at %p",
                       getpid(), call, block.size_bytes, pointer);
    } else if (pointer == block.start) {
        tn_finding_add("bad free in process %d: %s of a block of %" PRIu64
                       " bytes at %p that belongs to another pool or to a buffer",
                       getpid(), call, block.size_bytes, pointer);
    } else {
        tn_finding_add("bad free in process %d: %s at offset %td of a block of %" PRIu64
                       " bytes at %p",
                       getpid(), call, (const uint8_t *)pointer - block.start, block.size_bytes,
                       (void *)block.start);
    }
    tn_finding_add_stack("called at", tn_stack_trace_capture());
    add_history(&block);
    tn_findings_unlock();
    return true;
}

bool tn_damage_explain_fault(const void *address, const char *access, const tn_stack_trace *trace) {
    tn_guard_block block;
    bool is_known = tn_guard_find(address, &block);
    /* The program has protected its own block, and may be waiting for just this fault. */
    bool is_live = is_known && !block.is_released &&
                   (uintptr_t)address - (uintptr_t)(block.start - block.margin_before_bytes) <
                       tn_guard_held_bytes(&block);
    if (!tn_arenas_contain(address) || is_live || !tn_findings_lock()) {
        return false;
    }
    if (is_known) {
        add_headline(&block, address, access);
    } else {
        tn_finding_add("bad access in process %d: %s at %p, which is far outside any block, or in "
                       "one that was released too long ago to be known",
                       getpid(), access, address);
    }
    tn_finding_add_stack("accessed at", trace);
    if (is_known) {
        add_history(&block);
    }
    tn_findings_unlock();
    return true;
}
