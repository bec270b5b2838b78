#include "tenure/scope.h"

#include "base/containers/cleanups.h"
#include "runtime/tensor/buffer/buffer.h"

struct tn_scope {
    tn_handle handle;
    tn_scope *parent;
    tn_scope *latest_child;
    tn_scope *earlier_sibling;
    tn_cleanups cleanups;
};

tn_status tn_scope_create(tn_scope *parent, tn_scope **out_scope) {
    TN_REQUIRE(out_scope);
    *out_scope = NULL;
    if (parent != NULL) {
        TN_TRY(tn_handle_check(TN_HANDLE_SCOPE, parent));
    }
    tn_scope *scope = tn_handle_create(TN_HANDLE_SCOPE, sizeof *scope);
    TN_TRY_MEMORY(scope);
    *scope = (tn_scope){.handle.references = 1, .parent = parent};
    if (parent != NULL) {
        scope->earlier_sibling = parent->latest_child;
        parent->latest_child = scope;
    }
    *out_scope = scope;
    return TN_OK;
}

/* A scope counts as released, and leaves its parent, before any of its callbacks runs. So whatever
 * they do, it is drained once. */
static void detach(tn_scope *scope) {
    if (scope->parent != NULL) {
        tn_scope **link = &scope->parent->latest_child;
        while (*link != scope) {
            link = &(*link)->earlier_sibling;
        }
        *link = scope->earlier_sibling;
    }
}

void tn_scope_exit(tn_scope *scope) {
    if (scope == NULL || !tn_handle_drop(TN_HANDLE_SCOPE, &scope->handle)) {
        return;
    }
    detach(scope);
    /* A loop, so that nesting is not bounded by the stack. */
    for (tn_scope *current = scope; current != NULL;) {
        while (current->latest_child != NULL) {
            current = current->latest_child;
            tn_handle_drop(TN_HANDLE_SCOPE, &current->handle);
            detach(current);
        }
        tn_scope *next = current != scope ? current->parent : NULL;
        tn_cleanups_drain(&current->cleanups);
        tn_handle_destroy(TN_HANDLE_SCOPE, &current->handle, sizeof *current);
        current = next;
    }
}

tn_status tn_scope_add(tn_scope *scope, void *object, tn_release_callback release) {
    TN_REQUIRE(release);
    tn_status status = tn_handle_check(TN_HANDLE_SCOPE, scope);
    if (object == NULL) {
        return status;
    }
    if (status != TN_OK) {
        tn_release_after_failure(release, object);
        return status;
    }
    return tn_cleanups_add(&scope->cleanups, object, release);
}

/* A function may be called only through its own type, so each kind needs a wrapper. */
#define DEFINE_SCOPE_ADD(kind)                                                                     \
    static void release_##kind(void *object) {                                                     \
        tn_##kind##_release(object);                                                               \
    }                                                                                              \
    tn_status tn_scope_add_##kind(tn_scope *scope, tn_##kind *(kind)) {                            \
        return tn_scope_add(scope, kind, release_##kind);                                          \
    }

DEFINE_SCOPE_ADD(device)
DEFINE_SCOPE_ADD(queue)
DEFINE_SCOPE_ADD(pool)
DEFINE_SCOPE_ADD(buffer)
DEFINE_SCOPE_ADD(tensor)
DEFINE_SCOPE_ADD(sparse)

tn_status tn_scope_pass_out(tn_scope *scope, const void *object) {
    TN_TRY(tn_handle_check(TN_HANDLE_SCOPE, scope));
    if (scope->parent != NULL) {
        TN_TRY(tn_cleanups_reserve(&scope->parent->cleanups));
    }
    tn_cleanup cleanup;
    if (!tn_cleanups_take(&scope->cleanups, object, &cleanup)) {
        return tn_fail(TN_INVALID_ARGUMENT, "the scope holds no reference to the object at %p",
                       object);
    }
    return scope->parent != NULL
               ? tn_cleanups_add(&scope->parent->cleanups, cleanup.object, cleanup.release)
               : TN_OK;
}
