#include "memory/heap/share/match.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/containers/hash.h"
#include "memory/device/host/pages.h"
#include "memory/heap/share/swap.h"

#define MOST_COPY_BYTES (2 * TN_PIECE_BYTES)
#define NO_COPY "cannot make another shared copy (see ulimit -n, -f and -v)"

static bool is_on_offer(const tn_piece *piece) {
    const tn_copy *copy = piece->copy;
    return copy != NULL && copy->file >= 0 &&
           copy->used_bytes >= copy->filled_bytes - copy->filled_bytes / 4;
}

static tn_notice describe(const tn_piece *piece) {
    tn_notice notice = {.hash = piece->hash, .file = -1};
    if (is_on_offer(piece)) {
        notice.inode = piece->copy->inode;
        notice.offset_bytes = (uint32_t)piece->offset_bytes;
        notice.filled_bytes = (uint32_t)piece->copy->filled_bytes;
        notice.file = piece->copy->file;
    }
    return notice;
}

uint64_t tn_match_take_stock(tn_pieces *pieces, tn_copies *copies) {
    for (uint32_t i = 0; i < copies->count; i++) {
        copies->items[i].used_bytes = 0;
    }
    const tn_piece *end = pieces->items + pieces->count;
    for (const tn_piece *piece = pieces->items; piece < end; piece++) {
        if (piece->copy != NULL) {
            piece->copy->used_bytes += piece->size_bytes;
        }
    }
    tn_copies_close_unused(copies);
    uint64_t stock = 0;
    for (const tn_piece *piece = pieces->items; piece < end; piece++) {
        tn_notice notice = describe(piece);
        stock = piece->hash == 0 ? stock : tn_hash_bytes(stock, &notice, sizeof notice);
    }
    return stock;
}

void tn_match_post(const tn_pieces *pieces) {
    int own_id = getpid();
    tn_board_clear(pieces->count);
    for (const tn_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        tn_notice notice = describe(piece);
        notice.process_id = own_id;
        if (notice.hash != 0) {
            tn_board_post(notice);
        }
    }
}

static bool is_unplaced(const tn_piece *piece) {
    return piece->state == TN_PIECE_OWN && piece->hash != 0;
}

static bool is_in_demand(const tn_matching *work, const tn_piece *piece) {
    tn_notice notice;
    for (uint32_t cursor = 0; tn_board_find(piece->hash, &cursor, &notice);) {
        if (notice.file >= 0 || notice.process_id != getpid()) {
            return true;
        }
    }
    return work->takes_all && piece->globals == NULL;
}

static bool is_on_thin_copy(const tn_matching *work, const tn_piece *piece) {
    if (piece->state != TN_PIECE_FOLDED || piece->hash == 0 || piece->copy->file < 0 ||
        is_on_offer(piece) || work->room_bytes < MOST_COPY_BYTES) {
        return false;
    }
    tn_notice notice;
    for (uint32_t cursor = 0; tn_board_find(piece->hash, &cursor, &notice);) {
        if (notice.file >= 0 && notice.inode == piece->copy->inode) {
            return false;
        }
    }
    return true;
}

bool tn_match_is_wanted(const tn_matching *work) {
    const tn_pieces *pieces = work->pieces;
    for (const tn_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        if ((is_unplaced(piece) && is_in_demand(work, piece)) || is_on_thin_copy(work, piece)) {
            return true;
        }
    }
    return false;
}

static void place(tn_piece *piece, tn_copy *copy, uint64_t offset_bytes) {
    piece->state = TN_PIECE_MATCHED;
    piece->copy = copy;
    piece->offset_bytes = offset_bytes;
}

static bool take_offer(const tn_matching *work, tn_piece *piece) {
    tn_notice notice;
    for (uint32_t cursor = 0; tn_board_find(piece->hash, &cursor, &notice);) {
        tn_copy *copy = notice.file < 0 ? NULL : tn_copies_open(work->copies, &notice);
        if (copy != NULL) {
            place(piece, copy, notice.offset_bytes);
            return true;
        }
    }
    return false;
}

