/* Tensors as Python holds them, and the places that they are in. */
#ifndef TN_PYTHON_TENSOR_H
#define TN_PYTHON_TENSOR_H

#include "module.h"

#include "base/references.h"
#include "tenure/tensor.h"

/* The pool and the queue that the module uses for one device. */
typedef struct tn_py_place {
    tn_pool *pool;
    tn_queue *queue; /* NULL on the host. */
} tn_py_place;

/* A converter for "O&": borrows the place in a capsule as a tn_py_place *. */
int tn_py_place_convert(PyObject *capsule, void *out_place);

/* Its capsule and each of its exports have one reference. */
typedef struct tn_py_tensor {
    tn_references references;
    tn_tensor *tensor;
    tn_queue *queue;                  /* Its place's, retained. */
    _Atomic bool is_on_other_streams; /* It was exported to a CUDA stream that is not the queue. */
    struct tn_py_tensor *next_parked;
} tn_py_tensor;

/* Takes `tensor` over, even if it fails, and gives its capsule. `is_new_memory` enters it in the
 * ledger. */
PyObject *tn_py_tensor_wrap(const tn_py_place *place, tn_tensor *tensor, bool is_new_memory);

/* A converter for "O&": borrows the tensor in a capsule as a tn_py_tensor *. */
int tn_py_tensor_convert(PyObject *capsule, void *out_tensor);

/* Touches nothing of Python's, so any thread may call it, even after the interpreter has ended. */
void tn_py_tensor_release(tn_py_tensor *held);

/* Waits for the whole device if the tensor is on other streams. Call it without the GIL. */
TN_MUST_CHECK tn_status tn_py_tensor_await_streams(const tn_py_tensor *held);

/* Finishes the releases that had to be put off on `queue`, or with NULL on every queue. It may wait
 * for the device, so call it without the GIL. */
void tn_py_release_parked(const tn_queue *queue);

/* The same for a place. Does nothing on the host. */
static inline void tn_py_place_catch_up(const tn_py_place *place) {
    if (place->queue != NULL) {
        tn_py_release_parked(place->queue);
    }
}

/* Calls `release(object)` from a capsule's destructor, which must leave a pending exception alone.
 * Releasing may run another library's deleter, and that may run Python. Off the host
 * it may wait for a driver or a server, so there it runs without the GIL. */
void tn_py_release_in_destructor(const tn_py_tensor *held, tn_release_callback release,
                                 void *object);

#endif
