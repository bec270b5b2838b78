/* Enters what any library takes from malloc, new and mmap in the ledger. The functions are
 * redirected for good, whether they are the C library's, `tenure run`'s or another allocator's. */
#include "ledger.h"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/process/redirect.h"

typedef struct extent {
    uintptr_t start;
    uintptr_t end;
} extent;

/* Their calls are passed over. The loader allocates this module's thread-local state, through the
 * program's table if that has a stub for malloc. An allocator maps memory with its locks held. */
static extent loader;
static extent allocator;

#define IS_CALLED_BY(library)                                                                      \
    ((uintptr_t)__builtin_return_address(0) - (library).start < (library).end - (library).start)

/* Every form takes at most three words, and ignores those that it has no use for. */
#define ALLOCATOR(name, size)                                                                      \
    static void *(*their_##name)(size_t a, size_t b, size_t c);                                    \
    static void *our_##name(size_t a, size_t b, size_t c) {                                        \
        void *block = their_##name(a, b, c);                                                       \
        return IS_CALLED_BY(loader) ? block : enter(block, size);                                  \
    }
#define RELEASER(name)                                                                             \
    static void (*their_##name)(void *block, size_t b, size_t c);                                  \
    static void our_##name(void *block, size_t b, size_t c) {                                      \
        tn_py_ledger_remove(IS_CALLED_BY(loader) ? NULL : block);                                  \
        their_##name(block, b, c);                                                                 \
    }
#define NEW(suffix) ALLOCATOR(_Znwm##suffix, a) ALLOCATOR(_Znam##suffix, a)
#define DELETE(suffix) RELEASER(_ZdlPv##suffix) RELEASER(_ZdaPv##suffix)

#define ROW(name)                                                                                  \
    { #name, our_##name, (void **)&their_##name }
#define NEW_ROWS(suffix) ROW(_Znwm##suffix), ROW(_Znam##suffix)
#define DELETE_ROWS(suffix) ROW(_ZdlPv##suffix), ROW(_ZdaPv##suffix)

static void *enter(void *block, size_t size) {
    tn_py_ledger_add_sample(block, size, TN_PY_BLOCK);
    return block;
}

/* clang-format off */
ALLOCATOR(malloc, a)
ALLOCATOR(calloc, (a * b))
ALLOCATOR(aligned_alloc, b)
ALLOCATOR(memalign, b)
ALLOCATOR(valloc, a)
RELEASER(free)
RELEASER(free_sized)
RELEASER(free_aligned_sized)
NEW()
NEW(RKSt9nothrow_t)
NEW(St11align_val_t)
NEW(St11align_val_tRKSt9nothrow_t)
DELETE()
DELETE(m)
DELETE(RKSt9nothrow_t)
DELETE(St11align_val_t)
DELETE(mSt11align_val_t)
DELETE(St11align_val_tRKSt9nothrow_t)

static int (*their_posix_memalign)(void **out_block, size_t alignment, size_t size);
/* clang-format on */
static void *(*their_realloc)(void *block, size_t size);
static void *(*their_reallocarray)(void *block, size_t count, size_t size);
static void *(*their_mmap)(void *hint, size_t size, int protection, int flags, int file, off_t at);
static void *(*their_mmap64)(void *hint, size_t size, int protection, int flags, int file,
                             off_t at);
static void *(*their_mremap)(void *start, size_t size, size_t new_size, int flags, ...);
static int (*their_munmap)(void *start, size_t size);

static int our_posix_memalign(void **out_block, size_t alignment, size_t size) {
    int error = their_posix_memalign(out_block, alignment, size);
    enter(error == 0 ? *out_block : NULL, size);
    return error;
}

static void *our_realloc(void *block, size_t size) {
    if (IS_CALLED_BY(loader)) {
        return their_realloc(block, size);
    }
    uint64_t listed_bytes = tn_py_ledger_remove(block);
    void *moved = their_realloc(block, size);
    enter(moved == NULL && size != 0 && listed_bytes != 0 ? block : NULL, listed_bytes);
    return enter(moved, size);
}

static void *our_reallocarray(void *block, size_t count, size_t size) {
    uint64_t total = 0;
    return tn_checked_multiply(count, size, &total) ? our_realloc(block, total)
                                                    : their_reallocarray(block, count, size);
}

/* Addresses that are only reserved, and whatever is mapped over them, are an allocator's. */
static void *enter_mapping(void *start, size_t size, int protection, int flags, int file) {
    if (start == MAP_FAILED || !tn_py_ledger_is_open()) {
        return start;
    }
    bool is_shared = (flags & MAP_SHARED) != 0;
    if ((flags & MAP_FIXED) != 0) {
        tn_py_ledger_remove_range(start, size);
    }
    struct stat about;
    if (is_shared && (flags & MAP_ANONYMOUS) == 0 && fstat(file, &about) == 0) {
        tn_py_ledger_add_file(about.st_dev, about.st_ino);
    }
    if (is_shared || (flags & MAP_ANONYMOUS) == 0) {
        tn_py_ledger_add_range(start, size, is_shared ? TN_PY_SHARED : TN_PY_MAPPED_FILE);
    } else if (protection != PROT_NONE && (flags & (MAP_NORESERVE | MAP_FIXED)) == 0) {
        tn_py_ledger_add_range(start, size, TN_PY_MAPPING);
    }
    return start;
}

static void *our_mmap(void *hint, size_t size, int protection, int flags, int file, off_t at) {
    void *start = their_mmap(hint, size, protection, flags, file, at);
    return IS_CALLED_BY(allocator) ? start : enter_mapping(start, size, protection, flags, file);
}

static void *our_mmap64(void *hint, size_t size, int protection, int flags, int file, off_t at) {
    void *start = their_mmap64(hint, size, protection, flags, file, at);
    return IS_CALLED_BY(allocator) ? start : enter_mapping(start, size, protection, flags, file);
}

static int our_munmap(void *start, size_t size) {
    if (!IS_CALLED_BY(allocator)) {
        tn_py_ledger_remove_range(start, size);
    }
    return their_munmap(start, size);
}

static void *our_mremap(void *start, size_t size, size_t new_size, int flags, void *target) {
    tn_py_kind kind =
        IS_CALLED_BY(allocator) ? TN_PY_NO_KIND : tn_py_ledger_remove_range(start, size);
    void *moved = their_mremap(start, size, new_size, flags, target);
    if (kind != TN_PY_NO_KIND) {
        bool has_moved = moved != MAP_FAILED;
        tn_py_ledger_add_range(has_moved ? moved : start, has_moved ? new_size : size, kind);
    }
    return moved;
}

static const tn_redirection allocating[] = {
    ROW(free),
    ROW(free_sized),
    ROW(free_aligned_sized),
    DELETE_ROWS(),
    DELETE_ROWS(m),
    DELETE_ROWS(RKSt9nothrow_t),
    DELETE_ROWS(St11align_val_t),
    DELETE_ROWS(mSt11align_val_t),
    DELETE_ROWS(St11align_val_tRKSt9nothrow_t),
    ROW(realloc),
    ROW(reallocarray),
    ROW(malloc),
    ROW(calloc),
    ROW(aligned_alloc),
    ROW(memalign),
    ROW(valloc),
    ROW(posix_memalign),
    NEW_ROWS(),
    NEW_ROWS(RKSt9nothrow_t),
    NEW_ROWS(St11align_val_t),
    NEW_ROWS(St11align_val_tRKSt9nothrow_t),
};
static const tn_redirection mapping[] = {ROW(munmap), ROW(mremap), ROW(mmap), ROW(mmap64)};

/* Widens an extent, which starts at an address in a library's code, to all of that code. */
static int widen(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    extent *code = context;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && code->start - start < segment->p_memsz) {
            *code = (extent){start, start + segment->p_memsz};
            return 1;
        }
    }
    return 0;
}

