/* Creating, describing and copying tensors, dense and sparse. */
#include "tensor.h"

#include "ledger.h"
#include "tenure/sparse.h"

#define CAPSULE_NAME "tenure.tensor"

typedef struct dimensions {
    uint32_t rank;
    int64_t sizes[TN_MAX_RANK];
} dimensions;

int tn_py_tensor_convert(PyObject *capsule, void *out_tensor) {
    tn_py_tensor *held = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    *(tn_py_tensor **)out_tensor = held;
    return held != NULL;
}

void tn_py_release_in_destructor(const tn_py_tensor *held, tn_release_callback release,
                                 void *object) {
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    if (held->queue == NULL) {
        release(object);
    } else {
        TN_PY_WITHOUT_GIL(release(object));
    }
    PyErr_Restore(type, value, traceback);
}

static void release_held(void *held) {
    tn_py_tensor_release(held);
}

static void destroy_capsule(PyObject *capsule) {
    tn_py_tensor *held = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    tn_py_release_in_destructor(held, release_held, held);
}

PyObject *tn_py_tensor_wrap(const tn_py_place *place, tn_tensor *tensor, bool is_new_memory) {
    tn_py_tensor *held = malloc(sizeof *held);
    if (held == NULL) {
        tn_tensor_release(tensor);
        return PyErr_NoMemory();
    }
    *held =
        (tn_py_tensor){.references = 1, .tensor = tensor, .queue = tn_queue_retain(place->queue)};
    uint64_t size_bytes = tn_buffer_get_size(tn_tensor_get_buffer(tensor));
    if (is_new_memory && size_bytes != 0) {
        tn_py_ledger_add(held, size_bytes, TN_PY_TENSOR);
    }
    PyObject *capsule = PyCapsule_New(held, CAPSULE_NAME, destroy_capsule);
    if (capsule == NULL) {
        tn_py_release_in_destructor(held, release_held, held);
    }
    return capsule;
}

static int convert_dimensions(PyObject *tuple, void *out_dimensions) {
    dimensions *shape = out_dimensions;
    Py_ssize_t rank = PyTuple_Size(tuple);
    if (rank > TN_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "a shape has at most %d dimensions, not %zd", TN_MAX_RANK,
                     rank);
        return 0;
    }
    shape->rank = (uint32_t)rank;
    for (Py_ssize_t axis = 0; axis < rank && !PyErr_Occurred(); axis++) {
        int overflow = 0;
        shape->sizes[axis] = PyLong_AsLongLongAndOverflow(PyTuple_GetItem(tuple, axis), &overflow);
        if (overflow != 0) {
            PyErr_Format(PyExc_ValueError, "dimension %zd does not fit in 64 bits", axis);
        }
    }
    return !PyErr_Occurred();
}

static PyObject *make_tuple(const int64_t *values, uint32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t i = 0; tuple != NULL && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(values[i]);
        if (number == NULL || PyTuple_SetItem(tuple, i, number) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static tn_status create(const tn_py_place *place, const tn_tensor_info *like, tn_tensor **out) {
    const tn_tensor_options options = {.struct_size = sizeof options,
                                       .queue = place->queue,
                                       .flags = like->flags & TN_TENSOR_PADDED};
    tn_py_place_catch_up(place);
    tn_py_ledger_mute();
    tn_status status =
        tn_tensor_create(place->pool, like->dtype, like->rank, like->shape, &options, out);
    tn_py_ledger_unmute();
    return status;
}

TN_PY_FUNCTION(empty) {
    tn_py_place *place = NULL;
    dimensions shape;
    tn_tensor_info like = {.shape = shape.sizes};
    if (!PyArg_ParseTuple(arguments, "O&O&(BBH)", tn_py_place_convert, &place, convert_dimensions,
                          &shape, &like.dtype.code, &like.dtype.bits, &like.dtype.lanes)) {
        return NULL;
    }
    like.rank = shape.rank;
    tn_tensor *tensor = NULL;
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(status = create(place, &like, &tensor));
    return status == TN_OK ? tn_py_tensor_wrap(place, tensor, true) : tn_py_raise(status);
}

TN_PY_FUNCTION(describe) {
    tn_py_tensor *held = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", tn_py_tensor_convert, &held)) {
        return NULL;
    }
    tn_tensor_info info = {.struct_size = sizeof info};
    tn_status status = tn_tensor_get_info(held->tensor, &info);
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    return Py_BuildValue("N(BBH)K", make_tuple(info.shape, info.rank), info.dtype.code,
                         info.dtype.bits, info.dtype.lanes, info.size_bytes);
}

/* The source's queue comes first, so that the copy follows the work that wrote it. */
static tn_status copy_to(const tn_py_place *place, const tn_py_tensor *from, tn_tensor **out) {
    tn_tensor_info info = {.struct_size = sizeof info};
    TN_TRY(tn_tensor_get_info(from->tensor, &info));
    TN_TRY(tn_py_tensor_await_streams(from));
    TN_TRY(create(place, &info, out));
    TN_TRY(
        tn_tensor_copy(from->queue != NULL ? from->queue : place->queue, *out, from->tensor, NULL));
    return tn_buffer_wait(tn_tensor_get_buffer(*out), TN_WAIT_FOREVER);
}

TN_PY_FUNCTION(copy) {
    tn_py_place *place = NULL;
    tn_py_tensor *from = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", tn_py_place_convert, &place, tn_py_tensor_convert,
                          &from)) {
        return NULL;
    }
    tn_tensor *tensor = NULL;
    tn_status status = TN_OK;
    tn_py_ledger_mute(); /* Staging memory stays with the queue, and is no leak. */
    TN_PY_WITHOUT_GIL(status = copy_to(place, from, &tensor));
    tn_py_ledger_unmute();
    if (status != TN_OK) {
        tn_py_raise(status);
        tn_tensor_release(tensor);
        return NULL;
    }
    return tn_py_tensor_wrap(place, tensor, true);
}

