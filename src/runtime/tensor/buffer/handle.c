#include "runtime/tensor/buffer/handle.h"

#include <pthread.h>

#include "base/os/thread.h"
#include "memory/check/switch.h"
#include "memory/check/watch.h"

enum {
    SHELF_CAPACITY = 64
};

static const char *const kind_names[TN_HANDLE_KINDS] = {"buffer", "tensor", "sparse tensor",
                                                        "scope", "tensor"};

_Thread_local tn_handle_shelf tn_handle_shelves[TN_HANDLE_KINDS];

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static void flush_at_thread_exit(void *unused) {
    (void)unused;
    tn_handles_flush();
}

__attribute__((constructor)) static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, flush_at_thread_exit) == 0;
}

/* A thread that ends after dlclose() must not call into code that is gone. */
__attribute__((destructor)) static void delete_exit_key(void) {
    if (atomic_exchange(&has_exit_key, false)) {
        pthread_key_delete(exit_key);
    }
    tn_handles_flush();
}

tn_handle *tn_handle_allocate(tn_handle_kind kind, size_t size_bytes) {
    tn_check_consult_environment();
    tn_handle *handle =
        tn_check_is_on() ? tn_check_allocate_handle(kind, size_bytes) : malloc(size_bytes);
    if (handle == NULL) {
        tn_status_set_message("no host memory for a %s's handle", kind_names[kind]);
        return NULL;
    }
    atomic_init(&handle->references, 1);
    return handle;
}

void tn_handle_free(tn_handle *handle) {
    if (tn_check_is_on()) {
        handle->references = 0;
        tn_watch_retire(handle);
    } else {
        free(handle);
    }
}

static void free_first(size_t kind) {
    tn_handle *handle = tn_handle_shelves[kind].first;
    tn_handle_shelves[kind].first = handle->next;
    if (kind == TN_HANDLE_PAIR) {
        tn_handle_free(((tn_handle_pair *)handle)->partner);
    }
    tn_handle_free(handle);
}

bool tn_handles_make_room(tn_handle_kind kind) {
    tn_handle_shelf *shelf = &tn_handle_shelves[kind];
    if (tn_check_is_on()) {
        /* With the shelves empty, every handle is made and freed on the slow paths. */
        tn_handles_flush();
    } else if (shelf->first != NULL) {
        /* The latest release is the one that is kept, so that repeating it is always seen. */
        free_first(kind);
        shelf->room = 1;
    } else if (has_exit_key && tn_thread_set_key(exit_key, flush_at_thread_exit, shelf)) {
        shelf->room = SHELF_CAPACITY;
    }
    return shelf->room != 0;
}

void tn_handle_report(tn_handle_kind kind, const void *handle, bool is_release) {
    if (handle != NULL && tn_check_is_on()) {
        tn_watch_explain(handle, is_release);
    }
    if (handle == NULL) {
        tn_status_set_message("the %s is NULL", kind_names[kind]);
    } else {
        tn_status_set_message("the %s at %p was already released", kind_names[kind], handle);
    }
}

void tn_handles_flush(void) {
    for (size_t kind = 0; kind < TN_HANDLE_KINDS; kind++) {
        tn_handle_shelf *shelf = &tn_handle_shelves[kind];
        while (shelf->first != NULL) {
            free_first(kind);
        }
        shelf->room = 0;
    }
}
