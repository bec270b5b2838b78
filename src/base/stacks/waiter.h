/* The Python thread that a native worker thread is working for. Nothing records that, so it is
 * inferred: the thread that is in a call into one of the libraries that the worker is running. */
#ifndef TN_BASE_STACKS_WAITER_H
#define TN_BASE_STACKS_WAITER_H

#include "base/stacks/python.h"

enum {
    TN_WAITER_WINDOW_WORDS = 2048,
    TN_WAITER_IDLER_COUNT = 1024,
    TN_WAITER_MOST_FRAMES = 127
};

/* Starts as zeros in each process. One thread at a time may use it. */
typedef struct tn_waiter_search {
    tn_peeker peeker;
    uintptr_t window[TN_WAITER_WINDOW_WORDS];
    uint64_t
        idlers[TN_WAITER_IDLER_COUNT]; /* Threads that were no waiter, and have not run since. */
    tn_python_frame frames[TN_WAITER_MOST_FRAMES]; /* The latest waiter's, */
    size_t frame_count;
    uint64_t progress; /* and how far that had run. */
} tn_waiter_search;

/* For a thread with no Python frames and the return addresses `native`, puts those of its waiter in
 * `search->frames` and returns their number. Zero if there is none, or if the system refuses
 * process_vm_readv. They are to be read through `search->peeker`. Never allocates, and leaves the
 * waiter undisturbed. */
size_t tn_waiter_capture(tn_waiter_search *search, const uintptr_t *native, size_t native_count);

#endif
