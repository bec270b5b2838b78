#include "memory/pages/space/idle.h"

#include <unistd.h>

#include "memory/pages/space/parked.h"

enum {
    BUSY_TICKS = 10 * TN_IDLE_TICKS,
    REFAULT_WINDOW_TICKS = 10 * TN_IDLE_TICKS,
    MOST_PATIENCE_TICKS = 20 * TN_IDLE_TICKS,
    REFAULTS_TO_ADAPT = 2
};

static _Thread_local bool thread_is_ending;

void tn_idle_note_thread_end(void) {
    thread_is_ending = true;
}

/* `lock` held, or the pool is not shared. */
static void set_wake(tn_space *space) {
    const tn_idle *idle = &space->idle;
    if (space->trims_on_free) {
        space->wake_bytes = 1;
    } else {
        space->wake_bytes =
            idle->tick_ns == 0 || idle->is_running ? UINT64_MAX : idle->threshold_bytes;
    }
}

void tn_idle_configure(tn_space *space, uint64_t idle_ms, uint64_t threshold_bytes,
                       bool is_adaptive) {
    const uint64_t longest_ms = UINT64_C(1) << 40;
    tn_idle *idle = &space->idle;
    idle->tick_ns = tn_min(idle_ms, longest_ms) * TN_NS_PER_MS / TN_IDLE_TICKS;
    idle->threshold_bytes = threshold_bytes;
    idle->is_adaptive = is_adaptive;
    idle->patience_ticks = TN_IDLE_TICKS;
    set_wake(space);
}

/* False if the thread has to end. */
static bool sleep_one_tick(tn_idle *idle) {
    const uint64_t slice_ns = 1000 * TN_NS_PER_MS;
    uint64_t deadline_ns = tn_os_now_ns() + idle->tick_ns;
    for (uint64_t now_ns = tn_os_now_ns(); now_ns < deadline_ns; now_ns = tn_os_now_ns()) {
        tn_os_wait(&idle->stop, 0, tn_min(deadline_ns - now_ns, slice_ns));
        /* A long idle period must not keep a process alive whose own threads have all ended. */
        if (atomic_load(&idle->stop) != 0 ||
            (idle->tick_ns > slice_ns / 2 && tn_thread_is_last())) {
            return false;
        }
    }
    return true;
}

static bool tick(tn_space *space, bool process_sleeps) {
    tn_idle *idle = &space->idle;
    if (idle->before_tick != NULL) {
        idle->before_tick();
    }
    tn_space_collect(space);
    tn_mutex_lock(&space->device_lock);
    tn_spinlock_lock(&space->lock);
    tn_parked_flush(space);
    space->freed_bytes = 0;
    tn_spinlock_unlock(&space->lock);
    idle->process_sleeps = process_sleeps;
    bool more = space->calls->age(space);
    tn_mutex_unlock(&space->device_lock);

    tn_spinlock_lock(&space->lock);
    more = more || space->freed_bytes > 0 || space->waiting_bytes > 0;
    TN_DEBUG_CHECK(tn_space_check(space));
    idle->is_running = more;
    set_wake(space);
    tn_spinlock_unlock(&space->lock);
    return more;
}

static void run(void *context) {
    tn_space *space = context;
    tn_idle *idle = &space->idle;
    tn_idle_note_thread_end();
    for (bool more = true; more;) {
        uint64_t processor_ns = tn_os_processor_ns();
        if (!sleep_one_tick(idle)) {
            return;
        }
        more = tick(space, tn_os_processor_ns() - processor_ns < idle->tick_ns / 20);
        if (idle->on_tick != NULL) {
            idle->on_tick(!more);
        }
    }
}

/* `thread_lock` held. */
static void join(tn_idle *idle) {
    /* The child of a raw clone has run no fork handler, and has no such thread. */
    idle->needs_join = idle->needs_join && idle->process_id == getpid();
    if (idle->needs_join) {
        atomic_store(&idle->stop, 1);
        tn_os_wake(&idle->stop);
        tn_thread_join(&idle->thread);
        atomic_store(&idle->stop, 0);
        idle->needs_join = false;
    }
}

static void set_running(tn_space *space, bool is_running) {
    tn_spinlock_lock(&space->lock);
    space->idle.is_running = is_running;
    set_wake(space);
    tn_spinlock_unlock(&space->lock);
}

