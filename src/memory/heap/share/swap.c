#include "memory/heap/share/swap.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/pages.h"
#include "memory/device/host/pages.h"
#include "memory/heap/share/barrier/barrier.h"
#include "memory/heap/share/survey.h"

/* A pause that ends within the helper's first time slice does not wait for a core. One that was
 * costly to begin does as much work as that took. */
#define LEAST_WORK_NS (3 * TN_NS_PER_MS / 4)
#define MOST_WORK_NS (3 * TN_NS_PER_MS)
#define MOST_STAGED_BYTES (64 * TN_MIB)

enum {
    DIFFERING_SHARE = 16
};

/* Newer than some C libraries that we build with. */
enum {
    ADVICE_COLD = 20,
    ADVICE_POPULATE_READ = 22,
    ADVICE_COLLAPSE = 25
};

static bool is_leaving(const tn_run *run) {
    return run->first->state == TN_PIECE_LEAVING;
}

tn_piece *tn_run_find_end(tn_piece *first, const tn_piece *end) {
    tn_piece *at = first + 1;
    while (at < end && first->state == TN_PIECE_MATCHED && at->state == first->state &&
           at->copy == first->copy && at->globals == first->globals &&
           at->address == at[-1].address + at[-1].size_bytes &&
           at->offset_bytes == at[-1].offset_bytes + at[-1].size_bytes) {
        at++;
    }
    return at;
}

/* Maps a file, or with -1 fresh pages, as far into a huge page as `address` is. NULL on failure. */
static uint8_t *map_like(int file, uint64_t offset_bytes, uint64_t address, uint64_t size_bytes) {
    uint64_t head_bytes = address % TN_HOST_PAGE_BYTES;
    uint8_t *room = tn_host_map(head_bytes + size_bytes, TN_HOST_PAGE_BYTES, PROT_NONE);
    if (room == NULL) {
        return NULL;
    }
    if (head_bytes > 0) {
        munmap(room, head_bytes);
    }
    /* After a failure the addresses may be another thread's, so they are left as they are. */
    void *start =
        mmap(room + head_bytes, size_bytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0), file, (off_t)offset_bytes);
    return start == MAP_FAILED ? NULL : start;
}

/* Works whatever the system's setting for huge pages of shared memory, short of "deny". */
void tn_swap_make_huge(int file, uint64_t offset_bytes, uint64_t address, uint64_t size_bytes) {
    uint8_t *start = map_like(file, offset_bytes, address, size_bytes);
    if (start != NULL) {
        madvise(start, size_bytes, ADVICE_COLLAPSE);
        munmap(start, size_bytes);
    }
}

/* A huge page of which only a part is unmapped stays in memory whole, unless it was split. */
static void split_at(uint64_t boundary, uint64_t inside) {
    if (boundary % TN_HOST_PAGE_BYTES != 0) {
        madvise((void *)inside, tn_os_page_bytes(), ADVICE_COLD);
    }
}

/* Takes the page faults now, so that the threads do not wait for them. */
static uint8_t *stage(const tn_large *large, const tn_run *run) {
    const tn_piece *first = run->first;
    uint8_t *staged = NULL;
    if (is_leaving(run) && (staged = map_like(-1, 0, run->address, run->size_bytes)) != NULL) {
        madvise(staged, run->size_bytes,
                large->pages.may_use_huge && first->globals == NULL ? MADV_HUGEPAGE
                                                                    : MADV_NOHUGEPAGE);
        tn_os_populate(staged, run->size_bytes);
    } else if (!is_leaving(run) && tn_copy_is_open(first->copy) &&
               first->offset_bytes + run->size_bytes <=
                   (uint64_t)lseek(first->copy->file, 0, SEEK_END) &&
               (staged = map_like(first->copy->file, first->offset_bytes, run->address,
                                  run->size_bytes)) != NULL) {
        madvise(staged, run->size_bytes, ADVICE_POPULATE_READ);
        split_at(run->address, run->address);
        split_at(run->address + run->size_bytes,
                 run->address + run->size_bytes - tn_os_page_bytes());
    }
    return staged;
}

