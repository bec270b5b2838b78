#include "tools/report/analysis/names/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/containers/map.h"
#include "base/containers/vector.h"

typedef struct function_symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
} function_symbol;

typedef struct module {
    bool was_tried;
    Dwfl *session;
    Dwfl_Module *handle; /* NULL if the file is not the one that was recorded. */
    /* By address. libdwfl's own look-up is linear, and PyTorch has half a million symbols. */
    TN_VECTOR(function_symbol) functions;
} module;

typedef char *(*demangler)(const char *name, char *buffer, size_t *length, int *status);

struct tn_symbols {
    tn_map modules; /* By the addresses of the path and the build id, which the reader interns. */
    TN_VECTOR(char *) texts;
    demangler demangle;
    char warning[TN_MESSAGE_BYTES];
};

tn_status tn_symbols_create(tn_symbols **out_symbols) {
    tn_symbols *symbols = calloc(1, sizeof *symbols);
    *out_symbols = symbols;
    TN_REQUIRE_MEMORY(symbols, "no host memory for symbols");
    symbols->modules = TN_MAP_OF(module);
    /* Otherwise libdwfl may download gigabytes of debug information without a word. */
    (void)unsetenv("DEBUGINFOD_URLS");
    /* A machine that runs C++ programs has this library; one that lacks it needs no demangler. */
    void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    void *entry = runtime == NULL ? NULL : dlsym(runtime, "__cxa_demangle");
    memcpy(&symbols->demangle, &entry, sizeof entry);
    return TN_OK;
}

void tn_symbols_destroy(tn_symbols *symbols) {
    if (symbols == NULL) {
        return;
    }
    size_t cursor = 0;
    for (module *each; (each = tn_map_next(&symbols->modules, &cursor)) != NULL;) {
        dwfl_end(each->session);
        free(each->functions.items);
    }
    tn_map_clear(&symbols->modules);
    for (uint32_t i = 0; i < symbols->texts.count; i++) {
        free(symbols->texts.items[i]);
    }
    free(symbols->texts.items);
    free(symbols);
}

const char *tn_symbols_get_warning(const tn_symbols *symbols) {
    return symbols->warning[0] == '\0' ? NULL : symbols->warning;
}

static bool has_build_id(Dwfl_Module *handle, const char *wanted) {
    const unsigned char *bits = NULL;
    GElf_Addr address = 0;
    int size_bytes = dwfl_module_build_id(handle, &bits, &address);
    /* The recorder may keep only the start of a long one. */
    for (size_t i = 0; wanted[2 * i] != '\0'; i++) {
        char digits[3];
        if ((int)i >= size_bytes || snprintf(digits, sizeof digits, "%02x", bits[i]) != 2 ||
            strncmp(digits, wanted + 2 * i, 2) != 0) {
            return false;
        }
    }
    return true;
}

static int compare_starts(const void *left, const void *right) {
    return tn_order(((const function_symbol *)left)->start,
                    ((const function_symbol *)right)->start);
}

static tn_status list_functions(module *file) {
    int count = dwfl_module_getsymtab(file->handle);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name =
            dwfl_module_getsym_info(file->handle, i, &symbol, &start, NULL, NULL, NULL);
        if (name != NULL && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
            TN_TRY(tn_vector_push(&file->functions,
                                  (function_symbol){start, start + symbol.st_size, name}));
        }
    }
    tn_vector_sort(&file->functions, compare_starts);
    return TN_OK;
}

static tn_status open_module(tn_symbols *symbols, module *file, const char *path,
                             const char *build_id) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const char *problem = "is not on this machine";
    struct stat about;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
        (file->session = dwfl_begin(&callbacks)) != NULL) {
        Dwfl_Module *handle = dwfl_report_elf(file->session, path, path, -1, 0, true);
        (void)dwfl_report_end(file->session, NULL, NULL);
        if (handle != NULL && has_build_id(handle, build_id)) {
            file->handle = handle;
            return list_functions(file);
        }
        problem = handle == NULL ? "cannot be read" : "has changed since the recording";
    }
    if (path[0] == '/' && symbols->warning[0] == '\0') {
        (void)snprintf(symbols->warning, sizeof symbols->warning,
                       "some native frames have no names: %.400s %s", path, problem);
    }
    return TN_OK;
}

