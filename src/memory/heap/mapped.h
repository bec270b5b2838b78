/* Blocks that are mappings of their own, for a process under ulimit -v or -d. There the gaps
 * between large blocks would count against the program, and so would both blocks of a realloc. The
 * pages serve an eighth of the limit, and these blocks the rest. */
#ifndef TN_MEMORY_HEAP_MAPPED_H
#define TN_MEMORY_HEAP_MAPPED_H

#include "memory/heap/large/way.h"

extern const tn_heap_way tn_mapped_way;

/* Needs no lock. Says whether a live block starts at `pointer`. */
bool tn_mapped_contains(const void *pointer);

#endif
