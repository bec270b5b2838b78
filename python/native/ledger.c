#include "ledger.h"

#include <errno.h>
#include <pthread.h>

#include "base/os/lock.h"
#include "base/os/os.h"
#include "memory/pool/default.h"
#include "stacks.h"

enum {
    MOST_FRAMES = 128
};

typedef struct tables {
    tn_mutex lock;
    tn_map blocks;
    tn_map ranges;
    tn_map files;
} tables;

#define EMPTY_TABLES                                                                               \
    {                                                                                              \
        .blocks = TN_PAGE_MAP_OF(tn_py_entry), .ranges = TN_PAGE_MAP_OF(tn_py_entry),              \
        .files = TN_PAGE_MAP_OF(tn_py_entry)                                                       \
    }

static tables ledger = EMPTY_TABLES;
static uint64_t last_serial;
_Atomic unsigned tn_py_ledger_open_count;
/* The code that runs each import, and the most of its frames that an open block began under. */
static const void *_Atomic import_code;
static _Atomic size_t outer_import_count;

static _Thread_local struct {
    unsigned mute_count;
    bool is_forking; /* Other libraries' handlers allocate, when the lock's holder may be gone. */
    int64_t left_bytes;  /* Until the next sample, */
    uint64_t rest_bytes; /* and from there to the end of its stretch. */
    uint64_t stretch_count;
} thread;

void tn_py_ledger_mute(void) {
    thread.mute_count++;
}

void tn_py_ledger_unmute(void) {
    thread.mute_count--;
}

/* False, with nothing locked, unless the ledger is open. */
static bool lock(void) {
    if (!tn_py_ledger_is_open() || thread.is_forking) {
        return false;
    }
    tn_mutex_lock(&ledger.lock);
    if (!tn_py_ledger_is_open()) {
        tn_mutex_unlock(&ledger.lock);
        return false;
    }
    return true;
}

/* Lock held. */
static void put(tn_map *table, tn_key key, tn_py_entry entry) {
    tn_py_entry *place = entry.made == NULL ? NULL : tn_map_reach(table, key);
    if (place != NULL) {
        *place = entry;
    }
}

void tn_py_ledger_add(const void *key, uint64_t size_bytes, tn_py_kind kind) {
    if (!tn_py_ledger_is_open()) {
        return;
    }
    char stack[TN_PY_STACK_BYTES];
    tn_python_text text = {.bytes = stack, .capacity = sizeof stack};
    tn_py_ledger_mute();
    tn_py_stack_read(&text);
    tn_py_ledger_unmute();
    if (lock()) {
        put(&ledger.blocks, (tn_key){(uintptr_t)key, 0},
            (tn_py_entry){tn_py_stack_keep(&text), ++last_serial, size_bytes, 1, kind});
        tn_mutex_unlock(&ledger.lock);
    }
}

static size_t count_imports(const tn_python_frame *frames, size_t count) {
    size_t import_count = 0;
    for (size_t i = 0; i < count; i++) {
        import_count += frames[i].code == import_code;
    }
    return import_count;
}

/* Imports are passed over here already, since their stacks are many and deep. */
static void add_here(tn_map *table, tn_key key, tn_py_entry entry) {
    int saved_errno = errno;
    tn_python_frame frames[MOST_FRAMES];
    const void *limit = NULL;
    size_t count = tn_python_capture(frames, MOST_FRAMES, &limit);
    if (count_imports(frames, count) <= outer_import_count && lock()) {
        entry.made = tn_py_stack_keep_frames(frames, count);
        entry.serial = ++last_serial;
        put(table, key, entry);
        tn_mutex_unlock(&ledger.lock);
    }
    errno = saved_errno;
}

void tn_py_ledger_add_without_gil(const void *key, uint64_t size_bytes, tn_py_kind kind) {
    if (key != NULL && tn_py_ledger_is_open()) {
        add_here(&ledger.blocks, (tn_key){(uintptr_t)key, 0},
                 (tn_py_entry){.size_bytes = size_bytes, .count = 1, .kind = kind});
    }
}

