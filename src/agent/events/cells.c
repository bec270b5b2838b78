#include "agent/events/cells.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "formats/recording/recording.h"

enum {
    MOST_CELLS = 4096
};

static struct {
    uint64_t file_hash;
    uint32_t number;
} cells[MOST_CELLS];
static uint64_t added_count;

static uint64_t hash_file(const char *file) {
    return tn_hash_bytes(0, file, strlen(file));
}

void tn_cells_add(const char *file, uint32_t number) {
    cells[added_count % MOST_CELLS].file_hash = hash_file(file);
    cells[added_count++ % MOST_CELLS].number = number;
}

/* A cell that is run again keeps its file, so the latest comes first. */
void tn_cells_rename(tn_python_place *place) {
    uint64_t hash = added_count == 0 ? 0 : hash_file(place->file);
    for (uint64_t i = added_count; i-- > tn_excess(added_count, MOST_CELLS);) {
        if (cells[i % MOST_CELLS].file_hash == hash) {
            (void)snprintf(place->file, sizeof place->file, TN_CELL_PREFIX "%" PRIu32 "]",
                           cells[i % MOST_CELLS].number);
            return;
        }
    }
}
