/* NumPy's data-memory handler. Large arrays go to the default pool's heap; small ones go on to
 * NumPy's own handler, whose cache is faster than any allocator.
 *
 * NumPy keeps the chosen handler in a context variable. Other threads, and tasks that already
 * exist, would not see it, and once a thread has any such variable each ufunc call is slower. So
 * the default handler's capsule is pointed here instead. Older arrays then come to our free and
 * realloc, which pass on whatever is not in the heap.
 *
 * NumPy's few structs and slots are declared here, so that building needs no NumPy. */
#include "ledger.h"

#include "memory/pool/default.h"

#define CAPSULE_NAME "mem_handler"
/* From this size NumPy's own handler asks for huge pages. */
#define HUGE_BYTES (4 * TN_MIB)

enum {
    SLOT_SET_HANDLER = 304,
    SLOT_GET_HANDLER = 305,
    SLOT_DEFAULT_HANDLER = 306
};

typedef PyObject *(*handler_setter)(PyObject *capsule);
typedef PyObject *(*handler_getter)(void);

/* PyDataMem_Handler, version 1. */
typedef struct handler {
    char name[127];
    uint8_t version;
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *data, size_t size);
    void (*free)(void *context, void *data, size_t size);
} handler;

/* Arrays keep their handler, so these last for good. Ours carry NumPy's context, to pass it on. */
static handler numpy_handler;
static handler on_handler;
static handler off_handler;
static const tn_host_table *table;
static uintptr_t alignment_mask;
static uint32_t huge_flag;

static inline bool is_in_heap(const void *data) {
    return TN_UNLIKELY(((uintptr_t)data & alignment_mask) == 0) && table->contains(data);
}

__attribute__((noinline)) static void *allocate_large(size_t size, uint32_t flags) {
    void *data = NULL;
    tn_py_ledger_mute();
    tn_status status = table->allocate(size, 0, flags, &data);
    tn_py_ledger_unmute();
    if (status == TN_OK) {
        tn_py_ledger_add(data, size, TN_PY_ARRAY);
    }
    return data;
}

static uint32_t choose_pages(size_t size) {
    return size >= HUGE_BYTES ? huge_flag : 0;
}

static inline void *list_small(void *data, size_t size) {
    if (TN_UNLIKELY(tn_py_ledger_is_open())) {
        tn_py_ledger_add_without_gil(data, size, TN_PY_ARRAY);
    }
    return data;
}

static void *array_malloc(void *context, size_t size) {
    return TN_LIKELY(size < TN_PY_LARGE_BYTES)
               ? list_small(numpy_handler.malloc(context, size), size)
               : allocate_large(size, choose_pages(size));
}

static void *array_calloc(void *context, size_t count, size_t size) {
    uint64_t total = 0;
    return TN_LIKELY(!tn_checked_multiply(count, size, &total) || total < TN_PY_LARGE_BYTES)
               ? list_small(numpy_handler.calloc(context, count, size), total)
               : allocate_large(total, TN_HOST_ZEROED | choose_pages(total));
}

__attribute__((noinline)) static void free_slowly(void *context, void *data, size_t size) {
    tn_py_ledger_remove(data);
    if (!is_in_heap(data)) {
        numpy_handler.free(context, data, size);
        return;
    }
    (void)table->release(data);
}

/* The address decides, since NumPy has passed wrong sizes here. */
static void array_free(void *context, void *data, size_t size) {
    if (TN_LIKELY(((uintptr_t)data & alignment_mask) != 0 && !tn_py_ledger_is_open())) {
        numpy_handler.free(context, data, size);
    } else {
        free_slowly(context, data, size);
    }
}