/* A copy that is being made. Its pieces are matched, and have no `copy` yet. */
typedef struct draft {
    int file;
    uint64_t filled_bytes;
    uint64_t end_bytes;
} draft;

static bool is_drafted(const tn_piece *piece) {
    return piece->state == TN_PIECE_MATCHED && piece->copy == NULL;
}

/* The piece may have changed since it was hashed, and the others would trust the hash in vain. */
static bool write_piece(const tn_matching *work, int file, const tn_piece *piece,
                        uint64_t offset_bytes) {
    if (!tn_copy_write(file, offset_bytes, piece->address, piece->size_bytes)) {
        return false;
    }
    void *written = mmap(NULL, piece->size_bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file,
                         (off_t)offset_bytes);
    if (written == MAP_FAILED) {
        return false;
    }
    uint64_t hash = tn_content_hash(work->viewer, (uintptr_t)written, piece->size_bytes);
    munmap(written, piece->size_bytes);
    return hash == piece->hash;
}

static void add_to_draft(const tn_matching *work, draft *copy, tn_piece *piece) {
    for (const tn_piece *twin = work->pieces->items; twin < piece; twin++) {
        if (twin->hash == piece->hash && is_drafted(twin)) {
            place(piece, NULL, twin->offset_bytes);
            return;
        }
    }
    uint64_t gap_bytes = (piece->address - copy->end_bytes) % TN_HOST_PAGE_BYTES;
    uint64_t offset_bytes = copy->end_bytes + gap_bytes;
    if (copy->filled_bytes + piece->size_bytes > tn_min(work->room_bytes, MOST_COPY_BYTES) ||
        offset_bytes + piece->size_bytes > TN_LONGEST_COPY_BYTES) {
        return;
    }
    if (write_piece(work, copy->file, piece, offset_bytes)) {
        /* A system that gives all shared memory huge pages has filled the gap. */
        syscall(SYS_fallocate, copy->file, (long)(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE),
                copy->end_bytes, gap_bytes);
        copy->end_bytes = offset_bytes + piece->size_bytes;
        copy->filled_bytes += piece->size_bytes;
        place(piece, NULL, offset_bytes);
    } else {
        (void)!ftruncate(copy->file, (off_t)copy->end_bytes);
        tn_piece_doubt(piece);
    }
}

static void finish_draft(tn_matching *work, const draft *made) {
    tn_copy *copy = tn_copies_adopt(work->copies, made->file, made->filled_bytes);
    work->problem = copy == NULL ? NO_COPY : NULL;
    const tn_piece *end = work->pieces->items + work->pieces->count;
    for (tn_piece *first = work->pieces->items, *next = NULL; first < end; first = next) {
        next = tn_run_find_end(first, end);
        if (!is_drafted(first)) {
            continue;
        }
        if (copy != NULL && work->wants_huge) {
            tn_swap_make_huge(copy->file, first->offset_bytes, first->address,
                              next[-1].address + next[-1].size_bytes - first->address);
        }
        for (tn_piece *piece = first; piece < next; piece++) {
            piece->copy = copy;
            if (copy == NULL) {
                tn_piece_doubt(piece);
            }
        }
    }
}

void tn_match(tn_matching *work) {
    draft copy = {.file = -1};
    tn_pieces *pieces = work->pieces;
    for (tn_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        if (is_on_thin_copy(work, piece)) {
            piece->state = TN_PIECE_LEAVING;
            piece->hash = 0;
        }
        if (!is_unplaced(piece) || !is_in_demand(work, piece) || take_offer(work, piece)) {
            continue;
        }
        copy.file = copy.file >= 0 ? copy.file : tn_copy_create_file(TN_COPY_NAME);
        if (copy.file >= 0) {
            add_to_draft(work, &copy, piece);
        } else {
            work->problem = NO_COPY;
            tn_piece_doubt(piece);
        }
    }
    if (copy.file >= 0) {
        finish_draft(work, &copy);
    }
}
