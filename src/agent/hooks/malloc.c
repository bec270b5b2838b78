/* The malloc family. A small request is settled here if the thread's cache can. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "agent/hooks/request.h"
#include "agent/hooks/sampled.h"
#include "agent/process/next.h"
#include "base/arithmetic.h"
#include "base/os/os.h"

#define COLD __attribute__((noinline))

/* True if the pool has answered, with a block or a refusal. */
static inline bool is_settled(tn_hook_result result) {
    if (TN_UNLIKELY(result.is_refused)) {
        errno = ENOMEM;
    }
    return result.block != NULL || result.is_refused;
}

COLD static void *malloc_slowly(size_t size) {
    tn_hook_result result = tn_hook_allocate(size, 0, false);
    return is_settled(result) ? result.block : tn_next.malloc(size);
}

static inline void *allocate(size_t size) {
    if (TN_LIKELY(tn_hook_is_small(size))) {
        void *object = tn_cache_take(tn_class_of(size));
        if (TN_LIKELY(object != NULL)) {
            return object;
        }
    } else if (size < TN_LARGE_BYTES) {
        void *object = tn_sampled_take(size);
        return object != NULL ? object : tn_next.malloc(size);
    }
    return malloc_slowly(size);
}

TN_INTERPOSE void *malloc(size_t size) {
    return allocate(size);
}

COLD static void free_slowly(void *pointer, const void *caller) {
    if (!tn_hook_free(pointer, caller)) {
        tn_next.free(pointer);
    }
}

static inline void release(void *pointer, const void *caller) {
    size_t unit = tn_unit_of(pointer);
    if (TN_LIKELY(unit != 0 && tn_cache_put(pointer, unit)) || pointer == NULL) {
        return;
    }
    if (tn_hook_may_own(pointer)) {
        free_slowly(pointer, caller);
    } else {
        tn_next.free(pointer);
    }
}

TN_INTERPOSE void free(void *pointer) {
    release(pointer, __builtin_return_address(0));
}

/* C23. The next allocator may have these, and would be handed our blocks. */
TN_INTERPOSE void free_sized(void *pointer, size_t size);
void free_sized(void *pointer, size_t size) {
    (void)size;
    free(pointer);
}

TN_INTERPOSE void free_aligned_sized(void *pointer, size_t alignment, size_t size);
void free_aligned_sized(void *pointer, size_t alignment, size_t size) {
    (void)alignment;
    (void)size;
    free(pointer);
}

COLD static void *calloc_large(size_t size) {
    tn_hook_result result = tn_hook_allocate(size, 0, true);
    return is_settled(result) ? result.block : tn_next.calloc(1, size);
}

TN_INTERPOSE void *calloc(size_t count, size_t size) {
    uint64_t total = 0;
    if (!tn_checked_multiply(count, size, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    if (TN_LIKELY(tn_hook_is_small(total))) {
        void *object = allocate(total);
        return object == NULL ? NULL : memset(object, 0, total);
    }
    return total < TN_LARGE_BYTES ? tn_next.calloc(count, size) : calloc_large(total);
}

static void *move_block(void *to, size_t to_size, void *from, size_t from_size,
                        const void *caller) {
    if (to != NULL) {
        memcpy(to, from, tn_min(to_size, from_size));
        release(from, caller);
    }
    return to;
}

static void *realloc_ours(void *block, size_t size, const void *caller) {
    if (size == 0) {
        release(block, caller);
        return NULL;
    }
    if (tn_unit_of(block) != 0) {
        size_t usable = tn_hook_usable_size(block);
        bool may_stay = tn_hook_is_small(size) || usable > TN_SAMPLED_MOVES_BYTES;
        /* Programs such as pickle reserve too much and cut it down for good, so an object stays
         * only with about the room that its own class would leave. */
        if (size <= usable && usable - size < usable / 8 + 16 && may_stay) {
            return block;
        }
        void *moved = move_block(allocate(size), size, block, usable, caller);
        return moved == NULL && size <= usable ? block : moved;
    }
    if (size < TN_LARGE_BYTES) {
        return move_block(allocate(size), size, block, tn_hook_usable_size(block), caller);
    }
    tn_hook_result result = tn_hook_resize(block, size);
    return is_settled(result)
               ? result.block
               : move_block(tn_next.malloc(size), size, block, tn_hook_usable_size(block), caller);
}

TN_INTERPOSE void *realloc(void *block, size_t size) {
    const void *caller = __builtin_return_address(0);
    if (block == NULL) {
        return allocate(size);
    }
    if (tn_hook_owns(block)) {
        return realloc_ours(block, size, caller);
    }
    if (tn_next_is_early_block(block)) {
        return move_block(allocate(size), size, block, TN_EARLY_BLOCK_BYTES, caller);
    }
    if (size >= TN_LARGE_BYTES && tn_next.knows_sizes) {
        tn_hook_result result = tn_hook_allocate(size, 0, false);
        if (is_settled(result)) {
            return move_block(result.block, size, block, tn_next.usable_size(block), caller);
        }
    }
    return tn_next.realloc(block, size);
}

TN_INTERPOSE void *reallocarray(void *block, size_t count, size_t size) {
    uint64_t total = 0;
    if (!tn_checked_multiply(count, size, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(block, total);
}

/* A bad alignment goes to the next allocator, to be treated as it always was. */
static inline tn_hook_result allocate_aligned(size_t alignment, size_t size) {
    return tn_is_power_of_two(alignment) ? tn_hook_allocate(size, alignment, false)
                                         : (tn_hook_result){0};
}

TN_INTERPOSE void *memalign(size_t alignment, size_t size) {
    tn_hook_result result = allocate_aligned(alignment, size);
    return is_settled(result) ? result.block : tn_next.memalign(alignment, size);
}

TN_INTERPOSE void *aligned_alloc(size_t alignment, size_t size) {
    tn_hook_result result = allocate_aligned(alignment, size);
    return is_settled(result) ? result.block : tn_next.aligned_alloc(alignment, size);
}

TN_INTERPOSE int posix_memalign(void **out_block, size_t alignment, size_t size) {
    tn_hook_result result = allocate_aligned(alignment < sizeof(void *) ? 0 : alignment, size);
    if (result.block != NULL) {
        *out_block = result.block;
        return 0;
    }
    return result.is_refused ? ENOMEM : tn_next.posix_memalign(out_block, alignment, size);
}

TN_INTERPOSE void *valloc(size_t size) {
    return memalign(tn_os_page_bytes(), size);
}

TN_INTERPOSE void *pvalloc(size_t size) {
    return valloc(tn_max(size, tn_round_up(tn_max(size, 1), tn_os_page_bytes())));
}

TN_INTERPOSE size_t malloc_usable_size(void *block) {
    if (tn_hook_owns(block)) {
        return tn_hook_usable_size(block);
    }
    return tn_next_is_early_block(block) ? TN_EARLY_BLOCK_BYTES : tn_next.usable_size(block);
}
