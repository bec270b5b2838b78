/* The ledger as Python reads it and adds to it. The caller has it open. */
#include "ledger.h"

#include <sys/mman.h>

#include "base/os/os.h"
#include "memory/pool/default.h"

/* The entries of one stack and kind that are all small, or all not; or one file. */
typedef struct group {
    const tn_stack_trace *made;
    tn_py_kind kind;
    bool is_small;
    tn_key file;
    unsigned long long size_bytes;
    unsigned long long count;
} group;

/* Apart from the list, because making Python objects may release memory, which needs the lock. */
typedef struct gathering {
    unsigned long long after_serial;
    tn_map groups;
    bool is_whole;
} gathering;

static uint64_t count_touched_bytes(uint64_t start, uint64_t size_bytes) {
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t touched_bytes = 0;
    unsigned char pages[4096];
    for (uint64_t done = 0; done < size_bytes; done += sizeof pages * page_bytes) {
        uint64_t count = tn_min((size_bytes - done) / page_bytes, sizeof pages);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds addresses as numbers. */
        bool is_mapped = mincore((void *)(start + done), count * page_bytes, (void *)pages) == 0;
        for (uint64_t i = 0; is_mapped && i < count; i++) {
            touched_bytes += (pages[i] & 1U) * page_bytes;
        }
    }
    return touched_bytes;
}

static void gather(void *context, tn_key key, const tn_py_entry *entry) {
    gathering *all = context;
    if (entry->serial <= all->after_serial) {
        return;
    }
    uint64_t size_bytes = entry->kind == TN_PY_MAPPING
                              ? count_touched_bytes(key.id, entry->size_bytes)
                              : entry->size_bytes;
    tn_py_kind kind = size_bytes < entry->size_bytes / 2 ? TN_PY_SPARSE_MAPPING : entry->kind;
    bool is_small = kind != TN_PY_TENSOR && size_bytes < TN_PY_LARGE_BYTES;
    uint64_t id = kind == TN_PY_FILE ? entry->serial : (uintptr_t)entry->made;
    group *sum = tn_map_reach(&all->groups, (tn_key){id, 2U * kind + is_small});
    all->is_whole &= sum != NULL;
    if (sum != NULL) {
        *sum = (group){entry->made,
                       kind,
                       is_small,
                       key,
                       sum->size_bytes + size_bytes,
                       sum->count + entry->count};
    }
}

/* False with an exception set. */
static bool weigh_file(group *file, PyObject *file_sizes) {
    PyObject *key = Py_BuildValue("KK", (unsigned long long)file->file.space,
                                  (unsigned long long)file->file.id);
    PyObject *size = key == NULL ? NULL : PyDict_GetItemWithError(file_sizes, key);
    Py_XDECREF(key);
    file->size_bytes = size == NULL ? 0 : PyLong_AsUnsignedLongLong(size);
    file->is_small = file->size_bytes < TN_PY_LARGE_BYTES;
    return PyErr_Occurred() == NULL;
}

static bool append(PyObject *list, const group *each) {
    static const char *const nouns[] = {[TN_PY_ARRAY] = "array",
                                        [TN_PY_TENSOR] = "tensor",
                                        [TN_PY_TORCH] = "PyTorch tensor",
                                        [TN_PY_ONNX] = "ONNX Runtime output",
                                        [TN_PY_OBJECT] = "Python object",
                                        [TN_PY_BLOCK] = "block",
                                        [TN_PY_MAPPING] = "mapping",
                                        [TN_PY_SPARSE_MAPPING] = "partly used mapping",
                                        [TN_PY_MAPPED_FILE] = "mapped file",
                                        [TN_PY_SHARED] = "shared mapping",
                                        [TN_PY_FILE] = "shared memory file"};
    PyObject *stack =
        PyBytes_FromStringAndSize(tn_stack_trace_get_python(each->made), each->made->python_bytes);
    const char *noun =
        nouns[each->kind == TN_PY_OBJECT && !each->is_small ? TN_PY_BLOCK : each->kind];
    PyObject *item = Py_BuildValue("KKsON", each->size_bytes, each->count, noun,
                                   each->is_small ? Py_True : Py_False, stack);
    bool is_added = item != NULL && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return is_added;
}

/* A file counts if `file_sizes` has it, by device and inode. */
TN_PY_FUNCTION(read_ledger) {
    gathering all = {.groups = TN_PAGE_MAP_OF(group), .is_whole = true};
    PyObject *file_sizes = NULL;
    if (!PyArg_ParseTuple(arguments, "KO!", &all.after_serial, &PyDict_Type, &file_sizes)) {
        return NULL;
    }
    tn_py_ledger_mute();
    tn_py_ledger_visit(gather, &all);
    PyObject *list = all.is_whole ? PyList_New(0) : PyErr_NoMemory();
    size_t cursor = 0;
    for (group *each; list != NULL && (each = tn_map_next(&all.groups, &cursor)) != NULL;) {
        if ((each->kind == TN_PY_FILE && !weigh_file(each, file_sizes)) ||
            ((each->size_bytes > 0 || each->kind == TN_PY_TENSOR) && !append(list, each))) {
            Py_CLEAR(list);
        }
    }
    tn_py_ledger_unmute();
    tn_map_clear(&all.groups);
    return list;
}

TN_PY_FUNCTION(is_ledger_open) {
    return PyBool_FromLong(tn_py_ledger_is_open());
}

TN_PY_FUNCTION(mute_ledger) {
    int is_muted = 0;
    if (!PyArg_ParseTuple(arguments, "p", &is_muted)) {
        return NULL;
    }
    (is_muted ? tn_py_ledger_mute : tn_py_ledger_unmute)();
    return Py_NewRef(Py_None);
}

static int to_address(PyObject *number, void *out_address) {
    *(void **)out_address = PyLong_AsVoidPtr(number);
    return PyErr_Occurred() == NULL;
}

TN_PY_FUNCTION(enter_output) {
    void *address = NULL;
    unsigned long long size_bytes = 0;
    if (!PyArg_ParseTuple(arguments, "O&K", to_address, &address, &size_bytes)) {
        return NULL;
    }
    tn_py_ledger_add(address, size_bytes, TN_PY_ONNX);
    return Py_NewRef(Py_None);
}

TN_PY_FUNCTION(remove_output) {
    void *address = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", to_address, &address)) {
        return NULL;
    }
    tn_py_ledger_remove(address);
    return Py_NewRef(Py_None);
}

TN_PY_FUNCTION(is_interposed) {
    const tn_host_table *table = NULL;
    tn_status status = tn_default_pool_get_table(&table);
    return status == TN_OK ? PyBool_FromLong(table->watch != NULL) : tn_py_raise(status);
}

PyMethodDef tn_py_listing_functions[] = {TN_PY_ENTRY(read_ledger),
                                         TN_PY_ENTRY(is_ledger_open),
                                         TN_PY_ENTRY(mute_ledger),
                                         TN_PY_ENTRY(enter_output),
                                         TN_PY_ENTRY(remove_output),
                                         TN_PY_ENTRY(is_interposed),
                                         {0}};
