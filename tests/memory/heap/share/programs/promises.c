/* What the heap promises holds for blocks that are shared, or were. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "scenario.h"
#include "weights.h"

#define SIZE (9 * MIB)

static uint64_t *inherited;

static void scribble(void) {
    CHECK(holds(inherited, SIZE, 1));
    fill(inherited, SIZE, 2);
    CHECK(holds(inherited, SIZE, 2));
}

SCENARIO(a_write_to_a_shared_block_reaches_no_other_block_or_process, "--share") {
    inherited = load_shared(SIZE, 1);
    uint64_t *twin = load_shared(SIZE, 1);
    CHECK(inode_at(getpid(), twin) == inode_at(getpid(), inherited));
    run_in_child(scribble);
    CHECK(read(open("/dev/zero", O_RDONLY), twin, SIZE) == SIZE);
    CHECK(is_zero(twin, SIZE) && holds(inherited, SIZE, 1));
}

SCENARIO(calloc_gives_zeros_where_a_shared_block_was, "--share --keep forever") {
    for (size_t size = 32 * (size_t)getpagesize(); size < 64 * MIB; size *= 7) {
        free(take(size));
        uint64_t *block = load_shared(size, 1);
        free(block);
        uint64_t *zeros = calloc(1, size);
        CHECK(zeros != NULL && is_zero(zeros, size) && copies_kib(getpid(), "Size:") == 0);
        free(zeros);
    }
}

SCENARIO(realloc_keeps_the_bytes_of_a_shared_block, "--share") {
    uint64_t *block = realloc(load_shared(SIZE, 1), SIZE / 3);
    CHECK(holds(block, SIZE / 3, 1));
    CHECK_BELOW(copies_kib(getpid(), "Size:"), SIZE / 3 / KIB + 64);
    block = realloc(block, 2 * SIZE);
    CHECK(holds(block, SIZE / 3, 1));
    free(block);
    CHECK(copies_kib(getpid(), "Size:") == 0);

    block = load_shared(SIZE, 2);
    void *in_the_way = take(SIZE);
    uintptr_t old_address = (uintptr_t)block;
    block = realloc(block, 3 * SIZE);
    CHECK((uintptr_t)block != old_address && holds(block, SIZE, 2));
    CHECK(copies_kib(getpid(), "Size:") == 0 && has_stamp(in_the_way, SIZE, 0));
    free(block);
}

SCENARIO(dropped_pages_of_a_shared_block_are_zeros, "--share") {
    uint64_t *block = load_shared(SIZE, 1);
    char *bytes = (char *)block;
    CHECK(madvise(bytes + MIB, 3 * MIB, MADV_DONTNEED) == 0 && is_zero(bytes + MIB, 3 * MIB));
    CHECK(madvise(bytes + 5 * MIB, MIB, MADV_FREE) == 0 && is_zero(bytes + 5 * MIB, MIB));
    CHECK(holds(block, MIB, 1) && block[4 * MIB / 8] == weight_at(1, 4 * MIB / 8));

    char *guarded = bytes + 7 * MIB;
    CHECK(mprotect(guarded, MIB, PROT_READ) == 0 && madvise(guarded, MIB, MADV_DONTNEED) == 0);
    CHECK(is_zero(guarded, MIB));
    CHECK(read(open("/dev/zero", O_RDONLY), guarded, 1) == -1 && errno == EFAULT);
}

SCENARIO(pages_that_are_dropped_by_number_are_zeros_too, "--share") {
    const long process_madvise = 440;
    const long pidfd_open = 434;
    char *bytes = (char *)load_shared(SIZE, 1);
    CHECK(syscall(SYS_madvise, bytes + MIB, MIB, MADV_DONTNEED) == 0 && is_zero(bytes + MIB, MIB));
    CHECK(syscall(SYS_madvise, bytes + 3 * MIB, MIB, MADV_FREE) == 0 &&
          is_zero(bytes + 3 * MIB, MIB));
    /* Linux allows this from 6.13 on. */
    struct iovec parts[] = {{bytes + 5 * MIB, MIB}, {bytes + 7 * MIB, MIB}};
    bool has_dropped = syscall(process_madvise, syscall(pidfd_open, getpid(), 0), parts, 2L,
                               MADV_DONTNEED, 0) == 2 * MIB;
    CHECK(is_zero(bytes + 5 * MIB, MIB) == has_dropped &&
          is_zero(bytes + 7 * MIB, MIB) == has_dropped);
    CHECK(holds((uint64_t *)bytes, MIB, 1));
}

static void write_inherited(void) {
    fill(inherited, SIZE, 3);
}

