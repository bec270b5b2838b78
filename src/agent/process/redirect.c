#include "agent/process/redirect.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

typedef struct dl_phdr_info object;

typedef struct job {
    uintptr_t in_library;
    object library;
    const tn_redirection *list;
    size_t count;
} job;

static void *to_pointer(uintptr_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): ELF tables hold numbers. */
}

static const Elf64_Phdr *find_segment(const object *in, unsigned type, uintptr_t address) {
    for (const Elf64_Phdr *at = in->dlpi_phdr; at < in->dlpi_phdr + in->dlpi_phnum; at++) {
        if (at->p_type == type &&
            (type == PT_DYNAMIC || address - in->dlpi_addr - at->p_vaddr < at->p_memsz)) {
            return at;
        }
    }
    return NULL;
}

static uintptr_t read_tag(const object *in, Elf64_Sxword tag) {
    const Elf64_Phdr *segment = find_segment(in, PT_DYNAMIC, 0);
    const Elf64_Dyn *at = segment == NULL ? NULL : to_pointer(in->dlpi_addr + segment->p_vaddr);
    while (at != NULL && at->d_tag != DT_NULL && at->d_tag != tag) {
        at++;
    }
    return at == NULL || at->d_tag == DT_NULL ? 0 : at->d_un.d_val;
}

/* The loader has added the object's base to these addresses, unless they are read-only. */
static void *find_table(const object *in, Elf64_Sxword tag) {
    uintptr_t address = read_tag(in, tag);
    return to_pointer(address != 0 && address < in->dlpi_addr ? in->dlpi_addr + address : address);
}

static void overwrite(const object *in, uintptr_t *word, uintptr_t value) {
    uint64_t page_bytes = tn_os_page_bytes();
    uintptr_t page = tn_round_down((uintptr_t)word, page_bytes);
    unsigned flags = find_segment(in, PT_LOAD, (uintptr_t)word)->p_flags;
    bool is_sealed = find_segment(in, PT_GNU_RELRO, page + page_bytes - 1) != NULL;
    int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0) |
                     ((flags & PF_W) != 0 && !is_sealed ? PROT_WRITE : 0);
    if (mprotect(to_pointer(page), page_bytes, protection | PROT_WRITE) == 0) {
        *word = value;
        mprotect(to_pointer(page), page_bytes, protection);
    }
}

/* Changes every version of the name in the library's symbol table, found through its GNU hashes. */
static void redirect_definition(const object *library, const tn_redirection *entry) {
    const uint32_t *header = find_table(library, DT_GNU_HASH);
    Elf64_Sym *symbols = find_table(library, DT_SYMTAB);
    const char *names = find_table(library, DT_STRTAB);
    if (header == NULL) {
        return;
    }
    const uint32_t *buckets = header + 4 + (size_t)2 * header[2];
    const uint32_t *chain = buckets + header[0] - header[1];
    uint32_t hash = 5381;
    for (const char *at = entry->name; *at != '\0'; at++) {
        hash = hash * 33 + (uint8_t)*at;
    }
    for (uint32_t i = buckets[hash % header[0]]; i != 0; i = (chain[i] & 1) != 0 ? 0 : i + 1) {
        Elf64_Sym *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            strcmp(names + symbol->st_name, entry->name) == 0) {
            *entry->original = to_pointer(library->dlpi_addr + symbol->st_value);
            if (entry->replacement != NULL) {
                overwrite(library, &symbol->st_value,
                          (uintptr_t)entry->replacement - library->dlpi_addr);
            }
        }
    }
}

static void redirect_references(const job *work, const object *in, Elf64_Sxword table_tag,
                                Elf64_Sxword size_tag) {
    const Elf64_Rela *table = find_table(in, table_tag);
    size_t first = table_tag == DT_RELA ? read_tag(in, DT_RELACOUNT) : 0;
    for (size_t i = first, count = read_tag(in, size_tag) / sizeof *table; i < count; i++) {
        uintptr_t *word = to_pointer(in->dlpi_addr + table[i].r_offset);
        if (ELF64_R_SYM(table[i].r_info) == 0 || (uintptr_t)word % sizeof *word != 0 ||
            find_segment(in, PT_LOAD, (uintptr_t)(word + 1) - 1) == NULL) {
            continue;
        }
        for (const tn_redirection *at = work->list; at < work->list + work->count; at++) {
            if (*word != 0 && *word == (uintptr_t)*at->original && at->replacement != NULL) {
                overwrite(in, word, (uintptr_t)at->replacement);
            }
        }
    }
}

static int find_library(object *in, size_t size, void *context) {
    (void)size;
    job *work = context;
    work->library = *in;
    return find_segment(in, PT_LOAD, work->in_library) != NULL;
}

static int visit(object *in, size_t size, void *work) {
    (void)size;
    if (find_segment(in, PT_LOAD, (uintptr_t)visit) == NULL) {
        redirect_references(work, in, DT_RELA, DT_RELASZ);
        redirect_references(work, in, DT_JMPREL, DT_PLTRELSZ);
    }
    return 0;
}

void tn_redirect(const void *in_library, const tn_redirection *list, size_t count) {
    job work = {.in_library = (uintptr_t)in_library, .list = list, .count = count};
    if (dl_iterate_phdr(find_library, &work) != 0) {
        for (size_t i = 0; i < count; i++) {
            redirect_definition(&work.library, &list[i]);
        }
        dl_iterate_phdr(visit, &work);
    }
}

void tn_redirect_word(void **word, void *value) {
    job work = {.in_library = (uintptr_t)word};
    if (dl_iterate_phdr(find_library, &work) != 0) {
        overwrite(&work.library, (uintptr_t *)word, (uintptr_t)value);
    }
}

bool tn_library_defines(const void *in_library, const char *name) {
    job work = {.in_library = (uintptr_t)in_library};
    void *function = NULL;
    if (dl_iterate_phdr(find_library, &work) != 0) {
        redirect_definition(&work.library, &(tn_redirection){name, NULL, &function});
    }
    return function != NULL;
}
