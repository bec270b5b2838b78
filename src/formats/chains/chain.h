/* A chain: the references that lead from a root to a block of memory. It holds names of variables,
 * attributes and types, lengths and sizes, and never a value or a dictionary's key.
 *
 * As text it has a line for each step: the link's letter and the cause's, and then the name, type,
 * count and size, with tabs between. Recordings store that text. */
#ifndef TN_FORMATS_CHAINS_CHAIN_H
#define TN_FORMATS_CHAINS_CHAIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TN_MOST_STEPS = 14,
    TN_STEP_NAME_BYTES = 144,
    TN_STEP_TYPE_BYTES = 80,
    TN_CHAIN_TEXT_BYTES = 4096
};

/* How a step is reached from the one before. */
typedef enum tn_link {
    /* A chain starts with one of these. */
    TN_LINK_GLOBAL = 'g',  /* "module.name" */
    TN_LINK_LOCAL = 'l',   /* "name in function". Also follows a traceback or a generator. */
    TN_LINK_STATIC = 's',  /* "symbol in library", or only the library. */
    TN_LINK_UNNAMED = 'u', /* Native code points to it from a place that has no name. */
    TN_LINK_GARBAGE = 'w',
    TN_LINK_LOST = 'x',

    TN_LINK_ATTRIBUTE = 'a',
    TN_LINK_CLOSURE = 'c',
    TN_LINK_DEFAULT = 'd', /* Of a function's parameter. */
    TN_LINK_ITEM = 'i',
    TN_LINK_BASE = 'b',
    TN_LINK_REFERENCE = 'r',
    TN_LINK_NATIVE = 'n', /* One or more native objects, with the type of the most telling. */
    TN_LINK_MORE = '.',   /* Steps were left out. */
    TN_LINK_BLOCK = 'm'   /* The memory itself, if that is not the Python object before it. */
} tn_link;

/* A usual reason for which memory stays. */
typedef enum tn_cause {
    TN_CAUSE_NONE = '-',
    TN_CAUSE_VIEW = 'v', /* The step's size is that of the view. */
    TN_CAUSE_GRAPH = 'g',
    TN_CAUSE_MEMO = 'm', /* functools.lru_cache */
    TN_CAUSE_EXCEPTION = 'e',
    TN_CAUSE_THREAD_LOCAL = 't',
    TN_CAUSE_ONEDNN = 'o',
    TN_CAUSE_OUTPUT = 'n', /* A notebook's Out[]. */
    TN_CAUSE_GARBAGE = 'w',
    TN_CAUSE_LOST = 'x',
    /* No step has these. They are for whoever judges a whole chain, or has none. */
    TN_CAUSE_CONTAINER = 'c',
    TN_CAUSE_COPIED = 'f'
} tn_cause;

typedef struct tn_step {
    char link; /* A tn_link and a tn_cause, or any letter in a file. */
    char cause;
    char name[TN_STEP_NAME_BYTES]; /* Either may be empty. */
    char type[TN_STEP_TYPE_BYTES];
    uint64_t count; /* Of a container's items. */
    uint64_t size_bytes;
} tn_step;

typedef struct tn_chain {
    uint32_t count;
    tn_step steps[TN_MOST_STEPS];
} tn_chain;

/* Neither allocates. Reading takes any text, and stops at a line that is no step. */
void tn_chain_write(const tn_chain *chain, char out_text[TN_CHAIN_TEXT_BYTES]);
void tn_chain_read(const char *text, tn_chain *out_chain);

/* Whatever their counts and sizes. */
bool tn_steps_are_alike(const tn_step *one, const tn_step *other);

#endif
