#include "agent/hooks/system/system_calls.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/process/next.h"
#include "agent/process/state.h"

/* Newer than some C libraries that we build with. */
enum {
    ADVICE_COLD = 20,
    ADVICE_DONTNEED_LOCKED = 24,
    ADVICE_COLLAPSE = 25
};

static void *_Atomic next_mprotect;
static void *_Atomic next_madvise;

/* These can be called from signal handlers and from inside the next allocator, where looking a
 * symbol up is not safe. Until the constructor has done so they call the kernel directly. */
__attribute__((constructor)) static void look_up_early(void) {
    tn_next_function(&next_mprotect, "mprotect");
    tn_next_function(&next_madvise, "madvise");
}

/* The host backend is built to call these two, so that it does not come back through us. */
int tn_next_mprotect(void *start, size_t size, int protection);
int tn_next_mprotect(void *start, size_t size, int protection) {
    return next_mprotect == NULL ? (int)syscall(SYS_mprotect, start, size, protection)
                                 : TN_CALL_NEXT(next_mprotect, mprotect, start, size, protection);
}

int tn_next_madvise(void *start, size_t size, int advice);
int tn_next_madvise(void *start, size_t size, int advice) {
    return next_madvise == NULL ? (int)syscall(SYS_madvise, start, size, advice)
                                : TN_CALL_NEXT(next_madvise, madvise, start, size, advice);
}

TN_INTERPOSE int mprotect(void *start, size_t size, int protection) {
    tn_heap_mark_altered(start, size);
    return tn_next_mprotect(start, size, protection);
}

TN_INTERPOSE int pkey_mprotect(void *start, size_t size, int protection, int key) {
    tn_heap_mark_altered(start, size);
    return key == -1 ? tn_next_mprotect(start, size, protection)
                     : (int)syscall(SYS_pkey_mprotect, start, size, protection, key);
}

void tn_advice_begin(void *start, size_t size, int advice) {
    bool leaves_no_mark = advice == MADV_WILLNEED || advice == MADV_DONTNEED ||
                          advice == MADV_FREE ||
                          (advice >= ADVICE_COLD && advice <= ADVICE_COLLAPSE);
    if (!leaves_no_mark) {
        tn_heap_mark_altered(start, size);
    }
}

/* Shared pages are a file's, and the system refuses MADV_FREE for those. */
int tn_advice_finish(void *start, size_t size, int advice, int result) {
    int saved_errno = errno;
    bool drops = advice == MADV_DONTNEED || advice == ADVICE_DONTNEED_LOCKED;
    if (advice == MADV_FREE && result != 0 && errno == EINVAL && tn_heap_may_be_shared(start)) {
        drops = true;
        result = tn_next_madvise(start, size, MADV_DONTNEED);
    }
    if (drops && result == 0) {
        tn_heap_discard_shared(start, size);
    }
    errno = saved_errno;
    return result;
}

TN_INTERPOSE int madvise(void *start, size_t size, int advice) {
    if (advice == MADV_HUGEPAGE && tn_heap_advise_huge(start, size)) {
        return 0;
    }
    tn_advice_begin(start, size, advice);
    int result = tn_next_madvise(start, size, advice);
    return TN_UNLIKELY(tn_share_is_on) ? tn_advice_finish(start, size, advice, result) : result;
}

TN_INTERPOSE int mlock(const void *start, size_t size) {
    tn_heap_mark_altered(start, size);
    return (int)syscall(SYS_mlock, start, size);
}

TN_INTERPOSE int mlock2(const void *start, size_t size, unsigned flags) {
    tn_heap_mark_altered(start, size);
    return flags == 0 ? mlock(start, size) : (int)syscall(SYS_mlock2, start, size, flags);
}

/* libnuma's, which is no more than the system call. */
TN_INTERPOSE long mbind(void *start, unsigned long size, int mode, const unsigned long *nodes,
                        unsigned long node_count, unsigned flags);
long mbind(void *start, unsigned long size, int mode, const unsigned long *nodes,
           unsigned long node_count, unsigned flags) {
    tn_heap_mark_altered(start, size);
    return syscall(SYS_mbind, start, size, mode, nodes, node_count, flags);
}

TN_INTERPOSE int mlockall(int flags) {
    if (tn_state_is_on()) {
        tn_heap_stop_moves();
        tn_heap_shed_addresses();
    }
    return (int)syscall(SYS_mlockall, flags);
}

/* Reserved addresses count against a limit that the program sets itself. */
static int set_limit(pid_t process, int resource, const void *limit, void *old_limit) {
    int result = (int)syscall(SYS_prlimit64, process, resource, limit, old_limit);
    if (result == 0 && resource == RLIMIT_AS && limit != NULL && tn_state_is_on() &&
        tn_state_is_own_process() && tn_os_address_limit_bytes() != UINT64_MAX) {
        tn_heap_shed_addresses();
    }
    return result;
}

TN_INTERPOSE int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit) {
    return set_limit(0, resource, limit, NULL);
}

TN_INTERPOSE int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit) {
    return set_limit(0, resource, limit, NULL);
}

TN_INTERPOSE int prlimit(pid_t process, enum __rlimit_resource resource, const struct rlimit *limit,
                         struct rlimit *old_limit) {
    return set_limit(process, resource, limit, old_limit);
}

TN_INTERPOSE int prlimit64(pid_t process, enum __rlimit_resource resource,
                           const struct rlimit64 *limit, struct rlimit64 *old_limit) {
    return set_limit(process, resource, limit, old_limit);
}
