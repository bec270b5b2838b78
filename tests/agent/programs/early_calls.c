/* A library whose constructor runs before Tenure's, and makes the calls that Tenure stands in for.
 */
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "probe.h"

__attribute__((constructor)) static void call_before_the_heap_starts(void) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *page = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(mmap(page, 4 * KIB, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) == page);
    CHECK(mprotect(page, 4 * KIB, PROT_READ) == 0 && madvise(page, 4 * KIB, MADV_DONTFORK) == 0);
    (void)madvise(page, 4 * KIB, MADV_HUGEPAGE);
    (void)mlock(page, 4 * KIB);
    (void)malloc_trim(0);
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0 && setrlimit(RLIMIT_AS, &limit) == 0);
}