static const char *function_at(const module *file, uint64_t address) {
    uint32_t low = 0;
    for (uint32_t high = file->functions.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (file->functions.items[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool is_inside = low > 0 && address < file->functions.items[low - 1].end;
    return is_inside ? file->functions.items[low - 1].name : "";
}

/* clang leaves out the table of address ranges that libdwfl goes by, so the units are searched. */
static bool find_unit(const module *file, uint64_t address, Dwarf_Die *out_unit,
                      Dwarf_Addr *out_bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(file->handle, address, out_bias);
    if (unit == NULL || dwarf_haspc(unit, address - *out_bias) != 1) {
        unit = dwfl_module_nextcu(file->handle, NULL, out_bias);
        while (unit != NULL && dwarf_haspc(unit, address - *out_bias) != 1) {
            unit = dwfl_module_nextcu(file->handle, unit, out_bias);
        }
    }
    if (unit != NULL) {
        *out_unit = *unit;
    }
    return unit != NULL;
}

static const char *text_or_empty(const char *text) {
    return text == NULL ? "" : text;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

static const char *name_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return text_or_empty(name != NULL ? name : dwarf_diename(function));
}

/* Moves `places[0]` outward once for each inlined call around the address. Returns the count. */
static uint32_t add_inlined(Dwarf_Die *unit, Dwarf_Addr address, tn_place *places) {
    Dwarf_Files *files = NULL;
    Dwarf_Die *scopes = NULL;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0 || dwarf_getscopes(unit, address, &scopes) < 1) {
        return 1;
    }
    /* Those scopes go on into the inlined function's definition; these go through its callers. */
    Dwarf_Die innermost = scopes[0];
    free(scopes);
    scopes = NULL;
    int scope_count = dwarf_getscopes_die(&innermost, &scopes);
    uint32_t last = 0;
    for (int i = 0; i < scope_count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine) {
            continue;
        }
        if (last + 1 < TN_MOST_INLINED) {
            places[last + 1] = places[last];
            places[last++].function = name_of(&scopes[i]);
        }
        Dwarf_Word file = number_of(&scopes[i], DW_AT_call_file);
        places[last].file = text_or_empty(dwarf_filesrc(files, file, NULL, NULL));
        places[last].line = (uint32_t)number_of(&scopes[i], DW_AT_call_line);
    }
    free(scopes);
    return last + 1;
}

/* Takes over `text`, unless it is NULL, and points `*field` to it. */
static tn_status adopt(tn_symbols *symbols, char *text, const char **field) {
    tn_status status = text == NULL ? TN_OK : tn_vector_extend(&symbols->texts);
    if (text == NULL || status != TN_OK) {
        free(text);
        return status;
    }
    *tn_vector_last(&symbols->texts) = text;
    *field = text;
    return TN_OK;
}

/* Demangles the function, and makes the file's path absolute. */
static tn_status normalize_place(tn_symbols *symbols, const char *folder, tn_place *place) {
    if (symbols->demangle != NULL && strncmp(place->function, "_Z", 2) == 0) {
        int outcome = 0;
        char *name = symbols->demangle(place->function, NULL, NULL, &outcome);
        TN_TRY(adopt(symbols, name, &place->function));
    }
    char *path = NULL;
    if (folder[0] != '/' || place->file[0] == '\0' || place->file[0] == '/' ||
        asprintf(&path, "%s/%s", folder, place->file) < 0) {
        return TN_OK;
    }
    return adopt(symbols, path, &place->file);
}

tn_status tn_symbols_resolve(tn_symbols *symbols, const char *build_id,
                             tn_place places[TN_MOST_INLINED], uint32_t *out_count) {
    *out_count = 1;
    tn_key key = {.id = (uintptr_t)places->module, .space = (uintptr_t)build_id};
    module *file = tn_map_reach(&symbols->modules, key);
    TN_TRY_MEMORY(file);
    if (!file->was_tried) {
        file->was_tried = true;
        TN_TRY(open_module(symbols, file, places->module, build_id));
    }
    if (file->handle == NULL) {
        return TN_OK;
    }
    uint64_t call = places->address - 1;
    places->function = function_at(file, call);
    const char *folder = "";
    Dwarf_Die unit;
    Dwarf_Addr bias = 0;
    if (find_unit(file, call, &unit, &bias)) {
        Dwarf_Line *row = dwarf_getsrc_die(&unit, call - bias);
        int line = 0;
        if (row != NULL && dwarf_lineno(row, &line) == 0) {
            places->file = text_or_empty(dwarf_linesrc(row, NULL, NULL));
            places->line = (uint32_t)line;
        }
        *out_count = add_inlined(&unit, call - bias, places);
        Dwarf_Attribute attribute;
        folder = text_or_empty(dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute)));
    }
    for (uint32_t i = 0; i < *out_count; i++) {
        TN_TRY(normalize_place(symbols, folder, &places[i]));
    }
    return TN_OK;
}
