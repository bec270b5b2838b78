/* Which host pages are huge.
 *
 * A huge page makes a densely written block faster and a sparsely written one up to 512 times
 * larger, and a request does not say which it is. So a page that is made huge counts as unverified
 * until it is seen densely written, and the unverified pages stay within a small share of the
 * process's resident memory. That bounds the waste whatever the program did before.
 *
 * Callers hold the space's `device_lock`. */
#ifndef TN_MEMORY_PAGES_DENSITY_H
#define TN_MEMORY_PAGES_DENSITY_H

#include "memory/pages/space/space.h"

/* Returns how many of `page_count` fresh pages may be huge. */
uint64_t tn_density_grant(tn_space *space, uint64_t page_count);

#endif
