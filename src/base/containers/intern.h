/* The process's set of byte strings, each stored once and for good. It takes no lock and never
 * calls malloc, so unlike a tn_map it works in a signal handler and needs no care at a fork. */
#ifndef TN_BASE_CONTAINERS_INTERN_H
#define TN_BASE_CONTAINERS_INTERN_H

#include <stddef.h>

/* The stored copy of at most 64 KiB, aligned as a pointer is. NULL if there is no memory. */
const void *tn_intern(const void *bytes, size_t size_bytes);

#endif
