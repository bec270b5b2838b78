#include "base/stacks/stack.h"

#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "base/arithmetic.h"
#include "base/stacks/find_object.h"
#include "base/stacks/unwind.h"

typedef struct walk {
    uintptr_t *addresses;
    size_t capacity;
    size_t count;
    uintptr_t limit;
    bool has_left_capture;
} walk;

static _Atomic bool uses_cache;

void tn_stack_use_cache(void) {
    uses_cache = true;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument) {
    walk *state = argument;
    if (!state->has_left_capture) {
        state->has_left_capture = true;
        return _URC_NO_REASON;
    }
    /* This is the lowest address of the frame, so the previous frame was the one with the limit. */
    if (_Unwind_GetCFA(context) > state->limit) {
        state->count -= state->count > 0;
        return _URC_END_OF_STACK;
    }
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (address == 0 || state->count == state->capacity) {
        return _URC_END_OF_STACK;
    }
    state->addresses[state->count++] = address + (was_interrupted != 0);
    return _URC_NO_REASON;
}

__attribute__((noinline)) size_t tn_stack_capture(uintptr_t *addresses, size_t capacity,
                                                  const void *limit) {
    walk state = {.addresses = addresses, .capacity = capacity, .limit = (uintptr_t)limit};
    if (uses_cache && tn_unwind_quickly(addresses, capacity, limit, &state.count)) {
        return state.count;
    }
    /* A limit below us is on another stack, as when a coroutine or a signal handler runs. */
    if (state.limit < (uintptr_t)__builtin_frame_address(0)) {
        state.limit = UINTPTR_MAX;
    }
    _Unwind_Backtrace(visit_frame, &state);
    return state.count;
}

static void find_build_id(const ElfW(Phdr) * headers, size_t count, tn_module *module) {
    for (const ElfW(Phdr) *header = headers; header < headers + count; header++) {
        const uint8_t *notes = (const uint8_t *)(module->bias + header->p_vaddr);
        uint64_t step = tn_max(header->p_align, 4);
        ElfW(Nhdr) note;
        for (uint64_t at = 0; header->p_type == PT_NOTE && at + sizeof note < header->p_memsz;) {
            memcpy(&note, notes + at, sizeof note);
            uint64_t contents = tn_round_up(at + sizeof note + note.n_namesz, step);
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
                contents + note.n_descsz <= header->p_memsz &&
                memcmp(notes + at + sizeof note, "GNU", sizeof "GNU") == 0) {
                module->build_id = notes + contents;
                module->build_id_bytes = note.n_descsz;
                return;
            }
            at = tn_round_up(contents + note.n_descsz, step);
        }
    }
}

/* This takes none of the loader's locks, which a forked child may find held. */
bool tn_stack_find_module(uintptr_t address, tn_module *out_module) {
    const uint64_t first_page_bytes = 4096;
    struct dl_find_object found;
    *out_module = (tn_module){.path = ""};
    if (_dl_find_object((void *)address, &found) != 0) {
        return false;
    }
    out_module->path = found.dlfo_link_map->l_name;
    out_module->bias = found.dlfo_link_map->l_addr;
    const ElfW(Ehdr) *file = found.dlfo_map_start;
    if (out_module->path[0] == '\0') {
        /* A program with gaps between its segments is found one segment at a time. */
        find_build_id((const ElfW(Phdr) *)getauxval(AT_PHDR), getauxval(AT_PHNUM), out_module);
    } else if (memcmp(file->e_ident, ELFMAG, SELFMAG) == 0 &&
               file->e_phoff + file->e_phnum * sizeof(ElfW(Phdr)) <= first_page_bytes) {
        find_build_id((const void *)((const char *)file + file->e_phoff), file->e_phnum,
                      out_module);
    }
    return true;
}
