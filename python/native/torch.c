/* Enters PyTorch's host tensors in the ledger. Its allocator gets and frees all their storage
 * through two functions of libc10, which are redirected here for good. */
#include "ledger.h"

#ifdef __linux__
#include <dlfcn.h>

#include "agent/process/redirect.h"

#define ALLOCATE_NAME "_ZN3c109alloc_cpuEm"
#define FREE_NAME "_ZN3c108free_cpuEPv"

static void *(*their_allocate)(size_t size);
static void (*their_free)(void *data);

/* Theirs may throw, so nothing is muted around it: this entry replaces the interposer's. */
static void *allocate_storage(size_t size) {
    void *data = their_allocate(size);
    tn_py_ledger_add_without_gil(data, size, TN_PY_TORCH);
    return data;
}

static void free_storage(void *data) {
    tn_py_ledger_remove(data);
    their_free(data);
}

static bool redirect(void) {
    void *library = their_allocate != NULL ? NULL : dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
    void *function = library == NULL ? NULL : dlsym(library, FREE_NAME);
    const tn_redirection list[] = {{FREE_NAME, free_storage, (void **)&their_free},
                                   {ALLOCATE_NAME, allocate_storage, (void **)&their_allocate}};
    if (function != NULL && dlsym(library, ALLOCATE_NAME) != NULL) {
        tn_redirect(function, list, TN_COUNT_OF(list));
    }
    (void)dlerror(); /* Or the program's next call of it would report our look-up. */
    return their_allocate != NULL;
}

static void free_idle_buffers(void) {
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    void (*function)(void) = library == NULL ? NULL : dlsym(library, "mkl_serv_free_buffers");
    (void)dlerror();
    if (function != NULL) {
        function();
    }
}
#else
static void free_idle_buffers(void) {
}

static bool redirect(void) {
    return false;
}
#endif

/* False until the library is loaded. */
TN_PY_FUNCTION(watch_torch) {
    return PyBool_FromLong(redirect());
}

/* The MKL inside PyTorch keeps the scratch memory of each size of product. */
TN_PY_FUNCTION(trim_torch) {
    free_idle_buffers();
    return Py_NewRef(Py_None);
}

PyMethodDef tn_py_torch_functions[] = {TN_PY_ENTRY(watch_torch), TN_PY_ENTRY(trim_torch), {0}};
