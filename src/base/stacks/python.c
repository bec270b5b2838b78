#include "base/stacks/python.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "base/arithmetic.h"
#include "base/stacks/python_layout.h"
#include "base/status.h"

enum {
    RELEASE_CANDIDATE = 0xc,
    REFERENCE_TAG_BITS = 3,
    INSTRUCTION_BYTES = 2,
    MOST_WALKED_FRAMES = 4096
};

typedef void (*deallocator)(void *object);

static struct {
    const tn_python_layout *_Atomic layout; /* Set last. */
    int (*_Atomic is_finalizing)(void);
    int (*is_initialized)(void);
    const char *(*get_thread)(void);
    const char *(*get_main_interpreter)(void);
    const char *(*get_first_thread)(const char *interpreter);
    char *code_type;
    _Atomic deallocator free_code;
} python;

static _Atomic uint64_t freed_code_count;

/* The code type shows whether objects are those of a free-threaded build, and of the usual size. */
static const tn_python_layout *choose_layout(const unsigned long *version, const char *type_type) {
    if (version == NULL || python.code_type == NULL || sizeof(void *) != 8 ||
        (*version >> 4 & 0xf) < RELEASE_CANDIDATE) {
        return NULL;
    }
    for (size_t i = 0; i < TN_COUNT_OF(tn_python_layouts); i++) {
        const tn_python_layout *layout = &tn_python_layouts[i];
        const char *fields = python.code_type + layout->object_extra;
        if (*version >> 16 == (3U << 8 | layout->minor) &&
            tn_peek_pointer(NULL, fields, TN_PYTHON_OBJECT_TYPE) == type_type &&
            tn_peek_number(NULL, fields, TN_PYTHON_TYPE_BASIC_SIZE, 4) ==
                layout->code_instructions) {
            return layout;
        }
    }
    return NULL;
}

static tn_python_support find_in(void *scope) {
    const char *(*get_version)(void) = dlsym(scope, "Py_GetVersion");
    if (get_version == NULL) {
        return TN_PYTHON_ABSENT;
    }
    void *is_finalizing = dlsym(scope, "Py_IsFinalizing");
    python.is_finalizing = is_finalizing != NULL ? is_finalizing : dlsym(scope, "_Py_IsFinalizing");
    python.is_initialized = dlsym(scope, "Py_IsInitialized");
    python.get_thread = dlsym(scope, "PyGILState_GetThisThreadState");
    python.get_main_interpreter = dlsym(scope, "PyInterpreterState_Main");
    python.get_first_thread = dlsym(scope, "PyInterpreterState_ThreadHead");
    python.code_type = dlsym(scope, "PyCode_Type");
    const tn_python_layout *layout =
        choose_layout(dlsym(scope, "Py_Version"), dlsym(scope, "PyType_Type"));
    if (layout != NULL && python.is_initialized != NULL && python.get_thread != NULL) {
        python.layout = layout;
        return TN_PYTHON_SUPPORTED;
    }
    const char *version = get_version();
    tn_status_set_message("Python %.*s is not supported, so stacks have only native frames "
                          "(supported: CPython " TN_PYTHON_RELEASES ")",
                          (int)strcspn(version, " "), version);
    return TN_PYTHON_UNSUPPORTED;
}

tn_python_support tn_python_find(const char *library) {
    if (python.layout != NULL) {
        return TN_PYTHON_SUPPORTED;
    }
    /* The handle is never closed, so what is found through it stays loaded. */
    void *scope = library == NULL ? RTLD_DEFAULT : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    tn_python_support support =
        library != NULL && scope == NULL ? TN_PYTHON_ABSENT : find_in(scope);
    (void)dlerror();
    return support;
}

bool tn_python_is_finalizing(void) {
    int (*is_finalizing)(void) = python.is_finalizing;
    return is_finalizing != NULL && is_finalizing() != 0;
}

const tn_python_layout *tn_python_get_layout(void) {
    return python.layout;
}

const char *tn_python_get_code_type(void) {
    return python.code_type;
}

static void count_and_free_code(void *code) {
    freed_code_count++;
    python.free_code(code);
}

uint64_t tn_python_count_freed_code(void) {
    const tn_python_layout *layout = python.layout;
    if (python.free_code == NULL && layout != NULL) {
        _Atomic deallocator *slot =
            (_Atomic deallocator *)(python.code_type + layout->object_extra +
                                    TN_PYTHON_TYPE_DEALLOCATOR);
        python.free_code = *slot;
        *slot = count_and_free_code;
    }
    return freed_code_count;
}

