#include "agent/events/frames.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/process/next.h"
#include "base/arithmetic.h"
#include "base/stacks/stack.h"
#include "base/stacks/unwind.h"

enum {
    MOST_BUILD_ID_BYTES = 64
};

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

/* Says whether the frame has yet to be described. One that the map has no memory for is described
 * each time, in a slot of its own. */
static bool claim_slot(tn_frame_table *table, tn_key frame, uint16_t *out_slot) {
    uint16_t *known = tn_map_find(&table->slots, frame);
    if (known != NULL) {
        *out_slot = *known;
        return false;
    }
    *out_slot = table->used_count++;
    known = tn_map_reach(&table->slots, frame);
    if (known != NULL) {
        *known = *out_slot;
    }
    return true;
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

static void describe_native(tn_frame_table *table, tn_sender *sender, uintptr_t address,
                            uint16_t slot) {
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
    tn_sender_send(sender,
                   (tn_message){.kind = TN_MESSAGE_NATIVE_FRAME,
                                .payload_bytes = (uint16_t)(at - table->payload),
                                .id = slot,
                                .value = address - module.bias},
                   table->payload);
}

static void describe_python(tn_frame_table *table, tn_sender *sender, const tn_python_frame *frame,
                            uint16_t slot) {
    tn_python_describe(frame, &table->place);
    char *end = stpcpy(stpcpy(table->payload, table->place.file) + 1, table->place.function);
    tn_sender_send(sender,
                   (tn_message){.kind = TN_MESSAGE_PYTHON_FRAME,
                                .payload_bytes = (uint16_t)(end - table->payload),
                                .id = slot,
                                .value = table->place.line},
                   table->payload);
}

void tn_frames_forget(tn_frame_table *table) {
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
    uint16_t *slot = table->stack;
    for (size_t i = 0; i < captured->native_count; i++) {
        uintptr_t address = captured->native[i];
        if (tn_next_is_own_code(address)) {
            continue;
        }
        if (claim_slot(table, (tn_key){address, 0}, slot)) {
            describe_native(table, sender, address, *slot);
        }
        slot++;
    }
    for (size_t i = 0; i < captured->python_count; i++, slot++) {
        if (claim_slot(table, (tn_key){tn_python_identify(&captured->python[i]), 1}, slot)) {
            describe_python(table, sender, &captured->python[i], *slot);
        }
    }
    return (size_t)(slot - table->stack);
}