SCENARIO(attributes_of_a_shared_block_end_with_it, "--share --keep forever") {
    uint64_t *block = load_shared(SIZE, 1);
    CHECK(mprotect(block, SIZE, PROT_NONE) == 0 && madvise(block, SIZE, MADV_DONTFORK) == 0);
    uintptr_t old_address = (uintptr_t)block;
    free(block);
    inherited = load(SIZE, 2);
    CHECK((uintptr_t)inherited == old_address);
    run_in_child(write_inherited);
}

SCENARIO(a_shared_block_counts_against_the_limit, "--share --limit 16M") {
    uint64_t *block = load_shared(SIZE, 1);
    CHECK(malloc(SIZE) == NULL);
    free(block);
    CHECK(holds(load(SIZE, 2), SIZE, 2));
}

SCENARIO(pages_move_and_go_back_around_shared_blocks, "--share --keep 100ms") {
    long start_mib = resident_mib();
    uint64_t *blocks[12];
    for (unsigned i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = load(3 * MIB, i);
    }
    CHECK(share_now() == COUNT_OF(blocks) * 3 * MIB);
    for (unsigned i = 0; i < COUNT_OF(blocks); i += 2) {
        free(blocks[i]);
        free(take(5 * MIB));
        void *larger = calloc(1, (7 + i) * MIB);
        CHECK(larger != NULL && is_zero(larger, (7 + i) * MIB));
        free(larger);
    }
    for (unsigned i = 1; i < COUNT_OF(blocks); i += 2) {
        CHECK(holds(blocks[i], 3 * MIB, i));
        free(blocks[i]);
    }
    CHECK_FALLS_BELOW(resident_mib(), start_mib + 5);
    CHECK_FALLS_BELOW(open_copy_count(getpid()), 1);
}

SCENARIO(a_sparse_block_stays_sparse, "--share --no-huge-pages") {
    uint64_t *block = calloc(1, 64 * MIB);
    CHECK(block != NULL);
    fill(block, 4 * MIB, 1);
    CHECK(share_now() == 0);
    CHECK_BELOW(resident_mib(), 16);
}

SCENARIO(a_shared_block_keeps_huge_pages, "--share") {
    const int collapse = 25;
    int file = memfd_create("probe", 0);
    CHECK(pwrite(file, "x", 1, 2 * MIB - 1) == 1);
    char *place = mmap(NULL, 4 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    place += -(uintptr_t)place % (2 * MIB);
    if (madvise(mmap(place, 2 * MIB, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0), 2 * MIB,
                collapse) != 0) {
        skip_because("the system gives shared memory no huge pages");
    }
    /* None of these holds more than one whole huge page, and most hold none. */
    for (unsigned i = 0; i < 16; i++) {
        load(2 * MIB + 256 * KIB, i);
    }
    CHECK(share_now() == 36 * MIB);
    CHECK(copies_kib(getpid(), "ShmemPmdMapped:") >= (long)(32 * KIB));
}

SCENARIO(a_copy_that_is_mostly_freed_is_made_anew, "--share") {
    uint64_t *kept = load(2 * MIB, 1);
    uint64_t *freed = load_shared(SIZE, 2);
    long old_inode = inode_at(getpid(), kept);
    CHECK(old_inode == inode_at(getpid(), freed));
    free(freed);
    share_now();
    CHECK(inode_at(getpid(), kept) != old_inode && holds(kept, 2 * MIB, 1));
    CHECK(share_now() == 2 * MIB && open_copy_count(getpid()) == 1);
}

SCENARIO(a_block_that_keeps_being_written_is_left_alone, "--share") {
    uint64_t *block = load(SIZE, 0);
    unsigned fold_count = 0;
    for (unsigned model = 1; model <= 12; model++) {
        fold_count += share_now() != 0;
        CHECK(holds(block, SIZE, model - 1));
        fill(block, SIZE, model);
    }
    CHECK(fold_count == 3);
    CHECK(copies_kib(getpid(), "Size:") == 0 && open_copy_count(getpid()) == 0);
}

SCENARIO(a_descriptor_that_the_program_has_taken_over_is_left_alone, "--share") {
    uint64_t *block = load_shared(SIZE, 1);
    int taken = 3;
    for (int file = 3; file < 2048; file++) {
        taken = fcntl(file, F_GET_SEALS) > 0 && (fcntl(file, F_GET_SEALS) & F_SEAL_WRITE) != 0
                    ? file
                    : taken;
    }
    CHECK(taken > 3 && dup2(open("/dev/null", O_RDONLY), taken) == taken);
    CHECK(holds(block, SIZE, 1) && holds(load_shared(SIZE, 1), SIZE, 1));
    free(block);
    share_now();
    CHECK(fcntl(taken, F_GETFD) == 0);
}

SCENARIO(nothing_is_shared_unless_asked_for, "") {
    load(SIZE, 1);
    CHECK(share_now() == 0 && thread_count() == 1 && copies_kib(getpid(), "Size:") == 0);
}