/* An interpreter that is shutting down frees the states of threads that still run. */
static bool is_running(void) {
    return python.layout != NULL && python.is_initialized() && !tn_python_is_finalizing();
}

/* Another thread may replace the array of copies meanwhile, with a longer one. */
static const char *find_copy(tn_peeker *peeker, const char *code, uint32_t copy) {
    const tn_python_layout *layout = python.layout;
    for (;;) {
        const char *copies = tn_peek_pointer(peeker, code, layout->code_copies);
        const char *first =
            tn_peek_pointer(peeker, copies, TN_PYTHON_COPIES_ENTRIES + copy * sizeof first);
        atomic_thread_fence(memory_order_acquire);
        if (peeker != NULL || copies == tn_peek_pointer(NULL, code, layout->code_copies)) {
            return first;
        }
    }
}

/* Another thread's code objects are left until they are described, as each costs a system call. */
static inline bool is_users_code(const tn_python_layout *layout, const char *code) {
    return tn_peek_pointer(NULL, code, layout->object_extra + TN_PYTHON_OBJECT_TYPE) ==
               python.code_type &&
           tn_peek_number(NULL, code, layout->code_first_line, 4) != 0;
}

__attribute__((always_inline)) static inline size_t walk(tn_peeker *peeker, const char *state,
                                                         tn_python_frame *frames, size_t capacity,
                                                         const void **out_limit) {
    const tn_python_layout layout = *python.layout;
    const char *frame = tn_peek_pointer(peeker, state, layout.thread_frame);
    const char *limit = NULL;
    if (frame != NULL && layout.cframe_frame != TN_PYTHON_NO_CFRAME) {
        limit = frame;
        frame = tn_peek_pointer(peeker, frame, layout.cframe_frame);
    }
    size_t count = 0;
    for (int walked = 0; frame != NULL && walked < MOST_WALKED_FRAMES; walked++) {
        uintptr_t reference = (uintptr_t)tn_peek_pointer(peeker, frame, layout.frame_code);
        const char *code = (const char *)(reference & ~(uintptr_t)REFERENCE_TAG_BITS);
        if (tn_peek_number(peeker, frame, layout.frame_owner, 1) >=
            TN_PYTHON_OWNED_BY_INTERPRETER) {
            limit = limit == NULL ? frame : limit;
        } else if (count < capacity && code != NULL &&
                   (peeker != NULL || is_users_code(&layout, code))) {
            uint32_t copy =
                layout.frame_copy == 0 ? 0 : tn_peek_number(peeker, frame, layout.frame_copy, 4);
            uintptr_t first = copy == 0 ? (uintptr_t)code + layout.code_instructions
                                        : (uintptr_t)find_copy(peeker, code, copy);
            uintptr_t at = (uintptr_t)tn_peek_pointer(peeker, frame, layout.frame_instruction);
            frames[count++] = (tn_python_frame){code, (ptrdiff_t)(at - first) / INSTRUCTION_BYTES};
        }
        if (count == capacity && limit != NULL) {
            break;
        }
        frame = tn_peek_pointer(peeker, frame, layout.frame_previous);
    }
    *out_limit = count == 0 ? NULL : limit;
    return count;
}

size_t tn_python_capture(tn_python_frame *frames, size_t capacity, const void **out_limit) {
    *out_limit = NULL;
    const char *state = is_running() ? python.get_thread() : NULL;
    return state == NULL ? 0 : walk(NULL, state, frames, capacity, out_limit);
}

size_t tn_python_capture_thread(tn_peeker *peeker, const char *state, tn_python_frame *frames,
                                size_t capacity, const void **out_limit) {
    return walk(peeker, state, frames, capacity, out_limit);
}

bool tn_python_next_thread(tn_peeker *peeker, tn_python_thread *thread) {
    const char *state = thread->next_state;
    if (thread->state == NULL && is_running() && python.get_main_interpreter != NULL &&
        python.get_first_thread != NULL) {
        /* The main interpreter is static, so its list can be started without a lock. */
        const char *interpreter = python.get_main_interpreter();
        state = interpreter == NULL ? NULL : python.get_first_thread(interpreter);
    }
    if (state == NULL) {
        return false;
    }
    *thread = (tn_python_thread){state, tn_peek_pointer(peeker, state, TN_PYTHON_THREAD_NEXT),
                                 tn_peek_number(peeker, state, python.layout->thread_id, 4)};
    return !peeker->has_failed;
}
