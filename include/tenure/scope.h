/* A scope is handed references and drops them when it exits, so that a function needs one line of
 * clean-up however it ends. It drops only what it was given: an object that someone else has
 * retained lives on.
 *
 * A scope and those nested in it belong to one thread at a time. No call waits, except where a
 * release that it runs does. */
#ifndef TENURE_SCOPE_H
#define TENURE_SCOPE_H

#include "tenure/sparse.h"

TN_BEGIN_DECLS

typedef struct tn_scope tn_scope;

/* Creates a scope inside `parent`, which may be NULL. It ends at tn_scope_exit, or with its parent
 * if that exits first. */
TN_API TN_MUST_CHECK tn_status tn_scope_create(tn_scope *parent, tn_scope **out_scope);

/* Exits the scopes still open inside `scope`, drops its references, latest first, and destroys it.
 * tn_status_message() is left as it was, so this may follow a failure. Takes NULL. */
TN_API void tn_scope_exit(tn_scope *scope);

/* Hands over any object with the function that releases it. `release(object)` runs exactly once:
 * at once if this call fails, and else on exit. A NULL object is ignored. It does not wait for
 * queues, so wrap memory that a queue uses with tn_buffer_borrow instead. */
TN_API TN_MUST_CHECK tn_status tn_scope_add(tn_scope *scope, void *object,
                                            tn_release_callback release);

/* The same for one reference to one of Tenure's objects. */
TN_API TN_MUST_CHECK tn_status tn_scope_add_device(tn_scope *scope, tn_device *device);
TN_API TN_MUST_CHECK tn_status tn_scope_add_queue(tn_scope *scope, tn_queue *queue);
TN_API TN_MUST_CHECK tn_status tn_scope_add_pool(tn_scope *scope, tn_pool *pool);
TN_API TN_MUST_CHECK tn_status tn_scope_add_buffer(tn_scope *scope, tn_buffer *buffer);
TN_API TN_MUST_CHECK tn_status tn_scope_add_tensor(tn_scope *scope, tn_tensor *tensor);
TN_API TN_MUST_CHECK tn_status tn_scope_add_sparse(tn_scope *scope, tn_sparse *sparse);

/* Passes the scope's latest reference to `object` out: to its parent, or if it has none, back to
 * the caller. TN_INVALID_ARGUMENT if it holds none. After a failure the scope keeps what it had. */
TN_API TN_MUST_CHECK tn_status tn_scope_pass_out(tn_scope *scope, const void *object);

TN_END_DECLS

#endif
