#include "agent/hooks/direct_entries.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "agent/events/sampler.h"
#include "agent/hooks/request.h"
#include "agent/process/next.h"
#include "agent/process/redirect.h"
#include "base/arithmetic.h"

/* What an entry does with the block that it is given. */
typedef enum action {
    RELEASE,
    MEASURE, /* Also jemalloc's xallocx, which returns the size that the block has afterwards. */
    EXPAND,
    RESIZE,
    RESIZE_OR_RELEASE,
    RESIZE_INDIRECTLY /* It is given the place of the pointer, and returns an error number. */
} action;

/* Each with its action and the position of the block among its arguments. */
#define GLIBC_ENTRIES(X, owner)                                                                    \
    X(owner, free, RELEASE, 0)                                                                     \
    X(owner, cfree, RELEASE, 0)                                                                    \
    X(owner, free_sized, RELEASE, 0)                                                               \
    X(owner, free_aligned_sized, RELEASE, 0)                                                       \
    X(owner, __libc_free, RELEASE, 0)                                                              \
    X(owner, malloc_usable_size, MEASURE, 0)                                                       \
    X(owner, realloc, RESIZE, 0)                                                                   \
    X(owner, __libc_realloc, RESIZE, 0)

/* Those of jemalloc 5, gperftools and mimalloc 2 and 3. */
#define OTHER_ENTRIES(X, owner)                                                                    \
    GLIBC_ENTRIES(X, owner)                                                                        \
    X(owner, __libc_cfree, RELEASE, 0)                                                             \
    X(owner, vfree, RELEASE, 0)                                                                    \
    X(owner, dallocx, RELEASE, 0)                                                                  \
    X(owner, sdallocx, RELEASE, 0)                                                                 \
    X(owner, tc_free, RELEASE, 0)                                                                  \
    X(owner, tc_cfree, RELEASE, 0)                                                                 \
    X(owner, tc_free_sized, RELEASE, 0)                                                            \
    X(owner, tc_free_aligned_sized, RELEASE, 0)                                                    \
    X(owner, tc_delete, RELEASE, 0)                                                                \
    X(owner, tc_delete_sized, RELEASE, 0)                                                          \
    X(owner, tc_delete_nothrow, RELEASE, 0)                                                        \
    X(owner, tc_delete_aligned, RELEASE, 0)                                                        \
    X(owner, tc_delete_sized_aligned, RELEASE, 0)                                                  \
    X(owner, tc_delete_aligned_nothrow, RELEASE, 0)                                                \
    X(owner, tc_deletearray, RELEASE, 0)                                                           \
    X(owner, tc_deletearray_sized, RELEASE, 0)                                                     \
    X(owner, tc_deletearray_nothrow, RELEASE, 0)                                                   \
    X(owner, tc_deletearray_aligned, RELEASE, 0)                                                   \
    X(owner, tc_deletearray_sized_aligned, RELEASE, 0)                                             \
    X(owner, tc_deletearray_aligned_nothrow, RELEASE, 0)                                           \
    X(owner, mi_free, RELEASE, 0)                                                                  \
    X(owner, mi_cfree, RELEASE, 0)                                                                 \
    X(owner, mi_free_size, RELEASE, 0)                                                             \
    X(owner, mi_free_aligned, RELEASE, 0)                                                          \
    X(owner, mi_free_size_aligned, RELEASE, 0)                                                     \
    X(owner, sallocx, MEASURE, 0)                                                                  \
    X(owner, xallocx, MEASURE, 0)                                                                  \
    X(owner, malloc_size, MEASURE, 0)                                                              \
    X(owner, tc_malloc_size, MEASURE, 0)                                                           \
    X(owner, MallocExtension_GetAllocatedSize, MEASURE, 0)                                         \
    X(owner, _ZN22TCMallocImplementation16GetAllocatedSizeEPKv, MEASURE, 1)                        \
    X(owner, mi_usable_size, MEASURE, 0)                                                           \
    X(owner, mi_malloc_size, MEASURE, 0)                                                           \
    X(owner, mi_malloc_usable_size, MEASURE, 0)                                                    \
    X(owner, mi_expand, EXPAND, 0)                                                                 \
    X(owner, mi__expand, EXPAND, 0)                                                                \
    X(owner, rallocx, RESIZE, 0)                                                                   \
    X(owner, tc_realloc, RESIZE, 0)                                                                \
    X(owner, mi_realloc, RESIZE, 0)                                                                \
    X(owner, mi_reallocn, RESIZE, 0)                                                               \
    X(owner, mi_reallocarray, RESIZE, 0)                                                           \
    X(owner, mi_realloc_aligned, RESIZE, 0)                                                        \
    X(owner, mi_realloc_aligned_at, RESIZE, 0)                                                     \
    X(owner, mi_new_realloc, RESIZE, 0)                                                            \
    X(owner, mi_new_reallocn, RESIZE, 0)                                                           \
    X(owner, mi_rezalloc, RESIZE, 0)                                                               \
    X(owner, mi_rezalloc_aligned, RESIZE, 0)                                                       \
    X(owner, mi_rezalloc_aligned_at, RESIZE, 0)                                                    \
    X(owner, mi_recalloc, RESIZE, 0)                                                               \
    X(owner, mi_recalloc_aligned, RESIZE, 0)                                                       \
    X(owner, mi_recalloc_aligned_at, RESIZE, 0)                                                    \
    X(owner, mi_aligned_recalloc, RESIZE, 0)                                                       \
    X(owner, mi_aligned_offset_recalloc, RESIZE, 0)                                                \
    X(owner, mi_heap_realloc, RESIZE, 1)                                                           \
    X(owner, mi_heap_reallocn, RESIZE, 1)                                                          \
    X(owner, mi_heap_realloc_aligned, RESIZE, 1)                                                   \
    X(owner, mi_heap_realloc_aligned_at, RESIZE, 1)                                                \
    X(owner, mi_heap_rezalloc, RESIZE, 1)                                                          \
    X(owner, mi_heap_rezalloc_aligned, RESIZE, 1)                                                  \
    X(owner, mi_heap_rezalloc_aligned_at, RESIZE, 1)                                               \
    X(owner, mi_heap_recalloc, RESIZE, 1)                                                          \
    X(owner, mi_heap_recalloc_aligned, RESIZE, 1)                                                  \
    X(owner, mi_heap_recalloc_aligned_at, RESIZE, 1)                                               \
    X(owner, reallocf, RESIZE_OR_RELEASE, 0)                                                       \
    X(owner, mi_reallocf, RESIZE_OR_RELEASE, 0)                                                    \
    X(owner, mi_heap_reallocf, RESIZE_OR_RELEASE, 1)                                               \
    X(owner, reallocarr, RESIZE_INDIRECTLY, 0)                                                     \
    X(owner, mi_reallocarr, RESIZE_INDIRECTLY, 0)

