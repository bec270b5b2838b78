/* Names for code addresses. Files and lines come from addr2line, run as a child, since libtenure
 * links only libc; without it there are the loader's names. One thread at a time may call these. */
#ifndef TN_MEMORY_CHECK_SYMBOLS_H
#define TN_MEMORY_CHECK_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tn_symbol {
    const char *function; /* "?" if unknown. */
    const char *place;    /* FILE:LINE, or else LIBRARY+OFFSET. */
    bool is_ours;         /* It is a part of Tenure. */
} tn_symbol;

/* Calls `visit` for the function that `return_address` lies in, after any that were inlined there.
 * The strings are valid during that call. */
void tn_symbols_look_up(uintptr_t return_address, void (*visit)(void *, const tn_symbol *),
                        void *context);

/* Ends the children that look-ups have started. */
void tn_symbols_finish(void);

#endif
