/* Alone, glibc would serve large blocks from the free space of its heap. With us that space would
 * stay resident beside the pool, so it is trimmed as the pool grows and when the pool goes idle. */
#include "memory/heap/small/glibc.h"

#include <malloc.h>
#include <string.h>

#include "agent/events/recorder.h"
#include "agent/process/next.h"
#include "agent/process/state.h"

#define GROWTH_PER_TRIM_BYTES (16 * TN_MIB)

enum {
    /* Trimming walks every free block, so it gets no more than this share of the time. */
    TIME_SHARE_DIVISOR = 100,
    RAISED_TRIM_THRESHOLD_BYTES = 16 * 1024 * 1024
};

static void *_Atomic next_malloc_trim;
static void *_Atomic next_mallopt;
static atomic_bool program_tunes_trimming;
static _Atomic uint64_t held_at_trim_bytes;
static _Atomic uint64_t next_trim_ns;

/* A program that has chosen when glibc trims is left to its choice. */
static bool is_ours_to_trim(void) {
    return tn_next.is_glibc && !atomic_load(&program_tunes_trimming);
}

void tn_small_heap_note_held(uint64_t held_bytes) {
    if (held_bytes < atomic_load(&held_at_trim_bytes) + GROWTH_PER_TRIM_BYTES ||
        !is_ours_to_trim() || tn_state_is_forking()) {
        return;
    }
    uint64_t start_ns = tn_os_now_ns();
    uint64_t allowed_ns = atomic_load(&next_trim_ns);
    if (start_ns < allowed_ns) {
        return;
    }
    if (allowed_ns == 0) {
        /* glibc would have raised this itself on seeing a large block freed. */
        TN_CALL_NEXT(next_mallopt, mallopt, M_TRIM_THRESHOLD, RAISED_TRIM_THRESHOLD_BYTES);
    }
    atomic_store(&held_at_trim_bytes, held_bytes);
    TN_CALL_NEXT(next_malloc_trim, malloc_trim, 0);
    atomic_store(&next_trim_ns, start_ns + (tn_os_now_ns() - start_ns) * TIME_SHARE_DIVISOR);
}

void tn_small_heap_tick(bool is_last) {
    uint64_t held_bytes = tn_heap_get_figures(&tn_state.heap).held_bytes;
    if (held_bytes < atomic_load(&held_at_trim_bytes)) {
        atomic_store(&held_at_trim_bytes, held_bytes);
    }
    if (is_last && is_ours_to_trim()) {
        TN_CALL_NEXT(next_malloc_trim, malloc_trim, 0);
    }
}

/* Our thread must never wait for the loader's lock: its holder may be waiting to join it. */
__attribute__((constructor)) static void look_up_early(void) {
    tn_next_function(&next_malloc_trim, "malloc_trim");
    tn_next_function(&next_mallopt, "mallopt");
    const char *tunables = tn_state_variable("GLIBC_TUNABLES");
    if (tn_state_variable("MALLOC_TRIM_THRESHOLD_") != NULL ||
        (tunables != NULL && strstr(tunables, "trim_threshold") != NULL)) {
        atomic_store(&program_tunes_trimming, true);
    }
}

TN_INTERPOSE int mallopt(int parameter, int value) {
    if (parameter == M_TRIM_THRESHOLD) {
        atomic_store(&program_tunes_trimming, true);
    }
    return TN_CALL_NEXT(next_mallopt, mallopt, parameter, value);
}

TN_INTERPOSE int malloc_trim(size_t pad) {
    uint64_t released_bytes = 0;
    if (tn_state_is_on() && tn_state_enter()) {
        released_bytes = tn_heap_trim(&tn_state.heap);
        tn_state_leave();
        tn_recorder_note_pool();
    }
    return TN_CALL_NEXT(next_malloc_trim, malloc_trim, pad) != 0 || released_bytes > 0;
}

/* As glibc's struct mallinfo2, which those before 2.33 lack. */
typedef struct heap_info {
    size_t before[4];
    size_t mapped_bytes;
    size_t after[5];
} heap_info;

/* Our blocks count as glibc's mapped ones do, so a program that watches its own use sees them. */
TN_INTERPOSE heap_info tn_mallinfo2(void) __asm__("mallinfo2");
heap_info tn_mallinfo2(void) {
    static void *_Atomic cache;
    heap_info (*next)(void) = tn_next_function(&cache, "mallinfo2");
    heap_info info = next == NULL ? (heap_info){0} : next();
    info.mapped_bytes += tn_heap_get_figures(&tn_state.heap).live_bytes;
    return info;
}

TN_INTERPOSE struct mallinfo mallinfo(void) {
    static void *_Atomic cache;
    struct mallinfo (*next)(void) = tn_next_function(&cache, "mallinfo");
    struct mallinfo info = next();
    info.hblkhd = (int)((size_t)info.hblkhd + tn_heap_get_figures(&tn_state.heap).live_bytes);
    return info;
}