/* One byte is picked in each stretch, at a place that no loop can keep in step with. */
static uint64_t count_picked_bytes(uint64_t size_bytes) {
    uint64_t estimate_bytes = 0;
    for (thread.left_bytes -= (int64_t)size_bytes; thread.left_bytes < 0;
         estimate_bytes += TN_PY_SAMPLE_BYTES) {
        uint64_t offset_bytes = (tn_hash_add(0, ++thread.stretch_count) >> 32) % TN_PY_SAMPLE_BYTES;
        thread.left_bytes += (int64_t)(thread.rest_bytes + offset_bytes);
        thread.rest_bytes = TN_PY_SAMPLE_BYTES - offset_bytes;
    }
    return estimate_bytes;
}

void tn_py_ledger_add_sample(const void *key, uint64_t size_bytes, tn_py_kind kind) {
    if (!tn_py_ledger_is_open() || key == NULL || thread.mute_count != 0) {
        return;
    }
    uint64_t estimate_bytes =
        size_bytes < TN_PY_SAMPLE_BYTES ? count_picked_bytes(size_bytes) : size_bytes;
    if (estimate_bytes != 0) {
        uint32_t count = (uint32_t)((estimate_bytes + size_bytes / 2) / size_bytes);
        add_here(&ledger.blocks, (tn_key){(uintptr_t)key, 0},
                 (tn_py_entry){.size_bytes = estimate_bytes, .count = count, .kind = kind});
    }
}

uint64_t tn_py_ledger_remove(const void *key) {
    if (key == NULL || !lock()) {
        return 0;
    }
    int saved_errno = errno;
    tn_py_entry *entry = tn_map_find(&ledger.blocks, (tn_key){(uintptr_t)key, 0});
    uint64_t size_bytes = entry == NULL ? 0 : entry->size_bytes;
    if (entry != NULL) {
        tn_map_remove(&ledger.blocks, entry);
    }
    tn_mutex_unlock(&ledger.lock);
    errno = saved_errno;
    return size_bytes;
}

void tn_py_ledger_add_range(const void *start, uint64_t size_bytes, tn_py_kind kind) {
    if (thread.mute_count == 0) {
        size_bytes = tn_round_up(size_bytes, tn_os_page_bytes());
        add_here(&ledger.ranges, (tn_key){(uintptr_t)start, 0},
                 (tn_py_entry){.size_bytes = size_bytes, .count = 1, .kind = kind});
    }
}

void tn_py_ledger_add_file(uint64_t device, uint64_t inode) {
    add_here(&ledger.files, (tn_key){inode, device}, (tn_py_entry){.count = 1, .kind = TN_PY_FILE});
}

/* Lock held. */
static tn_py_entry *find_range(uint64_t from, uint64_t to) {
    tn_py_entry *found = tn_map_find(&ledger.ranges, (tn_key){from, 0});
    size_t cursor = 0;
    for (tn_py_entry *each;
         found == NULL && (each = tn_map_next(&ledger.ranges, &cursor)) != NULL;) {
        uint64_t start = tn_map_key_of(each).id;
        found = start < to && start + each->size_bytes > from ? each : NULL;
    }
    return found;
}

tn_py_kind tn_py_ledger_remove_range(const void *start, uint64_t size_bytes) {
    tn_py_kind kind = TN_PY_NO_KIND;
    if (!lock()) {
        return kind;
    }
    uint64_t from = (uintptr_t)start;
    uint64_t left_bytes = tn_round_up(size_bytes, tn_os_page_bytes());
    uint64_t to = from + left_bytes;
    for (tn_py_entry *found; left_bytes > 0 && (found = find_range(from, to)) != NULL;) {
        tn_py_entry part = *found;
        uint64_t first = tn_map_key_of(found).id;
        uint64_t end = first + part.size_bytes;
        tn_map_remove(&ledger.ranges, found);
        kind = part.kind;
        left_bytes = tn_excess(left_bytes, tn_min(end, to) - tn_max(first, from));
        if ((part.size_bytes = tn_excess(from, first)) > 0) {
            put(&ledger.ranges, (tn_key){first, 0}, part);
        }
        if ((part.size_bytes = tn_excess(end, to)) > 0) {
            put(&ledger.ranges, (tn_key){to, 0}, part);
        }
    }
    tn_mutex_unlock(&ledger.lock);
    return kind;
}

