#include "memory/heap/share/pieces.h"

#define LEAST_PIECE_BYTES tn_max(64 * TN_KIB, 16 * tn_os_page_bytes())
#define LEAST_GLOBAL_PIECE_BYTES TN_MIB
#define SOONEST_CHECK_NS TN_NS_PER_SECOND
#define LATEST_CHECK_NS (16 * TN_NS_PER_SECOND)

enum {
    MOST_DOUBT = 7,
    DOUBT_PER_WRITE = 3,
    /* A piece that was written after this many folds is left alone. */
    MOST_SPOILS = 3,
    /* Folding makes every page resident, so at most this share may be missing. */
    MISSING_SHARE = 8,
    /* A folded piece gets its own pages back once this share of it has been written. */
    WRITTEN_SHARE = 4,
    /* Globals are many variables, of which a few differ between processes. */
    PIECES_OF_GLOBALS = 128
};

typedef struct listing {
    const tn_piece *old;
    const tn_piece *old_end;
    tn_pieces *pieces;
    uint64_t least_bytes;
} listing;

/* A block that has been here before bears a mark, which a later one at its address lacks. */
static tn_piece recall(listing *work, const tn_range *range, tn_piece piece) {
    while (work->old < work->old_end && work->old->address < piece.address) {
        work->old++;
    }
    const tn_piece *old = work->old;
    if (old == work->old_end || old->globals != NULL || old->address != piece.address ||
        old->block != piece.block ||
        range->state < (old->is_mapped ? TN_RANGE_SHARED : TN_RANGE_WATCHED)) {
        return piece;
    }
    if (old->size_bytes == piece.size_bytes) {
        return *old;
    }
    piece.is_mapped = old->is_mapped;
    piece.state = old->is_mapped ? TN_PIECE_LEAVING : TN_PIECE_OWN;
    return piece;
}

/* `lock` held. The bytes past those that were asked for differ between equal blocks. */
static bool list_block(listing *work, tn_range *range, uint64_t granule_bytes) {
    uint64_t end = range->offset + tn_round_down(tn_min(range->value, range->size), granule_bytes);
    for (uint64_t at = range->offset; at + LEAST_PIECE_BYTES <= end; at += TN_PIECE_BYTES) {
        if (work->pieces->count == TN_COUNT_OF(work->pieces->items)) {
            return false;
        }
        tn_piece fresh = {range->offset, at, tn_min(end - at, TN_PIECE_BYTES), .copy = NULL};
        work->pieces->items[work->pieces->count++] = recall(work, range, fresh);
    }
    return true;
}

static const tn_segment *find_segment_above(const tn_space *space, uint64_t address) {
    const tn_segment *lowest = NULL;
    for (const tn_segment *at = space->newest_segment; at != NULL; at = at->older) {
        if (at->origin > address && (lowest == NULL || at->origin < lowest->origin) &&
            tn_space_range(space, at->first_range)->lane != TN_SPAN_LANE) {
            lowest = at;
        }
    }
    return lowest;
}

/* `lock` held. False if there was no room for all. */
static bool list_blocks(tn_space *space, listing work) {
    work.pieces->count = 0;
    for (const tn_segment *segment = find_segment_above(space, 0); segment != NULL;
         segment = find_segment_above(space, segment->origin)) {
        for (uint32_t id = segment->first_range; id != TN_RANGE_NONE;
             id = tn_space_range(space, id)->after) {
            tn_range *range = tn_space_range(space, id);
            if (!range->is_free && range->state <= TN_RANGE_SHARED &&
                (range->value >= work.least_bytes || range->state == TN_RANGE_SHARED) &&
                !list_block(&work, range, space->granule_bytes)) {
                return false;
            }
        }
    }
    return true;
}

static void list_globals(tn_globals *globals, const tn_pieces *old, tn_pieces *pieces) {
    uint64_t step_bytes = tn_power_of_two_from(tn_max(
        tn_excess(globals->end, globals->start) / PIECES_OF_GLOBALS, LEAST_GLOBAL_PIECE_BYTES));
    step_bytes = tn_min(step_bytes, TN_PIECE_BYTES);
    const tn_piece *known = old->items;
    const tn_piece *old_end = old->items + old->count;
    while (globals->end != 0 && known < old_end && known->globals != globals) {
        known++;
    }
    for (uint64_t at = globals->start;
         at + LEAST_PIECE_BYTES <= globals->end && pieces->count < TN_COUNT_OF(pieces->items);
         at += step_bytes) {
        tn_piece fresh = {globals->start, at, tn_min(globals->end - at, step_bytes),
                          .globals = globals};
        bool is_known = known < old_end && known->globals == globals && known->address == at;
        pieces->items[pieces->count++] = is_known ? *known++ : fresh;
    }
}

