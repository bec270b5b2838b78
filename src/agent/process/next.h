/* The functions that the program would have called without us. */
#ifndef TN_AGENT_PROCESS_NEXT_H
#define TN_AGENT_PROCESS_NEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_INTERPOSE __attribute__((visibility("default")))

/* Each entry can be called at any time: until the table is filled, it fills it. */
typedef struct tn_next_allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *pointer);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *pointer, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    int (*posix_memalign)(void **out_pointer, size_t alignment, size_t size);
    size_t (*usable_size)(void *pointer);
    bool knows_sizes; /* Its malloc_usable_size is its own, so a block can be copied out of it. */
    bool is_glibc;
} tn_next_allocator;

extern tn_next_allocator tn_next __attribute__((visibility("hidden")));

void tn_next_resolve(void);

/* The loader allocates while we look the next allocator up. Such blocks start on a page, like the
 * pool's, and are never freed. */
bool tn_next_is_early_block(const void *pointer);

enum {
    TN_EARLY_BLOCK_BYTES = 4096
};

/* Says whether the program, or a library ahead of us, defines a function that we do. */
bool tn_next_is_overridden(const char *name);

bool tn_next_in_same_object(void *one, void *other);
bool tn_next_is_own_code(uintptr_t address);

/* C++'s thread_local destructors, which exit runs before any atexit handler. */
int tn_at_thread_exit(void (*run)(void *), void *context,
                      void *library) __asm__("__cxa_thread_atexit_impl");

/* The next definition of `name`, looked up once. */
void *tn_next_function(void *_Atomic *cache, const char *name);

/* Calls the next definition of a function that this library defines. */
#define TN_CALL_NEXT(cache, name, ...)                                                             \
    ((__typeof__(&(name)))tn_next_function(&(cache), #name))(__VA_ARGS__)

#endif
