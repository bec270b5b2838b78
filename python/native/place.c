/* Opening devices, and the calls on their pools. */
#include "tensor.h"

#include "tenure/cuda.h"
#include "tenure/share.h"

#define CAPSULE_NAME "tenure.place"

enum {
    /* A request under a limit waits this long for tensors that were dropped while in use. */
    DEVICE_WAIT_MS = 10000
};

int tn_py_place_convert(PyObject *capsule, void *out_place) {
    tn_py_place *place = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    *(tn_py_place **)out_place = place;
    return place != NULL;
}

static void close_place(tn_py_place *place) {
    tn_queue_release(place->queue);
    tn_pool_release(place->pool);
    free(place);
}

static void destroy_capsule(PyObject *capsule) {
    close_place(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* On CUDA the queue is the legacy default stream, so that our copies and our reuse of memory are in
 * order with what frameworks run unless they are told otherwise. */
static tn_status equip(tn_device *device, tn_py_place *place, tn_device_info *info) {
    const tn_pool_options options = {.struct_size = sizeof options, .wait_ms = DEVICE_WAIT_MS};
    TN_TRY(tn_device_get_info(device, info));
    TN_TRY(tn_pool_create(device, &options, &place->pool));
    return strcmp(info->backend, "cuda") == 0 ? tn_cuda_queue_adopt(device, NULL, &place->queue)
                                              : tn_queue_create(device, &place->queue);
}

static tn_status fill(const char *name, tn_py_place *place, tn_device_info *info) {
    if (strcmp(name, "cpu") == 0) {
        info->name = name;
        TN_TRY(tn_pool_get_default(&place->pool));
        tn_pool_retain(place->pool);
        return TN_OK;
    }
    tn_device *device = NULL;
    TN_TRY(tn_device_open(name, &device));
    tn_status status = equip(device, place, info);
    tn_device_release(device);
    return status;
}

TN_PY_FUNCTION(open_place) {
    const char *name = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &name)) {
        return NULL;
    }
    tn_py_place *place = calloc(1, sizeof *place);
    if (place == NULL) {
        return PyErr_NoMemory();
    }
    tn_device_info info = {.struct_size = sizeof info};
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(status = fill(name, place, &info));
    PyObject *capsule =
        status == TN_OK ? PyCapsule_New(place, CAPSULE_NAME, destroy_capsule) : tn_py_raise(status);
    if (capsule == NULL) {
        close_place(place);
        return NULL;
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the capsule owns the place. */
    return Py_BuildValue("Ns", capsule, info.name);
}

TN_PY_FUNCTION(finish) {
    tn_py_place *place = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", tn_py_place_convert, &place)) {
        return NULL;
    }
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(status = tn_queue_finish(place->queue, TN_WAIT_FOREVER));
    return status == TN_OK ? Py_NewRef(Py_None) : tn_py_raise(status);
}

TN_PY_FUNCTION(stats) {
    tn_py_place *place = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", tn_py_place_convert, &place)) {
        return NULL;
    }
    tn_pool_stats found = {.struct_size = sizeof found};
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(tn_py_place_catch_up(place); status = tn_pool_get_stats(place->pool, &found));
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    return Py_BuildValue("KKKKKKKK", found.live_bytes, found.held_bytes, found.cached_bytes,
                         found.waiting_bytes, found.stranded_bytes, found.peak_live_bytes,
                         found.peak_held_bytes, found.allocation_count);
}

TN_PY_FUNCTION(pressure) {
    tn_py_place *place = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", tn_py_place_convert, &place)) {
        return NULL;
    }
    double share = 0;
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(tn_py_place_catch_up(place);
                      status = tn_pool_get_pressure(place->pool, &share));
    return status == TN_OK ? PyFloat_FromDouble(share) : tn_py_raise(status);
}

TN_PY_FUNCTION(trim) {
    tn_py_place *place = NULL;
    unsigned long long keep_bytes = 0;
    if (!PyArg_ParseTuple(arguments, "O&K", tn_py_place_convert, &place, &keep_bytes)) {
        return NULL;
    }
    uint64_t released_bytes = 0;
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(tn_py_place_catch_up(place);
                      status = tn_pool_trim(place->pool, keep_bytes, &released_bytes));
    return status == TN_OK ? PyLong_FromUnsignedLongLong(released_bytes) : tn_py_raise(status);
}

TN_PY_FUNCTION(clear) {
    uint64_t released_bytes = 0;
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(tn_py_release_parked(NULL); status = tn_pool_clear_all(&released_bytes));
    return status == TN_OK ? PyLong_FromUnsignedLongLong(released_bytes) : tn_py_raise(status);
}

/* Keeps the GIL, so that no other thread runs Python meanwhile. */
TN_PY_FUNCTION(share) {
    uint64_t shared_bytes = 0;
    tn_status status = tn_heap_share(&shared_bytes);
    return status == TN_OK ? PyLong_FromUnsignedLongLong(shared_bytes) : tn_py_raise(status);
}

TN_PY_FUNCTION(set_limit) {
    tn_py_place *place = NULL;
    unsigned long long limit_bytes = 0;
    if (!PyArg_ParseTuple(arguments, "O&K", tn_py_place_convert, &place, &limit_bytes)) {
        return NULL;
    }
    tn_status status = TN_OK;
    TN_PY_WITHOUT_GIL(status = tn_pool_set_limit(place->pool, limit_bytes));
    return status == TN_OK ? Py_NewRef(Py_None) : tn_py_raise(status);
}

PyMethodDef tn_py_place_functions[] = {
    TN_PY_ENTRY(open_place), TN_PY_ENTRY(finish),    TN_PY_ENTRY(stats),
    TN_PY_ENTRY(pressure),   TN_PY_ENTRY(trim),      TN_PY_ENTRY(clear),
    TN_PY_ENTRY(share),      TN_PY_ENTRY(set_limit), {0}};
