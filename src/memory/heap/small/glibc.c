#include "memory/heap/small/glibc.h"

#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

#define GROWTH_PER_TRIM_BYTES (16 * TN_MIB)

enum {
    /* Trimming walks every free block, so it gets no more than this share of the time. */
    TIME_SHARE_DIVISOR = 100,
    RAISED_TRIM_THRESHOLD_BYTES = 16 * 1024 * 1024
};

void lock_streams(void) __asm__("_IO_list_lock");
void unlock_streams(void) __asm__("_IO_list_unlock");
void reset_streams_lock(void) __asm__("_IO_list_resetlock");

static int (*_Atomic trim)(size_t pad);
static int (*set_option)(int parameter, int value);
static atomic_bool is_stopped;
static _Atomic uint64_t held_at_trim_bytes;
static _Atomic uint64_t next_trim_ns;

/* Our thread must never wait for the loader's lock: its holder may be waiting to join it. */
void tn_small_start(void) {
    set_option = dlsym(RTLD_NEXT, "mallopt");
    trim = dlsym(RTLD_NEXT, "malloc_trim");
}

void tn_small_stop(void) {
    atomic_store(&is_stopped, true);
}

static bool is_ours_to_trim(void) {
    return trim != NULL && !atomic_load(&is_stopped);
}

/* A signal handler that interrupts the heap is served by glibc, which must then be in order. */
static void trim_undisturbed(void) {
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (atomic_load(&next_trim_ns) == 0) {
        /* glibc would have raised this itself on seeing a large block freed. */
        set_option(M_TRIM_THRESHOLD, RAISED_TRIM_THRESHOLD_BYTES);
    }
    trim(0);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void tn_small_note_held(uint64_t held_bytes) {
    if (held_bytes < atomic_load(&held_at_trim_bytes) + GROWTH_PER_TRIM_BYTES ||
        !is_ours_to_trim()) {
        return;
    }
    uint64_t start_ns = tn_os_now_ns();
    if (start_ns < atomic_load(&next_trim_ns)) {
        return;
    }
    atomic_store(&held_at_trim_bytes, held_bytes);
    trim_undisturbed();
    atomic_store(&next_trim_ns, start_ns + (tn_os_now_ns() - start_ns) * TIME_SHARE_DIVISOR);
}

void tn_small_tick(uint64_t held_bytes, bool is_last) {
    if (held_bytes < atomic_load(&held_at_trim_bytes)) {
        atomic_store(&held_at_trim_bytes, held_bytes);
    }
    if (is_last && is_ours_to_trim()) {
        trim(0);
    }
}

void tn_small_lock_streams(void) {
    lock_streams();
}

void tn_small_unlock_streams(bool is_child) {
    (is_child ? reset_streams_lock : unlock_streams)();
}
