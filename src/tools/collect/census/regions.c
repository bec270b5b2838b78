#include "tools/collect/census/regions.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "memory/heap/share/store/copies.h"

/* START-END rwxp OFFSET MAJOR:MINOR INODE NAME */
static void read_heading(char *line, tn_region *region) {
    char *at = line;
    region->start = strtoull(at, &at, 16);
    region->end = strtoull(at + (*at == '-'), &at, 16);
    if (strnlen(at, 5) < 5) {
        return;
    }
    region->is_writable = at[2] == 'w';
    region->is_shared = at[4] == 's';
    (void)strtoull(at + 5, &at, 16);
    region->file.space = strtoull(at, &at, 16) << 32;
    region->file.space |= strtoull(at + (*at == ':'), &at, 16);
    region->file.id = strtoull(at, &at, 10);
    at += strspn(at, " ");
    memcpy(region->name, at, tn_min(strcspn(at, "\n"), sizeof region->name - 1));
}

static void read_figure(const char *line, const char *key, uint64_t *figure_bytes) {
    if (line[0] == key[0] && strncmp(line, key, strlen(key)) == 0) {
        *figure_bytes = strtoull(line + strlen(key), NULL, 10) * TN_KIB;
    }
}

bool tn_region_next(tn_region_reader *reader, tn_region *out_region) {
    *out_region = (tn_region){0};
    if (!reader->has_heading && getline(&reader->line, &reader->capacity, reader->stream) <= 0) {
        return false;
    }
    read_heading(reader->line, out_region);
    reader->has_heading = false;
    while (!reader->has_heading && getline(&reader->line, &reader->capacity, reader->stream) > 0) {
        reader->has_heading = reader->line[0] < 'A' || reader->line[0] > 'Z';
        read_figure(reader->line, "Rss:", &out_region->resident_bytes);
        read_figure(reader->line, "Pss:", &out_region->proportional_bytes);
        read_figure(reader->line, "Anonymous:", &out_region->anonymous_bytes);
        if (strncmp(reader->line, "VmFlags:", strlen("VmFlags:")) == 0) {
            out_region->is_wiped_on_fork = strstr(reader->line, " wf") != NULL;
        }
    }
    return true;
}

bool tn_region_is_shared_copy(const tn_region *region) {
    return strncmp(region->name, TN_COPY_PATH, strlen(TN_COPY_PATH)) == 0;
}

uint64_t tn_region_count_saved(const tn_region *region) {
    return tn_region_is_shared_copy(region)
               ? tn_excess(region->resident_bytes, region->proportional_bytes)
               : 0;
}
