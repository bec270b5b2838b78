/* When a recorded process takes a snapshot as it runs. The one at its end comes too late if it is
 * killed, or if a function that has returned held the memory.
 *
 * Its life is divided into spells, each as long as all before it, up to an hour. A snapshot follows
 * a spell in which the least that was live was well above that of the spell before. */
#ifndef TN_AGENT_SNAPSHOT_SCHEDULE_H
#define TN_AGENT_SNAPSHOT_SCHEDULE_H

#include "base/arithmetic.h"
#include "base/os/os.h"

#define TN_SCHEDULE_LOOK_NS (500 * TN_NS_PER_MS)
#define TN_FIRST_SPELL_NS (2500 * TN_NS_PER_MS)
#define TN_LONGEST_SPELL_NS (3600 * TN_NS_PER_SECOND)

/* Starts zeroed. */
typedef struct tn_schedule {
    uint64_t start_ns;
    uint64_t end_ns; /* Of this spell. */
    uint64_t floor_bytes;
    uint64_t earlier_floor_bytes;
} tn_schedule;

/* Call about every TN_SCHEDULE_LOOK_NS. The first spell is start-up, and is compared with none. */
static inline bool tn_schedule_is_due(tn_schedule *self, uint64_t now_ns, uint64_t live_bytes) {
    if (self->end_ns == 0) {
        *self = (tn_schedule){now_ns, now_ns + TN_FIRST_SPELL_NS, UINT64_MAX, UINT64_MAX};
    }
    self->floor_bytes = tn_min(self->floor_bytes, live_bytes);
    if (now_ns < self->end_ns) {
        return false;
    }
    bool is_first = self->end_ns == self->start_ns + TN_FIRST_SPELL_NS;
    uint64_t gain_bytes = tn_excess(self->floor_bytes, self->earlier_floor_bytes);
    bool is_due = gain_bytes >= tn_max(4 * TN_MIB, self->floor_bytes / 64);
    self->earlier_floor_bytes = is_first ? UINT64_MAX : self->floor_bytes;
    self->floor_bytes = UINT64_MAX;
    self->end_ns = now_ns + tn_min(now_ns - self->start_ns, TN_LONGEST_SPELL_NS);
    return is_due;
}

#endif
