/* The ledger lists what has been allocated, and not yet released, since the oldest no_leaks() block
 * that is still open began. With none open, each call costs one load. Thread-safe. */
#ifndef TN_PYTHON_LEDGER_H
#define TN_PYTHON_LEDGER_H

#include "module.h"

#include <stdatomic.h>

/* The interposer's threshold, so that a limit covers the same arrays with it and without. */
#define TN_PY_LARGE_BYTES (64 * TN_KIB)

typedef enum tn_py_kind {
    TN_PY_ARRAY,
    TN_PY_TENSOR,
    TN_PY_TORCH,
    TN_PY_BLOCK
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

/* Gives the entry's size, or zero for a key that is not listed. Needs no GIL or interpreter. */
uint64_t tn_py_ledger_remove(const void *key);

/* Every large block is entered under the interposer, and without it Python's own, once watched. */
void tn_py_ledger_add_block(void *block, uint64_t size_bytes);
void tn_py_watch_blocks(void);

/* Between these two calls, which nest, this thread's blocks are not: the caller enters them. */
void tn_py_ledger_mute(void);
void tn_py_ledger_unmute(void);

#endif
