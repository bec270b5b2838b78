/* DLPack capsules. A consumer renames the capsule that it takes over, so one that still has its
 * first name when it dies was never imported. */
#include "tensor.h"

#include "runtime/tensor/interop/dlpack_abi.h"

#define VERSIONED_NAME "dltensor_versioned"
#define LEGACY_NAME "dltensor"
#define USED "used_"

enum {
    FLAG_IS_COPIED = 2
};

/* The library's export, inside one that also keeps the module's tensor. So the ledger and the
 * queue see the tensor end when its last consumer lets go. */
typedef struct export_record {
    union {
        tn_dl_versioned versioned;
        tn_dl_legacy legacy;
    } outer;
    struct DLManagedTensorVersioned *versioned; /* One of these two is NULL. */
    struct DLManagedTensor *legacy;
    tn_py_tensor *held;
} export_record;

static void delete_record(void *context) {
    export_record *record = context;
    if (record->versioned != NULL) {
        ((tn_dl_versioned *)record->versioned)->deleter(record->versioned);
    } else {
        ((tn_dl_legacy *)record->legacy)->deleter(record->legacy);
    }
    tn_py_tensor_release(record->held);
    free(record);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) {
    delete_record(self);
}

static void delete_legacy(struct DLManagedTensor *self) {
    delete_record(self);
}

static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME) || PyCapsule_IsValid(capsule, LEGACY_NAME)) {
        export_record *record = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
        tn_py_release_in_destructor(record->held, delete_record, record);
    }
}

static tn_status fill_record(export_record *record, bool is_versioned, bool is_copy) {
    tn_tensor *tensor = record->held->tensor;
    if (is_versioned) {
        TN_TRY(tn_dlpack_export(tensor, NULL, &record->versioned));
        record->outer.versioned = *(tn_dl_versioned *)record->versioned;
        record->outer.versioned.deleter = delete_versioned;
        record->outer.versioned.flags |= is_copy ? FLAG_IS_COPIED : 0;
    } else {
        TN_TRY(tn_dlpack_export_legacy(tensor, NULL, &record->legacy));
        record->outer.legacy = *(tn_dl_legacy *)record->legacy;
        record->outer.legacy.deleter = delete_legacy;
    }
    tn_references_add(&record->held->references);
    return TN_OK;
}

/* The protocol asks for BufferError where a tensor cannot be exchanged. */
static PyObject *raise_for_exchange(tn_status status) {
    return status == TN_UNSUPPORTED || status == TN_INVALID_ARGUMENT
               ? PyErr_Format(PyExc_BufferError, "%s", tn_status_message())
               : tn_py_raise(status);
}

TN_PY_FUNCTION(export_capsule) {
    tn_py_tensor *held = NULL;
    int is_versioned = 0;
    int is_copy = 0;
    int is_for_other_stream = 0;
    if (!PyArg_ParseTuple(arguments, "O&ppp", tn_py_tensor_convert, &held, &is_versioned, &is_copy,
                          &is_for_other_stream)) {
        return NULL;
    }
    export_record *record = malloc(sizeof *record);
    if (record == NULL) {
        return PyErr_NoMemory();
    }
    *record = (export_record){.held = held};
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(status = fill_record(record, is_versioned, is_copy));
    if (status != TN_OK) {
        free(record);
        return raise_for_exchange(status);
    }
    if (is_for_other_stream) {
        atomic_store(&held->is_on_other_streams, true);
    }
    PyObject *capsule =
        PyCapsule_New(record, is_versioned ? VERSIONED_NAME : LEGACY_NAME, destroy_capsule);
    if (capsule == NULL) {
        delete_record(record);
    }
    return capsule;
}

/* Gives the struct in a capsule that has not been imported, or raises. */
static void *open_capsule(PyObject *capsule, bool *out_is_versioned) {
    *out_is_versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    if (*out_is_versioned || PyCapsule_IsValid(capsule, LEGACY_NAME)) {
        return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    }
    if (PyCapsule_IsValid(capsule, USED VERSIONED_NAME) ||
        PyCapsule_IsValid(capsule, USED LEGACY_NAME)) {
        return PyErr_Format(PyExc_ValueError, "this DLPack capsule has been imported already: "
                                              "each can be imported once, so export another");
    }
    return PyErr_Format(PyExc_AttributeError,
                        "expected an object with __dlpack__, or a DLPack capsule, not %R",
                        (PyObject *)Py_TYPE(capsule));
}

TN_PY_FUNCTION(get_capsule_device) {
    PyObject *capsule = NULL;
    bool is_versioned = false;
    void *managed =
        PyArg_ParseTuple(arguments, "O", &capsule) ? open_capsule(capsule, &is_versioned) : NULL;
    if (managed == NULL) {
        return NULL;
    }
    const tn_dl_versioned *versioned = managed;
    if (is_versioned && versioned->version.major != TN_DLPACK_MAJOR) {
        return PyErr_Format(PyExc_BufferError, "cannot import DLPack %u: only version 1 is known",
                            versioned->version.major);
    }
    const tn_dl_tensor *plain =
        is_versioned ? &versioned->dl_tensor : &((tn_dl_legacy *)managed)->dl_tensor;
    return Py_BuildValue("ii", plain->device.device_type, plain->device.device_id);
}

TN_PY_FUNCTION(import_capsule) {
    tn_py_place *place = NULL;
    PyObject *capsule = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", tn_py_place_convert, &place, &capsule)) {
        return NULL;
    }
    bool is_versioned = false;
    void *managed = open_capsule(capsule, &is_versioned);
    if (managed == NULL ||
        PyCapsule_SetName(capsule, is_versioned ? USED VERSIONED_NAME : USED LEGACY_NAME) != 0) {
        return NULL;
    }
    if (place->queue != NULL) {
        TN_PY_WITHOUT_GIL(tn_py_place_catch_up(place));
    }
    tn_device *device = tn_pool_get_device(place->pool);
    tn_tensor *tensor = NULL;
    tn_status status = is_versioned ? tn_dlpack_import(device, managed, &tensor)
                                    : tn_dlpack_import_legacy(device, managed, &tensor);
    return status == TN_OK ? tn_py_tensor_wrap(place, tensor, false) : raise_for_exchange(status);
}

PyMethodDef tn_py_dlpack_functions[] = {
    TN_PY_ENTRY(export_capsule), TN_PY_ENTRY(get_capsule_device), TN_PY_ENTRY(import_capsule), {0}};
