/* The modules of stack.h. */
#include <string.h>
#include <sys/auxv.h>

#include "base/arithmetic.h"
#include "base/stacks/find_object.h"
#include "base/stacks/stack.h"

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
