#include "agent/process/kills.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/process/process_tree.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "base/os/cgroup.h"
#include "base/units.h"
#include "formats/live/channel.h"

static bool is_counting;
static uint64_t first_count;

static bool read_use(tn_cgroup_use *out_use) {
    return tn_cgroup_read_use(tn_state_variable(TN_CGROUP_VARIABLE), out_use);
}

void tn_kills_start_counting(void) {
    tn_cgroup_use use;
    is_counting = tn_state_variable(TN_COLLECTOR_VARIABLE) == NULL && read_use(&use);
    first_count = is_counting ? use.kill_count : 0;
}

void tn_kills_say(void) {
    tn_tree_member victim;
    tn_cgroup_use use;
    if (!is_counting || !tn_tree_find_vanished(&victim) || !read_use(&use) ||
        use.kill_count <= first_count) {
        return;
    }
    uint64_t count = use.kill_count - first_count;
    tn_say("%" PRIu64
           " process%s of this cgroup %s killed for lack of memory (limit: %s), probably "
           "%sprocess %d, which had asked for about %s; to learn why, use --record FILE",
           count, count == 1 ? "" : "es", count == 1 ? "was" : "were",
           use.limit_bytes == UINT64_MAX ? "none" : TN_SIZE(use.limit_bytes),
           count == 1 ? "" : "among them ", victim.process_id, TN_SIZE(victim.peak_bytes));
}
