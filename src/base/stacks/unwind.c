#include "base/stacks/unwind.h"

#include <stdatomic.h>

#include "base/arithmetic.h"
#include "base/stacks/call_frames.h"

/* An entry of the cache is one word, so that it is read whole. It has these fields, from the lowest
 * bit, and then the bits of the return address that its place does not give. Distances are in
 * words. The return address is near one end of its frame: on AArch64, gcc puts it at the bottom. */
enum {
    KIND_BITS = 3,
    FP_BITS = 5,     /* Below the return address. */
    RETURN_BITS = 7, /* From the nearer end. */
    IS_LOW_BITS = 1,
    TOP_BITS = 14,

    FP_AT = KIND_BITS,
    RETURN_AT = FP_AT + FP_BITS,
    IS_LOW_AT = RETURN_AT + RETURN_BITS,
    TOP_AT = IS_LOW_AT + IS_LOW_BITS,
    TAG_AT = TOP_AT + TOP_BITS,
    PLACE_BITS = 14,
    WORD_BYTES = sizeof(uintptr_t),
    /* The caller's frame pointer is saved by the first function that needs its register. */
    FP_GUESS_COUNT = 128
};

typedef struct registers {
    uintptr_t address;
    uintptr_t sp;
    uintptr_t fp;
} registers;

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

static uint64_t pack(uint64_t tag, tn_frame_step step) {
    uint64_t top = step.top_bytes / WORD_BYTES;
    uint64_t from_top = step.return_bytes / WORD_BYTES;
    uint64_t is_low = top - from_top < from_top;
    uint64_t fp = step.fp_bytes == 0 ? 0 : (step.fp_bytes - step.return_bytes) / WORD_BYTES;
    return tag << TAG_AT | top << TOP_AT | is_low << IS_LOW_AT |
           (is_low ? top - from_top : from_top) << RETURN_AT | fp << FP_AT | step.kind;
}

static inline tn_frame_step unpack(uint64_t entry) {
    uint64_t top_bytes = bits_of(entry, TOP_AT, TOP_BITS) * WORD_BYTES;
    uint64_t near_bytes = bits_of(entry, RETURN_AT, RETURN_BITS) * WORD_BYTES;
    uint64_t return_bytes =
        bits_of(entry, IS_LOW_AT, IS_LOW_BITS) ? top_bytes - near_bytes : near_bytes;
    uint64_t fp_bytes = bits_of(entry, FP_AT, FP_BITS) * WORD_BYTES;
    return (tn_frame_step){(tn_frame_step_kind)bits_of(entry, 0, KIND_BITS), top_bytes,
                           return_bytes, fp_bytes == 0 ? 0 : return_bytes + fp_bytes};
}

/* A step that does not fit in an entry is found afresh each time. */
__attribute__((noinline)) static tn_frame_step learn_step(uintptr_t return_address,
                                                          _Atomic uint64_t *place) {
    tn_frame_step step = tn_frame_step_find(return_address);
    uint64_t tag = return_address >> PLACE_BITS;
    uint64_t entry = pack(tag, step);
    tn_frame_step kept = unpack(entry);
    if (entry >> TAG_AT == tag && kept.top_bytes == step.top_bytes &&
        kept.return_bytes == step.return_bytes && kept.fp_bytes == step.fp_bytes) {
        atomic_store_explicit(place, entry, memory_order_relaxed);
    }
    return step;
}

static inline tn_frame_step find_step(uintptr_t return_address) {
    uint64_t tag = return_address >> PLACE_BITS;
    _Atomic uint64_t *place = &cache[bits_of(return_address ^ tag, 0, PLACE_BITS)];
    uint64_t entry = atomic_load_explicit(place, memory_order_relaxed);
    return TN_LIKELY(entry >> TAG_AT == tag) ? unpack(entry) : learn_step(return_address, place);
}

