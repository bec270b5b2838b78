/* Setting the calling thread's failure message. */
#ifndef TN_BASE_STATUS_H
#define TN_BASE_STATUS_H

#include "tenure/status.h"

enum {
    TN_MESSAGE_BYTES = 512
};

/* Replaces the message, escaped as by tn_text_escape. An argument may be tn_status_message()
 * itself, to add context. */
__attribute__((cold, format(printf, 1, 2))) void tn_status_set_message(const char *format, ...);

/* Sets the message and gives `status`. A macro, so that analysers see the result is not TN_OK. */
#define tn_fail(status, ...) (tn_status_set_message(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. Only for code that holds nothing. */
#define TN_TRY(call)                                                                               \
    do {                                                                                           \
        tn_status tried_ = (call);                                                                 \
        if (tried_ != TN_OK) {                                                                     \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

/* Returns TN_INVALID_ARGUMENT from the calling function if `pointer` is NULL. */
#define TN_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if ((pointer) == NULL) {                                                                   \
            return tn_fail(TN_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #pointer);             \
        }                                                                                          \
    } while (0)

/* Returns TN_OUT_OF_MEMORY from the calling function if `pointer` is NULL. The first is for what an
 * allocator of ours gave, which has set the message; the second takes a message. */
#define TN_TRY_MEMORY(pointer) TN_TRY((pointer) == NULL ? TN_OUT_OF_MEMORY : TN_OK)
#define TN_REQUIRE_MEMORY(pointer, ...)                                                            \
    TN_TRY((pointer) == NULL ? tn_fail(TN_OUT_OF_MEMORY, __VA_ARGS__) : TN_OK)

/* Puts the thread's message back as it is now, when the enclosing block ends. */
#define TN_KEEP_MESSAGE()                                                                          \
    __attribute__((cleanup(tn_status_restore_message))) char kept_[TN_MESSAGE_BYTES];              \
    tn_status_save_message(&kept_)
void tn_status_save_message(char (*out_text)[TN_MESSAGE_BYTES]);
void tn_status_restore_message(char (*text)[TN_MESSAGE_BYTES]);

/* Marks a status as dropped on purpose. */
static inline void tn_ignore(tn_status status) {
    (void)status;
}

#endif
