/* A trail is a call stack that is kept for a later finding. Equal ones are stored once, for good,
 * so they compare by address. Capturing takes no lock of ours and works in a signal handler. */
#ifndef TN_MEMORY_CHECK_TRAIL_H
#define TN_MEMORY_CHECK_TRAIL_H

#include <stddef.h>
#include <stdint.h>

typedef struct tn_trail {
    const struct tn_trail *same_slot;
    uint32_t address_count;
    uint32_t script_bytes;
    uintptr_t addresses[]; /* Return addresses, innermost first. The script follows them. */
} tn_trail;

/* Writes the calling thread's interpreted frames, innermost first, as strings that each end in a
 * zero byte. Returns the bytes used. */
typedef size_t (*tn_script_walker)(char *script, size_t capacity);

/* The interposer exports its walker under this name, which is private to one release. */
#define TN_SCRIPT_WALKER_SYMBOL "tenure_private_walk_script"

void tn_trails_set_walker(tn_script_walker walker);

/* Uses the interposer's walker, if this process has one. */
void tn_trails_borrow_walker(void);

/* NULL if there is no memory. Starts at the frame with `return_address`, unless that is zero. */
const tn_trail *tn_trail_capture_from(uintptr_t return_address);

static inline const tn_trail *tn_trail_capture(void) {
    return tn_trail_capture_from(0);
}

static inline const char *tn_trail_get_script(const tn_trail *trail) {
    return (const char *)(trail->addresses + trail->address_count);
}

#endif
