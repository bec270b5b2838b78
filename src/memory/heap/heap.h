/* The heap behind the default pool in a process that has no interposer. */
#ifndef TN_MEMORY_HEAP_HEAP_H
#define TN_MEMORY_HEAP_HEAP_H

#include "memory/heap/host_table.h"

/* Its `start` is not thread-safe. */
extern const tn_host_table tn_own_heap_table;

#endif
