#include "tools/collect/census/parts.h"

#include <math.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tools/collect/census/pages.h"

#define GLIBC_ARENA_BYTES (64 * TN_MIB)
/* Of a longer piece, only so many evenly spread windows of pages are looked at. */
#define MOST_WINDOWS 1024

typedef struct shared_file {
    uint64_t proportional_bytes;
    uint64_t filled_bytes;
    tn_parts *owner;
    uint32_t stack;
} shared_file;

/* As much of a region as lies in one range, or between two. */
typedef struct piece {
    tn_mapped_range range;
    double weight;
} piece;

typedef struct counter {
    tn_parts *parts;
    const tn_mapped_ranges *ranges;
    tn_map *shared_files;
    tn_region previous;
    TN_VECTOR(piece) pieces;
    tn_pagemap pagemap;
} counter;

tn_map tn_shared_files_start(void) {
    return TN_MAP_OF(shared_file);
}

static bool is_named(const tn_region *region, const char *start) {
    return strncmp(region->name, start, strlen(start)) == 0;
}

/* The C library and the loader map memory without passing through us. */
static tn_memory_part guess_anonymous(const tn_region *region, const tn_region *previous) {
    if (is_named(region, "[stack]")) {
        return TN_PART_STACKS;
    }
    if (is_named(region, "[heap]") || (region->start % GLIBC_ARENA_BYTES == 0 &&
                                       region->end - region->start <= GLIBC_ARENA_BYTES)) {
        return TN_PART_SMALL;
    }
    bool follows_data = previous->end == region->start && previous->file.id != 0 &&
                        previous->is_writable && !previous->is_shared;
    return follows_data ? TN_PART_GLOBALS : TN_PART_OTHER;
}

static tn_memory_part choose_part(const counter *work, const tn_region *region,
                                  tn_mapping_use use) {
    static const tn_memory_part anonymous_parts[TN_MAPPING_USE_COUNT] = {
        [TN_MAPPING_PLAIN] = TN_PART_MAPPINGS, [TN_MAPPING_SHARED_MEMORY] = TN_PART_MAPPINGS,
        [TN_MAPPING_STACK] = TN_PART_STACKS,   [TN_MAPPING_SMALL] = TN_PART_SMALL,
        [TN_MAPPING_POOL] = TN_PART_POOL,
    };
    if (is_named(region, "/memfd:" TN_CHANNEL_NAME) ||
        (region->is_wiped_on_fork && use == TN_MAPPING_UNKNOWN)) {
        return TN_PART_GLOBALS; /* The recorder's. */
    }
    if (tn_region_is_shared_copy(region)) {
        return use == TN_MAPPING_POOL ? TN_PART_POOL : TN_PART_GLOBALS;
    }
    if (region->is_shared && (use == TN_MAPPING_SHARED_MEMORY || is_named(region, "/SYSV") ||
                              is_named(region, "/dev/shm/") || is_named(region, "/dev/zero") ||
                              is_named(region, "/memfd:") || is_named(region, "[anon_shmem:"))) {
        return TN_PART_SHARED;
    }
    if (region->file.id != 0 || is_named(region, "[v")) {
        return TN_PART_FILES;
    }
    return use == TN_MAPPING_UNKNOWN ? guess_anonymous(region, &work->previous)
                                     : anonymous_parts[use];
}

static tn_status add(tn_parts *parts, tn_memory_part part, const tn_mapped_range *range,
                     uint64_t size_bytes) {
    static const tn_object_kind kinds[TN_PART_COUNT] = {
        [TN_PART_MAPPINGS] = TN_OBJECT_MAPPING,
        [TN_PART_SHARED] = TN_OBJECT_SHARED,
        [TN_PART_FILES] = TN_OBJECT_FILE,
        [TN_PART_STACKS] = TN_OBJECT_THREAD_STACK,
    };
    parts->census.part_bytes[part] += size_bytes;
    return kinds[part] == 0 || range->stack == 0 || size_bytes == 0
               ? TN_OK
               : tn_slices_count(&parts->slices, kinds[part], range->stack, size_bytes, 0);
}

static tn_status add_piece(counter *work, const tn_region *region, const tn_mapped_range *range,
                           double fraction) {
    tn_memory_part part = choose_part(work, region, range->use);
    uint64_t size_bytes = (uint64_t)llround(fraction * (double)region->proportional_bytes);
    double anonymous_bytes = fraction * (double)region->anonymous_bytes;
    /* Folding globals is no fall in what the process holds, which would hide a rise. */
    double own_bytes = tn_region_is_shared_copy(region) ? fraction * (double)region->resident_bytes
                                                        : anonymous_bytes;
    work->parts->outside_bytes += part == TN_PART_POOL ? 0 : (uint64_t)own_bytes;
    if (part == TN_PART_SHARED) {
        shared_file *file = tn_map_reach(work->shared_files, region->file);
        TN_TRY_MEMORY(file);
        file->proportional_bytes += size_bytes;
        uint64_t filled_bytes = tn_min(range->filled_bytes, range->end - range->start);
        if (filled_bytes > file->filled_bytes) {
            *file =
                (shared_file){file->proportional_bytes, filled_bytes, work->parts, range->stack};
        }
    } else if (part == TN_PART_FILES && region->anonymous_bytes != 0) {
        /* Pages that were written to are no longer the file's. */
        uint64_t written_bytes = (uint64_t)(anonymous_bytes * (double)region->proportional_bytes /
                                            (double)tn_max(region->resident_bytes, 1));
        written_bytes = tn_min(written_bytes, size_bytes);
        size_bytes -= written_bytes;
        TN_TRY(add(work->parts, range->stack == 0 ? TN_PART_GLOBALS : TN_PART_MAPPINGS, range,
                   written_bytes));
    }
    return add(work->parts, part, range, size_bytes);
}

