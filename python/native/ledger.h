/* The ledger lists what has been allocated, and not yet released, since the oldest no_leaks() block
 * that is still open began. With none open, each call costs one load. Thread-safe. */
#ifndef TN_PYTHON_LEDGER_H
#define TN_PYTHON_LEDGER_H

#include "module.h"

#include <stdatomic.h>

#include "base/containers/map.h"
#include "base/stacks/stack_trace.h"

/* The interposer's threshold, so that a limit covers the same arrays with it and without. */
#define TN_PY_LARGE_BYTES (64 * TN_KIB)
/* Of smaller objects and blocks, one is entered for each stretch of this many bytes. */
#define TN_PY_SAMPLE_BYTES 1024

typedef enum tn_py_kind {
    TN_PY_NO_KIND,
    TN_PY_ARRAY,
    TN_PY_TENSOR,
    TN_PY_TORCH,
    TN_PY_ONNX,
    TN_PY_OBJECT,
    TN_PY_BLOCK,
    TN_PY_MAPPING,
    TN_PY_SPARSE_MAPPING, /* One found to be mostly untouched, as a library's scratch space is. */
    TN_PY_MAPPED_FILE,
    TN_PY_SHARED,
    TN_PY_FILE /* One that was mapped as shared, and may outlast that. */
} tn_py_kind;

extern _Atomic unsigned tn_py_ledger_open_count;

static inline bool tn_py_ledger_is_open(void) {
    return atomic_load_explicit(&tn_py_ledger_open_count, memory_order_relaxed) != 0;
}

/* Enters an allocation with the calling thread's Python stack, and takes the GIL to read that. */
void tn_py_ledger_add(const void *key, uint64_t size_bytes, tn_py_kind kind);

/* The same, far cheaper, and fit for the inside of an allocator. It passes over NULL, and finds no
 * stack on a Python whose frames the recorder does not know. */
void tn_py_ledger_add_without_gil(const void *key, uint64_t size_bytes, tn_py_kind kind);

/* The same for an allocator that serves anything: unless the thread is muted, and by sampling. */
void tn_py_ledger_add_sample(const void *key, uint64_t size_bytes, tn_py_kind kind);

/* Gives the entry's size, or zero for a key that is not listed. Needs no GIL or interpreter. */
uint64_t tn_py_ledger_remove(const void *key);

/* For mappings, which can go in parts. Removal gives the kind of a range that it met, if any. */
void tn_py_ledger_add_range(const void *start, uint64_t size_bytes, tn_py_kind kind);
tn_py_kind tn_py_ledger_remove_range(const void *start, uint64_t size_bytes);
void tn_py_ledger_add_file(uint64_t device, uint64_t inode);

typedef struct tn_py_entry {
    const tn_stack_trace *made; /* Lasts while the ledger is open. */
    uint64_t serial;
    uint64_t size_bytes;
    uint32_t count; /* Of the allocations that it stands for. */
    tn_py_kind kind;
} tn_py_entry;

/* With a lock held, so `visit` must not allocate. A key is an address, or a file's inode and
 * device.
 */
void tn_py_ledger_visit(void (*visit)(void *context, tn_key key, const tn_py_entry *entry),
                        void *context);

/* Between these two calls, which nest, this thread's blocks are not: the caller enters them. */
void tn_py_ledger_mute(void);
void tn_py_ledger_unmute(void);

#endif
