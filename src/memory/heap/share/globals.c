#include "memory/heap/share/globals.h"

#include <elf.h>
#include <string.h>

#include "base/os/os.h"
#include "memory/heap/share/store/copies.h"

#define LEAST_BYTES TN_MIB
#define MARK_BYTES (64 * TN_KIB)

enum {
    HEADERS_BYTES = 4096,
    /* Addresses that are this many marks apart, 16 GiB, have the same one. */
    MARK_COUNT = 1 << 18
};

tn_globals tn_all_globals[TN_MOST_GLOBALS];
static _Atomic uint64_t marks[MARK_COUNT / 64];

typedef struct search {
    const tn_viewer *viewer;
    tn_mapping head; /* The latest that holds the start of a file. */
    tn_mapping previous;
    bool is_seen[TN_MOST_GLOBALS];
} search;

bool tn_globals_follow(const tn_globals *globals, const tn_mapping *mapping) {
    return mapping->end == globals->start && mapping->inode == globals->inode;
}

/* The end of the segment whose bytes from the file end with the page before `start`, or zero. */
static uint64_t find_segment_end(const search *work, uint64_t start) {
    const Elf64_Ehdr *file = (const void *)work->viewer->window;
    if (!tn_copy_write(work->viewer->file, 0, work->head.start, HEADERS_BYTES) ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_phoff > HEADERS_BYTES ||
        file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr) > HEADERS_BYTES) {
        return 0;
    }
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t bias = 0;
    for (size_t i = 0, load_count = 0; i < file->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, work->viewer->window + file->e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type != PT_LOAD) {
            continue;
        }
        bias = load_count++ == 0 ? work->head.start - segment.p_vaddr : bias;
        if (tn_round_up(bias + segment.p_vaddr + segment.p_filesz, page_bytes) == start) {
            return tn_round_down(bias + segment.p_vaddr + segment.p_memsz, page_bytes);
        }
    }
    return 0;
}

/* The pause itself writes to ours. */
static void add(search *work, uint64_t start, uint64_t end) {
    if (end < start + LEAST_BYTES || (uintptr_t)marks - start < end - start) {
        return;
    }
    for (size_t i = 0; i < TN_MOST_GLOBALS; i++) {
        tn_globals *entry = &tn_all_globals[i];
        if (entry->end == 0) {
            entry->inode = work->head.inode;
            entry->is_shared = false;
            entry->start = start;
            entry->end = end;
            work->is_seen[i] = true;
            return;
        }
    }
}

static void note_mapping(const tn_mapping *mapping, void *context) {
    search *work = context;
    const tn_mapping *data = &work->previous;
    bool is_known = false;
    for (size_t i = 0; i < TN_MOST_GLOBALS; i++) {
        if (tn_all_globals[i].end != 0 && tn_globals_follow(&tn_all_globals[i], data)) {
            is_known = work->is_seen[i] = true;
        }
    }
    if (!is_known && mapping->inode == 0 && mapping->start == data->end && data->inode != 0 &&
        data->inode == work->head.inode) {
        add(work, mapping->start, find_segment_end(work, mapping->start));
    }
    /* A small library's data may lie on the first page of its file too. */
    if (mapping->inode != 0 && mapping->offset_bytes == 0 && mapping->inode != work->head.inode) {
        work->head = *mapping;
    }
    work->previous = *mapping;
}

void tn_globals_find(const tn_viewer *viewer) {
    search work = {.viewer = viewer};
    bool has_read_all = tn_proc_visit_mappings(note_mapping, &work);
    for (size_t i = 0; i < TN_MOST_GLOBALS && has_read_all; i++) {
        if (!work.is_seen[i]) {
            tn_all_globals[i].end = 0;
        }
    }
}

/* True if any was set before. */
static bool visit_marks(uint64_t address, uint64_t size_bytes, bool sets) {
    uint64_t at = address / MARK_BYTES;
    uint64_t end = at + tn_min(size_bytes / MARK_BYTES, MARK_COUNT) +
                   (address % MARK_BYTES + size_bytes % MARK_BYTES + MARK_BYTES - 1) / MARK_BYTES;
    uint64_t found = 0;
    for (uint64_t count = 0; at < end; at += count) {
        count = tn_min(end - at, 64 - at % 64);
        uint64_t mask = UINT64_MAX >> (64 - count) << at % 64;
        _Atomic uint64_t *word = &marks[at % MARK_COUNT / 64];
        uint64_t old = atomic_load(word) & mask;
        if (sets && old != mask) {
            atomic_fetch_or(word, mask);
        }
        found |= old;
    }
    return found != 0;
}

void tn_globals_mark_altered(uint64_t address, uint64_t size_bytes) {
    visit_marks(address, size_bytes, true);
}

bool tn_globals_are_altered(uint64_t address, uint64_t size_bytes) {
    return visit_marks(address, size_bytes, false);
}
