/* Memory that must not be folded. */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "scenario.h"
#include "weights.h"

#define SIZE (4 * MIB)

static void check_refused(void) {
    load(SIZE, 9);
    CHECK(share_now() == 0 && share_now() == 0 && open_copy_count(getpid()) == 0);
}

SCENARIO(refuses_locked_memory, "--share") {
    CHECK(syscall(SYS_mlock, load(SIZE, 1), 4 * KIB) == 0);
    check_refused();
}

SCENARIO(refuses_pinned_memory_but_not_an_idle_ring, "--share") {
    long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    if (ring < 0) {
        skip_because("the system has no io_uring");
    }
    free(load_shared(SIZE, 2));
    struct iovec pinned = {load(SIZE, 1), 4 * KIB};
    CHECK(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &pinned, 1) == 0);
    check_refused();
}

SCENARIO(refuses_asynchronous_io, "--share") {
    if (syscall(SYS_io_setup, 1, &(aio_context_t){0}) != 0) {
        skip_because("the system has no asynchronous I/O");
    }
    check_refused();
}

SCENARIO(refuses_direct_io, "--share") {
    if (open("/proc/self/exe", O_RDONLY | O_DIRECT) < 0) {
        skip_because("the build's file system has no direct I/O");
    }
    check_refused();
}

static void write_to_parent(void) {
    static char byte;
    struct iovec part = {&byte, 1};
    CHECK(process_vm_writev(getppid(), &part, 1, &part, 1, 0) == 1 || errno == EPERM);
}

SCENARIO(refuses_a_run_whose_processes_write_to_each_other, "--share") {
    free(load_shared(SIZE, 2));
    run_in_child(write_to_parent);
    check_refused();
}

/* The call fails without Yama, but says as much about the program. */
SCENARIO(refuses_a_process_that_has_named_a_tracer, "--share") {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    check_refused();
    prctl(PR_SET_PTRACER, 0L);
    load_shared(SIZE, 2);
}

SCENARIO(leaves_a_block_that_the_program_has_remapped_or_protected, "--share") {
    int file = memfd_create("own", 0);
    uint64_t *mapped = reserve(SIZE);
    CHECK(ftruncate(file, SIZE) == 0);
    CHECK(syscall(SYS_mmap, mapped, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                  0L) == (long)mapped);
    fill(mapped, SIZE, 1);
    uint64_t *read_only = load(SIZE, 2);
    uint64_t *unreadable = load(SIZE, 3);
    uint64_t *advised = load(SIZE, 4);
    CHECK(syscall(SYS_mprotect, read_only, SIZE, PROT_READ) == 0);
    CHECK(syscall(SYS_mprotect, unreadable, SIZE, PROT_NONE) == 0);
    CHECK(madvise(advised, SIZE, MADV_WIPEONFORK) == 0);
    CHECK(share_now() == 0 && copies_kib(getpid(), "Size:") == 0);
    uint64_t first = 1;
    mapped[0] = 0;
    CHECK(pread(file, &first, sizeof first, 0) == sizeof first && first == 0);
}

static void share_nothing(void) {
    CHECK(share_now() == 0);
}

SCENARIO(leaves_what_a_fork_shares_already, "--share") {
    load(SIZE, 1);
    run_in_child(share_nothing);
}

/* The fold of a later block shows that the first one has its hash. */
SCENARIO(leaves_what_had_settled_before_a_fork, "--share") {
    peer witness = start_peer(3 * SIZE, 2);
    load(3 * SIZE, 1);
    uint64_t *later = load(3 * SIZE, 2);
    CHECK_REACHES(inode_at(getpid(), later) != 0, 1);
    kill_peer(witness);
    free(later);
    run_in_child(share_nothing);
}

SCENARIO(refuses_another_user, "--share") {
    if (setuid(65534) != 0) {
        skip_because("it takes root to become another user");
    }
    load(3 * SIZE, 1);
    CHECK(share_now() == 0 && thread_count() == 1);
}
