/* A thread is in a call into a library if its stack has a return address in that library, from
 * which the frames lead up to the interpreter's innermost loop. Calls that have returned leave such
 * addresses behind too, so what lies below the stack pointer is passed over if the kernel tells it,
 * as it does of a thread that sleeps.
 *
 * Several threads may be in one library. OpenMP, ONNX Runtime and Rayon leave the work on the stack
 * of the thread that wants it done, so a thread whose stack the worker points into is preferred,
 * and then one that sleeps. Among equals, the worker stays with its last waiter. */
#include "base/stacks/waiter.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/os/os.h"
#include "base/stacks/find_object.h"
#include "base/stacks/unwind.h"

enum {
    MOST_LIBRARIES = 8,
    MOST_THREADS = 1024,
    WORD_BYTES = sizeof(uintptr_t),
    /* How far below the interpreter's loop a call may keep the work that it hands out. */
    CALL_DEPTH_BYTES = 64 * 1024,
    /* A worker has the work in its outermost frames. Deeper down are addresses that earlier
     * searches left behind, beneath the frames of an allocator and of a captured stack. */
    OUTER_WORDS = 256,
    /* How long a conclusion about a thread that has not run is trusted. */
    TRUST_NS = 10 * 1000 * 1000,
    LONG_TRUST_NS = 50 * TRUST_NS
};

typedef enum likelihood {
    ELSEWHERE,
    RUNS_IN_LIBRARY, /* Or has left it, and no more than the addresses remain. */
    SLEEPS_IN_LIBRARY,
    POINTED_AT,
} likelihood;

typedef struct extent {
    uintptr_t start;
    uintptr_t size_bytes;
} extent;

typedef struct worker {
    tn_waiter_search *search;
    extent libraries[MOST_LIBRARIES];
    size_t library_count;
    uint64_t library_hash;
} worker;

static _Thread_local tn_python_thread last_waiter;
static _Thread_local uintptr_t pointed_limit; /* Zero unless the worker pointed into its stack. */
static _Thread_local uint64_t searched_ns;
static _Thread_local uint64_t compared_ns; /* When it last looked at every thread. */
static _Thread_local uintptr_t own_top;

static bool holds(extent range, uintptr_t address) {
    return address - range.start < range.size_bytes;
}

static extent extent_of(const struct dl_find_object *found) {
    uintptr_t start = (uintptr_t)found->dlfo_map_start;
    return (extent){start, (uintptr_t)found->dlfo_map_end - start};
}

static bool is_in_libraries(const worker *self, uintptr_t address) {
    for (size_t i = 0; i < self->library_count; i++) {
        if (holds(self->libraries[i], address)) {
            return true;
        }
    }
    return false;
}

/* Every thread is in these at times, whatever it does. */
static bool is_common(const char *path) {
    static const char *const names[] = {"/libc.so",  "/libpthread", "/libstdc++",        "/libc++",
                                        "/libgcc_s", "/ld-linux",   "/libtenure-preload"};
    for (size_t i = 0; i < TN_COUNT_OF(names); i++) {
        if (strstr(path, names[i]) != NULL) {
            return true;
        }
    }
    return false;
}

