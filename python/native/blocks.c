/* Enters Python's own large blocks in the ledger, where no interposer does. Its allocator for
 * objects passes them to its raw one, which is wrapped here for good. */
#include "ledger.h"

#include <dlfcn.h>

/* PyMemAllocatorEx and PYMEM_DOMAIN_RAW, which are documented but not in the stable ABI. */
typedef struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
} allocator;

enum {
    RAW_DOMAIN = 0
};

static allocator theirs;

static void *enter(void *block, size_t size) {
    if (size >= TN_PY_LARGE_BYTES) {
        tn_py_ledger_add_block(block, size);
    }
    return block;
}

static void *allocate(void *context, size_t size) {
    return enter(theirs.allocate(context, size), size);
}

static void *allocate_zeroed(void *context, size_t count, size_t size) {
    return enter(theirs.allocate_zeroed(context, count, size), count * size);
}

static void *resize(void *context, void *block, size_t size) {
    size_t old_size = tn_py_ledger_remove(block);
    void *moved = theirs.resize(context, block, size);
    if (moved == NULL) {
        enter(block, old_size);
    }
    return enter(moved, size);
}

static void release(void *context, void *block) {
    tn_py_ledger_remove(block);
    theirs.release(context, block);
}

void tn_py_watch_blocks(void) {
    typedef void (*accessor)(int domain, allocator *value);
    accessor get = (accessor)dlsym(RTLD_DEFAULT, "PyMem_GetAllocator");
    accessor set = (accessor)dlsym(RTLD_DEFAULT, "PyMem_SetAllocator");
    if (get != NULL && set != NULL) {
        get(RAW_DOMAIN, &theirs);
        /* With their context, since another thread may call it while it is half replaced. */
        set(RAW_DOMAIN, &(allocator){theirs.context, allocate, allocate_zeroed, resize, release});
    }
}
