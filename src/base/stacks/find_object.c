/* The wheel is built against an old glibc and mostly runs on a new one. There it must use the real
 * function, and so must libgcc's unwinder: the other way takes a lock of the loader's, which a
 * forked child may find held for ever. */
#include "base/stacks/find_object.h"

#if !__GLIBC_PREREQ(2, 35)

#include <stdbool.h>
#include <stddef.h>

typedef int (*finder)(void *address, struct dl_find_object *out_found);

typedef struct search {
    uintptr_t address;
    struct dl_find_object *found;
} search;

static _Atomic finder real_finder;

__attribute__((constructor(101))) static void look_up_real_finder(void) {
    real_finder = (finder)dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35");
    (void)dlerror();
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    search *wanted = argument;
    struct dl_find_object found = {.dlfo_link_map = _r_debug.r_map};
    bool holds_address = false;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_EH_FRAME) {
            found.dlfo_eh_frame = (void *)start;
        } else if (header->p_type == PT_LOAD) {
            found.dlfo_map_start = found.dlfo_map_end ? found.dlfo_map_start : (void *)start;
            found.dlfo_map_end = (void *)(start + header->p_memsz);
            holds_address |= wanted->address - start < header->p_memsz;
        }
    }
    for (; holds_address && found.dlfo_link_map;
         found.dlfo_link_map = found.dlfo_link_map->l_next) {
        if (found.dlfo_link_map->l_name == info->dlpi_name) {
            *wanted->found = found;
            return 1;
        }
    }
    return 0;
}

__attribute__((used, weak)) int _dl_find_object(void *address, struct dl_find_object *out_found) {
    finder real = real_finder;
    if (real != NULL) {
        return real(address, out_found);
    }
    return dl_iterate_phdr(visit_module, &(search){(uintptr_t)address, out_found}) != 0 ? 0 : -1;
}

#endif
