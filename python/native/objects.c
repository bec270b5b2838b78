/* Enters what Python allocates in the ledger, by wrapping its allocators of objects and of their
 * buffers for good. What those take from the system for it is not entered again. */
#include "ledger.h"

#include <dlfcn.h>

/* PyMemAllocatorEx and its domains, which are documented but not in the stable ABI. */
typedef struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
} allocator;

enum {
    BUFFER_DOMAIN = 1,
    OBJECT_DOMAIN = 2,
    PROBE_BYTES = 256
};

static void *enter(void *object, size_t size) {
    tn_py_ledger_unmute();
    tn_py_ledger_add_sample(object, size, TN_PY_OBJECT);
    return object;
}

static void *allocate(void *context, size_t size) {
    const allocator *theirs = context;
    if (!tn_py_ledger_is_open()) {
        return theirs->allocate(theirs->context, size);
    }
    tn_py_ledger_mute();
    return enter(theirs->allocate(theirs->context, size), size);
}

static void *allocate_zeroed(void *context, size_t count, size_t size) {
    const allocator *theirs = context;
    tn_py_ledger_mute();
    return enter(theirs->allocate_zeroed(theirs->context, count, size), count * size);
}

static void *resize(void *context, void *object, size_t size) {
    const allocator *theirs = context;
    uint64_t listed_bytes = tn_py_ledger_remove(object);
    tn_py_ledger_mute();
    void *moved = enter(theirs->resize(theirs->context, object, size), size);
    if (moved == NULL && listed_bytes != 0) {
        tn_py_ledger_add_sample(object, listed_bytes, TN_PY_OBJECT);
    }
    return moved;
}

static void release(void *context, void *object) {
    const allocator *theirs = context;
    if (tn_py_ledger_is_open()) {
        tn_py_ledger_remove(object);
    }
    theirs->release(theirs->context, object);
}

/* Each call adds a layer. It is needed again when a tool that was there first, such as tracemalloc,
 * stops and puts back the allocators that it found. */
TN_PY_FUNCTION(watch_objects) {
    typedef void (*accessor)(int domain, allocator *value);
    accessor get = (accessor)dlsym(RTLD_DEFAULT, "PyMem_GetAllocator");
    accessor set = (accessor)dlsym(RTLD_DEFAULT, "PyMem_SetAllocator");
    for (int domain = BUFFER_DOMAIN; get != NULL && set != NULL && domain <= OBJECT_DOMAIN;
         domain++) {
        allocator *theirs = malloc(sizeof *theirs);
        if (theirs == NULL) {
            return PyErr_NoMemory();
        }
        get(domain, theirs);
        set(domain, &(allocator){theirs, allocate, allocate_zeroed, resize, release});
    }
    return Py_NewRef(Py_None);
}

/* Whether the open ledger sees them. The size is one that Python's allocator serves by itself. */
TN_PY_FUNCTION(probe_objects) {
    void *objects[4 * TN_PY_SAMPLE_BYTES / PROBE_BYTES];
    bool is_seen = false;
    for (size_t i = 0; i < TN_COUNT_OF(objects); i++) {
        objects[i] = PyObject_Malloc(PROBE_BYTES);
    }
    for (size_t i = 0; i < TN_COUNT_OF(objects); i++) {
        is_seen |= tn_py_ledger_remove(objects[i]) != 0;
        PyObject_Free(objects[i]);
    }
    return PyBool_FromLong(is_seen);
}

PyMethodDef tn_py_objects_functions[] = {
    TN_PY_ENTRY(watch_objects), TN_PY_ENTRY(probe_objects), {0}};
