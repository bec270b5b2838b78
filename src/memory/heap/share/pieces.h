/* What is known of the heap's live blocks, and of large globals. A block is divided from its start
 * into pieces, so equal blocks have equal pieces wherever they lie, and a large one is never in
 * memory twice. */
#ifndef TN_MEMORY_HEAP_SHARE_PIECES_H
#define TN_MEMORY_HEAP_SHARE_PIECES_H

#include "memory/heap/large/large.h"
#include "memory/heap/share/globals.h"
#include "memory/heap/share/store/copies.h"

#define TN_PIECE_BYTES (32 * TN_MIB)

typedef enum tn_piece_state {
    TN_PIECE_OWN,
    TN_PIECE_MATCHED, /* It has a place in a copy, and is to be folded onto that. */
    TN_PIECE_FOLDED,
    TN_PIECE_LEAVING, /* It is to get pages of its own again. */
} tn_piece_state;

typedef struct tn_piece {
    uint64_t block;
    uint64_t address;
    uint64_t size_bytes;
    uint64_t sample;
    uint64_t hash;     /* Zero until it has stopped changing. */
    uint64_t since_ns; /* When it last changed, or was folded. */
    uint64_t check_ns; /* When to see whether it has been written since the fold. */
    tn_copy *copy;     /* NULL while it is TN_PIECE_OWN. */
    uint64_t offset_bytes;
    tn_globals *globals; /* NULL in a block. Otherwise `block` is their start. */
    tn_piece_state state;
    uint8_t doubt; /* Each step doubles the time for which it has to stay unchanged. */
    uint8_t spoiled_count;
    bool is_altered; /* The program has changed attributes of pages that it lies on. */
    bool is_mapped;  /* Some of it may lie on a copy. */
} tn_piece;

/* Those of blocks in order of address, and then those of globals. */
typedef struct tn_pieces {
    uint32_t count;
    tn_piece items[TN_MOST_NOTICES];
} tn_pieces;

/* Lists the pieces, with what `old` knows of them. If they are too many, globals and then the
 * smallest blocks are left out. */
void tn_pieces_list(tn_large *large, const tn_pieces *old, tn_pieces *out_pieces);

/* Notes whether a piece has changed. It gets its hash after `settle_ns` without a change, or at
 * once if that is zero. */
void tn_piece_examine(tn_piece *piece, const tn_viewer *viewer, uint64_t settle_ns);

/* Says whether the program has changed attributes of the pages under a part of a piece. */
bool tn_piece_is_altered(tn_large *large, const tn_piece *piece, uint64_t address,
                         uint64_t size_bytes);

/* The piece does not hold what its hash says, or cannot be folded. */
void tn_piece_doubt(tn_piece *piece);

#endif
