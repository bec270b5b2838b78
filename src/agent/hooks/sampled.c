#include "agent/hooks/sampled.h"

#include <errno.h>
#include <string.h>

#include "agent/events/recorder.h"
#include "agent/events/sampler.h"
#include "agent/hooks/recorded/mappings.h"
#include "agent/hooks/request.h"
#include "agent/process/next.h"

/* Lies just before a chosen object. */
typedef struct __attribute__((may_alias)) label {
    void *slot;
    uintptr_t mark;
} label;

_Atomic size_t tn_sampled_below_bytes;
static tn_next_allocator plain;

static uintptr_t mark_of(const void *object) {
    return ~tn_object_mark(object);
}

void *tn_sampled_find_slot(const void *pointer, size_t unit) {
    uintptr_t offset = (uintptr_t)pointer % TN_UNIT_BYTES + unit / 256 * TN_UNIT_BYTES;
    const label *before = (const label *)pointer - 1;
    return !tn_object_is_live(pointer, unit) && offset != 0 && offset % sizeof(label) == 0 &&
                   before->mark == mark_of(pointer)
               ? before->slot
               : NULL;
}

void *tn_sampled_release(void *pointer, size_t unit) {
    void *slot = tn_sampled_find_slot(pointer, unit);
    if (slot != NULL) {
        tn_sampler_release(TN_SAMPLED_MALLOC, pointer);
        ((label *)pointer - 1)->mark = 0;
    }
    return slot != NULL ? slot : pointer;
}

static tn_hook_result take_chosen(size_t size, size_t alignment) {
    size_t offset = tn_max(alignment, sizeof(label));
    tn_hook_result result = tn_hook_allocate_small(tn_max(size, 1) + offset, alignment);
    if (result.block != NULL) {
        void *slot = result.block;
        result.block = (char *)slot + offset;
        *((label *)result.block - 1) = (label){slot, mark_of(result.block)};
    }
    return result;
}

/* For a request that has been counted. `alignment` is a power of two, or zero. */
__attribute__((noinline)) static void *serve(size_t size, size_t alignment, bool is_due) {
    tn_draw draw = is_due ? tn_sampler_draw(size) : (tn_draw){0};
    tn_hook_result result = draw.estimate_bytes != 0 ? take_chosen(size, alignment)
                                                     : tn_hook_allocate_small(size, alignment);
    if (result.is_refused) {
        errno = ENOMEM;
    } else if (result.block == NULL) {
        result.block = alignment == 0 ? plain.malloc(size) : plain.memalign(alignment, size);
    }
    if (draw.estimate_bytes != 0) {
        tn_sampler_keep(TN_SAMPLED_MALLOC, result.block, size, draw);
    }
    return result.block;
}

/* Here and below, a large request is one that the heap could not serve. */
static void *malloc_from_heap(size_t size) {
    if (TN_UNLIKELY(size >= TN_LARGE_BYTES)) {
        return plain.malloc(size);
    }
    if (TN_UNLIKELY(tn_sampler_is_due(size))) {
        return serve(size, 0, true);
    }
    void *object = tn_cache_take(tn_class_of(size));
    return TN_LIKELY(object != NULL) ? object : serve(size, 0, false);
}

static void *malloc_from_next(size_t size) {
    return size < TN_LARGE_BYTES && tn_sampler_is_due(size) ? serve(size, 0, true)
                                                            : plain.malloc(size);
}

static void *sampled_calloc(size_t count, size_t size) {
    size_t total = count * size;
    if (total >= TN_LARGE_BYTES) {
        return plain.calloc(count, size);
    }
    void *object = tn_next.malloc(total);
    return object == NULL ? NULL : memset(object, 0, total);
}

static bool is_ours_to_align(size_t alignment, size_t size) {
    return size < TN_LARGE_BYTES && tn_is_power_of_two(alignment) && alignment <= TN_UNIT_BYTES;
}

static void *sampled_memalign(size_t alignment, size_t size) {
    return is_ours_to_align(alignment, size) ? serve(size, alignment, tn_sampler_is_due(size))
                                             : plain.memalign(alignment, size);
}

static void *sampled_aligned_alloc(size_t alignment, size_t size) {
    return is_ours_to_align(alignment, size) ? serve(size, alignment, tn_sampler_is_due(size))
                                             : plain.aligned_alloc(alignment, size);
}

static int sampled_posix_memalign(void **out_object, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || !is_ours_to_align(alignment, size)) {
        return plain.posix_memalign(out_object, alignment, size);
    }
    int saved_errno = errno;
    void *object = serve(size, alignment, tn_sampler_is_due(size));
    errno = saved_errno;
    if (object == NULL) {
        return ENOMEM;
    }
    *out_object = object;
    return 0;
}

/* These two get only the next allocator's objects. */

static void sampled_free(void *object) {
    if (TN_UNLIKELY(tn_sampler_may_hold(object))) {
        tn_sampler_release(TN_SAMPLED_MALLOC, object);
    }
    plain.free(object);
}

static void *sampled_realloc(void *object, size_t size) {
    tn_chosen old = tn_sampler_release(TN_SAMPLED_MALLOC, object);
    void *moved = plain.realloc(object, size);
    if (moved == NULL && size != 0) {
        tn_sampler_keep(TN_SAMPLED_MALLOC, object, old.size, old.draw);
    } else if (size < TN_LARGE_BYTES && tn_sampler_is_due(size)) {
        tn_sampler_keep(TN_SAMPLED_MALLOC, moved, size, tn_sampler_draw(size));
    }
    return moved;
}

bool tn_sampled_is_wanted(void) {
    return tn_recorder_is_on() && !tn_next_is_overridden("malloc");
}

bool tn_sampled_start(void) {
    if (!tn_recorder_is_on()) {
        return false;
    }
    if (!tn_sampled_is_wanted()) {
        tn_recorder_miss_small_objects(
            "small objects are not recorded: the program has a malloc of its own");
        return false;
    }
    if (!tn_sampler_start()) {
        tn_recorder_miss_small_objects(
            "small objects are not recorded: there was no memory for a table of them");
        return false;
    }
    plain = tn_next;
    if (!plain.is_glibc) {
        tn_mappings_note_allocator(plain.malloc);
    }
    /* A library's constructor may have started threads. */
    atomic_thread_fence(memory_order_release);
    tn_next.free = sampled_free;
    tn_next.realloc = sampled_realloc;
    tn_next.malloc = tn_objects_below_bytes != 0 ? malloc_from_heap : malloc_from_next;
    tn_next.calloc = sampled_calloc;
    tn_next.memalign = sampled_memalign;
    tn_next.aligned_alloc = sampled_aligned_alloc;
    tn_next.posix_memalign = sampled_posix_memalign;
    tn_sampled_below_bytes = tn_min(tn_objects_below_bytes, TN_SAMPLE_GAP_BYTES);
    return true;
}
