/* A library's globals, which this process and a child fill alike. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "scenario.h"
#include "weights.h"

#define SIZE (8 * MIB)

static void *library;
static uint64_t *table;

static bool is_folded(pid_t process, size_t offset_bytes) {
    return inode_at(process, table + offset_bytes / 8) != 0;
}

static void open_library(void) {
    library = dlopen(SHARE_LIBRARY, RTLD_NOW);
    CHECK(library != NULL && (table = dlsym(library, "table")) != NULL);
}

/* The block is there to start the thread. */
static void fill_table(unsigned other_model) {
    fill(table, SIZE, 1);
    load(12 * MIB, other_model);
}

/* The child's table differs in its third MiB. */
static pid_t fill_beside_child(void) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        fill(table + 2 * MIB / 8, MIB, 2);
        for (size_t i = 0; i < SIZE / 8; i++) {
            table[i] = table[i] != 0 ? table[i] : weight_at(1, i);
        }
        load(12 * MIB, 3);
        pause();
    }
    fill_table(4);
    CHECK_REACHES(is_folded(getpid(), SIZE - MIB) && is_folded(child, SIZE - MIB), 1);
    return child;
}

static void scribble(void) {
    fill(table, SIZE, 5);
}

SCENARIO(globals_are_shared_where_they_are_equal, "--share") {
    open_library();
    pid_t child = fill_beside_child();
    CHECK(inode_at(getpid(), table + SIZE / 16) == inode_at(child, table + SIZE / 16));
    CHECK(is_folded(getpid(), SIZE / 2) && !is_folded(getpid(), 5 * MIB / 2));
    run_in_child(scribble);
    CHECK(holds(table, SIZE, 1));
}

SCENARIO(dropped_pages_of_shared_globals_are_zeros, "--share") {
    open_library();
    fill_beside_child();
    char *bytes = (char *)table;
    CHECK(madvise(bytes + 4 * MIB, MIB, MADV_DONTNEED) == 0 && is_zero(bytes + 4 * MIB, MIB));
    CHECK(madvise(bytes + 6 * MIB, MIB, MADV_FREE) == 0 && is_zero(bytes + 6 * MIB, MIB));
    CHECK(holds(table, 4 * MIB, 1) && table[5 * MIB / 8] == weight_at(1, 5 * MIB / 8));
}

static void check_wiped(void) {
    CHECK(is_zero(table + SIZE / 16, MIB));
}

SCENARIO(globals_keep_the_advice_that_they_had_before_they_were_found, "--share") {
    open_library();
    CHECK(madvise(table + SIZE / 16, MIB, MADV_WIPEONFORK) == 0);
    fill_beside_child();
    share_now();
    CHECK(!is_folded(getpid(), SIZE / 2));
    run_in_child(check_wiped);
}

SCENARIO(what_takes_the_place_of_an_unloaded_library_is_left_alone, "--share") {
    open_library();
    fill_beside_child();
    CHECK(dlclose(library) == 0);
    /* A round that is under way may have a copy mapped. */
    CHECK_REACHES(copies_kib(getpid(), "Size:") == 0, 1);
    uint64_t *other = mmap(table, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fill(other, SIZE, 1);
    CHECK(share_now() == 12 * MIB && inode_at(getpid(), other + SIZE / 16) == 0);
    CHECK(open_copy_count(getpid()) == 1);
}