static extent find_code(const void *function) {
    extent code = {(uintptr_t)function, (uintptr_t)function};
    dl_iterate_phdr(widen, &code);
    return code;
}

static bool redirect(const void *in_library, const tn_redirection *list, size_t count,
                     PyObject *moves) {
    tn_redirect(in_library, list, count);
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < count; i++) {
        PyObject *move = Py_BuildValue("NN", PyLong_FromVoidPtr(*list[i].original),
                                       PyLong_FromVoidPtr(list[i].replacement));
        is_whole = move != NULL && (*list[i].original == NULL || PyList_Append(moves, move) == 0);
        Py_XDECREF(move);
    }
    return is_whole;
}

static bool redirect_all(PyObject *moves) {
    /* The address of `malloc` itself may be that of a stub in the program. */
    const void *in_allocator = dlsym(RTLD_DEFAULT, "malloc_usable_size");
    allocator = find_code(in_allocator);
    loader = find_code(dlsym(RTLD_DEFAULT, "__tls_get_addr"));
    return redirect(in_allocator, allocating, TN_COUNT_OF(allocating), moves) &&
           redirect(dlsym(RTLD_DEFAULT, "munmap"), mapping, TN_COUNT_OF(mapping), moves);
}
#else
static bool redirect_all(PyObject *moves) {
    return moves != NULL;
}
#endif

/* The first call gives each function's old address with its new one, and later calls nothing. */
TN_PY_FUNCTION(watch_system) {
    static bool is_done;
    PyObject *moves = PyList_New(0);
    if (moves != NULL && !is_done) {
        is_done = true;
        if (!redirect_all(moves)) {
            Py_CLEAR(moves);
        }
    }
    return moves;
}

/* Whether the open ledger sees what another library allocates. */
TN_PY_FUNCTION(probe_system) {
    char text[2 * TN_PY_SAMPLE_BYTES] = {0};
    memset(text, 'x', sizeof text - 1);
    char *volatile copy = strdup(text);
    bool is_seen = tn_py_ledger_remove(copy) != 0;
    free(copy);
    return PyBool_FromLong(is_seen);
}

PyMethodDef tn_py_system_functions[] = {TN_PY_ENTRY(watch_system), TN_PY_ENTRY(probe_system), {0}};
