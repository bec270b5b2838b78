#include "base/stacks/python.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/stacks/python_layout.h"
#include "base/status.h"

enum {
    RELEASE_CANDIDATE = 0xc,
    REFERENCE_TAG_BITS = 3,
    INSTRUCTION_BYTES = 2,
    MOST_WALKED_FRAMES = 4096,
    HASHED_TABLE_BYTES = 64
};

static struct {
    const tn_python_layout *_Atomic layout; /* Set last. */
    int (*_Atomic is_finalizing)(void);
    int (*is_initialized)(void);
    const char *(*get_thread)(void);
    const char *code_type;
} python;

static const char *read_pointer(const char *object, size_t offset) {
    const char *pointer = NULL;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static size_t read_size(const char *object, size_t offset) {
    return (size_t)read_pointer(object, offset);
}

static int32_t read_int(const char *object, size_t offset) {
    int32_t value = 0;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

/* A build without a GIL has larger objects, and so fails the test of the code type's size. */
static const tn_python_layout *choose_layout(const unsigned long *version, const char *code_type) {
    if (version == NULL || code_type == NULL || sizeof(void *) != 8 ||
        (*version >> 4 & 0xf) < RELEASE_CANDIDATE) {
        return NULL;
    }
    unsigned long index = (*version >> 16) - (3 << 8 | TN_PYTHON_FIRST_MINOR);
    return index < TN_COUNT_OF(tn_python_layouts) &&
                   read_size(code_type, TN_PYTHON_TYPE_BASIC_SIZE) ==
                       tn_python_layouts[index].code_instructions
               ? &tn_python_layouts[index]
               : NULL;
}

static tn_python_support find_in(void *scope) {
    const char *(*get_version)(void) = dlsym(scope, "Py_GetVersion");
    if (get_version == NULL) {
        return TN_PYTHON_ABSENT;
    }
    void *is_finalizing = dlsym(scope, "Py_IsFinalizing");
    python.is_finalizing = is_finalizing != NULL ? is_finalizing : dlsym(scope, "_Py_IsFinalizing");
    python.is_initialized = dlsym(scope, "Py_IsInitialized");
    python.get_thread = dlsym(scope, "PyGILState_GetThisThreadState");
    python.code_type = dlsym(scope, "PyCode_Type");
    const tn_python_layout *layout = choose_layout(dlsym(scope, "Py_Version"), python.code_type);
    if (layout != NULL && python.is_initialized != NULL && python.get_thread != NULL) {
        python.layout = layout;
        return TN_PYTHON_SUPPORTED;
    }
    const char *version = get_version();
    tn_status_set_message("Python %.*s%s is not supported, so stacks have only native frames "
                          "(supported: CPython " TN_PYTHON_RELEASES ", with a GIL)",
                          (int)strcspn(version, " "), version,
                          strstr(version, "free-threading") != NULL ? " without a GIL" : "");
    return TN_PYTHON_UNSUPPORTED;
}

tn_python_support tn_python_find(const char *library) {
    if (python.layout != NULL) {
        return TN_PYTHON_SUPPORTED;
    }
    /* The handle is never closed, so what is found through it stays loaded. */
    void *scope = library == NULL ? RTLD_DEFAULT : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    tn_python_support support =
        library != NULL && scope == NULL ? TN_PYTHON_ABSENT : find_in(scope);
    (void)dlerror();
    return support;
}

bool tn_python_is_finalizing(void) {
    int (*is_finalizing)(void) = python.is_finalizing;
    return is_finalizing != NULL && is_finalizing() != 0;
}

size_t tn_python_capture(tn_python_frame *frames, size_t capacity, const void **out_limit) {
    *out_limit = NULL;
    const tn_python_layout *layout = python.layout;
    /* An interpreter that is shutting down frees the states of threads that still run. */
    const char *thread = layout == NULL || !python.is_initialized() || tn_python_is_finalizing()
                             ? NULL
                             : python.get_thread();
    const char *frame = thread == NULL ? NULL : read_pointer(thread, layout->thread_frame);
    const char *limit = NULL;
    if (frame != NULL && layout->cframe_frame != TN_PYTHON_NO_CFRAME) {
        limit = frame;
        frame = read_pointer(frame, layout->cframe_frame);
    }
    size_t count = 0;
    for (int walked = 0; frame != NULL && walked < MOST_WALKED_FRAMES; walked++) {
        const char *code =
            (const char *)(read_size(frame, layout->frame_code) & ~(size_t)REFERENCE_TAG_BITS);
        if (frame[layout->frame_owner] >= TN_PYTHON_OWNED_BY_INTERPRETER) {
            limit = limit == NULL ? frame : limit;
        } else if (count < capacity && code != NULL &&
                   read_pointer(code, TN_PYTHON_OBJECT_TYPE) == python.code_type &&
                   read_int(code, layout->code_first_line) != 0) {
            const char *first = code + layout->code_instructions;
            frames[count++] = (tn_python_frame){
                code, (read_pointer(frame, layout->frame_instruction) - first) / INSTRUCTION_BYTES};
        }
        if (count == capacity && limit != NULL) {
            break;
        }
        frame = read_pointer(frame, layout->frame_previous);
    }
    *out_limit = count == 0 ? NULL : limit;
    return count;
}

typedef struct string {
    const uint8_t *data;
    size_t length;
    size_t width_bytes;
} string;

static string read_string(const char *code, size_t offset) {
    const tn_python_layout *layout = python.layout;
    const char *object = read_pointer(code, offset);
    unsigned state = (uint8_t)object[TN_PYTHON_STR_STATE];
    bool is_compact = (state & 0x20) != 0;
    bool is_ascii = (state & 0x40) != 0;
    /* An instance of a subclass of str has a pointer where the characters would be. */
    const char *data = !is_compact ? read_pointer(object, layout->compact_data)
                       : is_ascii  ? object + layout->ascii_data
                                   : object + layout->compact_data;
    return (string){(const uint8_t *)data,
                    data == NULL ? 0 : read_size(object, TN_PYTHON_OBJECT_LENGTH), state >> 2 & 7};
}

/* A code object's address may be used again, so its names and lines are hashed too. */
uint64_t tn_python_identify(const tn_python_frame *frame) {
    const tn_python_layout *layout = python.layout;
    string file = read_string(frame->code, TN_PYTHON_CODE_FILE);
    string name = read_string(frame->code, TN_PYTHON_CODE_QUALIFIED_NAME);
    const char *table = read_pointer(frame->code, TN_PYTHON_CODE_LINE_TABLE);
    size_t table_bytes = read_size(table, TN_PYTHON_OBJECT_LENGTH);
    uint64_t hash =
        tn_hash_add(tn_hash_add(0, (uintptr_t)frame->code), (uint64_t)frame->instruction);
    hash = tn_hash_add(hash, table_bytes << 32 |
                                 (uint32_t)read_int(frame->code, layout->code_first_line));
    hash =
        tn_hash_bytes(hash, table + TN_PYTHON_BYTES_DATA, tn_min(table_bytes, HASHED_TABLE_BYTES));
    hash = tn_hash_bytes(hash, file.data, file.length * file.width_bytes);
    return tn_hash_bytes(hash, name.data, name.length * name.width_bytes);
}

static uint32_t character_at(string text, size_t index) {
    const void *at = text.data + index * text.width_bytes;
    return text.width_bytes == 4   ? *(const uint32_t *)at
           : text.width_bytes == 2 ? *(const uint16_t *)at
                                   : *(const uint8_t *)at;
}

static void encode(string text, char *bytes, size_t capacity) {
    size_t used = 0;
    for (size_t i = 0; i < text.length && used + 4 < capacity; i++) {
        uint32_t character = character_at(text, i);
        /* Python keeps each byte of a path that is not UTF-8 as one of these surrogates. */
        if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
            bytes[used++] = (char)(character == 0 ? '?' : character & 0xff);
            continue;
        }
        int follower_count = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
        bytes[used++] = (char)(0xff80U >> follower_count | character >> (6 * follower_count));
        while (follower_count-- > 0) {
            bytes[used++] = (char)(0x80 | (character >> (6 * follower_count) & 0x3f));
        }
    }
    bytes[used] = '\0';
}

/* Six bits a byte, lowest first; the lowest bit of all is the sign. */
static int64_t read_line_step(const uint8_t *at, const uint8_t *end) {
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 36; at++, shift += 6) {
        value |= (uint64_t)(*at & 0x3f) << shift;
        if ((*at & 0x40) == 0) {
            break;
        }
    }
    return (value & 1) != 0 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Each entry of co_linetable starts with the only byte whose top bit is set. That holds the entry's
 * form, and the number of instructions that it covers, less one. */
static uint32_t find_line(const tn_python_frame *frame) {
    enum {
        ONE_LINE = 10, /* This and the next two step by 0, 1 and 2 lines. */
        NO_COLUMNS = 13,
        LONG_FORM = 14
    };
    const tn_python_layout *layout = python.layout;
    const char *table = read_pointer(frame->code, TN_PYTHON_CODE_LINE_TABLE);
    const uint8_t *at = (const uint8_t *)table + TN_PYTHON_BYTES_DATA;
    const uint8_t *end = at + read_size(table, TN_PYTHON_OBJECT_LENGTH);
    int64_t line = read_int(frame->code, layout->code_first_line);
    for (ptrdiff_t covered = 0; at < end && covered <= frame->instruction; at++) {
        if ((*at & 0x80) == 0) {
            continue;
        }
        int form = *at >> 3 & 0xf;
        if (form == NO_COLUMNS || form == LONG_FORM) {
            line += read_line_step(at + 1, end);
        } else if (form >= ONE_LINE && form < NO_COLUMNS) {
            line += form - ONE_LINE;
        }
        covered += (*at & 7) + 1;
    }
    return line < 0 ? 0 : (uint32_t)line;
}

void tn_python_describe(const tn_python_frame *frame, tn_python_place *out_place) {
    encode(read_string(frame->code, TN_PYTHON_CODE_FILE), out_place->file, sizeof out_place->file);
    encode(read_string(frame->code, TN_PYTHON_CODE_QUALIFIED_NAME), out_place->function,
           sizeof out_place->function);
    out_place->line = find_line(frame);
}

bool tn_python_text_add(tn_python_text *text, const char *file, long line, const char *function) {
    size_t cut_bytes =
        text->most_file_bytes == 0 ? 0 : tn_excess(strlen(file), text->most_file_bytes);
    size_t room_bytes = text->capacity - text->size_bytes;
    int length = snprintf(text->bytes + text->size_bytes, room_bytes, "%s%s%c%ld%c%s",
                          cut_bytes == 0 ? "" : "...", file + cut_bytes, 0, line, 0, function);
    bool fits = length >= 0 && (size_t)length < room_bytes;
    text->size_bytes += fits ? (size_t)length + 1 : 0;
    return fits;
}

void tn_python_text_add_frames(tn_python_text *text, const tn_python_frame *frames, size_t count) {
    bool fits = true;
    for (size_t i = 0; i < count && fits; i++) {
        tn_python_place place;
        tn_python_describe(&frames[i], &place);
        fits = tn_python_text_add(text, place.file, place.line, place.function);
    }
}