enum {
    ROW_STARTS,
    INDICES,
    VALUES,
    CSR_ARRAYS
};

/* `arrays` are contiguous host vectors, the first two of int64. */
static tn_status write_csr(const tn_py_place *place, const dimensions *shape,
                           tn_py_tensor *const arrays[CSR_ARRAYS], tn_sparse **out_sparse) {
    tn_tensor_info infos[CSR_ARRAYS];
    void *data[CSR_ARRAYS];
    for (int i = 0; i < CSR_ARRAYS; i++) {
        infos[i].struct_size = sizeof infos[i];
        TN_TRY(tn_tensor_get_info(arrays[i]->tensor, &infos[i]));
        TN_TRY(tn_buffer_get_pointer(infos[i].buffer, TN_WAIT_FOREVER, &data[i]));
    }
    tn_py_place_catch_up(place);
    TN_TRY(tn_sparse_create(place->pool, TN_SPARSE_CSR, infos[VALUES].dtype, shape->rank,
                            shape->sizes, out_sparse));
    uint64_t count = infos[VALUES].element_count;
    if (infos[ROW_STARTS].element_count != (uint64_t)shape->sizes[0] + 1 ||
        infos[INDICES].element_count != count) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the lengths of the matrix's indptr, indices and data do not agree");
    }
    return tn_sparse_write(place->queue, *out_sparse, count, data[ROW_STARTS], data[INDICES],
                           data[VALUES], NULL);
}

static PyObject *wrap_arrays(const tn_py_place *place, const tn_sparse_info *info) {
    tn_tensor *const arrays[CSR_ARRAYS] = {info->row_starts, info->indices, info->values};
    PyObject *tuple = PyTuple_New(CSR_ARRAYS);
    for (int i = 0; tuple != NULL && i < CSR_ARRAYS; i++) {
        PyObject *capsule = tn_py_tensor_wrap(place, tn_tensor_retain(arrays[i]), true);
        if (capsule == NULL || PyTuple_SetItem(tuple, i, capsule) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

TN_PY_FUNCTION(store_csr) {
    tn_py_place *place = NULL;
    dimensions shape;
    tn_py_tensor *arrays[CSR_ARRAYS];
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&", tn_py_place_convert, &place, convert_dimensions,
                          &shape, tn_py_tensor_convert, &arrays[ROW_STARTS], tn_py_tensor_convert,
                          &arrays[INDICES], tn_py_tensor_convert, &arrays[VALUES])) {
        return NULL;
    }
    tn_sparse *sparse = NULL;
    tn_status status = TN_OK;
    tn_py_ledger_mute();
    TN_PY_WITHOUT_GIL(status = write_csr(place, &shape, arrays, &sparse));
    tn_py_ledger_unmute();
    tn_sparse_info info = {.struct_size = sizeof info};
    status = status == TN_OK ? tn_sparse_get_info(sparse, &info) : status;
    PyObject *result = status == TN_OK ? wrap_arrays(place, &info) : tn_py_raise(status);
    tn_sparse_release(sparse);
    return result;
}

PyMethodDef tn_py_tensor_functions[] = {
    TN_PY_ENTRY(empty), TN_PY_ENTRY(describe), TN_PY_ENTRY(copy), TN_PY_ENTRY(store_csr), {0}};
