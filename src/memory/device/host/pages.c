/* Reserved addresses are mapped read-only rather than inaccessible. The kernel charges nothing for
 * either, and vector kernels that read a little past the end of a tensor do not fault. Pages are
 * opened without MAP_NORESERVE, so the kernel refuses what it would refuse glibc. */
#include "memory/device/host/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "memory/device/device.h"

/* The kernel's values, for C libraries older than the kernel. */
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLD
#define MADV_COLD 20
#endif

enum {
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
    MOVE_FLAGS = MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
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
        madvise(block->host_address, block->size_bytes, MADV_DONTNEED);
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
    madvise(start, size_bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return TN_OK;
}

void tn_host_populate(void *start, uint64_t size_bytes) {
    madvise(start, size_bytes, MADV_POPULATE_WRITE);
}

bool tn_host_reset_protection(void *start, uint64_t size_bytes) {
    madvise(start, size_bytes, MADV_DOFORK);
    madvise(start, size_bytes, MADV_KEEPONFORK);
    return mprotect(start, size_bytes, PROT_READ | PROT_WRITE) == 0;
}

/* A failed call may have unmapped its target. True if it had, and the hole is ours again. */
static bool refill_hole(uint8_t *start, uint64_t size_bytes) {
    void *mapped = mmap(start, size_bytes, PROT_READ, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    /* Kernels before 4.17 take the address as a hint. */
    if (mapped != start && mapped != MAP_FAILED) {
        munmap(mapped, size_bytes);
    }
    return mapped == start;
}

/* Mapping afresh, unlike MADV_DONTNEED, also merges the mappings that moves leave behind and
 * clears whatever a program did with mprotect, mlock or madvise. */
static tn_status decommit(tn_device *device, tn_block *block, uint64_t offset_bytes,
                          uint64_t size_bytes) {
    (void)device;
    uint8_t *start = block->host_address + offset_bytes;
    if (mmap(start, size_bytes, PROT_READ, ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED &&
        !refill_hole(start, size_bytes) && madvise(start, size_bytes, MADV_DONTNEED) != 0) {
        return tn_fail(TN_OUT_OF_MEMORY, "the system would not take back %s", TN_SIZE(size_bytes));
    }
    return TN_OK;
}

/* UCX hooks the C library's mremap and drops its last argument, so this goes straight to the
 * kernel. But such hooks keep a network card from using pages that have left an address, so they
 * are then told of that, by a call that finds nothing left to do. */
static bool remap(uint8_t *source, uint64_t size_bytes, uint8_t *target) {
    if (syscall(SYS_mremap, source, size_bytes, size_bytes, (long)MOVE_FLAGS, target) !=
        (long)target) {
        return false;
    }
    madvise(source, size_bytes, MADV_DONTNEED);
    return true;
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
    bool moved = remap(scratch, page_bytes, target);
    munmap(scratch, moved || refill_hole(target, page_bytes) ? 2 * page_bytes : page_bytes);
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
    if (remap(from->host_address + from_offset_bytes, TN_HOST_PAGE_BYTES, target)) {
        return TN_MOVE_DONE;
    }
    atomic_fetch_add(&failed_moves, 1);
    /* If something is mapped there, it may be another thread's, made while there was a hole. */
    return refill_hole(target, TN_HOST_PAGE_BYTES) ? TN_MOVE_REFUSED : TN_MOVE_LOST;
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
    return madvise(block->host_address + offset_bytes, size_bytes, MADV_DONTNEED) == 0;
}

static void advise(tn_device *device, tn_block *block, uint64_t offset_bytes, uint64_t size_bytes,
                   bool huge) {
    (void)device;
    uint8_t *start = block->host_address + offset_bytes;
    madvise(start, size_bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    if (!huge) {
        /* Makes the kernel split the huge page now. Otherwise parts that are given back leave the
         * process's count but stay allocated. */
        madvise(start, tn_os_page_bytes(), MADV_COLD);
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
