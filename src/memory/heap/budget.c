#include "memory/heap/budget.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/os/cgroup.h"
#include "base/os/pages.h"
#include "base/units.h"
#include "memory/heap/entry.h"
#include "memory/heap/figures.h"
#include "memory/heap/objects.h"

/* Left by every request, for stacks and the kernel. */
#define RESERVE_BYTES TN_MIB
/* Left by large blocks as well, for small objects: the first, and a share of the limit up to the
 * second. */
#define LEAST_MARGIN_BYTES (4 * TN_MIB)
#define MOST_SHARE_BYTES (64 * TN_MIB)
/* A shell or an interpreter starts within this, by requests below the next figure. A refusal would
 * end it, and it is not what fills the cgroup, so these are served without a look. */
#define START_BYTES (8 * TN_MIB)
#define LARGEST_START_REQUEST_BYTES TN_MIB

enum {
    MARGIN_DIVISOR = 64,
    PAGE_TABLE_DIVISOR = 512,
    NEARLY_FULL_DIVISOR = 8,
    /* A request for more than this share of the room could collide with another process's. */
    CONTESTED_DIVISOR = 16,
    PATIENCE_MS = 1500,
    RETRY_MS = 20,
    MOST_LOCK_TRIES = 500
};

static char stand_in[TN_CGROUP_PATH_BYTES];
static atomic_bool is_unreadable;
static tn_mutex growth_lock;
static _Atomic uint64_t last_refusal_ns;
/* The cgroup does not count pages that were handed out and not yet touched. Counting them takes a
 * walk over the heap, so this bounds them: the latest count, and all that was served since. */
static _Atomic uint64_t untouched_bound_bytes;

void tn_budget_initialize(const char *folder) {
    (void)snprintf(stand_in, sizeof stand_in, "%s", folder == NULL ? "" : folder);
}

void tn_budget_reset(void) {
    atomic_store(&growth_lock.state, 0);
}

static void read_room(tn_cgroup_room *room) {
    if (!tn_cgroup_read(stand_in[0] == '\0' ? NULL : stand_in, room)) {
        atomic_store(&is_unreadable, true);
    }
}

const char *tn_budget_take_unreadable(void) {
    static atomic_bool is_taken;
    if (!atomic_load(&is_unreadable) || atomic_exchange(&is_taken, true)) {
        return NULL;
    }
    return stand_in[0] == '\0' ? "/sys/fs/cgroup" : stand_in;
}

static uint64_t read_own_bytes(void) {
    char text[2048];
    uint64_t anonymous_kib = 0;
    uint64_t shared_kib = 0;
    return tn_os_read_text("/proc/self/status", text, sizeof text) &&
                   tn_os_find_number(text, "RssAnon:", &anonymous_kib) &&
                   (!tn_share_is_on || tn_os_find_number(text, "RssShmem:", &shared_kib))
               ? (anonymous_kib + shared_kib) * TN_KIB
               : UINT64_MAX;
}

static uint64_t read_held_bytes(void) {
    tn_spinlock_lock(&tn_heap.space.lock);
    uint64_t held_bytes = tn_heap.space.held_bytes;
    tn_spinlock_unlock(&tn_heap.space.lock);
    return held_bytes;
}

/* The walk takes the shared page of zeros for resident, which the process's total does not. */
static void count_untouched(void) {
    atomic_store(&untouched_bound_bytes, 0);
    tn_mutex_lock(&tn_heap.space.device_lock);
    uint64_t held_bytes = read_held_bytes();
    uint64_t resident_bytes = tn_min(tn_heap_count_resident_of(held_bytes), read_own_bytes());
    tn_mutex_unlock(&tn_heap.space.device_lock);
    atomic_fetch_add(&untouched_bound_bytes, tn_excess(held_bytes, resident_bytes));
}

static uint64_t usable_bytes(const tn_cgroup_room *room, const tn_heap_call *call) {
    if (room->limit_bytes == UINT64_MAX) {
        return UINT64_MAX;
    }
    uint64_t untouched_bytes = tn_min(atomic_load(&untouched_bound_bytes), read_held_bytes());
    uint64_t margin_bytes =
        LEAST_MARGIN_BYTES + tn_min(room->limit_bytes / MARGIN_DIVISOR, MOST_SHARE_BYTES);
    uint64_t tables_bytes = (untouched_bytes + call->needed_bytes) / PAGE_TABLE_DIVISOR;
    return tn_excess(room->free_bytes, untouched_bytes + tables_bytes + RESERVE_BYTES +
                                           (call->is_span ? 0 : margin_bytes));
}

