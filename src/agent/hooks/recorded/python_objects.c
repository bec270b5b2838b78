/* Wraps the allocators of objects and of their buffers, as tracemalloc does. What those pass on to
 * malloc is counted there.
 *
 * pymalloc leaves to free and realloc whatever lies outside its arenas. So its chosen objects are
 * put there, and its free needs no wrapper. Under any other allocator each free is looked up. */
#include "agent/hooks/recorded/python_objects.h"

#include <string.h>

#include "agent/events/sampler.h"
#include "agent/hooks/recorded/mappings.h"
#include "agent/process/state.h"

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
static bool gives_chosen_to_malloc;

/* An empty object is one that pymalloc passes on, and it counts that among its blocks. */
static void *make_outside(const allocator *original, size_t size, tn_draw draw) {
    void *empty = original->malloc(original->context, 0);
    if (empty == NULL) {
        return NULL;
    }
    tn_sampler_promise(draw);
    void *object = original->realloc(original->context, empty, size);
    tn_sampler_promise((tn_draw){0});
    if (object == NULL) {
        original->free(original->context, empty);
    }
    return object;
}

/* For a new object that is due. Gives it, or a copy in its place. */
__attribute__((noinline)) static void *consider(const allocator *original, void *object,
                                                size_t size, tn_draw draw) {
    if (!gives_chosen_to_malloc) {
        tn_sampler_keep(TN_SAMPLED_PYTHON, object, size, draw);
        return object;
    }
    void *copy =
        object != NULL && draw.estimate_bytes != 0 ? make_outside(original, size, draw) : NULL;
    if (copy == NULL) {
        return object;
    }
    memcpy(copy, object, size);
    original->free(original->context, object);
    return copy;
}

__attribute__((noinline)) static void *malloc_due(const allocator *original, size_t size) {
    tn_draw draw = tn_sampler_draw(size);
    return consider(original, original->malloc(original->context, size), size, draw);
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
               ? consider(original, object, total, tn_sampler_draw(total))
               : object;
}

/* An object that came from malloc stays there, however small it becomes. */
static void *sampled_realloc(void *context, void *object, size_t size) {
    const allocator *original = context;
    tn_chosen old = {0};
    if (!gives_chosen_to_malloc) {
        old = tn_sampler_release(TN_SAMPLED_PYTHON, object);
    }
    int64_t left_bytes = tn_sampler_left_bytes;
    void *moved = original->realloc(original->context, object, size);
    if (TN_UNLIKELY(moved == NULL)) {
        tn_sampler_keep(TN_SAMPLED_PYTHON, object, old.size, old.draw);
        return NULL;
    }
    bool is_own = size < own_below_bytes && left_bytes == tn_sampler_left_bytes;
    return is_own && tn_sampler_is_due(size)
               ? consider(original, moved, size, tn_sampler_draw(size))
               : moved;
}

static void sampled_free(void *context, void *object) {
    const allocator *original = context;
    if (TN_UNLIKELY(tn_sampler_may_hold(object))) {
        tn_sampler_release(TN_SAMPLED_PYTHON, object);
    }
    original->free(original->context, object);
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
    /* Hooks around pymalloc, as for debugging, have a context. Its own functions ignore theirs. */
    gives_chosen_to_malloc = is_pymalloc && originals[BUFFER_DOMAIN].context == NULL &&
                             originals[OBJECT_DOMAIN].context == NULL;
    for (int domain = BUFFER_DOMAIN; domain <= OBJECT_DOMAIN; domain++) {
        allocator *original = &originals[domain];
        set_allocator(domain,
                      &(allocator){original, sampled_malloc, sampled_calloc, sampled_realloc,
                                   gives_chosen_to_malloc ? original->free : sampled_free});
    }
}
