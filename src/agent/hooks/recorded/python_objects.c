/* Wraps the allocators of objects and of their buffers, as tracemalloc does. What those pass on to
 * malloc is counted there. */
#include "agent/hooks/recorded/python_objects.h"

#include <string.h>

#include "agent/events/sampler.h"
#include "agent/hooks/recorded/mappings.h"
#include "agent/process/state.h"
#include "memory/heap/objects.h"

enum {
    BUFFER_DOMAIN = 1,
    OBJECT_DOMAIN = 2,
    PYMALLOC_BELOW_BYTES = 513
};

/* PyMemAllocatorEx. */
typedef struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *object, size_t size);
    void (*free)(void *context, void *object);
} allocator;

#define FROM_PYTHON(name) __asm__(name) __attribute__((weak, visibility("default")))
void get_allocator(int domain, allocator *out_allocator) FROM_PYTHON("PyMem_GetAllocator");
void set_allocator(int domain, allocator *replacement) FROM_PYTHON("PyMem_SetAllocator");
void only_if_free_threaded(void *object) FROM_PYTHON("_Py_DecRefShared");

static allocator originals[OBJECT_DOMAIN + 1];
static size_t own_below_bytes; /* The allocator serves smaller requests by itself. */
static atomic_bool is_due;

static void *keep(void *object, size_t size) {
    tn_sampler_keep(TN_SAMPLED_PYTHON, object, size, tn_sampler_draw(size));
    return object;
}

__attribute__((noinline)) static void *malloc_due(const allocator *original, size_t size) {
    tn_draw draw = tn_sampler_draw(size);
    void *object = original->malloc(original->context, size);
    tn_sampler_keep(TN_SAMPLED_PYTHON, object, size, draw);
    return object;
}

static void *sampled_malloc(void *context, size_t size) {
    const allocator *original = context;
    if (TN_LIKELY(size < own_below_bytes) && TN_UNLIKELY(tn_sampler_is_due(size))) {
        return malloc_due(original, size);
    }
    return original->malloc(original->context, size);
}

static void *sampled_calloc(void *context, size_t count, size_t size) {
    const allocator *original = context;
    void *object = original->calloc(original->context, count, size);
    size_t total = count * size;
    return object != NULL && total < own_below_bytes && tn_sampler_is_due(total)
               ? keep(object, total)
               : object;
}

/* An object that came from malloc stays there, however small it becomes. */
static void *sampled_realloc(void *context, void *object, size_t size) {
    const allocator *original = context;
    tn_chosen old = {0};
    if (TN_UNLIKELY(tn_sampler_may_hold(object))) {
        old = tn_sampler_release(TN_SAMPLED_PYTHON, object);
    }
    int64_t left_bytes = tn_sampler_left_bytes;
    void *moved = original->realloc(original->context, object, size);
    if (TN_UNLIKELY(moved == NULL)) {
        tn_sampler_keep(TN_SAMPLED_PYTHON, object, old.size, old.draw);
        return NULL;
    }
    bool is_own =
        size < own_below_bytes && left_bytes == tn_sampler_left_bytes && tn_unit_of(moved) == 0;
    return is_own && tn_sampler_is_due(size) ? keep(moved, size) : moved;
}

__attribute__((noinline)) static void free_if_chosen(const allocator *original, void *object) {
    tn_sampler_release(TN_SAMPLED_PYTHON, object);
    original->free(original->context, object);
}

static void sampled_free(void *context, void *object) {
    const allocator *original = context;
    if (TN_UNLIKELY(tn_sampler_may_hold(object))) {
        free_if_chosen(original, object);
    } else {
        original->free(original->context, object);
    }
}

static bool reaches_malloc(const allocator *original, size_t size) {
    int64_t left_bytes = tn_sampler_left_bytes;
    original->free(original->context, original->malloc(original->context, size));
    return left_bytes != tn_sampler_left_bytes;
}

void tn_python_objects_prepare(void) {
    is_due = get_allocator != NULL && set_allocator != NULL;
    const char *chosen = tn_state_variable("PYTHONMALLOC");
    if (is_due &&
        (only_if_free_threaded != NULL || (chosen != NULL && strstr(chosen, "mimalloc") != NULL))) {
        tn_mappings_note_allocator(get_allocator);
    }
}

/* Only pymalloc asks for arenas, and it must not be entered again meanwhile. Any other allocator is
 * tried: it is malloc, or it serves every size. */
void tn_python_objects_sample(bool is_for_arena) {
    if (!atomic_load_explicit(&is_due, memory_order_relaxed) || !atomic_exchange(&is_due, false)) {
        return;
    }
    get_allocator(BUFFER_DOMAIN, &originals[BUFFER_DOMAIN]);
    get_allocator(OBJECT_DOMAIN, &originals[OBJECT_DOMAIN]);
    if (!is_for_arena && reaches_malloc(&originals[OBJECT_DOMAIN], 1)) {
        return;
    }
    bool is_pymalloc =
        is_for_arena || reaches_malloc(&originals[OBJECT_DOMAIN], PYMALLOC_BELOW_BYTES);
    own_below_bytes = is_pymalloc ? PYMALLOC_BELOW_BYTES : (1024 * TN_GIB);
    for (int domain = BUFFER_DOMAIN; domain <= OBJECT_DOMAIN; domain++) {
        set_allocator(domain, &(allocator){&originals[domain], sampled_malloc, sampled_calloc,
                                           sampled_realloc, sampled_free});
    }
}
