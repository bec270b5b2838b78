#include "ledger.h"

#include <pthread.h>
#include <stdatomic.h>

#include "memory/pool/default.h"
#include "stack.h"

enum {
    BUCKET_BITS = 16
};

typedef struct entry {
    struct entry *next;
    const void *key;
    uint64_t serial;
    uint64_t size_bytes;
    const char *kind;
    size_t stack_bytes;
    char stack[];
} entry;

/* The table never grows: a large allocation under the lock would come back here. */
static entry *buckets[1 << BUCKET_BITS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_serial;
static _Atomic unsigned open_count;
static _Thread_local unsigned mute_count;

void tn_py_ledger_mute(void) {
    mute_count++;
}

void tn_py_ledger_unmute(void) {
    mute_count--;
}

static bool is_open(void) {
    return atomic_load_explicit(&open_count, memory_order_relaxed) != 0;
}

static entry **find_bucket(const void *key) {
    return &buckets[(uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static void enter(const void *key, uint64_t size_bytes, const char *kind,
                  void (*read_stack)(tn_py_stack *stack)) {
    tn_py_stack stack;
    stack.size_bytes = 0;
    tn_py_ledger_mute();
    read_stack(&stack);
    tn_py_ledger_unmute();
    entry *added = malloc(sizeof *added + stack.size_bytes);
    if (added == NULL) {
        return;
    }
    *added = (entry){
        .key = key, .size_bytes = size_bytes, .kind = kind, .stack_bytes = stack.size_bytes};
    memcpy(added->stack, stack.text, stack.size_bytes);
    pthread_mutex_lock(&lock);
    added->serial = ++last_serial;
    added->next = *find_bucket(key);
    *find_bucket(key) = added;
    pthread_mutex_unlock(&lock);
}

void tn_py_ledger_add(const void *key, uint64_t size_bytes, const char *kind) {
    if (is_open()) {
        enter(key, size_bytes, kind, tn_py_stack_read);
    }
}

uint64_t tn_py_ledger_remove(const void *key) {
    if (!is_open()) {
        return 0;
    }
    pthread_mutex_lock(&lock);
    entry **link = find_bucket(key);
    while (*link != NULL && (*link)->key != key) {
        link = &(*link)->next;
    }
    entry *removed = *link;
    *link = removed != NULL ? removed->next : NULL;
    pthread_mutex_unlock(&lock);
    uint64_t size_bytes = removed != NULL ? removed->size_bytes : 0;
    free(removed);
    return size_bytes;
}

static void on_allocate(void *block, uint64_t size_bytes) {
    if (mute_count == 0 && is_open()) {
        enter(block, size_bytes, "block", tn_py_stack_peek);
    }
}

static void on_release(void *block) {
    tn_py_ledger_remove(block);
}

/* A child has no thread that could finish a change, so it starts with an empty list. */
static void forget_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    if (is_open()) {
        memset(buckets, 0, sizeof buckets);
    }
}

static void free_entries(entry *first) {
    while (first != NULL) {
        entry *next = first->next;
        free(first);
        first = next;
    }
}

static void forget_all(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < TN_COUNT_OF(buckets); i++) {
        if (buckets[i] != NULL) {
            free_entries(buckets[i]);
            buckets[i] = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Returns the serial number of the latest entry. The GIL puts this and close_ledger in order. */
TN_PY_FUNCTION(open_ledger) {
    static const tn_host_watcher watcher = {on_allocate, on_release};
    static bool is_set_up;
    const tn_host_table *table = NULL;
    tn_status status = tn_default_pool_get_table(&table);
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    if (!is_set_up && pthread_atfork(NULL, NULL, forget_in_child) != 0) {
        return PyErr_NoMemory();
    }
    if (!is_set_up && table->watch != NULL) {
        tn_py_stack_prepare();
        table->watch(&watcher);
    }
    is_set_up = true;
    pthread_mutex_lock(&lock);
    uint64_t serial = last_serial;
    pthread_mutex_unlock(&lock);
    atomic_fetch_add(&open_count, 1);
    return PyLong_FromUnsignedLongLong(serial);
}

TN_PY_FUNCTION(close_ledger) {
    if (atomic_fetch_sub(&open_count, 1) == 1) {
        forget_all();
    }
    return Py_NewRef(Py_None);
}

/* Copies, because making Python objects may release memory, which needs the lock. */
static bool copy_entries(uint64_t after_serial, entry **out_first) {
    bool copied = true;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < TN_COUNT_OF(buckets) && copied; i++) {
        for (const entry *each = buckets[i]; each != NULL && copied; each = each->next) {
            if (each->serial <= after_serial) {
                continue;
            }
            entry *copy = malloc(sizeof *each + each->stack_bytes);
            copied = copy != NULL;
            if (copied) {
                memcpy(copy, each, sizeof *each + each->stack_bytes);
                copy->next = *out_first;
                *out_first = copy;
            }
        }
    }
    pthread_mutex_unlock(&lock);
    return copied;
}

TN_PY_FUNCTION(read_ledger) {
    unsigned long long after_serial = 0;
    if (!PyArg_ParseTuple(arguments, "K", &after_serial)) {
        return NULL;
    }
    entry *first = NULL;
    PyObject *list = copy_entries(after_serial, &first) ? PyList_New(0) : PyErr_NoMemory();
    tn_py_ledger_mute();
    for (const entry *each = first; each != NULL && list != NULL; each = each->next) {
        PyObject *stack = PyBytes_FromStringAndSize(each->stack, (Py_ssize_t)each->stack_bytes);
        PyObject *item = Py_BuildValue("KsN", each->size_bytes, each->kind, stack);
        if (item == NULL || PyList_Append(list, item) != 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    tn_py_ledger_unmute();
    free_entries(first);
    return list;
}

PyMethodDef tn_py_ledger_functions[] = {
    TN_PY_ENTRY(open_ledger), TN_PY_ENTRY(close_ledger), TN_PY_ENTRY(read_ledger), {0}};