/* Every entry takes at most six arguments in integer registers and ignores those it lacks, on both
 * x86-64 and AArch64. So one signature serves all. */
typedef void *(*entry)(void *, void *, void *, void *, void *, void *);

typedef struct allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
} allocator;

static allocator glibc;
static allocator other;

/* The entry gets a copy that its own allocator made, so it keeps all of its manners. */
static void *resize(const allocator *owner, entry original, action what, void **place,
                    void **with) {
    void *block = *place;
    size_t size = tn_hook_usable_size(block);
    void *copy = owner->malloc(size);
    if (copy == NULL) {
        return what == RESIZE_INDIRECTLY ? (void *)ENOMEM : NULL;
    }
    *place = memcpy(copy, block, size);
    void *result = original(with[0], with[1], with[2], with[3], with[4], with[5]);
    bool has_failed = what == RESIZE_INDIRECTLY
                          ? (int)(intptr_t)result != 0
                          : what == RESIZE && result == NULL && place[1] != NULL;
    if (has_failed) {
        *place = block;
        owner->free(copy);
    } else {
        tn_hook_free(block, NULL);
    }
    return result;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): sizes travel in the same registers as pointers. */
__attribute__((noinline)) static void *serve(const allocator *owner, entry original, action what,
                                             size_t position, void **with) {
    void **place = what == RESIZE_INDIRECTLY && with[0] != NULL ? with[0] : &with[position];
    if (*place == NULL || !tn_hook_owns(*place)) {
        return original(with[0], with[1], with[2], with[3], with[4], with[5]);
    }
    switch (what) {
    case RELEASE:
        tn_hook_free(*place, NULL);
        return NULL;
    case MEASURE:
        return (void *)tn_hook_usable_size(*place);
    case EXPAND:
        return (size_t)place[1] <= tn_hook_usable_size(*place) ? *place : NULL;
    default:
        return resize(owner, original, what, place, with);
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* A sample that is freed or moved behind our back would pass for a leak. */
static inline void forget_sample(action what, void *object) {
    if (TN_UNLIKELY(tn_sampler_filter != NULL) && what != MEASURE && what != EXPAND) {
        tn_sampler_release(TN_SAMPLED_MALLOC,
                           what == RESIZE_INDIRECTLY && object != NULL ? *(void **)object : object);
    }
}

#define DEFINE(owner, name, what, position)                                                        \
    static entry owner##_original_##name;                                                          \
    static void *owner##_##name(void *a, void *b, void *c, void *d, void *e, void *f) {            \
        forget_sample(what, (position) == 0 ? a : b);                                              \
        if ((what) != RESIZE_INDIRECTLY && !tn_hook_may_own((position) == 0 ? a : b)) {            \
            return owner##_original_##name(a, b, c, d, e, f);                                      \
        }                                                                                          \
        return serve(&(owner), owner##_original_##name, what, position,                            \
                     (void *[]){a, b, c, d, e, f});                                                \
    }

#define LIST(owner, name, what, position)                                                          \
    {#name, owner##_##name, (void **)&owner##_original_##name},

GLIBC_ENTRIES(DEFINE, glibc)
OTHER_ENTRIES(DEFINE, other)

void tn_direct_entries_redirect(void) {
    static const tn_redirection of_glibc[] = {{"malloc", NULL, (void **)&glibc.malloc},
                                              {"free", NULL, (void **)&glibc.free},
                                              GLIBC_ENTRIES(LIST, glibc)};
    static const tn_redirection of_other[] = {OTHER_ENTRIES(LIST, other)};
    tn_redirect(gnu_get_libc_version(), of_glibc, TN_COUNT_OF(of_glibc));
    if (!tn_next.is_glibc) {
        other = (allocator){tn_next.malloc, tn_next.free};
        tn_redirect(tn_next.malloc, of_other, TN_COUNT_OF(of_other));
    }
}
