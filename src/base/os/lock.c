#include "base/os/lock.h"

#include "base/os/os.h"

enum {
    FIRST_BACKOFF_PAUSES = 32,
    LAST_BACKOFF_PAUSES = 1024,
    NAP_NS = 50000,
    /* Long enough that losing the bias again costs little for each entry. */
    BIAS_STREAK = 8192
};

enum {
    FREE,
    HELD,
    CONTENDED
};

static void pause_processor(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

void tn_spinlock_lock_slowly(tn_spinlock *lock) {
    unsigned pauses = FIRST_BACKOFF_PAUSES;
    do {
        if (pauses > LAST_BACKOFF_PAUSES) {
            tn_os_wait(&lock->held, 1, NAP_NS);
            continue;
        }
        for (unsigned i = 0; i < pauses; i++) {
            pause_processor();
        }
        pauses *= 2;
    } while (atomic_load_explicit(&lock->held, memory_order_relaxed) != 0 ||
             !tn_spinlock_grab(lock));
}

void tn_spinlock_allow_bias(tn_spinlock *lock) {
    lock->allows_bias = tn_os_prepare_fences();
}

void tn_spinlock_settle_bias(tn_spinlock *lock) {
    void *self = TN_OS_SELF();
    if (atomic_load_explicit(&lock->biased_to, memory_order_relaxed) != NULL) {
        atomic_store(&lock->biased_to, NULL);
        tn_os_fence_all_threads();
        while (atomic_load_explicit(&lock->owner_is_inside, memory_order_acquire) != 0) {
            tn_os_wait(&lock->owner_is_inside, 1, NAP_NS);
        }
    }
    if (lock->owner != self) {
        lock->owner = lock->has_been_biased ? lock->owner : self;
        lock->streak = 0;
    } else if (++lock->streak == BIAS_STREAK) {
        lock->streak = 0;
        lock->has_been_biased = true;
        atomic_store_explicit(&lock->biased_to, self, memory_order_relaxed);
    }
}

bool tn_spinlock_try(tn_spinlock *lock) {
    if (!tn_spinlock_grab(lock)) {
        return false;
    }
    void *biased_to = atomic_exchange(&lock->biased_to, NULL);
    if (biased_to == NULL) {
        return true;
    }
    tn_os_fence_all_threads();
    if (atomic_load_explicit(&lock->owner_is_inside, memory_order_acquire) == 0) {
        return true;
    }
    atomic_store(&lock->biased_to, biased_to);
    atomic_store_explicit(&lock->held, 0, memory_order_release);
    return false;
}

bool tn_mutex_try(tn_mutex *mutex) {
    uint32_t expected = FREE;
    return atomic_compare_exchange_strong(&mutex->state, &expected, HELD);
}

void tn_mutex_lock(tn_mutex *mutex) {
    if (tn_mutex_try(mutex)) {
        return;
    }
    while (atomic_exchange(&mutex->state, CONTENDED) != FREE) {
        tn_os_wait(&mutex->state, CONTENDED, UINT64_MAX);
    }
}

void tn_mutex_unlock(tn_mutex *mutex) {
    if (atomic_exchange(&mutex->state, FREE) == CONTENDED) {
        tn_os_wake(&mutex->state);
    }
}

bool tn_condition_wait(tn_condition *condition, tn_mutex *mutex, uint64_t deadline_ns) {
    uint64_t timeout_ns =
        deadline_ns == UINT64_MAX ? UINT64_MAX : tn_excess(deadline_ns, tn_os_now_ns());
    if (timeout_ns != 0) {
        uint32_t seen = atomic_load(&condition->changes);
        condition->has_sleepers = true;
        tn_mutex_unlock(mutex);
        tn_os_wait(&condition->changes, seen, timeout_ns);
        tn_mutex_lock(mutex);
    }
    return timeout_ns != 0;
}

void tn_condition_wake(tn_condition *condition) {
    if (condition->has_sleepers) {
        condition->has_sleepers = false;
        atomic_fetch_add(&condition->changes, 1);
        tn_os_wake(&condition->changes);
    }
}
