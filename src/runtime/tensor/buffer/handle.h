/* Storage for the small objects that programs make and drop at a high rate.
 *
 * Each thread keeps a few released handles of each kind, so a warm loop never calls malloc. A kept
 * handle has no references, which is how a second release, or a use after release, is seen. */
#ifndef TN_RUNTIME_TENSOR_BUFFER_HANDLE_H
#define TN_RUNTIME_TENSOR_BUFFER_HANDLE_H

#include <stddef.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/references.h"
#include "base/status.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

typedef enum tn_handle_kind {
    TN_HANDLE_BUFFER,
    TN_HANDLE_TENSOR,
    TN_HANDLE_SPARSE,
    TN_HANDLE_SCOPE,
    TN_HANDLE_PAIR, /* A tn_handle_pair. */
    TN_HANDLE_KINDS
} tn_handle_kind;

/* The first member of each such object. All objects of a kind have one size. */
typedef struct tn_handle {
    tn_references references;
    struct tn_handle *next;
} tn_handle;

/* A tensor that is kept with its buffer's handle, so that both are taken and set up as one. */
typedef struct tn_handle_pair {
    tn_handle handle;
    tn_handle *partner;
} tn_handle_pair;

typedef struct tn_handle_shelf {
    tn_handle *first;
    size_t room; /* Zero until the thread has arranged to empty the shelf when it ends. */
} tn_handle_shelf;

extern _Thread_local tn_handle_shelf tn_handle_shelves[TN_HANDLE_KINDS];

/* The slow halves of tn_handle_create and tn_handle_destroy. */
tn_handle *tn_handle_allocate(tn_handle_kind kind, size_t size_bytes);
bool tn_handles_make_room(tn_handle_kind kind);
void tn_handle_free(tn_handle *handle);

/* In checked.c. Storage for a handle that is watched, or NULL. */
tn_handle *tn_check_allocate_handle(tn_handle_kind kind, size_t size_bytes);

/* Sets the message for a handle that is NULL or released. */
void tn_handle_report(tn_handle_kind kind, const void *handle, bool is_release);

/* Frees the handles that the calling thread keeps. */
void tn_handles_flush(void);

/* The shelf is not empty. Its latest handle comes back as it was left, with one reference. */
static inline void *tn_shelf_take(tn_handle_shelf *shelf, size_t size_bytes) {
    tn_handle *handle = shelf->first;
    shelf->first = handle->next;
    shelf->room++;
    ASAN_UNPOISON_MEMORY_REGION(handle, size_bytes);
    atomic_store_explicit(&handle->references, 1, memory_order_relaxed);
    return handle;
}

/* The shelf has room. */
static inline void tn_shelf_put(tn_handle_shelf *shelf, tn_handle *handle, size_t size_bytes) {
    atomic_store_explicit(&handle->references, 0, memory_order_relaxed);
    handle->next = shelf->first;
    shelf->first = handle;
    shelf->room--;
    ASAN_POISON_MEMORY_REGION((tn_handle_pair *)handle + 1, size_bytes - sizeof(tn_handle_pair));
}

/* Returns an object with one reference and its other fields unset, or NULL with the message set. */
static inline void *tn_handle_create(tn_handle_kind kind, size_t size_bytes) {
    tn_handle_shelf *shelf = &tn_handle_shelves[kind];
    return TN_LIKELY(shelf->first != NULL) ? tn_shelf_take(shelf, size_bytes)
                                           : tn_handle_allocate(kind, size_bytes);
}

static inline void tn_handle_destroy(tn_handle_kind kind, tn_handle *handle, size_t size_bytes) {
    if (TN_LIKELY(tn_handle_shelves[kind].room != 0) || tn_handles_make_room(kind)) {
        tn_shelf_put(&tn_handle_shelves[kind], handle, size_bytes);
    } else {
        tn_handle_free(handle);
    }
}

static inline bool tn_handle_has_one_owner(const tn_handle *handle) {
    return atomic_load_explicit(&handle->references, memory_order_acquire) == 1;
}

/* `object` starts with a tn_handle, or is NULL. */
static inline tn_status tn_handle_check(tn_handle_kind kind, const void *object) {
    const tn_handle *handle = object;
    if (TN_UNLIKELY(handle == NULL ||
                    atomic_load_explicit(&handle->references, memory_order_relaxed) == 0)) {
        tn_handle_report(kind, handle, false);
        return TN_INVALID_ARGUMENT;
    }
    return TN_OK;
}

/* Adds a reference, unless `object` is NULL or released. Returns `object`. */
static inline void *tn_handle_retain(tn_handle_kind kind, void *object) {
    if (object != NULL && tn_handle_check(kind, object) == TN_OK) {
        tn_references_add(&((tn_handle *)object)->references);
    }
    return object;
}

/* Returns true for the last reference. Nobody can race with a sole owner, so it needs no atomic
 * update. */
static inline bool tn_handle_drop(tn_handle_kind kind, tn_handle *handle) {
    uint64_t references = atomic_load_explicit(&handle->references, memory_order_acquire);
    if (TN_LIKELY(references == 1)) {
        atomic_store_explicit(&handle->references, 0, memory_order_relaxed);
        return true;
    }
    if (TN_UNLIKELY(references == 0)) {
        tn_handle_report(kind, handle, true);
        return false;
    }
    return tn_references_drop(&handle->references);
}

#endif
