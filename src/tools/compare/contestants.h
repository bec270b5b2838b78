/* The allocators that are compared, and the environment that puts a program on each. */
#ifndef TN_TOOLS_COMPARE_CONTESTANTS_H
#define TN_TOOLS_COMPARE_CONTESTANTS_H

#include <stdbool.h>

#include "base/containers/vector.h"

typedef TN_VECTOR(char *) tn_texts;

typedef struct tn_contestant {
    char *name;
    char *library;        /* To preload; NULL for glibc and Tenure. */
    bool is_tenure;       /* It starts through `tenure run`. */
    const char *absence;  /* Why it cannot take part, or NULL. */
    tn_texts environment; /* The last is NULL. */
    tn_texts settings;    /* The variables that tune it, which no other allocator gets. */
} tn_contestant;

typedef TN_VECTOR(tn_contestant) tn_contestants;

/* `only` is NULL, or names with commas between them. `added` holds "NAME=PATH" or "PATH", and ends
 * with NULL. It is TN_INVALID_ARGUMENT if one that either names cannot take part. The caller
 * destroys the list, even after a failure. */
TN_MUST_CHECK tn_status tn_contestants_find(const char *only, const char *const *added,
                                            tn_contestants *out_list);

void tn_contestants_destroy(tn_contestants *list);

#endif