void tn_py_ledger_visit(void (*visit)(void *context, tn_key key, const tn_py_entry *entry),
                        void *context) {
    const tn_map *all[] = {&ledger.blocks, &ledger.ranges, &ledger.files};
    tn_mutex_lock(&ledger.lock);
    for (size_t i = 0; i < TN_COUNT_OF(all); i++) {
        size_t cursor = 0;
        for (const tn_py_entry *each; (each = tn_map_next(all[i], &cursor)) != NULL;) {
            visit(context, tn_map_key_of(each), each);
        }
    }
    tn_mutex_unlock(&ledger.lock);
}

static void on_block(void *block, uint64_t size_bytes) {
    tn_py_ledger_add_sample(block, size_bytes, TN_PY_BLOCK);
}

static void on_release(void *block) {
    tn_py_ledger_remove(block);
}

static void before_fork(void) {
    thread.is_forking = true;
}

static void after_fork(void) {
    thread.is_forking = false;
}

/* A child has no thread that could finish a change, so it starts with an empty list. */
static void forget_in_child(void) {
    ledger = (tables)EMPTY_TABLES;
    tn_py_stacks_abandon();
    after_fork();
}

/* NULL on a Python that has no such function, where imports only cost more time. */
static const void *find_import_code(void) {
    PyObject *module = PyImport_ImportModule("_frozen_importlib");
    PyObject *function = module == NULL ? NULL : PyObject_GetAttrString(module, "_find_and_load");
    PyObject *code = function == NULL ? NULL : PyObject_GetAttrString(function, "__code__");
    Py_XDECREF(function);
    Py_XDECREF(module);
    PyErr_Clear();
    return code;
}

/* Returns the serial number of the latest entry. The GIL puts this and close_ledger in order. */
TN_PY_FUNCTION(open_ledger) {
    static const tn_host_watcher watcher = {on_block, on_release};
    static bool is_set_up;
    const tn_host_table *table = NULL;
    tn_status status = tn_default_pool_get_table(&table);
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    if (!is_set_up && pthread_atfork(before_fork, after_fork, forget_in_child) != 0) {
        return PyErr_NoMemory();
    }
    if (!is_set_up) {
        (void)tn_python_find(NULL);
        import_code = find_import_code();
    }
    if (!is_set_up && table->watch != NULL) {
        table->watch(&watcher);
    }
    is_set_up = true;
    tn_python_frame frames[MOST_FRAMES];
    const void *limit = NULL;
    size_t count = tn_python_capture(frames, MOST_FRAMES, &limit);
    outer_import_count = tn_max(outer_import_count, count_imports(frames, count));
    tn_mutex_lock(&ledger.lock);
    uint64_t serial = last_serial;
    tn_mutex_unlock(&ledger.lock);
    atomic_fetch_add(&tn_py_ledger_open_count, 1);
    return PyLong_FromUnsignedLongLong(serial);
}

TN_PY_FUNCTION(close_ledger) {
    if (atomic_fetch_sub(&tn_py_ledger_open_count, 1) == 1) {
        tn_mutex_lock(&ledger.lock);
        tn_py_stacks_clear();
        tn_map_clear(&ledger.blocks);
        tn_map_clear(&ledger.ranges);
        tn_map_clear(&ledger.files);
        outer_import_count = 0;
        tn_mutex_unlock(&ledger.lock);
    }
    return Py_NewRef(Py_None);
}

PyMethodDef tn_py_ledger_functions[] = {TN_PY_ENTRY(open_ledger), TN_PY_ENTRY(close_ledger), {0}};
