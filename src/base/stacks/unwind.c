#include "base/stacks/unwind.h"

#include <stdatomic.h>

#include "base/arithmetic.h"
#include "base/stacks/call_frames.h"

/* An entry of the cache is one word, so that it is read whole. From the lowest bit it has a step's
 * kind, its two distances in words, and the bits of the return address that its place does not
 * give.
 */
enum {
    KIND_BITS = 2,
    RBP_BITS = 6,
    TOP_BITS = 22,
    STEP_BITS = KIND_BITS + RBP_BITS + TOP_BITS,
    PLACE_BITS = 14
};

#ifdef __x86_64__
static const bool has_known_frames = true;
#else
static const bool has_known_frames = false;
#endif

static _Atomic uint64_t cache[1 << PLACE_BITS];
static _Atomic uint32_t unloading_count;
static _Atomic uint32_t unload_count;
static _Atomic uint32_t cached_unload_count;

void tn_unwind_begin_unload(void) {
    unloading_count++;
}

void tn_unwind_end_unload(void) {
    unload_count++;
    unloading_count--;
}

uint32_t tn_unwind_count_unloads(void) {
    return unload_count;
}

static uint64_t bits_of(uint64_t entry, unsigned first, unsigned count) {
    return entry >> first & ((UINT64_C(1) << count) - 1);
}

static tn_frame_step find_step(uintptr_t return_address) {
    uint64_t tag = return_address >> PLACE_BITS;
    _Atomic uint64_t *place = &cache[bits_of(return_address ^ tag, 0, PLACE_BITS)];
    uint64_t entry = atomic_load_explicit(place, memory_order_relaxed);
    if (TN_LIKELY(entry >> STEP_BITS == tag)) {
        return (tn_frame_step){(tn_frame_step_kind)bits_of(entry, 0, KIND_BITS),
                               bits_of(entry, KIND_BITS + RBP_BITS, TOP_BITS) * sizeof(uintptr_t),
                               bits_of(entry, KIND_BITS, RBP_BITS) * sizeof(uintptr_t)};
    }
    tn_frame_step step = tn_frame_step_find(return_address);
    uint64_t top_words = step.top_bytes / sizeof(uintptr_t);
    uint64_t rbp_words = step.rbp_bytes / sizeof(uintptr_t);
    if (step.top_bytes % sizeof(uintptr_t) == 0 && top_words >> TOP_BITS == 0 &&
        rbp_words >> RBP_BITS == 0 && tag >> (64 - STEP_BITS) == 0) {
        entry = ((tag << TOP_BITS | top_words) << RBP_BITS | rbp_words) << KIND_BITS | step.kind;
        atomic_store_explicit(place, entry, memory_order_relaxed);
    }
    return step;
}

static bool cache_is_usable(void) {
    if (!has_known_frames || unloading_count != 0) {
        return false;
    }
    uint32_t count = unload_count;
    if (count != cached_unload_count) {
        for (size_t i = 0; i < TN_COUNT_OF(cache); i++) {
            atomic_store_explicit(&cache[i], 0, memory_order_relaxed);
        }
        cached_unload_count = count;
    }
    return true;
}

bool tn_unwind_quickly(const uintptr_t *frame, uintptr_t *addresses, size_t capacity,
                       const void *limit, size_t *out_count) {
    if (!cache_is_usable()) {
        return false;
    }
    uintptr_t rbp = frame[0];
    uintptr_t address = frame[1];
    uintptr_t rsp = (uintptr_t)(frame + 2);
    uintptr_t highest = (uintptr_t)limit < rsp ? UINTPTR_MAX : (uintptr_t)limit;
    size_t count = 0;
    while (address != 0 && count < capacity) {
        tn_frame_step step = find_step(address);
        if (step.kind == TN_FRAME_STEP_LAST) {
            addresses[count++] = address;
            break;
        }
        uintptr_t top = (step.kind == TN_FRAME_STEP_FROM_RBP ? rbp : rsp) + step.top_bytes;
        if (step.kind == TN_FRAME_STEP_UNUSUAL || top <= rsp) {
            return false;
        }
        if (top > highest) {
            break;
        }
        addresses[count++] = address;
        address = *(const uintptr_t *)(top - sizeof address);
        rbp = step.rbp_bytes == 0 ? rbp : *(const uintptr_t *)(top - step.rbp_bytes);
        rsp = top;
    }
    *out_count = count;
    return true;
}
