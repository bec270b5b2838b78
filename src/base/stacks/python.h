/* The calling thread's Python frames, read straight from CPython's structures. A thread's frames
 * change only on that thread, and code objects never, so this needs no GIL. Apart from the first,
 * no call here allocates, takes a lock or runs Python. */
#ifndef TN_BASE_STACKS_PYTHON_H
#define TN_BASE_STACKS_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum tn_python_support {
    TN_PYTHON_ABSENT,
    TN_PYTHON_SUPPORTED,
    TN_PYTHON_UNSUPPORTED, /* tn_status_message() says which Python it is, and what that means. */
} tn_python_support;

/* Looks for an interpreter in the loaded library `library`, or if that is NULL among the global
 * symbols. It need not be running yet. Until one is found, threads have no frames. Calls dlsym. */
tn_python_support tn_python_find(const char *library);

/* True from when the interpreter has run its atexit functions and begins to clear its modules. */
bool tn_python_is_finalizing(void);

/* Valid while the frame is on this thread's stack. */
typedef struct tn_python_frame {
    const char *code;
    ptrdiff_t instruction;
} tn_python_frame;

/* Stores frames, innermost first, and returns their number. `out_limit` gets the limit for
 * tn_stack_capture: a place in the native frame of the innermost interpreter loop, or NULL. */
size_t tn_python_capture(tn_python_frame *frames, size_t capacity, const void **out_limit);

/* Equal for frames at the same place, and cheaper than describing them. */
uint64_t tn_python_identify(const tn_python_frame *frame);

/* In UTF-8, apart from bytes of a file's name that were not. Longer texts are cut. */
typedef struct tn_python_place {
    char file[1024];
    char function[256];
    uint32_t line;
} tn_python_place;

void tn_python_describe(const tn_python_frame *frame, tn_python_place *out_place);

/* Frames as text, which needs no interpreter to keep: the file, line and function of each, all
 * ended by zero bytes. */
typedef struct tn_python_text {
    char *bytes;
    size_t capacity;
    size_t size_bytes;
    size_t most_file_bytes; /* A longer path keeps its end, after "...". Zero for no limit. */
} tn_python_text;

/* Adds nothing, and returns false, if the frame does not fit. */
bool tn_python_text_add(tn_python_text *text, const char *file, long line, const char *function);

/* Adds frames while they fit. */
void tn_python_text_add_frames(tn_python_text *text, const tn_python_frame *frames, size_t count);

#endif