static tn_status cut_into_pieces(counter *work, const tn_region *region) {
    const tn_mapped_ranges *ranges = work->ranges;
    uint32_t next = tn_mapped_find(ranges, region->start);
    work->pieces.count = 0;
    for (uint64_t at = region->start; at < region->end;) {
        tn_mapped_range range = {.end = next < ranges->count ? ranges->items[next].start
                                                             : region->end};
        if (range.end <= at) {
            range = ranges->items[next++];
        }
        range.start = at;
        range.end = at = tn_min(range.end, region->end);
        /* A thread's stack is unmapped unseen, and a file may have taken its place. */
        if (region->file.id != 0 && range.use == TN_MAPPING_STACK) {
            range = (tn_mapped_range){.start = range.start, .end = range.end};
        }
        TN_TRY(tn_vector_push(&work->pieces, (piece){range, 0}));
    }
    return TN_OK;
}

/* A page that is not exclusive counts as shared by two. */
static double weigh(tn_pagemap *pagemap, const tn_mapped_range *range) {
    uint64_t end = range->end / tn_os_page_bytes();
    uint64_t page = range->start / tn_os_page_bytes();
    uint64_t step = (end - page) / TN_PAGEMAP_WINDOW / MOST_WINDOWS + 1;
    uint64_t count = 0;
    for (; page < end; page += step * TN_PAGEMAP_WINDOW) {
        for (uint64_t each = page; each < tn_min(end, page + TN_PAGEMAP_WINDOW); each++) {
            count += tn_pagemap_has(pagemap, each, TN_PAGEMAP_PRESENT);
            count += tn_pagemap_has(pagemap, each, TN_PAGEMAP_EXCLUSIVE);
        }
    }
    /* If no page can be seen, the lengths decide. */
    return (double)(count * step) + 1e-12 * (double)(range->end - range->start);
}

static tn_status add_region(counter *work, const tn_region *region) {
    if (region->resident_bytes == 0 && !region->is_shared) {
        return TN_OK;
    }
    work->parts->census.saved_bytes += tn_region_count_saved(region);
    TN_TRY(cut_into_pieces(work, region));
    piece *pieces = work->pieces.items;
    double total = 0;
    for (uint32_t i = 0; i < work->pieces.count; i++) {
        pieces[i].weight = work->pieces.count == 1 ? 1 : weigh(&work->pagemap, &pieces[i].range);
        total += pieces[i].weight;
    }
    for (uint32_t i = 0; i < work->pieces.count; i++) {
        TN_TRY(add_piece(work, region, &pieces[i].range, pieces[i].weight / total));
    }
    return TN_OK;
}

tn_status tn_parts_count(tn_parts *parts, uint32_t pid, FILE *smaps, const tn_mapped_ranges *ranges,
                         tn_map *shared_files) {
    counter work = {.parts = parts, .ranges = ranges, .shared_files = shared_files};
    tn_pagemap_open(pid, &work.pagemap);
    tn_region_reader reader = {.stream = smaps};
    tn_status status = TN_OK;
    for (tn_region region; status == TN_OK && tn_region_next(&reader, &region);) {
        status = add_region(&work, &region);
        work.previous = region;
    }
    tn_pagemap_close(&work.pagemap);
    free(reader.line);
    free(work.pieces.items);
    return status;
}

tn_status tn_shared_files_add(tn_map *shared_files, tn_key file, uint64_t filled_bytes,
                              tn_parts *owner, uint32_t stack) {
    shared_file *known = tn_map_reach(shared_files, file);
    TN_TRY_MEMORY(known);
    if (filled_bytes > known->filled_bytes) {
        *known = (shared_file){known->proportional_bytes, filled_bytes, owner, stack};
    }
    return TN_OK;
}

tn_status tn_shared_files_settle(const tn_map *shared_files) {
    size_t cursor = 0;
    for (const shared_file *file; (file = tn_map_next(shared_files, &cursor)) != NULL;) {
        uint64_t untouched_bytes = tn_excess(file->filled_bytes, file->proportional_bytes);
        if (untouched_bytes >= tn_os_page_bytes()) {
            file->owner->census.untouched_shared_bytes += untouched_bytes;
            TN_TRY(tn_slices_count(&file->owner->slices, TN_OBJECT_SHARED, file->stack,
                                   untouched_bytes, 0));
        }
    }
    return TN_OK;
}