static bool start(tn_space *space) {
    tn_idle *idle = &space->idle;
    if (thread_is_ending) {
        set_running(space, false);
        return false;
    }
    tn_mutex_lock(&idle->thread_lock);
    join(idle);
    set_running(space, true);
    idle->process_id = getpid();
    idle->needs_join = idle->pause_count == 0 &&
                       tn_thread_start(&idle->thread, "tenure-idle", run, space) == TN_OK;
    bool started = idle->needs_join;
    if (!started) {
        set_running(space, false);
    }
    tn_mutex_unlock(&idle->thread_lock);
    return started;
}

void tn_idle_wake(tn_space *space) {
    tn_idle *idle = &space->idle;
    bool trim_is_due = idle->trim_is_due;
    bool trims = space->trims_on_free || trim_is_due;
    bool starts =
        !space->trims_on_free && idle->tick_ns != 0 && !idle->is_running &&
        (idle->tick_is_due || space->held_bytes - space->live_bytes >= idle->threshold_bytes);
    idle->tick_is_due = false;
    idle->is_running = idle->is_running || starts;
    idle->trim_is_due = false;
    space->freed_bytes = idle->is_running;
    set_wake(space);
    if (!starts && !trims && space->held_bytes <= space->limit_bytes) {
        return;
    }
    tn_spinlock_unlock(&space->lock);
    tn_space_settle(space);
    if ((starts && !start(space)) || trim_is_due) {
        tn_space_shrink(space, 0);
    }
    tn_spinlock_lock(&space->lock);
}

void tn_idle_request_trim(tn_space *space) {
    space->idle.trim_is_due = true;
    space->wake_bytes = 0;
}

void tn_idle_request_tick(tn_space *space) {
    space->idle.tick_is_due = true;
    space->wake_bytes = 0;
}

void tn_idle_pause(tn_space *space) {
    tn_mutex_lock(&space->idle.thread_lock);
    space->idle.pause_count++;
    join(&space->idle);
    set_running(space, false);
    tn_mutex_unlock(&space->idle.thread_lock);
}

void tn_idle_resume(tn_space *space) {
    tn_mutex_lock(&space->idle.thread_lock);
    space->idle.pause_count--;
    tn_mutex_unlock(&space->idle.thread_lock);
}

void tn_idle_reset(tn_space *space) {
    tn_idle *idle = &space->idle;
    *idle = (tn_idle){
        .tick_ns = idle->tick_ns,
        .threshold_bytes = idle->threshold_bytes,
        .is_adaptive = idle->is_adaptive,
        .before_tick = idle->before_tick,
        .on_tick = idle->on_tick,
        .patience_ticks = TN_IDLE_TICKS,
    };
    set_wake(space);
}

uint32_t tn_idle_choose_ticks(tn_idle *idle, uint64_t active_bytes, uint64_t cached_bytes) {
    if (!idle->is_adaptive) {
        return TN_IDLE_TICKS;
    }
    bool is_busy = active_bytes > 0 && active_bytes >= cached_bytes / 8;
    idle->quiet_ticks = is_busy ? 0 : idle->quiet_ticks + 1;
    if (is_busy) {
        idle->pause_began_ns = tn_os_now_ns();
    }
    return idle->quiet_ticks >= idle->patience_ticks
               ? TN_IDLE_TICKS
               : (uint32_t)tn_max(idle->patience_ticks, BUSY_TICKS);
}

void tn_idle_note_given_back(tn_idle *idle, uint64_t size_bytes) {
    if (size_bytes == 0 || idle->quiet_ticks < idle->patience_ticks) {
        return;
    }
    idle->patience_ticks = TN_IDLE_TICKS;
    /* A long computation that frees nothing is not a pause between bursts. */
    if (idle->process_sleeps) {
        idle->given_back_bytes += size_bytes;
        idle->given_back_ns = tn_os_now_ns();
        idle->regrown_bytes = 0;
    }
}

void tn_idle_note_growth(tn_idle *idle, uint64_t size_bytes) {
    if (idle->given_back_bytes == 0) {
        return;
    }
    uint64_t now_ns = tn_os_now_ns();
    idle->regrown_bytes += size_bytes;
    if (now_ns - idle->given_back_ns > REFAULT_WINDOW_TICKS * idle->tick_ns) {
        idle->refault_count = 0;
        idle->given_back_bytes = 0;
    } else if (idle->regrown_bytes >= idle->given_back_bytes / 4) {
        idle->given_back_bytes = 0;
        if (++idle->refault_count >= REFAULTS_TO_ADAPT) {
            uint64_t pause_ticks = (now_ns - idle->pause_began_ns) / idle->tick_ns + 1;
            idle->patience_ticks =
                (uint32_t)tn_min(2 * tn_max(pause_ticks, TN_IDLE_TICKS), MOST_PATIENCE_TICKS);
        }
    }
}
