/* When a recorded process takes a snapshot as it runs. The one at its end comes too late if it is
 * killed, or if a function that has returned held the memory.
 *
 * Its life is divided into spells, and its floor is the least that was live in one. A snapshot is
 * wanted when the floor has gained twice as much as it had for the snapshot before, so that the
 * latest has seen half of a leak however fast that is. A slower leak may follow a faster one, so
 * any clear gain will do once the process's age has doubled, or after an hour.
 *
 * What a snapshot costs is paid off before the next, from a share of the time that falls with age.
 */
#ifndef TN_AGENT_SNAPSHOT_SCHEDULE_H
#define TN_AGENT_SNAPSHOT_SCHEDULE_H

#include "base/arithmetic.h"
#include "base/os/os.h"

#define TN_SHORTEST_SPELL_NS (100 * TN_NS_PER_MS)
#define TN_LONGEST_SPELL_NS (10 * TN_NS_PER_SECOND)
#define TN_LONGEST_LOOK_NS (500 * TN_NS_PER_MS)
#define TN_LONGEST_GAP_NS (3600 * TN_NS_PER_SECOND)
#define TN_LEAST_GAIN_BYTES TN_MIB
#define TN_START_UP_NS (10 * TN_NS_PER_SECOND)
#define TN_LEAST_START_UP_GAIN_BYTES (4 * TN_MIB)
/* The search goes through the small objects, and the program copies what it writes meanwhile. */
#define TN_SEARCH_NS_PER_MIB (4 * TN_NS_PER_MS)
#define TN_COPY_NS_PER_MIB (TN_NS_PER_MS / 4)

enum {
    TN_SPELL_DIVISOR = 8,
    TN_LOOKS_PER_SPELL = 4,
    TN_GAIN_DIVISOR = 1024,
    TN_FIRST_SHARE_DIVISOR = 8,
    TN_LAST_SHARE_DIVISOR = 200
};

/* Starts zeroed. Times but the first are ages. */
typedef struct tn_schedule {
    uint64_t start_ns;
    uint64_t spell_ns;
    uint64_t spell_end_ns;
    uint64_t floor_bytes;
    uint64_t earlier_floor_bytes;
    uint64_t base_bytes; /* The lowest floor since the latest snapshot. */
    uint64_t taken_ns;
    uint64_t taken_gain_bytes;
    uint64_t paid_ns;
} tn_schedule;

static inline uint64_t tn_schedule_get_look_ns(const tn_schedule *self) {
    return tn_min(tn_max(self->spell_ns, TN_SHORTEST_SPELL_NS) / TN_LOOKS_PER_SPELL,
                  TN_LONGEST_LOOK_NS);
}

/* Adds to what the latest snapshot cost. */
static inline void tn_schedule_charge(tn_schedule *self, uint64_t cost_ns) {
    uint64_t divisor = TN_FIRST_SHARE_DIVISOR + 2 * self->taken_ns / TN_NS_PER_SECOND;
    self->paid_ns += cost_ns * tn_min(divisor, TN_LAST_SHARE_DIVISOR);
}

/* Imports and the loading of a model outrun this, and so go by without a snapshot. */
static inline bool tn_schedule_can_afford(const tn_schedule *self, uint64_t age_ns,
                                          uint64_t cost_ns) {
    return age_ns >= self->paid_ns &&
           age_ns - self->taken_ns >= tn_min(cost_ns * TN_FIRST_SHARE_DIVISOR, TN_START_UP_NS);
}

static inline bool tn_schedule_is_wanted(const tn_schedule *self, uint64_t age_ns) {
    uint64_t gain_bytes = self->floor_bytes - self->base_bytes;
    uint64_t least_bytes =
        age_ns < TN_START_UP_NS ? TN_LEAST_START_UP_GAIN_BYTES : TN_LEAST_GAIN_BYTES;
    return self->floor_bytes > self->earlier_floor_bytes &&
           gain_bytes >= tn_max(least_bytes, self->floor_bytes / TN_GAIN_DIVISOR) &&
           (gain_bytes >= 2 * self->taken_gain_bytes ||
            age_ns - self->taken_ns >= tn_min(self->taken_ns, TN_LONGEST_GAP_NS));
}

/* Call about every tn_schedule_get_look_ns. `small_bytes` are among `live_bytes`. */
static inline bool tn_schedule_is_due(tn_schedule *self, uint64_t now_ns, uint64_t live_bytes,
                                      uint64_t small_bytes) {
    if (self->spell_end_ns == 0) {
        *self = (tn_schedule){.start_ns = now_ns,
                              .spell_end_ns = TN_SHORTEST_SPELL_NS,
                              .floor_bytes = UINT64_MAX,
                              .base_bytes = UINT64_MAX};
    }
    uint64_t age_ns = now_ns - self->start_ns;
    self->floor_bytes = tn_min(self->floor_bytes, live_bytes);
    if (age_ns < self->spell_end_ns) {
        return false;
    }
    self->base_bytes = tn_min(self->base_bytes, self->floor_bytes);
    uint64_t copy_ns = live_bytes / TN_MIB * TN_COPY_NS_PER_MIB;
    bool is_due =
        tn_schedule_is_wanted(self, age_ns) &&
        tn_schedule_can_afford(self, age_ns, copy_ns + small_bytes / TN_MIB * TN_SEARCH_NS_PER_MIB);
    if (is_due) {
        self->taken_gain_bytes = self->floor_bytes - self->base_bytes;
        self->base_bytes = self->floor_bytes;
        self->paid_ns = self->taken_ns = age_ns;
        tn_schedule_charge(self, copy_ns);
    }
    self->earlier_floor_bytes = self->floor_bytes;
    self->floor_bytes = UINT64_MAX;
    self->spell_ns =
        tn_min(tn_max(age_ns / TN_SPELL_DIVISOR, TN_SHORTEST_SPELL_NS), TN_LONGEST_SPELL_NS);
    self->spell_end_ns = age_ns + self->spell_ns;
    return is_due;
}

#endif