/* A growth takes whole pages, and even a request that is none may be given fresh ones. */
static tn_status route(tn_heap_call *call, uint64_t allowance_bytes) {
    uint64_t held_bytes = read_held_bytes();
    call->growth_allowance_bytes = allowance_bytes;
    TN_TRY(tn_objects_route(call));
    atomic_fetch_add(&untouched_bound_bytes,
                     tn_max(call->size_bytes, tn_excess(call->held_bytes, held_bytes)));
    return TN_OK;
}

/* A stopped process must not hold the others up, so after a while this goes on without the lock. */
static int lock_cgroup(const char *folder) {
    int file = tn_os_open(folder);
    for (int i = 0; file >= 0 && i < MOST_LOCK_TRIES && flock(file, LOCK_EX | LOCK_NB) != 0; i++) {
        tn_os_sleep_ns(2 * TN_NS_PER_MS);
    }
    return file;
}

static void unlock_cgroup(int file) {
    if (file >= 0) {
        flock(file, LOCK_UN);
        tn_os_close(file);
    }
}

/* Grows within the cgroup's room. A contested request is checked and made resident under a lock
 * that the cgroup's processes share, so that two of them cannot both count on the same room. */
static tn_status grow_within_room(tn_heap_call *call, tn_cgroup_room *room) {
    tn_mutex_lock(&growth_lock);
    read_room(room);
    bool is_contested = !call->is_span && call->needed_bytes > room->free_bytes / CONTESTED_DIVISOR;
    int file = is_contested ? lock_cgroup(room->folder) : -1;
    if (is_contested) {
        read_room(room);
    }
    if (call->needed_bytes > usable_bytes(room, call)) {
        count_untouched();
        read_room(room); /* A page that is touched in between must not escape both figures. */
    }
    tn_status status = route(call, usable_bytes(room, call));
    if (status == TN_OK && is_contested) {
        tn_os_populate(call->result, call->size_bytes);
    }
    unlock_cgroup(file);
    tn_mutex_unlock(&growth_lock);
    return status;
}

tn_status tn_budget_serve(tn_heap_call *call) {
    tn_cgroup_room room;
    bool is_modest = call->is_span || call->size_bytes < LARGEST_START_REQUEST_BYTES;
    tn_status status = route(call, is_modest ? tn_excess(START_BYTES, read_held_bytes()) : 0);
    if (call->needed_bytes > 0) {
        status = grow_within_room(call, &room);
    }
    if (call->needed_bytes == 0) {
        return status;
    }
    tn_objects_collect();
    tn_large_trim(&tn_heap);
    status = grow_within_room(call, &room);
    /* Other processes give their caches back within this time. A program that was refused just
     * now has waited for them already. */
    uint64_t deadline_ns = tn_os_deadline_ns(PATIENCE_MS);
    bool is_worth_waiting =
        call->needed_bytes <= tn_excess(room.limit_bytes, read_own_bytes()) &&
        tn_os_now_ns() - atomic_load(&last_refusal_ns) > PATIENCE_MS * TN_NS_PER_MS;
    while (call->needed_bytes > 0 && is_worth_waiting && tn_os_now_ns() < deadline_ns) {
        tn_os_sleep_ns(RETRY_MS * TN_NS_PER_MS);
        status = grow_within_room(call, &room);
    }
    if (call->needed_bytes == 0) {
        return status;
    }
    atomic_store(&last_refusal_ns, tn_os_now_ns());
    return tn_fail(TN_LIMIT_EXCEEDED, "cannot allocate %s on host: the cgroup has %s left of %s",
                   TN_SIZE(call->size_bytes), TN_SIZE(call->growth_allowance_bytes),
                   TN_SIZE(room.limit_bytes));
}

double tn_budget_read_pressure(void) {
    tn_cgroup_room room;
    (void)tn_cgroup_read(stand_in[0] == '\0' ? NULL : stand_in, &room);
    return tn_share_of_limit(room.limit_bytes - room.free_bytes, room.limit_bytes);
}

void tn_budget_relieve(void) {
    tn_cgroup_room room;
    read_room(&room);
    tn_heap_figures figures = tn_heap_get_figures();
    if (room.free_bytes < room.limit_bytes / NEARLY_FULL_DIVISOR &&
        figures.held_bytes - figures.live_bytes >= room.free_bytes / NEARLY_FULL_DIVISOR) {
        tn_space_shrink(&tn_heap.space, 0);
    }
}
