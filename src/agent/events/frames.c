#include "agent/events/frames.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/events/cells.h"
#include "agent/process/next.h"
#include "base/arithmetic.h"
#include "base/stacks/stack.h"
#include "base/stacks/unwind.h"
#include "formats/recording/inferred.h"

enum {
    MOST_BUILD_ID_BYTES = 64,
    SLOT_BITS = 16,
    LEFT_OUT = UINT16_MAX /* In place of a slot. */
};

_Static_assert(TN_WAITER_MOST_FRAMES < TN_RECORDING_MOST_FRAMES / 2, "the mark needs a place too");

typedef enum key_space {
    NATIVE,
    PYTHON,
    WAITING,
    MARK,
} key_space;

TN_INTERPOSE int dlclose(void *library) {
    static void *_Atomic next_dlclose;
    tn_unwind_begin_unload();
    int result = TN_CALL_NEXT(next_dlclose, dlclose, library);
    tn_unwind_end_unload();
    return result;
}

void tn_frames_capture(tn_captured *out_captured) {
    const void *limit = NULL;
    out_captured->python_count =
        tn_python_capture(out_captured->python, TN_COUNT_OF(out_captured->python), &limit);
    out_captured->native_count =
        tn_stack_capture(out_captured->native, TN_COUNT_OF(out_captured->native), limit);
}

/* Sends the frame that `table->payload` describes, up to `end`, and returns its slot. One that the
 * map has no memory for is described each time, in a slot of its own. */
static uint16_t define(tn_frame_table *table, tn_sender *sender, tn_key key, uint64_t value,
                       const char *end) {
    tn_frame frame = {.is_python = key.space == PYTHON || key.space == WAITING,
                      .file = table->payload};
    uint16_t slot = tn_frame_is_tenures(&frame) ? LEFT_OUT : table->used_count++;
    uint16_t *known = tn_map_reach(&table->slots, key);
    if (known != NULL) {
        *known = slot;
    }
    if (slot != LEFT_OUT) {
        tn_message message = {.kind = frame.is_python ? TN_MESSAGE_PYTHON_FRAME
                                                      : TN_MESSAGE_NATIVE_FRAME,
                              .payload_bytes = (uint16_t)(end - table->payload),
                              .id = slot,
                              .value = value};
        tn_sender_send(sender, message, table->payload);
    }
    return slot;
}

/* Returns the end of the string. The report may be made in another folder. */
static char *put_absolute_path(char *at, const char *path) {
    const size_t capacity = TN_RECORDING_MOST_TEXT_BYTES - 1;
    size_t length = 0;
    if (path[0] == '\0') {
        ssize_t count = readlink("/proc/self/exe", at, capacity);
        length = count < 0 ? 0 : (size_t)count;
    } else if (path[0] != '/' && strchr(path, '/') != NULL &&
               syscall(SYS_getcwd, at, capacity) > 0) {
        length = strlen(at);
        at[length++] = '/';
    }
    size_t added = strnlen(path, capacity - length);
    memcpy(at + length, path, added);
    at[length + added] = '\0';
    return at + length + added;
}

static uint16_t find_native(tn_frame_table *table, tn_sender *sender, uintptr_t address) {
    tn_key key = {address, NATIVE};
    const uint16_t *known = tn_map_find(&table->slots, key);
    if (known != NULL || tn_next_is_own_code(address)) {
        return known != NULL ? *known : LEFT_OUT;
    }
    tn_module module;
    char *at = table->payload;
    if (tn_stack_find_module(address - 1, &module)) {
        at = put_absolute_path(at, module.path);
    }
    *at++ = '\0';
    for (size_t i = 0; i < tn_min(module.build_id_bytes, MOST_BUILD_ID_BYTES); i++) {
        *at++ = "0123456789abcdef"[module.build_id[i] >> 4];
        *at++ = "0123456789abcdef"[module.build_id[i] & 0xf];
    }
    if (strstr(module.path, "/libpython") != NULL) {
        table->python_library = module.path;
    }
    return define(table, sender, key, address - module.bias, at);
}

static char *put_place(tn_frame_table *table) {
    tn_cells_rename(&table->place);
    return stpcpy(stpcpy(table->payload, table->place.file) + 1, table->place.function);
}

static uint16_t find_python(tn_frame_table *table, tn_sender *sender,
                            const tn_python_frame *frame) {
    tn_key key = {tn_python_identify(frame), PYTHON};
    const uint16_t *known = tn_map_find(&table->slots, key);
    if (known != NULL) {
        return *known;
    }
    tn_python_describe(frame, &table->place);
    return define(table, sender, key, table->place.line, put_place(table));
}

