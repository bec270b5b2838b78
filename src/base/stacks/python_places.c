/* What a Python frame's code object says of it: the file, the function and the line. */
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/stacks/python.h"
#include "base/stacks/python_layout.h"

enum {
    HASHED_TABLE_BYTES = 64
};

typedef struct string {
    const char *data;
    size_t length;
    size_t width_bytes;
} string;

static const char *read_field(tn_peeker *peeker, const char *object, size_t offset) {
    return tn_peek_pointer(peeker, object, tn_python_get_layout()->object_extra + offset);
}

static string read_string(tn_peeker *peeker, const char *code, size_t offset) {
    const tn_python_layout *layout = tn_python_get_layout();
    const char *object = read_field(peeker, code, offset);
    uintptr_t state =
        (uintptr_t)read_field(peeker, object, TN_PYTHON_STR_STATE) >> layout->str_kind_bit;
    bool is_compact = (state & 0x08) != 0;
    bool is_ascii = (state & 0x10) != 0;
    /* An instance of a subclass of str has a pointer where the characters would be. */
    const char *data = !is_compact ? tn_peek_pointer(peeker, object, layout->compact_data)
                       : is_ascii  ? object + layout->ascii_data
                                   : object + layout->compact_data;
    size_t length = (size_t)read_field(peeker, object, TN_PYTHON_OBJECT_LENGTH);
    return (string){data, data == NULL ? 0 : length, tn_min(state & 7, sizeof(uint32_t))};
}

static string read_line_table(tn_peeker *peeker, const char *code) {
    uintptr_t table = (uintptr_t)read_field(peeker, code, TN_PYTHON_CODE_LINE_TABLE);
    return (string){
        (const char *)(table + tn_python_get_layout()->object_extra + TN_PYTHON_BYTES_DATA),
        (size_t)read_field(peeker, (const char *)table, TN_PYTHON_OBJECT_LENGTH), 1};
}

static uint32_t read_first_line(tn_peeker *peeker, const char *code) {
    return tn_peek_number(peeker, code, tn_python_get_layout()->code_first_line, 4);
}

/* A code object's address may be used again, so its names and lines are hashed too. */
uint64_t tn_python_identify(const tn_python_frame *frame) {
    string file = read_string(NULL, frame->code, TN_PYTHON_CODE_FILE);
    string name = read_string(NULL, frame->code, TN_PYTHON_CODE_QUALIFIED_NAME);
    string table = read_line_table(NULL, frame->code);
    uint64_t hash =
        tn_hash_add(tn_hash_add(0, (uintptr_t)frame->code), (uint64_t)frame->instruction);
    hash = tn_hash_add(hash, table.length << 32 | read_first_line(NULL, frame->code));
    hash = tn_hash_bytes(hash, table.data, tn_min(table.length, HASHED_TABLE_BYTES));
    hash = tn_hash_bytes(hash, file.data, file.length * file.width_bytes);
    return tn_hash_bytes(hash, name.data, name.length * name.width_bytes);
}

static void encode(tn_peeker *peeker, string text, char *bytes, size_t capacity) {
    size_t used = 0;
    for (size_t i = 0; i < text.length && used + 4 < capacity; i++) {
        uint32_t character =
            tn_peek_number(peeker, text.data, i * text.width_bytes, text.width_bytes);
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
static int64_t read_line_step(tn_peeker *peeker, string table, size_t at) {
    uint64_t value = 0;
    for (unsigned shift = 0; at < table.length && shift < 36; at++, shift += 6) {
        uint32_t byte = tn_peek_number(peeker, table.data, at, 1);
        value |= (uint64_t)(byte & 0x3f) << shift;
        if ((byte & 0x40) == 0) {
            break;
        }
    }
    return (value & 1) != 0 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Each entry of co_linetable starts with the only byte whose top bit is set. That holds the entry's
 * form, and the number of instructions that it covers, less one. */
static uint32_t find_line(tn_peeker *peeker, const tn_python_frame *frame) {
    enum {
        ONE_LINE = 10, /* This and the next two step by 0, 1 and 2 lines. */
        NO_COLUMNS = 13,
        LONG_FORM = 14,
        MOST_ENTRY_BYTES = 32
    };
    string table = read_line_table(peeker, frame->code);
    int64_t line = (int32_t)read_first_line(peeker, frame->code);
    ptrdiff_t covered = 0;
    for (size_t at = 0, entry = 0;
         at < table.length && at - entry < MOST_ENTRY_BYTES && covered <= frame->instruction;
         at++) {
        uint32_t byte = tn_peek_number(peeker, table.data, at, 1);
        if ((byte & 0x80) == 0) {
            continue;
        }
        int form = (int)(byte >> 3 & 0xf);
        if (form == NO_COLUMNS || form == LONG_FORM) {
            line += read_line_step(peeker, table, at + 1);
        } else if (form >= ONE_LINE && form < NO_COLUMNS) {
            line += form - ONE_LINE;
        }
        covered += (byte & 7) + 1;
        entry = at;
    }
    return line < 0 ? 0 : (uint32_t)line;
}

static void describe(tn_peeker *peeker, const tn_python_frame *frame, tn_python_place *out_place) {
    encode(peeker, read_string(peeker, frame->code, TN_PYTHON_CODE_FILE), out_place->file,
           sizeof out_place->file);
    encode(peeker, read_string(peeker, frame->code, TN_PYTHON_CODE_QUALIFIED_NAME),
           out_place->function, sizeof out_place->function);
    out_place->line = find_line(peeker, frame);
}

void tn_python_describe(const tn_python_frame *frame, tn_python_place *out_place) {
    describe(NULL, frame, out_place);
}

bool tn_python_peek_at_place(tn_peeker *peeker, const tn_python_frame *frame,
                             tn_python_place *out_place) {
    if (read_field(peeker, frame->code, TN_PYTHON_OBJECT_TYPE) != tn_python_get_code_type() ||
        read_first_line(peeker, frame->code) == 0 || frame->instruction < -1 ||
        frame->instruction > (ptrdiff_t)read_field(peeker, frame->code, TN_PYTHON_OBJECT_LENGTH)) {
        return false;
    }
    describe(peeker, frame, out_place);
    return !peeker->has_failed;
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