/* One that cannot leave stays on its copy, which is safe, until it is freed. */
static void give_up(tn_piece *piece) {
    bool stays = piece->state == TN_PIECE_LEAVING;
    tn_piece_doubt(piece);
    piece->state = stays ? TN_PIECE_FOLDED : piece->state;
}

bool tn_swap_begin(tn_swap *swap, tn_large *large, tn_pieces *pieces) {
    *swap = (tn_swap){.large = large};
    const tn_piece *end = pieces->items + pieces->count;
    uint64_t staged_bytes = 0;
    for (tn_piece *at = pieces->items;
         at < end && swap->run_count < TN_MOST_RUNS && staged_bytes < MOST_STAGED_BYTES;) {
        tn_run run = {at, tn_run_find_end(at, end), at->address, .staged = NULL};
        run.size_bytes = run.end[-1].address + run.end[-1].size_bytes - run.address;
        at = run.end;
        if (run.first->state != TN_PIECE_MATCHED && !is_leaving(&run)) {
            continue;
        }
        run.staged = stage(large, &run);
        for (tn_piece *piece = run.first; run.staged == NULL && piece < run.end; piece++) {
            give_up(piece);
        }
        if (run.staged != NULL) {
            swap->runs[swap->run_count++] = run;
            staged_bytes += is_leaving(&run) ? MOST_STAGED_BYTES : run.size_bytes;
        }
    }
    return swap->run_count > 0;
}

/* `device_lock` held. From here on a free of these blocks maps them afresh, and so waits for that
 * lock. */
static void claim_blocks(tn_large *large, tn_run *run) {
    run->checked_bytes = 0;
    for (const tn_piece *piece = run->first; piece < run->end; piece++) {
        uint64_t end = piece->address + piece->size_bytes;
        if (end > run->address + run->done_bytes &&
            !tn_large_mark_shared(large, piece->block, piece->address, piece->size_bytes)) {
            return;
        }
        run->checked_bytes = end - run->address;
    }
}

/* A safe moment is a promise about blocks alone. */
static void claim_globals(tn_run *run, bool has_barrier) {
    run->checked_bytes = has_barrier ? run->size_bytes : 0;
    run->first->globals->is_shared = true;
}

/* Makes the staged bytes the same as the program's, which gives each page that differs a private
 * copy. Returns how far it got before that became too many to be worth it. */
static uint64_t make_equal(uint8_t *staged, const uint8_t *own, uint64_t size_bytes) {
    if (memcmp(own, staged, size_bytes) == 0) {
        return size_bytes;
    }
    uint64_t step_bytes = tn_os_page_bytes();
    uint64_t spare_count = size_bytes / step_bytes / DIFFERING_SHARE + 1;
    for (uint64_t at = 0; at < size_bytes; at += step_bytes) {
        if (memcmp(own + at, staged + at, step_bytes) != 0) {
            if (spare_count-- == 0) {
                return at;
            }
            memcpy(staged + at, own + at, step_bytes);
        }
    }
    return size_bytes;
}

/* The kernel unmaps the target before it moves, and may then run out of memory. The only pages
 * with the program's bytes are then the staged ones, so there is nothing for it but to try again.
 */
