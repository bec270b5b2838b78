/* Where CPython keeps what a stack needs, in each release, for 64-bit builds. The offsets are those
 * of each release's headers. */
#ifndef TN_BASE_STACKS_PYTHON_LAYOUT_H
#define TN_BASE_STACKS_PYTHON_LAYOUT_H

#include <stdint.h>

#define TN_PYTHON_RELEASES "3.11 to 3.15"

/* Offsets that no release has moved. */
enum {
    TN_PYTHON_THREAD_NEXT = 8,
    TN_PYTHON_COPIES_ENTRIES = 8,

    /* In objects, where each comes after the layout's `object_extra`. */
    TN_PYTHON_OBJECT_TYPE = 8,
    TN_PYTHON_OBJECT_LENGTH = 16, /* Of bytes and of str. */
    TN_PYTHON_TYPE_BASIC_SIZE = 32,
    TN_PYTHON_TYPE_DEALLOCATOR = 48,
    TN_PYTHON_BYTES_DATA = 32,
    TN_PYTHON_STR_STATE = 32,
    TN_PYTHON_CODE_FILE = 112,
    TN_PYTHON_CODE_QUALIFIED_NAME = 128,
    TN_PYTHON_CODE_LINE_TABLE = 136
};

enum {
    TN_PYTHON_NO_CFRAME = 255,
    /* From this value up, a frame's owner is the interpreter, and it runs no user's code. */
    TN_PYTHON_OWNED_BY_INTERPRETER = 3
};

/* Offsets in bytes. */
typedef struct tn_python_layout {
    uint8_t minor;
    uint8_t object_extra; /* A free-threaded build starts every object with this many more bytes. */
    uint8_t thread_id;    /* The kernel's. */
    uint8_t thread_frame; /* Before 3.13 this leads to a _PyCFrame, and the next to the frame. */
    uint8_t cframe_frame;
    uint8_t frame_code;
    uint8_t frame_previous;
    uint8_t frame_instruction;
    uint8_t frame_owner;
    uint8_t code_first_line;
    uint8_t code_instructions;
    uint8_t ascii_data;
    uint8_t compact_data;
    uint8_t str_kind_bit;
    /* Where each thread runs its own copy of the instructions: which copy, and the array of them.
     */
    uint8_t frame_copy;
    uint8_t code_copies;
} tn_python_layout;

static const tn_python_layout tn_python_layouts[] = {
    {11, 0, 160, 56, 8, 32, 48, 56, 69, 72, 184, 48, 72, 2, 0, 0},
    {12, 0, 144, 56, 0, 0, 8, 56, 70, 68, 192, 40, 56, 2, 0, 0},
    {13, 0, 160, 72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 70, 68, 200, 40, 56, 2, 0, 0},
    {14, 0, 160, 72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 74, 68, 208, 40, 56, 2, 0, 0},
    {15, 0, 184, 72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 74, 68, 208, 40, 56, 2, 0, 0},
    {13, 16, 160, 72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 70, 84, 216, 56, 72, 2, 0, 0},
    {14, 16, 160, 72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 78, 84, 232, 56, 72, 8, 72, 224},
    {15, 16, 184, 72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 78, 84, 232, 56, 72, 8, 72, 224},
};

#endif