static bool cache_is_usable(void) {
    if (unloading_count != 0) {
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

/* On another processor the address is zero. */
__attribute__((always_inline)) static inline registers read_registers(void) {
    registers now = {0};
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                     : "=a"(now.address), "=c"(now.sp), "=d"(now.fp));
#elif defined(__aarch64__)
    /* To be told that x30 is overwritten, the compiler must have saved it. */
    __asm__ volatile("mov x30, x29; mov %1, sp; adr %0, 1f; 1: mov %2, x30"
                     : "=r"(now.address), "=r"(now.sp), "=r"(now.fp)
                     :
                     : "x30");
#endif
    return now;
}

static inline uintptr_t top_of(registers at, tn_frame_step step) {
    return (step.kind == TN_FRAME_STEP_FROM_FP ? at.fp : at.sp) + step.top_bytes;
}

/* `top_word` is the frame's top, in the stack or in a copy of it. */
static inline registers leave(registers at, tn_frame_step step, uintptr_t top,
                              const uintptr_t *top_word) {
    return (registers){tn_unwind_strip(*(top_word - step.return_bytes / WORD_BYTES)), top,
                       step.fp_bytes == 0 ? at.fp : *(top_word - step.fp_bytes / WORD_BYTES)};
}

/* The words that this reads lie between other functions' variables. */
__attribute__((noinline, no_sanitize("address"))) bool
tn_unwind_quickly(uintptr_t *addresses, size_t capacity, const void *limit, size_t *out_count) {
    const ptrdiff_t skipped_count = 2;
    registers at = read_registers();
    if (at.address == 0 || !cache_is_usable()) {
        return false;
    }
    uintptr_t highest = (uintptr_t)limit < at.sp ? UINTPTR_MAX : (uintptr_t)limit;
    ptrdiff_t count = -skipped_count;
    while (at.address != 0 && count < (ptrdiff_t)capacity) {
        tn_frame_step step = find_step(at.address);
        uintptr_t top = top_of(at, step);
        if (TN_UNLIKELY(step.kind == TN_FRAME_STEP_REALIGNED)) {
            top = *(const uintptr_t *)(at.fp - step.top_bytes);
            at.fp = *(const uintptr_t *)at.fp;
        }
        bool is_last = step.kind == TN_FRAME_STEP_LAST;
        if (step.kind == TN_FRAME_STEP_UNUSUAL || (top <= at.sp && !is_last)) {
            return false;
        }
        if (top > highest && !is_last) {
            break;
        }
        if (count >= 0) {
            addresses[count] = at.address;
        }
        count++;
        if (is_last) {
            break;
        }
        at = leave(at, step, top, (const uintptr_t *)top);
    }
    *out_count = (size_t)count;
    return count >= 0;
}

static uintptr_t follow(const tn_stack_copy *copy, registers at) {
    for (;;) {
        tn_frame_step step = find_step(at.address);
        if (step.kind != TN_FRAME_STEP_FROM_SP && step.kind != TN_FRAME_STEP_FROM_FP) {
            return 0;
        }
#ifdef __aarch64__
        /* The place of a return address does not give the stack pointer here. But a function that
         * saves the frame pointer points it at that place. */
        if (step.fp_bytes != 0) {
            step.kind = TN_FRAME_STEP_FROM_FP;
            step.top_bytes = step.fp_bytes;
        }
#endif
        uintptr_t top = top_of(at, step);
        uintptr_t offset_bytes = top - copy->start;
        if (top <= at.sp || offset_bytes < tn_max(step.return_bytes, step.fp_bytes)) {
            return 0;
        }
        if (offset_bytes > copy->count * WORD_BYTES) {
            return at.address;
        }
        at = leave(at, step, top, copy->words + offset_bytes / WORD_BYTES);
    }
}

bool tn_unwind_copy(const tn_stack_copy *copy, size_t index, bool (*is_goal)(uintptr_t address)) {
    if (!cache_is_usable()) {
        return false;
    }
    registers at = {tn_unwind_strip(copy->words[index]), copy->start + (index + 1) * WORD_BYTES, 0};
    for (size_t below = 0; below <= tn_min(index, FP_GUESS_COUNT); below++) {
        at.fp = below == 0 ? 0 : copy->words[index - below];
        bool is_plausible = at.fp >= at.sp && at.fp - copy->start < copy->count * WORD_BYTES;
        uintptr_t reached = below == 0 || is_plausible ? follow(copy, at) : 0;
        if (reached != 0 && is_goal(reached)) {
            return true;
        }
    }
    return false;
}