bool tn_piece_is_altered(tn_large *large, const tn_piece *piece, uint64_t address,
                         uint64_t size_bytes) {
    return piece->globals != NULL
               ? tn_globals_are_altered(address, size_bytes)
               : tn_large_has_mark(large, (void *)address, size_bytes, TN_PAGE_ALTERED);
}

void tn_pieces_list(tn_large *large, const tn_pieces *old, tn_pieces *out_pieces) {
    tn_space *space = &large->space;
    listing work = {old->items, old->items + old->count, out_pieces, LEAST_PIECE_BYTES};
    tn_spinlock_lock(&space->lock);
    while (!list_blocks(space, work) && work.least_bytes < TN_PIECE_BYTES) {
        work.least_bytes *= 2;
    }
    for (uint32_t i = 0; i < out_pieces->count; i++) {
        const uint32_t *link = tn_ranges_look_up(&space->ranges, out_pieces->items[i].block);
        if (link != NULL) {
            tn_range *range = tn_space_range(space, *link);
            range->state = (uint8_t)tn_max(range->state, TN_RANGE_WATCHED);
        }
    }
    tn_spinlock_unlock(&space->lock);
    for (size_t i = 0; i < TN_MOST_GLOBALS; i++) {
        list_globals(&tn_all_globals[i], old, out_pieces);
    }
    for (uint32_t i = 0; i < out_pieces->count; i++) {
        tn_piece *piece = &out_pieces->items[i];
        piece->is_altered = tn_piece_is_altered(large, piece, piece->address, piece->size_bytes);
    }
}

void tn_piece_doubt(tn_piece *piece) {
    piece->hash = 0;
    piece->since_ns = tn_os_now_ns();
    piece->doubt = (uint8_t)tn_min(piece->doubt + 1U, MOST_DOUBT);
    piece->state = piece->is_mapped ? TN_PIECE_LEAVING : TN_PIECE_OWN;
    piece->copy = piece->is_mapped ? piece->copy : NULL;
}

static void examine_own(tn_piece *piece, const tn_viewer *viewer, uint64_t settle_ns) {
    uint64_t sample = tn_content_sample(viewer, piece->address, piece->size_bytes);
    if (sample != piece->sample && piece->hash != 0) {
        tn_piece_doubt(piece);
    }
    piece->since_ns = sample == piece->sample ? piece->since_ns : tn_os_now_ns();
    piece->sample = sample;
    if (sample == 0 || piece->hash != 0 ||
        tn_os_now_ns() - piece->since_ns < settle_ns << piece->doubt) {
        return;
    }
    /* Pages that came through a fork are shared already. */
    if (tn_content_count_private(piece->address, piece->size_bytes) >=
        piece->size_bytes - piece->size_bytes / MISSING_SHARE) {
        piece->hash = tn_content_hash(viewer, piece->address, piece->size_bytes);
    }
    if (piece->hash == 0) {
        tn_piece_doubt(piece);
    }
}

static void examine_folded(tn_piece *piece, bool is_due) {
    uint64_t now_ns = tn_os_now_ns();
    if (!is_due && now_ns < piece->check_ns) {
        return;
    }
    piece->check_ns =
        now_ns + tn_min(tn_max((now_ns - piece->since_ns) / 4, SOONEST_CHECK_NS), LATEST_CHECK_NS);
    if (tn_content_count_private(piece->address, piece->size_bytes) >=
        piece->size_bytes / WRITTEN_SHARE) {
        piece->spoiled_count++;
        piece->doubt += DOUBT_PER_WRITE - 1;
        tn_piece_doubt(piece);
    }
}

void tn_piece_examine(tn_piece *piece, const tn_viewer *viewer, uint64_t settle_ns) {
    if (piece->is_altered) {
        return;
    }
    if (piece->state == TN_PIECE_OWN && piece->spoiled_count < MOST_SPOILS) {
        examine_own(piece, viewer, settle_ns);
    } else if (piece->state == TN_PIECE_FOLDED && piece->hash != 0) {
        examine_folded(piece, settle_ns == 0);
    }
}
