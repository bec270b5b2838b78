#include "tenure/scope.h"

#include "base/containers/vector.h"
#include "runtime/tensor/buffer/buffer.h"

enum {
    INLINE_HOLDS = 8 /* A scope with no more than these allocates nothing for them. */
};

typedef struct hold {
    tn_release_callback release;
    void *object;
} hold;

struct tn_scope {
    tn_handle handle;
    tn_scope *parent;
    tn_scope *latest_child;
    tn_scope *earlier_sibling;
    size_t hold_count;
    TN_VECTOR(hold) spill;
    hold first[INLINE_HOLDS];
};

static hold *hold_at(tn_scope *scope, size_t index) {
    return index < INLINE_HOLDS ? &scope->first[index] : &scope->spill.items[index - INLINE_HOLDS];
}

/* Makes room for one more hold. */
static tn_status reserve(tn_scope *scope) {
    if (scope->hold_count == INLINE_HOLDS + (size_t)scope->spill.count &&
        tn_vector_reach(&scope->spill, 2 * scope->hold_count) != TN_OK) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory for a scope of %zu objects",
                       2 * scope->hold_count);
    }
    return TN_OK;
}

/* Releases everything, latest first. */
static void drain(tn_scope *scope) {
    TN_KEEP_MESSAGE();
    while (scope->hold_count > 0) {
        hold latest = *hold_at(scope, --scope->hold_count);
        latest.release(latest.object);
    }
    free(scope->spill.items);
}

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
        drain(current);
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
    status = status == TN_OK ? reserve(scope) : status;
    if (status != TN_OK) {
        tn_release_after_failure(release, object);
        return status;
    }
    *hold_at(scope, scope->hold_count++) = (hold){release, object};
    return TN_OK;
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
    size_t next = scope->hold_count;
    while (next > 0 && hold_at(scope, next - 1)->object != object) {
        next--;
    }
    if (next == 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "the scope holds no reference to the object at %p",
                       object);
    }
    if (scope->parent != NULL) {
        TN_TRY(reserve(scope->parent));
        *hold_at(scope->parent, scope->parent->hold_count++) = *hold_at(scope, next - 1);
    }
    for (; next < scope->hold_count; next++) {
        *hold_at(scope, next - 1) = *hold_at(scope, next);
    }
    scope->hold_count--;
    return TN_OK;
}