static void *resize_in_heap(void *context, void *data, size_t size) {
    if (size < TN_PY_LARGE_BYTES) {
        /* The realloc of NumPy's handler, unlike its malloc, works without the GIL. */
        void *small = numpy_handler.realloc(context, NULL, size);
        if (small != NULL) {
            memcpy(small, data, size);
            free_slowly(context, data, TN_PY_LARGE_BYTES);
        }
        return small;
    }
    void *resized = NULL;
    tn_py_ledger_mute();
    tn_status status = table->resize(data, size, &resized);
    tn_py_ledger_unmute();
    if (status == TN_OK) {
        tn_py_ledger_add(resized, size, TN_PY_ARRAY);
    }
    return resized;
}

static void *realloc_while_off(void *context, void *data, size_t size) {
    return is_in_heap(data) ? resize_in_heap(context, data, size)
                            : numpy_handler.realloc(context, data, size);
}

/* The old size is not known, so the block first grows where it is. Under the interposer that alone
 * moves it to the heap. */
static void *resize(void *context, void *data, size_t size) {
    if (size < TN_PY_LARGE_BYTES || is_in_heap(data) || table->watch != NULL) {
        return realloc_while_off(context, data, size);
    }
    void *large = allocate_large(size, 0);
    if (large == NULL || data == NULL) {
        return large;
    }
    void *grown = numpy_handler.realloc(context, data, size);
    if (grown == NULL) {
        free_slowly(context, large, size);
        return NULL;
    }
    memcpy(large, grown, size);
    numpy_handler.free(context, grown, size);
    return large;
}

static void *array_realloc(void *context, void *data, size_t size) {
    uint64_t listed_bytes = tn_py_ledger_remove(data);
    void *resized = resize(context, data, size);
    if (resized == NULL && listed_bytes != 0) {
        tn_py_ledger_add(data, listed_bytes, TN_PY_ARRAY);
    }
    return size < TN_PY_LARGE_BYTES ? list_small(resized, size) : resized;
}

static bool set_up(PyObject *default_capsule) {
    const handler *theirs = PyCapsule_GetPointer(default_capsule, CAPSULE_NAME);
    if (theirs == NULL) {
        return false;
    }
    tn_status status = tn_default_pool_get_table(&table);
    if (status != TN_OK) {
        tn_py_raise(status);
        return false;
    }
    alignment_mask = table->get_alignment() - 1;
    numpy_handler = *theirs;
    off_handler = numpy_handler;
    off_handler.version = 1;
    off_handler.realloc = realloc_while_off;
    off_handler.free = array_free;
    on_handler = (handler){
        "tenure", 1, numpy_handler.context, array_malloc, array_calloc, array_realloc, array_free};
    return true;
}

/* Puts the calling context back on the default capsule if it has another. */
static bool displace_chosen_handler(void **slots, PyObject *default_capsule) {
    PyObject *chosen = ((handler_getter)slots[SLOT_GET_HANDLER])();
    if (chosen != NULL && chosen != default_capsule) {
        Py_DECREF(chosen);
        chosen = ((handler_setter)slots[SLOT_SET_HANDLER])(default_capsule);
    }
    Py_XDECREF(chosen);
    return chosen != NULL;
}

TN_PY_FUNCTION(switch_numpy) {
    PyObject *api = NULL;
    int is_on = 0;
    int takes_context = 0;
    int wants_huge_pages = 0;
    if (!PyArg_ParseTuple(arguments, "Oppp", &api, &is_on, &takes_context, &wants_huge_pages)) {
        return NULL;
    }
    void **slots = PyCapsule_GetPointer(api, NULL);
    if (slots == NULL) {
        return NULL;
    }
    PyObject *default_capsule = *(PyObject **)slots[SLOT_DEFAULT_HANDLER];
    if (table == NULL && !set_up(default_capsule)) {
        return NULL;
    }
    if (takes_context && !displace_chosen_handler(slots, default_capsule)) {
        return NULL;
    }
    huge_flag = wants_huge_pages ? TN_HOST_HUGE_PAGES : 0;
    (void)PyCapsule_SetPointer(default_capsule, is_on ? &on_handler : &off_handler);
    return Py_NewRef(Py_None);
}

PyMethodDef tn_py_numpy_functions[] = {TN_PY_ENTRY(switch_numpy), {0}};
