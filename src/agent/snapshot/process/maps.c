#include "agent/snapshot/process/maps.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

enum {
    LEAST_ASKED_BYTES = 256 * 1024,
    PRESENT_OR_SWAPPED_SHIFT = 62
};

static long page_map;
static TN_LIST(char) text;
static TN_LIST(tn_region) regions;
static TN_LIST(tn_segment_of_data) data;

static void read_text(void) {
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY);
    for (long count = 1; count > 0; text.count += count > 0 ? (size_t)count : 0) {
        if (text.count + 1 >= text.capacity) {
            tn_copy_grow(&text.items, &text.capacity, 1);
        }
        count = syscall(SYS_read, file, text.items + text.count, text.capacity - text.count - 1);
    }
    syscall(SYS_close, file);
    if (text.count == 0) {
        tn_copy_end("/proc is not mounted");
    }
}

static void add_region(char *line) {
    tn_region region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + 1, &line, 16);
    const char *path = strpbrk(line, "/[");
    region.path = path != NULL && path[0] == '/' ? path : "";
    region.is_writable = line[2] == 'w';
    region.is_shared = line[4] == 's';
    region.may_read = line[1] == 'r' && !region.is_shared && strstr(line, " /dev/") == NULL &&
                      strstr(line, " [v") == NULL;
    /* The text's own mapping may have moved since the kernel listed it. */
    if (regions.count == 0 || region.start >= regions.items[regions.count - 1].end) {
        *tn_list_add(&regions) = region;
    }
}

static void add_data(uintptr_t argument) {
    const struct link_map *library = tn_at(argument);
    const Elf64_Phdr *headers = tn_at(getauxval(AT_PHDR));
    size_t count = getauxval(AT_PHNUM);
    if (library != _r_debug.r_map) {
        const Elf64_Ehdr *file = tn_at(library->l_addr);
        headers = tn_at(library->l_addr + file->e_phoff);
        count = memcmp(file->e_ident, ELFMAG, SELFMAG) == 0 ? file->e_phnum : 0;
    }
    tn_segment_of_data segment = {.bias = library->l_addr, .image_start = UINTPTR_MAX};
    for (const Elf64_Phdr *at = headers; at < headers + count; at++) {
        if (at->p_type == PT_LOAD) {
            segment.image_start = tn_min(segment.image_start, segment.bias + at->p_vaddr);
            segment.image_end = tn_max(segment.image_end, segment.bias + at->p_vaddr + at->p_memsz);
        }
    }
    for (const Elf64_Phdr *at = headers; at < headers + count; at++) {
        if (at->p_type == PT_LOAD && (at->p_flags & PF_W) != 0) {
            segment.start = segment.bias + at->p_vaddr;
            segment.end = segment.start + at->p_memsz;
            *tn_list_add(&data) = segment;
        }
    }
}

void tn_maps_read(void) {
    read_text();
    for (char *line = text.items, *end; (end = strchr(line, '\n')) != NULL; line = end + 1) {
        *end = '\0';
        add_region(line);
    }
    /* Not through the loader, whose lock another thread may have held. */
    for (const struct link_map *at = _r_debug.r_map; at != NULL; at = at->l_next) {
        (void)tn_copy_attempt(add_data, (uintptr_t)at);
    }
    tn_copy_sort(data.items, data.count, sizeof *data.items);
    page_map = syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY);
}

const tn_region *tn_maps_get_regions(size_t *out_count) {
    *out_count = regions.count;
    return regions.items;
}

const tn_region *tn_maps_find(uintptr_t address) {
    size_t low = 0;
    size_t high = regions.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(regions.items[middle].start <= address ? &low : &high) = middle;
    }
    const tn_region *region = &regions.items[low];
    return address >= region->start && address < region->end ? region : NULL;
}

bool tn_maps_may_read(uintptr_t address) {
    const tn_region *region = address % sizeof address == 0 ? tn_maps_find(address) : NULL;
    return region != NULL && region->may_read;
}

const tn_segment_of_data *tn_maps_get_data(size_t *out_count) {
    *out_count = data.count;
    return data.items;
}

const tn_segment_of_data *tn_maps_find_data(uintptr_t address) {
    size_t low = 0;
    for (size_t high = data.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(data.items[middle].image_start <= address ? &low : &high) = middle;
    }
    const tn_segment_of_data *segment = &data.items[low];
    return address >= segment->image_start && address < segment->image_end ? segment : NULL;
}

const char *tn_maps_find_path(uintptr_t address) {
    const tn_segment_of_data *segment = tn_maps_find_data(address);
    const tn_region *region = segment == NULL ? NULL : tn_maps_find(segment->image_start);
    return region == NULL ? "" : region->path;
}

void tn_maps_visit_touched(uintptr_t start, uintptr_t end, void (*visit)(uintptr_t, uintptr_t)) {
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t entries[512];
    while (start < end) {
        uint64_t first = start / page_bytes;
        bool is_known = end - start > LEAST_ASKED_BYTES &&
                        syscall(SYS_pread64, page_map, entries, sizeof entries,
                                first * sizeof *entries) == sizeof entries;
        for (size_t i = 0; i < TN_COUNT_OF(entries) && start < end; i++) {
            uintptr_t next = tn_min(end, (first + i + 1) * page_bytes);
            if (!is_known || entries[i] >> PRESENT_OR_SWAPPED_SHIFT != 0) {
                visit(start, next);
            }
            start = next;
        }
    }
}
