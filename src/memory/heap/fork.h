/* Taking the heap through fork. */
#ifndef TN_MEMORY_HEAP_FORK_H
#define TN_MEMORY_HEAP_FORK_H

#include <stdbool.h>

/* Registers the handlers. Call when the heap is ready; after a second call the later ones do the
 * work. */
bool tn_fork_watch(void);

#endif
