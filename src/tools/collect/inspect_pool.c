/* Reads a pool through /proc/PID/mem. Its lock cannot be taken, so no pointer or count is trusted,
 * and a reading during which the pool changed is made again. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/live/heap_address.h"
#include "formats/live/settings.h"
#include "tools/collect/inspect.h"

enum {
    MOST_DATA_BYTES = 256 * 1024,
    MOST_TRIES = 20,
    WORDS_PER_READ = 256,
    MOST_WORDS = 1 << 20
};

static bool read_at(int memory, const void *address, void *bytes, size_t size_bytes) {
    return pread(memory, bytes, size_bytes, (off_t)(uintptr_t)address) == (ssize_t)size_bytes;
}

static tn_status fail_to_open(void) {
    return errno == EACCES || errno == EPERM
               ? tn_fail(TN_IO_ERROR,
                         "no permission to read its memory: use sudo, or in a container "
                         "--cap-add SYS_PTRACE")
               : tn_fail(TN_IO_ERROR, "cannot read its memory: %s", strerror(errno));
}

/* Finds the interposer's writable data. */
static tn_status find_data(const tn_probe *probe, uint64_t *out_start, uint64_t *out_end) {
    FILE *maps = tn_probe_open_stream(probe, "maps");
    if (maps == NULL) {
        return fail_to_open();
    }
    char *line = NULL;
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getline(&line, &capacity, maps) > 0;) {
        char *at = NULL;
        *out_start = strtoull(line, &at, 16);
        *out_end = strtoull(at + 1, &at, 16);
        is_found = strncmp(at, " rw", 3) == 0 && strstr(at, "/" TN_PRELOAD_NAME) != NULL;
    }
    free(line);
    (void)fclose(maps);
    return is_found ? TN_OK : tn_fail(TN_UNAVAILABLE, "not under tenure run");
}

static tn_status find_heap(int memory, uint64_t start, uint64_t end, tn_heap_address *out_heap) {
    size_t size_bytes = tn_min(end - start, MOST_DATA_BYTES);
    char *data = calloc(1, size_bytes + sizeof *out_heap);
    const char *found =
        data != NULL && read_at(memory, (const void *)start, data, size_bytes)
            ? memmem(data, size_bytes, TN_HEAP_ADDRESS_MAGIC, sizeof TN_HEAP_ADDRESS_MAGIC)
            : NULL;
    *out_heap = (tn_heap_address){0};
    if (found != NULL) {
        memcpy(out_heap, found, sizeof *out_heap);
    }
    free(data);
    if (strncmp(out_heap->release, TN_VERSION, sizeof out_heap->release) != 0 ||
        out_heap->layout != TN_HEAP_LAYOUT) {
        return tn_fail(TN_UNSUPPORTED, "it runs another build of Tenure: use that one's command");
    }
    return TN_OK;
}

/* As tn_pages_count_cached, but without the gaps that were punched in pages before they came free.
 */
static uint64_t count_cached_pages(int memory, const tn_page_table *address) {
    tn_page_table table;
    if (!read_at(memory, address, &table, sizeof table) || table.word_count > MOST_WORDS) {
        return 0;
    }
    uint64_t page_count = 0;
    for (uint64_t first = 0; first < table.word_count; first += WORDS_PER_READ) {
        tn_page_word words[WORDS_PER_READ];
        size_t count = tn_min(table.word_count - first, WORDS_PER_READ);
        if (!read_at(memory, address->words + first, words, count * sizeof *words)) {
            return 0;
        }
        for (size_t i = 0; i < count; i++) {
            page_count += (uint64_t)__builtin_popcountll(words[i].backed & ~words[i].used);
        }
    }
    return page_count;
}

static uint64_t count_cached(int memory, const tn_space *space) {
    tn_pages pages;
    if (!read_at(memory, space->pages, &pages, sizeof pages)) {
        return 0;
    }
    uint64_t page_count = 0;
    tn_segment segment = {.older = space->newest_segment};
    for (int i = 0; i < TN_MOST_RESERVATIONS && segment.older != NULL &&
                    read_at(memory, segment.older, &segment, sizeof segment);
         i++) {
        page_count += count_cached_pages(memory, segment.table);
    }
    return (page_count << (pages.page_shift % 64)) + space->parked_bytes;
}

static void read_spans(int memory, const tn_space *space, tn_pool_spans *out_spans) {
    tn_pages pages;
    if (read_at(memory, space->pages, &pages, sizeof pages)) {
        out_spans->count = (uint32_t)tn_min(pages.reservation_count,
                                            tn_min(TN_MOST_POOL_SPANS, TN_MOST_RESERVATIONS));
        for (uint32_t i = 0; i < out_spans->count; i++) {
            out_spans->items[i].start = pages.reservations[i].start;
            out_spans->items[i].end = pages.reservations[i].end;
        }
    }
}

static tn_status read_pool(int memory, const tn_space *address, tn_inspected *process,
                           tn_pool_spans *out_spans) {
    tn_space space;
    tn_space later;
    uint64_t cached_bytes = 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (!read_at(memory, address, &space, sizeof space)) {
            return fail_to_open();
        }
        cached_bytes = count_cached(memory, &space);
        if (read_at(memory, address, &later, sizeof later) &&
            later.live_bytes == space.live_bytes && later.held_bytes == space.held_bytes &&
            later.allocation_count == space.allocation_count) {
            break;
        }
    }
    if (space.calls == NULL) {
        return tn_fail(TN_UNAVAILABLE, "its pool is off");
    }
    read_spans(memory, &space, out_spans);
    process->sample.held_bytes = space.held_bytes;
    process->sample.live_bytes = space.live_bytes;
    tn_sample_divide(&process->sample, cached_bytes);
    process->peak_held_bytes = space.peak_held_bytes;
    process->peak_live_bytes = space.peak_live_bytes;
    process->allocation_count = space.allocation_count;
    process->limit_bytes = space.stated_limit_bytes;
    return TN_OK;
}

tn_status tn_inspect_pool(const tn_probe *probe, tn_inspected *process, tn_pool_spans *out_spans) {
    uint64_t start = 0;
    uint64_t end = 0;
    TN_TRY(find_data(probe, &start, &end));
    FILE *stream = tn_probe_open_stream(probe, "mem");
    if (stream == NULL) {
        return fail_to_open();
    }
    int memory = fileno(stream);
    tn_heap_address heap;
    tn_status status = find_heap(memory, start, end, &heap);
    status = status == TN_OK ? read_pool(memory, heap.space, process, out_spans) : status;
    (void)fclose(stream);
    return status;
}
