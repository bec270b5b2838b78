/* The table through which a linked libtenure and the Python module use the interposer's heap. Its
 * blocks take the same path as malloc's, so they are limited, recorded and checked alike. */
#include "agent/hooks/host_table.h"

#include <sys/mman.h>

#include "agent/hooks/request.h"
#include "agent/process/next.h"
#include "agent/process/state.h"
#include "memory/check/damage.h"

_Static_assert((int)TN_LARGE_ALIGNMENT == (int)TN_HOST_BLOCK_ALIGNMENT, "the table promises it");

const tn_host_watcher *_Atomic tn_watcher;

static bool start(void) {
    tn_state_start();
    return tn_state_is_on();
}

static tn_status settle(tn_large_result result, uint64_t size_bytes, void **out_block) {
    *out_block = result.block;
    if (result.block != NULL) {
        return TN_OK;
    }
    return result.is_refused && size_bytes <= tn_state.heap.device.max_allocation_bytes
               ? TN_LIMIT_EXCEEDED
               : TN_OUT_OF_MEMORY;
}

static tn_status allocate(uint64_t size_bytes, uint64_t alignment_bytes, uint32_t flags,
                          void **out_block) {
    TN_TRY(settle(tn_large_allocate(size_bytes, alignment_bytes, (flags & TN_HOST_ZEROED) != 0),
                  size_bytes, out_block));
    if ((flags & TN_HOST_HUGE_PAGES) != 0) {
        (void)madvise(*out_block, size_bytes, MADV_HUGEPAGE);
    }
    return TN_OK;
}

static tn_status resize(void *block, uint64_t size_bytes, void **out_block) {
    return settle(tn_large_resize(block, size_bytes), size_bytes, out_block);
}

/* tn_large_free aborts on a dead block, as free does; the library has to report it instead. */
static bool release(void *block) {
    if (!tn_large_owns(block) || !tn_state_enter()) {
        return false;
    }
    bool is_live = tn_heap_usable_bytes(&tn_state.heap, block) != 0;
    tn_state_leave();
    if (!is_live) {
        tn_damage_explain_release("a release", block);
    }
    return is_live && tn_large_free(block, __builtin_return_address(0));
}

static tn_status enter(void) {
    return tn_state_enter()
               ? TN_OK
               : tn_fail(TN_UNAVAILABLE, "this thread was interrupted inside the default pool");
}

static tn_status leave(tn_status status) {
    tn_state_leave();
    return status;
}

static tn_status get_stats(tn_pool_stats *stats) {
    TN_TRY(enter());
    return leave(tn_pool_get_stats(&tn_state.heap.pool, stats));
}

static tn_status set_limit(uint64_t limit_bytes) {
    TN_TRY(enter());
    return leave(tn_pool_set_limit(&tn_state.heap.pool, limit_bytes));
}

static tn_status trim(uint64_t keep_bytes, uint64_t *out_released_bytes) {
    TN_TRY(enter());
    *out_released_bytes = keep_bytes == 0 ? tn_heap_trim(&tn_state.heap)
                                          : tn_pool_shrink(&tn_state.heap.pool, keep_bytes);
    return leave(TN_OK);
}

static void watch(const tn_host_watcher *watcher) {
    atomic_store(&tn_watcher, watcher);
    tn_state_begin_watching();
}

static uint64_t get_alignment(void) {
    return tn_state.heap.pool.granule_bytes;
}

TN_INTERPOSE const tn_host_table tenure_host_table = {
    .struct_size = sizeof(tn_host_table),
    .version = TN_HOST_TABLE_VERSION,
    .start = start,
    .get_message = tn_status_message,
    .allocate = allocate,
    .resize = resize,
    .release = release,
    .contains = tn_large_owns,
    .get_stats = get_stats,
    .set_limit = set_limit,
    .trim = trim,
    .watch = watch,
    .get_alignment = get_alignment,
};
