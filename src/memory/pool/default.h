/* The default host pool, whose policy passes each request on to the process's heap: the
 * interposer's if there is one, and otherwise that of this copy of Tenure. */
#ifndef TN_MEMORY_POOL_DEFAULT_H
#define TN_MEMORY_POOL_DEFAULT_H

#include "memory/heap/host_table.h"

/* Borrows the heap's table, setting the pool up if need be. */
TN_MUST_CHECK tn_status tn_default_pool_get_table(const tn_host_table **out_table);

#endif
