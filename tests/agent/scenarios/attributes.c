/* What a program sets on a block's pages ends when the block is freed. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenario.h"

static void *next_block;
static size_t next_size_bytes;

static void check_next_block(void) {
    CHECK(has_stamp(next_block, next_size_bytes, 0));
}

/* Marks and frees a block; the next owner of the memory and its child then use it. */
static void pass_on(int (*mark)(void *start, size_t size_bytes)) {
    static const size_t sizes[] = {128 * KIB, 6 * MIB};
    for (size_t at = 0; at < COUNT_OF(sizes); at++) {
        void *before = take(128 * KIB);
        void *block = valloc(sizes[at]);
        void *after = take(128 * KIB);
        CHECK(block != NULL);
        stamp(block, sizes[at], 1);
        if (mark(block, sizes[at]) != 0) {
            skip_because("the system refuses to set this attribute");
        }
        free(block);

        next_size_bytes = sizes[at];
        next_block = take(next_size_bytes);
        run_in_child(check_next_block);
        CHECK(read_number("/proc/self/status", "VmLck:") == 0);
        CHECK(has_stamp(before, 128 * KIB, 0) && has_stamp(after, 128 * KIB, 0));
        free(next_block);
        free(before);
        free(after);
    }
}

static int make_read_only(void *start, size_t size_bytes) {
    return mprotect(start, size_bytes, PROT_READ);
}

static int guard_last_page(void *start, size_t size_bytes) {
    size_t page_bytes = (size_t)getpagesize();
    return mprotect((char *)start + size_bytes - page_bytes, page_bytes, PROT_NONE);
}

static int hide_from_children(void *start, size_t size_bytes) {
    return madvise(start, size_bytes, MADV_DONTFORK);
}

static int wipe_in_children(void *start, size_t size_bytes) {
    return madvise(start, size_bytes, MADV_WIPEONFORK);
}

static int lock_in_memory(void *start, size_t size_bytes) {
    return mlock(start, size_bytes);
}

static int lock_when_touched(void *start, size_t size_bytes) {
    return mlock2(start, size_bytes, MLOCK_ONFAULT);
}

SCENARIO(read_only_does_not_outlive_free, "--keep forever") {
    pass_on(make_read_only);
}

SCENARIO(a_guard_page_does_not_outlive_free, "--keep forever") {
    pass_on(guard_last_page);
}

SCENARIO(dont_fork_does_not_outlive_free, "--keep forever") {
    pass_on(hide_from_children);
}

SCENARIO(wipe_on_fork_does_not_outlive_free, "--keep forever") {
    pass_on(wipe_in_children);
}

SCENARIO(mlock_does_not_outlive_free, "--keep forever") {
    pass_on(lock_in_memory);
}

SCENARIO(mlock2_does_not_outlive_free, "--keep forever") {
    pass_on(lock_when_touched);
}

static int make_read_only_by_number(void *start, size_t size_bytes) {
    return (int)syscall(SYS_mprotect, start, size_bytes, PROT_READ);
}

static int hide_from_children_by_number(void *start, size_t size_bytes) {
    return (int)syscall(SYS_madvise, start, size_bytes, MADV_DONTFORK);
}

SCENARIO(what_a_raw_system_call_sets_does_not_outlive_free, "--keep forever") {
    for (int round = 0; round < 3; round++) {
        pass_on(make_read_only_by_number);
        pass_on(hide_from_children_by_number);
    }
}

/* glibc unmaps each of these blocks. */
SCENARIO(a_raw_guard_page_inside_a_plain_block_does_not_outlive_free, "--keep forever") {
    static const size_t sizes[] = {256 * KIB, 6 * MIB, 40 * MIB, 40 * MIB, 40 * MIB};
    for (size_t at = 0; at < COUNT_OF(sizes); at++) {
        char *block = take(sizes[at]);
        char *page = block + (-(uintptr_t)block & ((size_t)getpagesize() - 1));
        CHECK(syscall(SYS_mprotect, page, getpagesize(), PROT_NONE) == 0);
        free(block);
        free(take(sizes[at]));
    }
}

SCENARIO(attributes_do_not_outlive_the_part_that_realloc_cuts_off, "--keep forever") {
    char *block = valloc(8 * MIB);
    CHECK(block != NULL);
    stamp(block, 8 * MIB, 1);
    CHECK(make_read_only(block + 4 * MIB, 4 * MIB) == 0);
    block = realloc(block, 2 * MIB);
    CHECK(block != NULL);
    free(take(6 * MIB));
    CHECK(has_stamp(block, 2 * MIB, 1));
    free(block);
}

SCENARIO(calloc_clears_reused_memory_after_mlockall, "") {
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0 || geteuid() != 0) {
        skip_because("this user may not lock that much memory");
    }
    free(take(48 * MIB));
    void *block = calloc(1, 48 * MIB);
    CHECK(block != NULL && is_zero(block, 48 * MIB));
    free(block);
}

SCENARIO(a_file_mapped_over_a_block_does_not_outlive_free, "--keep forever") {
    int file = memfd_create("data", 0);
    CHECK(file >= 0 && ftruncate(file, 6 * MIB) == 0);
    void *block = valloc(6 * MIB);
    CHECK(mmap(block, 6 * MIB, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, file, 0) == block);
    free(block);
    free(take(6 * MIB));
    void *contents = mmap(NULL, 6 * MIB, PROT_READ, MAP_SHARED, file, 0);
    CHECK(contents != MAP_FAILED && is_zero(contents, 6 * MIB));
}
