/* Replacing a worker helps only if it has grown since it loaded, and is safe only while another can
 * serve. Nothing says when a worker is ready, so it counts as settled once its size stops rising
 * quickly. Its growth is counted from then, and a limit below what fresh workers need recycles
 * none.
 */
#include "tools/watch/soft_limit/soft_limit.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/units.h"
#include "tools/watch/soft_limit/workers.h"

#define STEADY_NS (3 * TN_NS_PER_SECOND)
/* For loading, and for ending after the signal. */
#define PATIENCE_NS (60 * TN_NS_PER_SECOND)
#define LEAST_GROWTH_BYTES (4 * TN_MIB)

enum {
    /* A change within this share of a process's size is not growth. */
    NOISE_DIVISOR = 50
};

/* Memory outside the pool fills a cgroup too, and untouched blocks fill a limit. */
static uint64_t size_of(const tn_member *member) {
    const tn_sample *sample = &member->sample;
    return tn_max(tn_excess(sample->anonymous_bytes, sample->cached_bytes), sample->live_bytes);
}

static uint64_t growth_of(const tn_member *member) {
    uint64_t growth_bytes = tn_excess(size_of(member), member->course.mark_bytes);
    uint64_t noise_bytes = tn_max(member->course.mark_bytes / NOISE_DIVISOR, LEAST_GROWTH_BYTES);
    return growth_bytes < noise_bytes ? 0 : growth_bytes;
}

static void start_course(tn_member *member, uint64_t now_ns, bool is_signalled) {
    member->course = (tn_course){now_ns, now_ns,      size_of(member), member->course.loaded_bytes,
                                 false,  is_signalled};
}

static void follow(tn_member *member, uint64_t now_ns) {
    tn_course *course = &member->course;
    if (course->since_ns == 0) {
        start_course(member, now_ns, false);
    }
    if (course->is_settled) {
        return;
    }
    bool is_steady = now_ns - course->mark_ns >= STEADY_NS;
    if (growth_of(member) > 0 || course->is_signalled) {
        course->mark_ns = now_ns;
        course->mark_bytes = size_of(member);
        is_steady = false;
    }
    course->is_settled = is_steady || now_ns - course->since_ns >= PATIENCE_NS;
    course->loaded_bytes = course->is_signalled ? course->loaded_bytes : course->mark_bytes;
    course->is_signalled &= !course->is_settled;
}

static bool is_past(const tn_soft_limit *limit, const tn_members *members,
                    const tn_member *member) {
    const tn_shown_pool *pool = &member->counters.devices[0].pool;
    const tn_cgroup_room *room = &members->room;
    if (limit->size_bytes != 0) {
        return pool->live_bytes >= limit->size_bytes;
    }
    return tn_share_of_limit(tn_excess(pool->live_bytes, pool->exempt_bytes), pool->limit_bytes) >=
               limit->share ||
           tn_share_of_limit(room->limit_bytes - room->free_bytes, room->limit_bytes) >=
               limit->share;
}

/* A helper that was started like the workers, as multiprocessing's tracker is, serves nobody. It is
 * far smaller than a worker that has loaded. */
static bool has_stand_in(const tn_members *members, const tn_kin *kin, uint32_t worker) {
    for (uint32_t i = 0; i < members->count; i++) {
        const tn_member *other = &members->items[i];
        if (tn_workers_are_alike(&kin[worker], &kin[i]) && other->course.is_settled &&
            size_of(other) >= members->items[worker].course.loaded_bytes / 2) {
            return true;
        }
    }
    return false;
}

static tn_member *choose(const tn_soft_limit *limit, tn_members *members) {
    tn_kin *kin = calloc(members->count, sizeof *kin);
    if (kin == NULL) {
        return NULL;
    }
    tn_workers_find(members, kin);
    tn_member *chosen = NULL;
    for (uint32_t i = 0; i < members->count; i++) {
        tn_member *member = &members->items[i];
        if (kin[i].is_worker && member->course.is_settled && is_past(limit, members, member) &&
            growth_of(member) > (chosen == NULL ? 0 : growth_of(chosen)) &&
            has_stand_in(members, kin, i)) {
            chosen = member;
        }
    }
    free(kin);
    return chosen;
}

static void send_signal(tn_soft_limit *limit, tn_member *member, uint64_t now_ns) {
    if (kill((pid_t)member->probe.pid, limit->signal) == 0) {
        limit->signal_count++;
        fprintf(stderr,
                "tenure: past the soft limit: sent signal %d to worker %" PRIu32
                ", which grew by %s to %s\n",
                limit->signal, member->probe.pid, TN_SIZE(growth_of(member)),
                TN_SIZE(size_of(member)));
    } else {
        fprintf(stderr, "tenure: past the soft limit, but cannot signal worker %" PRIu32 ": %s\n",
                member->probe.pid, strerror(errno));
    }
    start_course(member, now_ns, true);
}

static void note_stuck(tn_soft_limit *limit, bool is_stuck, uint64_t now_ns) {
    if (!is_stuck || limit->stuck_since_ns == 0) {
        limit->stuck_since_ns = is_stuck ? now_ns : 0;
    } else if (now_ns - limit->stuck_since_ns > PATIENCE_NS && !limit->has_said_stuck) {
        limit->has_said_stuck = true;
        fputs("tenure: past the soft limit, but there is no worker to replace: none has grown "
              "since it loaded, or no other would serve meanwhile\n",
              stderr);
    }
}

void tn_soft_limit_enforce(tn_soft_limit *limit, tn_members *members, uint64_t now_ns) {
    bool is_any_past = false;
    bool is_any_leaving = false;
    for (uint32_t i = 0; i < members->count; i++) {
        tn_member *member = &members->items[i];
        follow(member, now_ns);
        is_any_past |= is_past(limit, members, member);
        is_any_leaving |= member->course.is_signalled;
    }
    bool is_due = is_any_past && !is_any_leaving;
    tn_member *chosen = is_due ? choose(limit, members) : NULL;
    if (chosen != NULL && tn_probe_presence(&chosen->probe) == TN_PRESENT) {
        send_signal(limit, chosen, now_ns);
    }
    note_stuck(limit, is_due && chosen == NULL, now_ns);
}
