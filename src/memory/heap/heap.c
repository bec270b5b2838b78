#include "memory/heap/heap.h"

#include "memory/check/damage.h"
#include "memory/heap/large/large.h"

enum {
    KEEP_MS = 1000
};

static tn_heap heap;

static void before_fork(void) {
    tn_heap_pause(&heap);
    tn_heap_lock(&heap);
}

static void after_fork_in_parent(void) {
    tn_heap_after_fork(&heap, false);
}

static void after_fork_in_child(void) {
    tn_heap_after_fork(&heap, true);
}

/* Forks are counted first, so that the child's handler sees the new generation. */
static bool start(void) {
    const tn_heap_options options = {.keep_ms = KEEP_MS, .keep_adapts = true};
    return tn_os_watch_forks() && tn_heap_initialize(&heap, &options) == TN_OK &&
           pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

static tn_status serve(tn_heap_call call, void **out_block) {
    call.growth_allowance_bytes = UINT64_MAX;
    tn_status status = tn_heap_serve(&heap, &call);
    *out_block = status == TN_OK ? call.result : NULL;
    return status;
}

static tn_status allocate(uint64_t size_bytes, uint64_t alignment_bytes, uint32_t flags,
                          void **out_block) {
    bool zeroed = (flags & TN_HOST_ZEROED) != 0;
    *out_block = !zeroed && alignment_bytes < TN_HOST_BLOCK_ALIGNMENT
                     ? tn_heap_allocate_warm(&heap, size_bytes)
                     : NULL;
    if (*out_block == NULL) {
        tn_heap_call call = {
            .size_bytes = size_bytes, .alignment_bytes = alignment_bytes, .zeroed = zeroed};
        TN_TRY(serve(call, out_block));
    }
    if ((flags & TN_HOST_HUGE_PAGES) != 0) {
        tn_heap_advise_huge(&heap, *out_block, size_bytes);
    }
    return TN_OK;
}

static tn_status resize(void *block, uint64_t size_bytes, void **out_block) {
    return serve((tn_heap_call){.resized = block, .size_bytes = size_bytes}, out_block);
}

static bool contains(const void *pointer) {
    return tn_heap_contains(&heap, pointer);
}

static bool release(void *block) {
    bool was_live = tn_heap_free(&heap, block, true);
    if (TN_UNLIKELY(!was_live)) {
        tn_damage_explain_release("a release", block);
    }
    return was_live;
}

static uint64_t get_alignment(void) {
    return heap.pool.granule_bytes;
}

static tn_status get_stats(tn_pool_stats *stats) {
    return tn_pool_get_stats(&heap.pool, stats);
}

static tn_status set_limit(uint64_t limit_bytes) {
    return tn_pool_set_limit(&heap.pool, limit_bytes);
}

static tn_status trim(uint64_t keep_bytes, uint64_t *out_released_bytes) {
    *out_released_bytes =
        keep_bytes == 0 ? tn_heap_trim(&heap) : tn_pool_shrink(&heap.pool, keep_bytes);
    return TN_OK;
}

const tn_host_table tn_own_heap_table = {
    .struct_size = sizeof(tn_host_table),
    .version = TN_HOST_TABLE_VERSION,
    .start = start,
    .get_message = tn_status_message,
    .allocate = allocate,
    .resize = resize,
    .release = release,
    .contains = contains,
    .get_stats = get_stats,
    .set_limit = set_limit,
    .trim = trim,
    .get_alignment = get_alignment,
};
