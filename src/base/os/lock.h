/* Locks that are all zeros at first, and that a forked child may unlock. */
#ifndef TN_BASE_OS_LOCK_H
#define TN_BASE_OS_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arithmetic.h"
#include "base/os/platform.h"

/* For short sections that do not wait. Unlocking is a plain store, so waiters are never woken:
 * they back off and then nap. That also leaves the guarded data in one core's cache. */
typedef struct tn_spinlock {
    _Atomic uint32_t held;
    /* The rest serves tn_spinlock_allow_bias. */
    _Atomic uint32_t owner_is_inside;
    void *_Atomic biased_to; /* `owner`, while the bias is on. */
    void *owner; /* Fixed once it has had the bias, so `owner_is_inside` has one user. */
    uint32_t streak;
    bool allows_bias;
    bool has_been_biased;
    bool entered_by_bias;
} tn_spinlock;

/* Lets a thread that takes the lock thousands of times running go on with plain stores, which is
 * several times faster. Any other thread takes that back with a system call that fences every
 * thread. Call it before the lock is shared. */
void tn_spinlock_allow_bias(tn_spinlock *lock);

/* Never waits, so it is safe in a signal handler that may have interrupted the holder. */
bool tn_spinlock_try(tn_spinlock *lock);

void tn_spinlock_lock_slowly(tn_spinlock *lock);

/* `held` is ours. Withdraws another thread's bias, or counts toward this thread's. */
void tn_spinlock_settle_bias(tn_spinlock *lock);

static inline bool tn_spinlock_grab(tn_spinlock *lock) {
    return atomic_exchange_explicit(&lock->held, 1, memory_order_acquire) == 0;
}

/* The owner stores its flag and then loads the bias; a rival stores the bias, fences all threads,
 * and then loads the flag. So at least one of them sees the other. */
static inline bool tn_spinlock_lock_by_bias(tn_spinlock *lock) {
    void *self = TN_OS_SELF();
    if (atomic_load_explicit(&lock->biased_to, memory_order_relaxed) != self) {
        return false;
    }
    atomic_store_explicit(&lock->owner_is_inside, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (TN_LIKELY(atomic_load_explicit(&lock->biased_to, memory_order_acquire) == self)) {
        lock->entered_by_bias = true;
        return true;
    }
    atomic_store_explicit(&lock->owner_is_inside, 0, memory_order_release);
    return false;
}

static inline void tn_spinlock_lock(tn_spinlock *lock) {
    if (tn_spinlock_lock_by_bias(lock)) {
        return;
    }
    if (TN_UNLIKELY(!tn_spinlock_grab(lock))) {
        tn_spinlock_lock_slowly(lock);
    }
    if (lock->allows_bias) {
        tn_spinlock_settle_bias(lock);
    }
}

static inline void tn_spinlock_unlock(tn_spinlock *lock) {
    if (lock->entered_by_bias) {
        lock->entered_by_bias = false;
        atomic_store_explicit(&lock->owner_is_inside, 0, memory_order_release);
    } else {
        atomic_store_explicit(&lock->held, 0, memory_order_release);
    }
}

/* For sections that call the system or a driver. Waiters sleep. */
typedef struct tn_mutex {
    _Atomic uint32_t state;
} tn_mutex;

bool tn_mutex_try(tn_mutex *mutex);
void tn_mutex_lock(tn_mutex *mutex);
void tn_mutex_unlock(tn_mutex *mutex);

/* Sleeping until something that a mutex guards has changed. Hold that mutex for both calls. */
typedef struct tn_condition {
    _Atomic uint32_t changes;
    bool has_sleepers;
} tn_condition;

/* Drops the mutex meanwhile. The deadline is a time of tn_os_now_ns, or UINT64_MAX for none. Gives
 * false, without waiting, once that has passed. May return early. */
bool tn_condition_wait(tn_condition *condition, tn_mutex *mutex, uint64_t deadline_ns);
void tn_condition_wake(tn_condition *condition);

#endif
