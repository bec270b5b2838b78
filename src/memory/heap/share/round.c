#include "memory/heap/share/round.h"

#include <sys/resource.h>
#include <unistd.h>

#include "memory/heap/share/barrier/barrier.h"
#include "memory/heap/share/match.h"
#include "memory/heap/share/survey.h"

/* How long a piece has to stay unchanged. Once a program has loaded, most new blocks are passing.
 */
#define SETTLE_NS (3 * TN_NS_PER_SECOND)
#define LOADING_SETTLE_NS (300 * TN_NS_PER_MS)
#define PRESSED_SETTLE_NS (20 * TN_NS_PER_MS)
/* Hashing stops after this, so that what has a hash is folded meanwhile. */
#define EXAMINE_NS (50 * TN_NS_PER_MS)
/* How long stopped threads wait for the others, and how much that grows with each failure. */
#define PATIENCE_NS (5 * TN_NS_PER_MS)
#define MORE_PATIENCE_NS (TN_NS_PER_MS / 2)
#define SAFE_MOMENT_PATIENCE_NS (200 * TN_NS_PER_MS)
#define MOST_REST_NS (100 * TN_NS_PER_MS)
#define RETRY_NS (20 * TN_NS_PER_MS)
/* Between searches for globals, each of which reads all mappings. */
#define SEARCH_NS (8 * TN_NS_PER_SECOND)
#define LOADING_SEARCH_NS (TN_NS_PER_SECOND / 2)

enum {
    MISSES_TO_COMPLAIN = 100,
    MISSES_TO_TRUST = 20,
    /* The program runs for so many times as long as a pause took, since the pauses in one
     * request add up. */
    REST_FACTOR = 8,
    MOST_LOCK_TRIES = 12000
};

static bool is_stopping(const tn_rounds *rounds) {
    return atomic_load(rounds->stop) != 0;
}

static tn_pieces *get_pieces(tn_rounds *rounds) {
    return &rounds->lists[rounds->current];
}

/* A forked child shares its parent's pages already, and must not ask for copies of them. */
static void forget_hashes(tn_pieces *pieces) {
    for (tn_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        if (!piece->is_mapped) {
            piece->state = TN_PIECE_OWN;
            piece->copy = NULL;
            piece->hash = 0;
        }
    }
}

static void list(tn_rounds *rounds, const tn_viewer *viewer, tn_round_options options) {
    if (rounds->examined_by != getpid()) {
        rounds->examined_by = getpid();
        forget_hashes(get_pieces(rounds));
    }
    uint64_t due_ns = rounds->searched_ns + (options.is_loading ? LOADING_SEARCH_NS : SEARCH_NS);
    if (options.may_pause && (options.is_safe_moment || tn_os_now_ns() >= due_ns)) {
        tn_globals_find(viewer);
        rounds->searched_ns = tn_os_now_ns();
    }
    tn_pieces_list(rounds->large, get_pieces(rounds), &rounds->lists[!rounds->current]);
    rounds->current = !rounds->current;
}

/* Those with a hash cost little, so each round gets further. True if it did not get through. */
static bool examine(tn_rounds *rounds, const tn_viewer *viewer, tn_round_options options) {
    tn_pieces *pieces = get_pieces(rounds);
    uint64_t settle_ns = options.is_safe_moment ? 0
                         : options.is_pressed   ? PRESSED_SETTLE_NS
                         : options.is_loading   ? LOADING_SETTLE_NS
                                                : SETTLE_NS;
    uint64_t hashing_ns = 0;
    for (uint32_t i = 0; i < pieces->count && (options.may_pause || options.is_safe_moment); i++) {
        if (is_stopping(rounds) || (hashing_ns > EXAMINE_NS && !options.is_safe_moment)) {
            return true;
        }
        tn_piece *piece = &pieces->items[i];
        uint64_t start_ns = tn_os_now_ns();
        uint64_t old_hash = piece->hash;
        tn_piece_examine(piece, viewer, settle_ns);
        hashing_ns += piece->hash != old_hash ? tn_os_now_ns() - start_ns : 0;
    }
    return false;
}

/* Asked before a copy is made, which would otherwise only cost memory. */
static const char *find_problem(tn_round_options options) {
    const char *problem = tn_survey_process();
    return problem != NULL || options.is_safe_moment ? problem : tn_barrier_find_obstacle();
}