static bool move_over(uint8_t *staged, uint64_t size_bytes, uint8_t *own) {
    while (syscall(SYS_mremap, staged, size_bytes, size_bytes,
                   (long)(MREMAP_MAYMOVE | MREMAP_FIXED), own) != (long)own) {
        if (syscall(SYS_msync, own, size_bytes, (long)MS_ASYNC) == 0) {
            return false;
        }
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    return true;
}

static void swap_slice(tn_large *large, tn_run *run) {
    uint64_t address = run->address + run->done_bytes;
    uint8_t *own = (uint8_t *)address;
    uint8_t *staged = run->staged + run->done_bytes;
    uint64_t wanted_bytes = tn_min(tn_excess(run->checked_bytes, run->done_bytes),
                                   TN_HOST_PAGE_BYTES - address % TN_HOST_PAGE_BYTES);
    if (wanted_bytes == 0 || tn_piece_is_altered(large, run->first, address, wanted_bytes)) {
        run->is_refused = true;
        return;
    }
    if (is_leaving(run)) {
        memcpy(staged, own, wanted_bytes);
    }
    uint64_t size_bytes = is_leaving(run) ? wanted_bytes : make_equal(staged, own, wanted_bytes);
    run->moving_bytes = size_bytes;
    bool has_moved = size_bytes > 0 && move_over(staged, size_bytes, own);
    run->done_bytes += has_moved ? size_bytes : 0;
    atomic_signal_fence(memory_order_seq_cst);
    run->moving_bytes = 0;
    run->is_refused = !has_moved || size_bytes < wanted_bytes;
}

/* Behind the barrier. */
static void swap_slices(void *context) {
    tn_swap *swap = context;
    swap->hazard = tn_survey_runs(swap->runs + swap->next_run, swap->run_count - swap->next_run);
    if (swap->hazard != NULL) {
        return;
    }
    uint64_t work_ns = tn_min(tn_max(tn_os_processor_ns(), LEAST_WORK_NS), MOST_WORK_NS);
    uint64_t deadline_ns = tn_os_now_ns() + work_ns;
    for (bool is_due = true; is_due && swap->next_run < swap->run_count;) {
        tn_run *run = &swap->runs[swap->next_run];
        /* A helper that was killed has left it open whether the staged addresses are still ours. */
        run->is_refused = run->is_refused || run->moving_bytes != 0;
        if (run->is_refused || run->done_bytes == run->size_bytes) {
            swap->next_run++;
        } else {
            swap_slice(swap->large, run);
            is_due = tn_os_now_ns() < deadline_ns;
        }
    }
}

bool tn_swap_step(tn_swap *swap, uint64_t patience_ns) {
    tn_mutex_lock(&swap->large->space.device_lock);
    for (uint32_t i = swap->next_run; i < swap->run_count; i++) {
        if (swap->runs[i].first->globals != NULL) {
            claim_globals(&swap->runs[i], patience_ns != 0);
        } else {
            claim_blocks(swap->large, &swap->runs[i]);
        }
    }
    swap->hazard = NULL;
    tn_board_set_swapping(true);
    bool has_run = patience_ns == 0 || tn_barrier_run(swap_slices, swap, patience_ns);
    if (patience_ns == 0) {
        swap_slices(swap);
    }
    tn_board_set_swapping(false);
    tn_mutex_unlock(&swap->large->space.device_lock);
    return has_run && swap->hazard == NULL;
}

static void end_run(const tn_run *run) {
    uint64_t gone_bytes = run->done_bytes + run->moving_bytes;
    if (gone_bytes < run->size_bytes) {
        munmap(run->staged + gone_bytes, run->size_bytes - gone_bytes);
    }
    bool leaves = is_leaving(run);
    for (tn_piece *piece = run->first; piece < run->end; piece++) {
        uint64_t start_bytes = piece->address - run->address;
        piece->is_mapped = piece->is_mapped || gone_bytes > start_bytes;
        if (start_bytes + piece->size_bytes > run->done_bytes) {
            if (run->is_refused) {
                give_up(piece);
            }
            return;
        }
        piece->state = leaves ? TN_PIECE_OWN : TN_PIECE_FOLDED;
        piece->is_mapped = !leaves;
        piece->copy = leaves ? NULL : piece->copy;
        piece->hash = leaves ? 0 : piece->hash;
        piece->since_ns = tn_os_now_ns();
        piece->check_ns = 0;
    }
}

void tn_swap_end(tn_swap *swap) {
    for (uint32_t i = 0; i < swap->run_count; i++) {
        end_run(&swap->runs[i]);
    }
}
