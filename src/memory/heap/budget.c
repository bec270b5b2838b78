#include "memory/heap/budget.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/cgroup.h"
#include "base/units.h"
#include "memory/device/host/pages.h"
#include "memory/heap/entry.h"
#include "memory/heap/figures.h"
#include "memory/heap/objects.h"

/* Kept for small allocations, which cannot be refused. */
#define LARGEST_MARGIN_BYTES (64 * TN_MIB)

enum {
    MARGIN_DIVISOR = 64,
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
    return tn_os_read_text("/proc/self/status", text, sizeof text) &&
                   tn_os_find_number(text, "RssAnon:", &anonymous_kib)
               ? anonymous_kib * TN_KIB
               : UINT64_MAX;
}

/* The cgroup does not yet count pages that were handed out and not touched. */
static uint64_t usable_bytes(const tn_cgroup_room *room, bool is_span) {
    tn_spinlock_lock(&tn_heap.space.lock);
    uint64_t held_bytes = tn_heap.space.held_bytes;
    tn_spinlock_unlock(&tn_heap.space.lock);
    uint64_t untouched_bytes = tn_excess(held_bytes, read_own_bytes());
    uint64_t margin_bytes = tn_min(room->limit_bytes / MARGIN_DIVISOR, LARGEST_MARGIN_BYTES);
    return tn_excess(room->free_bytes, untouched_bytes + margin_bytes / (is_span ? 4 : 1));
}

/* A stopped process must not hold the others up, so after a while this goes on without the lock. */
static int lock_cgroup(const char *folder) {
    int file = (int)syscall(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_CLOEXEC);
    for (int i = 0; file >= 0 && i < MOST_LOCK_TRIES && flock(file, LOCK_EX | LOCK_NB) != 0; i++) {
        tn_os_sleep_ns(2 * TN_NS_PER_MS);
    }
    return file;
}

static void unlock_cgroup(int file) {
    if (file >= 0) {
        flock(file, LOCK_UN);
        syscall(SYS_close, file);
    }
}

/* Grows within the cgroup's room. A contested request is checked and made resident under a lock
 * that the cgroup's processes share, so that two of them cannot both count on the same room. */
static tn_status grow_within_room(tn_heap_call *call, tn_cgroup_room *room) {
    tn_mutex_lock(&growth_lock);
    read_room(room);
    bool is_contested = call->needed_bytes > room->free_bytes / CONTESTED_DIVISOR && !call->zeroed;
    int file = is_contested ? lock_cgroup(room->folder) : -1;
    if (is_contested) {
        read_room(room);
    }
    call->growth_allowance_bytes =
        room->limit_bytes == UINT64_MAX ? UINT64_MAX : usable_bytes(room, call->is_span);
    tn_status status = tn_heap_route(call);
    if (status == TN_OK && is_contested) {
        tn_host_populate(call->result, call->size_bytes);
    }
    unlock_cgroup(file);
    tn_mutex_unlock(&growth_lock);
    return status;
}

tn_status tn_budget_serve(tn_heap_call *call) {
    tn_cgroup_room room;
    call->growth_allowance_bytes = 0;
    tn_status status = tn_heap_route(call);
    if (call->needed_bytes > 0) {
        status = grow_within_room(call, &room);
    }
    if (call->needed_bytes == 0) {
        return status;
    }
    tn_objects_collect(true);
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

void tn_budget_relieve(void) {
    tn_cgroup_room room;
    read_room(&room);
    tn_heap_figures figures = tn_heap_get_figures();
    if (room.free_bytes < room.limit_bytes / NEARLY_FULL_DIVISOR &&
        figures.held_bytes - figures.live_bytes >= room.free_bytes / NEARLY_FULL_DIVISOR) {
        tn_space_shrink(&tn_heap.space, 0);
    }
}
