#include "agent/process/next.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    EARLY_BLOCK_COUNT = 8
};

static _Alignas(TN_EARLY_BLOCK_BYTES) char early_blocks[EARLY_BLOCK_COUNT][TN_EARLY_BLOCK_BYTES];
static size_t early_count;
/* The linker's marks for this library's first byte and the end of its code. */
extern char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern char own_end[] __asm__("__etext") __attribute__((visibility("hidden")));
/* Threads cannot be made without allocating, so there is only one until the table is filled. */
static bool is_resolving;
static bool is_resolved;

bool tn_next_is_early_block(const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)early_blocks < sizeof early_blocks;
}

static void *early_block(size_t size) {
    return size <= TN_EARLY_BLOCK_BYTES && early_count < EARLY_BLOCK_COUNT
               ? early_blocks[early_count++]
               : NULL;
}

bool tn_next_in_same_object(void *one, void *other) {
    Dl_info one_info;
    Dl_info other_info;
    return dladdr(one, &one_info) != 0 && dladdr(other, &other_info) != 0 &&
           one_info.dli_fbase == other_info.dli_fbase;
}

void tn_next_resolve(void) {
    if (is_resolved || is_resolving) {
        return;
    }
    is_resolving = true;
    void *next_malloc = dlsym(RTLD_NEXT, "malloc");
    void *next_usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
    tn_next_allocator found = {
        .malloc = next_malloc,
        .free = dlsym(RTLD_NEXT, "free"),
        .calloc = dlsym(RTLD_NEXT, "calloc"),
        .realloc = dlsym(RTLD_NEXT, "realloc"),
        .memalign = dlsym(RTLD_NEXT, "memalign"),
        .aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc"),
        .posix_memalign = dlsym(RTLD_NEXT, "posix_memalign"),
        .usable_size = next_usable_size,
        .knows_sizes = tn_next_in_same_object(next_malloc, next_usable_size),
        .is_glibc = tn_next_in_same_object(next_malloc, dlsym(RTLD_NEXT, "gnu_get_libc_version")),
    };
    tn_next = found;
    is_resolved = true;
}

bool tn_next_is_own_code(uintptr_t address) {
    return address >= (uintptr_t)own_start && address < (uintptr_t)own_end;
}

bool tn_next_is_overridden(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    /* dladdr searches a whole symbol table, so the usual answer comes from our own bounds. */
    if (tn_next_is_own_code((uintptr_t)function)) {
        return false;
    }
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    /* A program at a fixed address has a stub for each function whose address it takes. */
    return dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) != 0 && symbol != NULL &&
           symbol->st_shndx != SHN_UNDEF;
}

void *tn_next_function(void *_Atomic *cache, const char *name) {
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (function == NULL) {
        function = dlsym(RTLD_NEXT, name);
        atomic_store_explicit(cache, function, memory_order_relaxed);
    }
    return function;
}

static bool resolved(void) {
    tn_next_resolve();
    return is_resolved;
}

static void *first_malloc(size_t size) {
    return resolved() ? tn_next.malloc(size) : early_block(size);
}

static void first_free(void *pointer) {
    if (pointer != NULL && resolved()) {
        tn_next.free(pointer);
    }
}

static void *first_calloc(size_t count, size_t size) {
    return resolved() ? tn_next.calloc(count, size) : early_block(count * size);
}

static void *first_realloc(void *pointer, size_t size) {
    return resolved() ? tn_next.realloc(pointer, size) : early_block(size);
}

static void *first_memalign(size_t alignment, size_t size) {
    return resolved() ? tn_next.memalign(alignment, size) : NULL;
}

static void *first_aligned_alloc(size_t alignment, size_t size) {
    return resolved() ? tn_next.aligned_alloc(alignment, size) : NULL;
}

static int first_posix_memalign(void **out_pointer, size_t alignment, size_t size) {
    return resolved() ? tn_next.posix_memalign(out_pointer, alignment, size) : -1;
}

static size_t first_usable_size(void *pointer) {
    return resolved() ? tn_next.usable_size(pointer) : 0;
}

tn_next_allocator tn_next = {
    .malloc = first_malloc,
    .free = first_free,
    .calloc = first_calloc,
    .realloc = first_realloc,
    .memalign = first_memalign,
    .aligned_alloc = first_aligned_alloc,
    .posix_memalign = first_posix_memalign,
    .usable_size = first_usable_size,
};
