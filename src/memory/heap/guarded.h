/* The heap's way in checked mode. */
#ifndef TN_MEMORY_HEAP_GUARDED_H
#define TN_MEMORY_HEAP_GUARDED_H

#include "memory/heap/large/way.h"

/* Gives the heap's space over to this way. Call it before the space is shared. */
const tn_heap_way *tn_guarded_way_start(tn_space *space);

#endif
