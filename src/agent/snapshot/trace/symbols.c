/* Names in native code: C++ classes from their type information, and variables from symbol tables.
 * A demangler would call malloc, and only the plain parts of a name are wanted. */
#include <elf.h>
#include <stdlib.h>

#include "agent/snapshot/process/maps.h"
#include "agent/snapshot/trace/trace.h"
#include "base/arithmetic.h"

enum {
    TEXT_PIECE_BYTES = 64 * 1024
};

static tn_map classes = TN_PAGE_MAP_OF(const char *); /* By table of virtual functions. */
static tn_map texts = TN_PAGE_MAP_OF(const char *);

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/* Joins the names, each a length and its letters, that `mangled` starts with. */
static void join_names(const char *mangled, char *out_text, size_t capacity) {
    size_t used = 0;
    out_text[0] = '\0';
    for (char *name; is_digit(*(mangled += *mangled == 'L'));) {
        size_t length = strtoul(mangled, &name, 10);
        if (strnlen(name, length) < length || used + length + sizeof "::" > capacity) {
            return;
        }
        if (strncmp(name, "_GLOBAL__N", strlen("_GLOBAL__N")) != 0) {
            used += (size_t)sprintf(out_text + used, "%s%.*s", used == 0 ? "" : "::", (int)length,
                                    name);
        }
        mangled = name + length;
    }
}

/* The block of a std::shared_ptr goes by the class that it holds. */
static const char *skip_to_class(const char *mangled) {
    mangled += *mangled == '*';
    if (strncmp(mangled, "St", 2) == 0 && strstr(mangled, "_Sp_counted") != NULL) {
        const char *argument = strchr(mangled, 'I');
        mangled = argument == NULL ? "" : argument + 1 + (argument[1] == 'P');
    }
    return mangled + (*mangled == 'N');
}

static const char *keep_text(const char *text) {
    static char *next;
    static size_t left_bytes;
    size_t size_bytes = strlen(text) + 1;
    const char **kept = tn_copy_reach(&texts, (tn_key){tn_hash_bytes(0, text, size_bytes), 0});
    if (*kept == NULL) {
        if (left_bytes < size_bytes) {
            next = tn_copy_allocate(left_bytes = TEXT_PIECE_BYTES);
        }
        *kept = memcpy(next, text, size_bytes);
        next += size_bytes;
        left_bytes -= size_bytes;
    }
    return *kept;
}

/* Names come only from files that cannot be written, so none is the program's data. */
static bool is_constant(uintptr_t address) {
    const tn_region *region = tn_maps_find(address);
    return region != NULL && region->may_read && !region->is_writable &&
           tn_maps_find_data(address) != NULL;
}

static bool is_word_of_file(uintptr_t address) {
    return tn_maps_may_read(address) && tn_maps_find_data(address) != NULL;
}

static const char *read_class(uintptr_t table) {
    if (!is_word_of_file(table - 2 * sizeof table) || !is_word_of_file(table) ||
        tn_word_at(table - 2 * sizeof table) != 0) {
        return NULL;
    }
    uintptr_t information = tn_word_at(table - sizeof table);
    if (!is_word_of_file(information + sizeof table) ||
        !is_constant(tn_word_at(information + sizeof table))) {
        return NULL;
    }
    char name[TN_STEP_TYPE_BYTES];
    join_names(skip_to_class(tn_at(tn_word_at(information + sizeof table))), name, sizeof name);
    return name[0] == '\0' ? NULL : keep_text(name);
}

const char *tn_symbols_find_class(uintptr_t block) {
    uintptr_t table = tn_word_at(block);
    const char *const *known = tn_map_find(&classes, (tn_key){table, 0});
    if (known != NULL || tn_maps_find_data(table) == NULL) {
        return known == NULL ? NULL : *known;
    }
    const char *name = read_class(table);
    return *(const char **)tn_copy_reach(&classes, (tn_key){table, 0}) = name;
}

static const char *found_symbol;

static void find_symbol(uintptr_t address) {
    static tn_map files = TN_PAGE_MAP_OF(const char *);
    const tn_segment_of_data *segment = tn_maps_find_data(address);
    const char **place = tn_copy_reach(&files, (tn_key){segment->image_start, 0});
    size_t size_bytes = 0;
    const char *file = *place =
        *place != NULL ? *place : tn_copy_map_file(tn_maps_find_path(address), &size_bytes);
    if (file == NULL || memcmp(file, ELFMAG, SELFMAG) != 0) {
        return;
    }
    const Elf64_Ehdr *head = (const void *)file;
    const Elf64_Shdr *sections = (const void *)(file + head->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + head->e_shnum; table++) {
        const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
        bool has_symbols = table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM;
        for (size_t i = 0; has_symbols && i < table->sh_size / sizeof *symbols; i++) {
            if (address - segment->bias - symbols[i].st_value < symbols[i].st_size &&
                ELF64_ST_TYPE(symbols[i].st_info) == STT_OBJECT) {
                found_symbol = file + sections[table->sh_link].sh_offset + symbols[i].st_name;
                return;
            }
        }
    }
}

void tn_symbols_name_static(uintptr_t address, char *out_text, size_t capacity) {
    char name[TN_STEP_TYPE_BYTES];
    found_symbol = "";
    (void)tn_copy_attempt(find_symbol, address);
    if (strncmp(found_symbol, "_Z", 2) == 0) {
        join_names(found_symbol + 2 + strspn(found_symbol + 2, "ZN"), name, sizeof name);
    } else {
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(found_symbol, "."), found_symbol);
    }
    (void)snprintf(out_text, capacity, "%s%s%s", name, name[0] == '\0' ? "" : " in ",
                   basename(tn_maps_find_path(address)));
}