/* If any code was freed meanwhile, the text may be something else of the program's. */
static uint16_t find_waiting(tn_frame_table *table, tn_sender *sender,
                             const tn_python_frame *frame) {
    if (!tn_python_peek_at_place(&table->search.peeker, frame, &table->place) ||
        tn_python_count_freed_code() != table->freed_code_count) {
        return LEFT_OUT;
    }
    const char *end = put_place(table);
    tn_key key = {tn_hash_bytes(table->place.line, table->payload, (size_t)(end - table->payload)),
                  WAITING};
    const uint16_t *known = tn_map_find(&table->slots, key);
    return known != NULL ? *known : define(table, sender, key, table->place.line, end);
}

static uint16_t find_mark(tn_frame_table *table, tn_sender *sender) {
    tn_key key = {0, MARK};
    const uint16_t *known = tn_map_find(&table->slots, key);
    return known != NULL
               ? *known
               : define(table, sender, key, 0, stpcpy(table->payload, TN_INFERENCE_MODULE) + 1);
}

/* An entry is an address and then a slot. An address too long for that never matches. */
static uint64_t *find_recent(uint64_t *entries, uintptr_t address) {
    return &entries[(address ^ address >> 12) % TN_RECENT_FRAME_COUNT];
}

static uint16_t *add_recent(uint16_t *end, uint64_t entry) {
    *end = (uint16_t)entry;
    return end + (*end != LEFT_OUT);
}

/* What was read from another thread may be wrong, so it is kept apart, under an odd address. */
static uint16_t *add_python(tn_frame_table *table, tn_sender *sender, const tn_python_frame *frames,
                            size_t count, uint16_t *end) {
    bool is_waiting = frames == table->search.frames;
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = tn_python_locate(&frames[i]) + is_waiting;
        uint64_t *entry = find_recent(table->recent_python, address);
        if (*entry >> SLOT_BITS != address) {
            *entry = address << SLOT_BITS |
                     (is_waiting ? find_waiting : find_python)(table, sender, &frames[i]);
        }
        end = add_recent(end, *entry);
    }
    return end;
}

static uint16_t *add_waiter(tn_frame_table *table, tn_sender *sender, const tn_captured *captured,
                            uint16_t *mark) {
    size_t count = tn_waiter_capture(&table->search, captured->native, captured->native_count);
    uint16_t *end = add_python(table, sender, table->search.frames, count, mark + 1);
    if (count > 0 && table->search.peeker.has_failed) {
        memset(table->recent_python, 0, sizeof table->recent_python);
        return mark;
    }
    if (end == mark + 1 || tn_python_count_freed_code() != table->freed_code_count) {
        return mark;
    }
    *mark = find_mark(table, sender);
    return end;
}

void tn_frames_forget(tn_frame_table *table) {
    /* Most forked children never have a frame, and need not touch these pages. */
    if (table->slots.count > 0 || table->used_count > 0) {
        memset(table->recent_native, 0, sizeof table->recent_native);
        memset(table->recent_python, 0, sizeof table->recent_python);
    }
    table->used_count = 0;
    tn_map_clear(&table->slots);
    table->slots = (tn_map)TN_PAGE_MAP_OF(uint16_t);
}

size_t tn_frames_send(tn_frame_table *table, tn_sender *sender, const tn_captured *captured) {
    uint32_t unload_count = tn_unwind_count_unloads();
    if (table->used_count > TN_FRAME_SLOTS - TN_RECORDING_MOST_FRAMES ||
        table->unload_count != unload_count) {
        table->unload_count = unload_count;
        tn_frames_forget(table);
    }
    uint64_t freed_code_count = tn_python_count_freed_code();
    if (table->freed_code_count != freed_code_count) {
        table->freed_code_count = freed_code_count;
        memset(table->recent_python, 0, sizeof table->recent_python);
    }
    uint16_t *end = table->stack;
    for (size_t i = 0; i < captured->native_count; i++) {
        uintptr_t address = captured->native[i];
        uint64_t *entry = find_recent(table->recent_native, address);
        if (*entry >> SLOT_BITS != address) {
            *entry = address << SLOT_BITS | find_native(table, sender, address);
        }
        end = add_recent(end, *entry);
    }
    end = captured->python_count > 0
              ? add_python(table, sender, captured->python, captured->python_count, end)
              : add_waiter(table, sender, captured, end);
    return (size_t)(end - table->stack);
}
