/* Python frames, read straight from CPython's structures. A thread's frames change only on that
 * thread, and code objects never, so this needs no GIL. Another thread's are read through a peeker.
 * Apart from the first, no call here allocates, takes a lock or runs Python. */
#ifndef TN_BASE_STACKS_PYTHON_H
#define TN_BASE_STACKS_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/stacks/peek.h"

/* Ends the declaration of something that is NULL if the process has no interpreter. */
#define TN_FROM_PYTHON(name) __asm__(#name) __attribute__((weak, visibility("default")))

typedef enum tn_python_support {
    TN_PYTHON_ABSENT,
    TN_PYTHON_SUPPORTED,
    TN_PYTHON_UNSUPPORTED, /* tn_status_message() says which Python it is, and what that means. */
} tn_python_support;

/* Looks for an interpreter in the loaded library `library`, or if that is NULL among the global
 * symbols. It need not be running yet. Until one is found, threads have no frames. Calls dlsym. */
tn_python_support tn_python_find(const char *library);

/* NULL until a supported interpreter is found. The next is an address in the interpreter's module.
 */
const struct tn_python_layout *tn_python_get_layout(void);
const char *tn_python_get_code_type(void);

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

typedef struct tn_python_thread {
    const char *state;
    const char *next_state;
    uint32_t id; /* The kernel's. */
} tn_python_thread;

/* Steps through the threads of the main interpreter, from a zeroed `thread`. False at the end. */
bool tn_python_next_thread(tn_peeker *peeker, tn_python_thread *thread);

/* As tn_python_capture. The thread may be running, and then the frames may be anything. */
size_t tn_python_capture_thread(tn_peeker *peeker, const char *state, tn_python_frame *frames,
                                size_t capacity, const void **out_limit);

/* An even number that only frames at the same place have, until a code object is freed. */
static inline uintptr_t tn_python_locate(const tn_python_frame *frame) {
    return (uintptr_t)frame->code + 2 * (uintptr_t)(frame->instruction + 1);
}

/* Changes before any code object is freed, from the first call on. For that it takes the place of
 * their deallocator, so the caller's library must never be unloaded. One thread at a time. */
uint64_t tn_python_count_freed_code(void);

/* Equal for frames at the same place, whatever was freed, and cheaper than describing them. */
uint64_t tn_python_identify(const tn_python_frame *frame);

/* In UTF-8, apart from bytes of a file's name that were not. Longer texts are cut. */
typedef struct tn_python_place {
    char file[1024];
    char function[256];
    uint32_t line;
} tn_python_place;

void tn_python_describe(const tn_python_frame *frame, tn_python_place *out_place);

/* For another thread's frame. False if it runs no user's code, or is no frame at all. */
bool tn_python_peek_at_place(tn_peeker *peeker, const tn_python_frame *frame,
                             tn_python_place *out_place);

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
