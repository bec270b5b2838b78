#include "agent/hooks/cpython.h"

#include <stdlib.h>

#include "agent/events/recorder.h"
#include "agent/hooks/recorded/python_objects.h"
#include "agent/hooks/request.h"

/* PyObjectArenaAllocator. */
typedef struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *start, size_t size);
} arena_allocator;

void get_arena_allocator(arena_allocator *out_allocator) __asm__("PyObject_GetArenaAllocator")
    __attribute__((weak, visibility("default")));
void set_arena_allocator(arena_allocator *allocator) __asm__("PyObject_SetArenaAllocator")
    __attribute__((weak, visibility("default")));

static arena_allocator original;

/* The interpreter takes its stack of frames from here too, in small pieces. */
static void *allocate(void *context, size_t size) {
    (void)context;
    bool is_arena = size >= TN_LARGE_BYTES;
    tn_python_objects_sample(is_arena);
    tn_hook_result result = {0};
    if (tn_objects_below_bytes != 0) {
        result = is_arena ? tn_hook_take_span(tn_round_up(size, TN_UNIT_BYTES))
                          : tn_hook_allocate_small(size, 0);
    }
    if (result.block != NULL || result.is_refused) {
        return result.block;
    }
    void *mapped = original.allocate(original.context, size);
    if (mapped != NULL) {
        tn_recorder_mapping_made(TN_MAPPING_SMALL, mapped, size, 0);
    }
    return mapped;
}

/* A library's constructor may have started the interpreter before us. */
static void release(void *context, void *start, size_t size) {
    (void)context;
    if (tn_unit_of(start) != 0) {
        free(start);
    } else if (tn_heap_free(start, true) == TN_HEAP_FOREIGN) {
        original.release(original.context, start, size);
    }
}

void tn_cpython_bring_in(void) {
    if (get_arena_allocator != NULL && set_arena_allocator != NULL) {
        get_arena_allocator(&original);
        set_arena_allocator(&(arena_allocator){NULL, allocate, release});
    }
}
