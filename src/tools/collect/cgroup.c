/* Follows the cgroup that the collector shares with the program. The kernel may kill both at once,
 * so readings come faster as the room runs out, and the last before a kill is never far from it. */
#include "base/os/cgroup.h"

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tools/collect/collector.h"

#define LEAST_INTERVAL_NS (100 * TN_NS_PER_MS)
#define MOST_INTERVAL_NS (500 * TN_NS_PER_MS)
#define SMALL_CHANGE_WAITS_NS (5 * TN_NS_PER_SECOND)

enum {
    FASTEST_BYTES_PER_NS = 4, /* At which a program touches new pages. */
    CHANGE_DIVISOR = 256
};

static bool is_news(const tn_cgroup_follower *cgroup, const tn_cgroup_figures *now,
                    uint64_t now_ns) {
    const tn_cgroup_figures *old = &cgroup->written;
    uint64_t change_bytes =
        tn_max(now->used_bytes, old->used_bytes) - tn_min(now->used_bytes, old->used_bytes);
    return now->limit_bytes != old->limit_bytes || now->kill_count != old->kill_count ||
           change_bytes > (now_ns - cgroup->written_ns >= SMALL_CHANGE_WAITS_NS
                               ? 0
                               : old->used_bytes / CHANGE_DIVISOR);
}

void tn_cgroup_follow_start(tn_cgroup_follower *cgroup, const char *stand_in) {
    *cgroup = (tn_cgroup_follower){.stand_in = stand_in};
    tn_cgroup_use use;
    cgroup->first_kill_count = tn_cgroup_read_use(stand_in, &use) ? use.kill_count : 0;
}

void tn_cgroup_follow(tn_collector *collector, bool must_look) {
    tn_cgroup_follower *cgroup = &collector->cgroup;
    uint64_t now_ns = tn_os_now_ns();
    if (!must_look && now_ns < cgroup->next_ns) {
        return;
    }
    cgroup->next_ns = now_ns + MOST_INTERVAL_NS;
    tn_cgroup_use use;
    if (!tn_cgroup_read_use(cgroup->stand_in, &use)) {
        return;
    }
    uint64_t room_ns = tn_excess(use.limit_bytes, use.used_bytes) / FASTEST_BYTES_PER_NS;
    cgroup->next_ns = now_ns + tn_max(tn_min(room_ns, MOST_INTERVAL_NS), LEAST_INTERVAL_NS);
    tn_cgroup_figures figures = {use.limit_bytes == UINT64_MAX ? 0 : use.limit_bytes,
                                 use.used_bytes,
                                 tn_excess(use.kill_count, cgroup->first_kill_count)};
    if (is_news(cgroup, &figures, now_ns)) {
        if (figures.kill_count > cgroup->written.kill_count) {
            cgroup->killed_ns = now_ns;
        }
        cgroup->written = figures;
        cgroup->written_ns = now_ns;
        tn_output_put_for_tree(collector, (tn_record){.kind = TN_RECORD_CGROUP, .cgroup = figures});
    }
}