static const struct link_map *module_of(uintptr_t address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static bool is_in_interpreter(uintptr_t address) {
    return module_of(address) == module_of((uintptr_t)tn_python_get_code_type());
}

/* From the outermost frame, since a thread's pool says most about whom it works for. */
static void list_libraries(worker *self, const uintptr_t *native, size_t count) {
    extent previous = {0};
    while (count-- > 0 && self->library_count < MOST_LIBRARIES) {
        struct dl_find_object found;
        if (holds(previous, native[count]) || is_in_libraries(self, native[count]) ||
            _dl_find_object((void *)(native[count] - 1), &found) != 0) {
            continue;
        }
        previous = extent_of(&found);
        if (!is_in_interpreter(native[count] - 1) && !is_common(found.dlfo_link_map->l_name)) {
            self->libraries[self->library_count++] = previous;
            self->library_hash = tn_hash_add(self->library_hash, previous.start);
        }
    }
}

/* Copies the words below `end`, or as many of them as are mapped. */
static tn_stack_copy copy_below(tn_waiter_search *search, uintptr_t end) {
    end -= end % WORD_BYTES;
    for (size_t count = TN_WAITER_WINDOW_WORDS; count >= TN_WAITER_WINDOW_WORDS / 8; count /= 2) {
        uintptr_t start = end - count * WORD_BYTES;
        if (tn_peek_afresh(&search->peeker, start, search->window, count * WORD_BYTES)) {
            return (tn_stack_copy){start, search->window, count};
        }
    }
    return (tn_stack_copy){0};
}

/* The place of the outermost return address that leads from a library to `limit`, or zero. */
static uintptr_t find_call(const worker *self, uintptr_t limit) {
    tn_stack_copy copy = copy_below(self->search, limit);
    for (size_t i = copy.count; i-- > 0;) {
        if (is_in_libraries(self, tn_unwind_strip(copy.words[i])) &&
            tn_unwind_copy(&copy, i, is_in_interpreter)) {
            return copy.start + i * WORD_BYTES;
        }
    }
    return 0;
}

/* Where the calling thread's frames begin: at its last return address, which is a little below
 * glibc's descriptor of the thread. Zero if it is not there. */
static uintptr_t find_own_top(tn_waiter_search *search, uintptr_t last_address) {
    tn_stack_copy own = copy_below(search, (uintptr_t)pthread_self());
    for (size_t i = own.count; i-- > OUTER_WORDS;) {
        if (tn_unwind_strip(own.words[i]) == last_address) {
            return own.start + i * WORD_BYTES;
        }
    }
    return 0;
}

__attribute__((no_sanitize("address"))) static bool points_below(uintptr_t limit) {
    for (size_t i = 1; own_top != 0 && i <= OUTER_WORDS; i++) {
        if (limit - *((const uintptr_t *)own_top - i) < CALL_DEPTH_BYTES) {
            return true;
        }
    }
    return false;
}

/* Zero if the thread is running. The line ends with the stack pointer and the program counter. */
static uintptr_t read_stack_pointer(uint32_t thread_id) {
    char path[48];
    char text[256] = "";
    (void)snprintf(path, sizeof path, "/proc/self/task/%u/syscall", thread_id);
    char *space = tn_os_read_text(path, text, sizeof text) ? strrchr(text, ' ') : NULL;
    if (space != NULL) {
        *space = '\0';
        space = strrchr(text, ' ');
    }
    return space == NULL ? 0 : strtoull(space, NULL, 16);
}

static likelihood judge(const worker *self, const tn_python_thread *thread) {
    tn_python_frame innermost;
    const void *limit = NULL;
    tn_python_capture_thread(&self->search->peeker, thread->state, &innermost, 1, &limit);
    uintptr_t call = limit == NULL ? 0 : find_call(self, (uintptr_t)limit);
    if (call == 0) {
        return ELSEWHERE;
    }
    if (points_below((uintptr_t)limit)) {
        return POINTED_AT;
    }
    uintptr_t pointer = read_stack_pointer(thread->id);
    return pointer == 0 ? RUNS_IN_LIBRARY : pointer <= call ? SLEEPS_IN_LIBRARY : ELSEWHERE;
}

/* Changes whenever the thread runs. Zero if it has ended, or the system does not say. */
static uint64_t read_progress(uint32_t thread_id) {
    const unsigned thread_clock_bits = 6; /* As pthread_getcpuclockid makes it. */
    struct timespec used = {0};
    return clock_gettime((clockid_t)(~thread_id << 3 | thread_clock_bits), &used) == 0
               ? tn_hash_bytes(thread_id, &used, sizeof used)
               : 0;
}

/* A service has dozens of idle threads, and one that has not run has the stack that it had. Some
 * systems' clocks miss a short run, so that is looked at again in time. */
static likelihood judge_unless_idle(const worker *self, const tn_python_thread *thread) {
    uint64_t progress = read_progress(thread->id);
    uint64_t hash = tn_hash_add(self->library_hash, thread->id);
    uint64_t *idler = &self->search->idlers[hash % TN_WAITER_IDLER_COUNT];
    hash = tn_hash_add(tn_hash_add(hash, progress), searched_ns / LONG_TRUST_NS);
    likelihood result = progress != 0 && *idler == hash ? ELSEWHERE : judge(self, thread);
    *idler = result == ELSEWHERE ? hash : 0;
    return result;
}

static likelihood choose(const worker *self) {
    tn_peeker *peeker = &self->search->peeker;
    tn_python_thread last = last_waiter;
    likelihood best = last.state == NULL ? ELSEWHERE : judge_unless_idle(self, &last);
    /* Only a pointer beats a sleeper, and this worker's pool has been giving none. */
    uint64_t trust_ns = best == SLEEPS_IN_LIBRARY ? LONG_TRUST_NS : TRUST_NS;
    if (best != ELSEWHERE && pointed_limit == 0 && searched_ns - compared_ns < trust_ns) {
        return best;
    }
    compared_ns = searched_ns;
    tn_python_thread thread = {0};
    for (int i = 0; i < MOST_THREADS && best != POINTED_AT; i++) {
        tn_peeker_refresh(peeker);
        if (!tn_python_next_thread(peeker, &thread)) {
            break;
        }
        bool is_last = thread.state == last.state && thread.id == last.id;
        likelihood result = is_last ? ELSEWHERE : judge_unless_idle(self, &thread);
        if (result > best) {
            best = result;
            last_waiter = thread;
        }
    }
    return best;
}

/* A thread that goes on while it is read was not waiting, and its frames may be torn. */
static size_t read_frames(tn_waiter_search *search, const void **out_limit) {
    tn_peeker *peeker = &search->peeker;
    tn_peeker_refresh(peeker);
    size_t count = tn_python_capture_thread(peeker, last_waiter.state, search->frames,
                                            TN_COUNT_OF(search->frames), out_limit);
    bool is_whole = count > 0 && !peeker->has_failed;
    tn_peeker_refresh(peeker);
    tn_python_frame innermost;
    return is_whole &&
                   tn_python_capture_thread(peeker, last_waiter.state, &innermost, 1, out_limit) >
                       0 &&
                   tn_python_locate(&innermost) == tn_python_locate(&search->frames[0])
               ? count
               : 0;
}

static bool still_has_its_waiter(const tn_waiter_search *search) {
    return last_waiter.state != NULL && search->progress != 0 &&
           tn_os_now_ns() - searched_ns < TRUST_NS &&
           (pointed_limit == 0 || points_below(pointed_limit)) &&
           read_progress(last_waiter.id) == search->progress;
}

size_t tn_waiter_capture(tn_waiter_search *search, const uintptr_t *native, size_t native_count) {
    if (tn_python_get_layout() == NULL) {
        return 0;
    }
    tn_peeker *peeker = &search->peeker;
    peeker->process_id = peeker->process_id == 0 ? getpid() : peeker->process_id;
    tn_peeker_refresh(peeker);
    if (still_has_its_waiter(search)) {
        return search->frame_count;
    }
    worker self = {.search = search};
    list_libraries(&self, native, native_count);
    if (self.library_count == 0) {
        return 0;
    }
    own_top = own_top != 0 ? own_top : find_own_top(search, native[native_count - 1]);
    searched_ns = tn_os_now_ns();
    likelihood best = choose(&self);
    if (best == ELSEWHERE) {
        last_waiter = (tn_python_thread){0};
        return 0;
    }
    const void *limit = NULL;
    uint64_t progress = read_progress(last_waiter.id);
    search->frame_count = read_frames(search, &limit);
    search->progress = search->frame_count > 0 ? progress : 0;
    pointed_limit = best == POINTED_AT ? (uintptr_t)limit : 0;
    return search->frame_count;
}
