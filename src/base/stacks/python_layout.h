/* Where CPython keeps what a stack needs, in each release, for 64-bit builds with a GIL.
 * The offsets are those of each release's headers. */
#ifndef TN_BASE_STACKS_PYTHON_LAYOUT_H
#define TN_BASE_STACKS_PYTHON_LAYOUT_H

#include <stdint.h>

#define TN_PYTHON_RELEASES "3.11 to 3.15"

enum {
    TN_PYTHON_FIRST_MINOR = 11,
    TN_PYTHON_NO_CFRAME = 255,

    /* Offsets that no release has moved. */
    TN_PYTHON_OBJECT_TYPE = 8,
    TN_PYTHON_OBJECT_LENGTH = 16, /* Of bytes and of str. */
    TN_PYTHON_TYPE_BASIC_SIZE = 32,
    TN_PYTHON_BYTES_DATA = 32,
    TN_PYTHON_STR_STATE = 32,
    TN_PYTHON_CODE_FILE = 112,
    TN_PYTHON_CODE_QUALIFIED_NAME = 128,
    TN_PYTHON_CODE_LINE_TABLE = 136,

    /* From this value up, a frame's owner is the interpreter, and it runs no user's code. */
    TN_PYTHON_OWNED_BY_INTERPRETER = 3
};

/* Offsets in bytes. */
typedef struct tn_python_layout {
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
} tn_python_layout;

static const tn_python_layout tn_python_layouts[] = {
    {56, 8, 32, 48, 56, 69, 72, 184, 48, 72},
    {56, 0, 0, 8, 56, 70, 68, 192, 40, 56},
    {72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 70, 68, 200, 40, 56},
    {72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 74, 68, 208, 40, 56},
    {72, TN_PYTHON_NO_CFRAME, 0, 8, 56, 74, 68, 208, 40, 56},
};

#endif