static bool lock_board(const tn_rounds *rounds) {
    for (int i = 0; i < MOST_LOCK_TRIES && !is_stopping(rounds); i++) {
        if (tn_board_try_lock()) {
            return true;
        }
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    return false;
}

static void post(tn_rounds *rounds) {
    uint64_t stock = tn_match_take_stock(get_pieces(rounds), &rounds->copies);
    if (stock != rounds->posted_stock || rounds->posted_by != getpid()) {
        tn_match_post(get_pieces(rounds));
        rounds->posted_stock = stock;
        rounds->posted_by = getpid();
    }
}

static void consult_board(tn_rounds *rounds, const tn_viewer *viewer, tn_round_options options) {
    tn_matching work = {.pieces = get_pieces(rounds),
                        .copies = &rounds->copies,
                        .viewer = viewer,
                        .room_bytes = options.room_bytes,
                        .takes_all = options.is_safe_moment,
                        .wants_huge = rounds->large->pages.may_use_huge};
    if (tn_match_take_stock(work.pieces, work.copies) == rounds->posted_stock &&
        rounds->posted_by == getpid() && rounds->seen_edition == tn_board_edition() &&
        !options.is_safe_moment) {
        return;
    }
    if (!lock_board(rounds)) {
        rounds->problem = is_stopping(rounds) ? NULL : "is one process too many for this run";
        return;
    }
    post(rounds);
    bool is_wanted = (options.may_pause || options.is_safe_moment) && tn_match_is_wanted(&work);
    rounds->problem = is_wanted ? find_problem(options) : NULL;
    if (is_wanted && rounds->problem == NULL) {
        tn_match(&work);
        rounds->problem = work.problem;
        post(rounds);
    }
    rounds->seen_edition = tn_board_edition() - is_wanted;
    tn_board_unlock();
}

/* At a safe moment the barrier is only a second line of defence. */
static bool step(tn_rounds *rounds, tn_round_options options) {
    tn_swap *swap = &rounds->swap;
    uint64_t patience_ns =
        PATIENCE_NS + MORE_PATIENCE_NS * tn_min(rounds->missed_count, MISSES_TO_COMPLAIN);
    if (options.is_safe_moment) {
        bool trusts = !options.may_pause || rounds->missed_count >= MISSES_TO_TRUST;
        patience_ns = trusts ? 0 : SAFE_MOMENT_PATIENCE_NS;
    }
    bool has_run = tn_swap_step(swap, patience_ns);
    rounds->missed_count = has_run ? 0 : rounds->missed_count + (swap->hazard == NULL);
    if (swap->hazard != NULL) {
        rounds->problem = swap->hazard;
    } else if (rounds->missed_count >= MISSES_TO_COMPLAIN) {
        rounds->problem = "has a thread that does not pause, or stays blocked in a write";
    }
    return has_run;
}

/* True if there was anything to do. The program runs for most of the time in between. */
static bool swap_pages(tn_rounds *rounds, tn_round_options options) {
    tn_swap *swap = &rounds->swap;
    bool had_work = false;
    while (rounds->problem == NULL && !is_stopping(rounds) &&
           tn_swap_begin(swap, rounds->large, get_pieces(rounds))) {
        had_work = true;
        rounds->problem = tn_survey_process();
        while (swap->next_run < swap->run_count && rounds->problem == NULL &&
               !is_stopping(rounds)) {
            uint64_t start_ns = tn_os_now_ns();
            if (!step(rounds, options)) {
                tn_os_sleep_ns(RETRY_NS);
            } else if (!options.is_pressed && !options.is_safe_moment) {
                tn_os_wait(rounds->stop, 0,
                           tn_min(REST_FACTOR * (tn_os_now_ns() - start_ns), MOST_REST_NS));
            }
        }
        tn_swap_end(swap);
    }
    return had_work;
}

bool tn_round_run(tn_rounds *rounds, tn_round_options options) {
    struct rlimit file_size = {0};
    tn_viewer viewer;
    getrlimit(RLIMIT_FSIZE, &file_size);
    if (file_size.rlim_cur < TN_LONGEST_COPY_BYTES || !tn_viewer_open(&viewer)) {
        rounds->problem = "cannot make files in memory (see ulimit -n, -f and -v)";
        return false;
    }
    rounds->problem = NULL;
    rounds->missed_count = options.is_safe_moment ? 0 : rounds->missed_count;
    list(rounds, &viewer, options);
    bool has_more = examine(rounds, &viewer, options);
    bool had_work = false;
    do {
        consult_board(rounds, &viewer, options);
        had_work = (options.may_pause || options.is_safe_moment) && swap_pages(rounds, options);
    } while (had_work && options.is_safe_moment && rounds->problem == NULL);
    tn_viewer_close(&viewer);
    tn_rounds_show(rounds);
    return (has_more || had_work) && rounds->problem == NULL;
}

uint64_t tn_rounds_show(const tn_rounds *rounds) {
    const tn_pieces *pieces = &rounds->lists[rounds->current];
    uint64_t folded_bytes = 0;
    for (const tn_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        folded_bytes += piece->state == TN_PIECE_FOLDED ? piece->size_bytes : 0;
    }
    tn_spinlock_lock(&rounds->large->space.lock);
    rounds->large->shared_bytes = folded_bytes;
    tn_show(&rounds->large->shown->shared_bytes, folded_bytes);
    tn_spinlock_unlock(&rounds->large->space.lock);
    return folded_bytes;
}
