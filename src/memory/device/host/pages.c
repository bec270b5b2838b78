/* Reserved addresses are mapped read-only rather than inaccessible. The kernel charges nothing for
 * either, and vector kernels that read a little past the end of a tensor do not fault. Pages are
 * opened without MAP_NORESERVE, so the kernel refuses what it would refuse glibc. */
#include "memory/device/host/pages.h"

#include <string.h>
#include <sys/mman.h>

#include "base/os/pages.h"
#include "base/units.h"
#include "memory/device/device.h"

enum {
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
    MOST_FAILED_MOVES = 3,
    SAMPLE_COUNT = 16,
    SAMPLE_BYTES = 64,
    DENSE_SAMPLE_COUNT = 6
};

static atomic_bool moves_probed;
static atomic_uint failed_moves;

uint8_t *tn_host_map(uint64_t size_bytes, uint64_t alignment_bytes, int protection) {
    uint64_t extra_bytes = tn_excess(alignment_bytes, tn_os_page_bytes());
    uint8_t *start = mmap(NULL, size_bytes + extra_bytes, protection, ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    uint64_t head_bytes = tn_round_up((uintptr_t)start, alignment_bytes) - (uintptr_t)start;
    if (head_bytes > 0) {
        munmap(start, head_bytes);
    }
    if (extra_bytes > head_bytes) {
        munmap(start + head_bytes + size_bytes, extra_bytes - head_bytes);
    }
    return start + head_bytes;
}

static tn_status reserve(tn_device *device, uint64_t size_bytes, uint64_t alignment_bytes,
                         tn_block *out_block) {
    (void)device;
    /* One more small page, for reads past the last tensor. */
    uint8_t *start = tn_host_map(size_bytes + tn_os_page_bytes(), alignment_bytes, PROT_READ);
    TN_REQUIRE_MEMORY(start, "the system has no %s of address space (see ulimit -v)",
                      TN_SIZE(size_bytes));
    *out_block = (tn_block){
        .size_bytes = size_bytes,
        .host_address = start,
        .device_address = (uintptr_t)start,
    };
    return TN_OK;
}

static void unreserve(tn_device *device, tn_block *block) {
    (void)device;
    if (munmap(block->host_address, block->size_bytes + tn_os_page_bytes()) != 0) {
        tn_os_discard_pages(block->host_address, block->size_bytes);
    }
}

void tn_host_unreserve_end(const tn_block *block, uint64_t cut_bytes) {
    munmap(block->host_address + block->size_bytes + tn_os_page_bytes(), cut_bytes);
}

static tn_status commit(tn_device *device, tn_block *block, uint64_t offset_bytes,
                        uint64_t size_bytes, bool huge) {
    (void)device;
    uint8_t *start = block->host_address + offset_bytes;
    if (mprotect(start, size_bytes, PROT_READ | PROT_WRITE) != 0) {
        return tn_fail(TN_OUT_OF_MEMORY, "the system refused %s of memory", TN_SIZE(size_bytes));
    }
    tn_os_advise_huge(start, size_bytes, huge);
    return TN_OK;
}

/* Mapping afresh, unlike discarding, also merges the mappings that moves leave behind and
 * clears whatever a program did with mprotect, mlock or madvise. */
static tn_status decommit(tn_device *device, tn_block *block, uint64_t offset_bytes,
                          uint64_t size_bytes) {
    (void)device;
    uint8_t *start = block->host_address + offset_bytes;
    if (!tn_os_map_afresh(start, size_bytes, PROT_READ) && !tn_os_refill_hole(start, size_bytes) &&
        !tn_os_discard_pages(start, size_bytes)) {
        return tn_fail(TN_OUT_OF_MEMORY, "the system would not take back %s", TN_SIZE(size_bytes));
    }
    return TN_OK;
}

/* Tries a move on scratch pages, where a kernel without the call can do no harm. */
static bool probe_moves(void) {
    uint64_t page_bytes = tn_os_page_bytes();
    uint8_t *scratch = tn_host_map(2 * page_bytes, page_bytes, PROT_READ | PROT_WRITE);
    if (scratch == NULL) {
        return false;
    }
    scratch[0] = 1;
    uint8_t *target = scratch + page_bytes;
    bool moved = tn_os_move_pages(scratch, page_bytes, target);
    munmap(scratch, moved || tn_os_refill_hole(target, page_bytes) ? 2 * page_bytes : page_bytes);
    return moved;
}

bool tn_host_refuses_moves(void) {
    return atomic_load(&failed_moves) >= MOST_FAILED_MOVES;
}

/* One page lies in one mapping, which is all that kernels before 6.17 can move in a call. */
static tn_move_result move(tn_device *device, tn_block *from, uint64_t from_offset_bytes,
                           tn_block *to, uint64_t to_offset_bytes) {
    (void)device;
    if (!atomic_load(&moves_probed)) {
        atomic_fetch_add(&failed_moves, probe_moves() ? 0 : MOST_FAILED_MOVES);
        atomic_store(&moves_probed, true);
    }
    if (tn_host_refuses_moves()) {
        return TN_MOVE_REFUSED;
    }
    uint8_t *target = to->host_address + to_offset_bytes;
    if (tn_os_move_pages(from->host_address + from_offset_bytes, TN_HOST_PAGE_BYTES, target)) {
        return TN_MOVE_DONE;
    }
    atomic_fetch_add(&failed_moves, 1);
    /* If something is mapped there, it may be another thread's, made while there was a hole. */
    return tn_os_refill_hole(target, TN_HOST_PAGE_BYTES) ? TN_MOVE_REFUSED : TN_MOVE_LOST;
}

/* A huge page is resident all at once, so only its contents tell how much of it was written. */
static tn_page_use inspect(tn_device *device, tn_block *block, uint64_t offset_bytes) {
    (void)device;
    static const uint8_t zeros[SAMPLE_BYTES];
    /* No power of two, so that blocks of one size do not all show the same part. */
    const size_t stride_bytes = (size_t)SAMPLE_BYTES * 2003;
    uint8_t *page = block->host_address + offset_bytes;
    uint64_t resident_bytes = tn_os_count_resident(page, TN_HOST_PAGE_BYTES).own_bytes;
    if (resident_bytes < TN_HOST_PAGE_BYTES) {
        return resident_bytes == 0                       ? TN_PAGE_UNTOUCHED
               : resident_bytes < TN_HOST_PAGE_BYTES / 2 ? TN_PAGE_SPARSE
                                                         : TN_PAGE_DENSE;
    }
    uint8_t samples[SAMPLE_COUNT][SAMPLE_BYTES];
    unsigned written_count = 0;
    if (tn_os_read_samples(page + stride_bytes, stride_bytes, SAMPLE_COUNT, SAMPLE_BYTES,
                           samples)) {
        for (size_t i = 0; i < SAMPLE_COUNT; i++) {
            written_count += memcmp(samples[i], zeros, SAMPLE_BYTES) != 0;
        }
    }
    return written_count >= DENSE_SAMPLE_COUNT ? TN_PAGE_DENSE : TN_PAGE_BLOATED;
}

static bool punch(tn_device *device, tn_block *block, uint64_t offset_bytes, uint64_t size_bytes) {
    (void)device;
    return tn_os_discard_pages(block->host_address + offset_bytes, size_bytes);
}

static void advise(tn_device *device, tn_block *block, uint64_t offset_bytes, uint64_t size_bytes,
                   bool huge) {
    (void)device;
    uint8_t *start = block->host_address + offset_bytes;
    tn_os_advise_huge(start, size_bytes, huge);
    if (!huge) {
        tn_os_split_huge_page(start);
    }
}

const tn_page_calls tn_host_page_calls = {
    .reserve = reserve,
    .unreserve = unreserve,
    .commit = commit,
    .decommit = decommit,
    .move = move,
    .inspect = inspect,
    .punch = punch,
    .advise = advise,
};
