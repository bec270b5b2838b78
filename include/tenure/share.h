/* One copy of equal blocks for all the processes of `tenure run --share`. */
#ifndef TENURE_SHARE_H
#define TENURE_SHARE_H

#include <stdint.h>

#include "tenure/status.h"

TN_BEGIN_DECLS

/* Puts the process's large blocks on shared copies now, whether or not another process has their
 * like yet. The caller promises that until it returns no thread, and no system call of one, writes
 * to a block of 64 KiB or more or changes its pages. Afterwards blocks may be written as ever.
 *
 * Gives the bytes that then lie on shared copies: zero outside `tenure run --share`, where it does
 * nothing. `out_shared_bytes` may be NULL. Takes about as long as copying the blocks three times.
 */
TN_API TN_MUST_CHECK tn_status tn_heap_share(uint64_t *out_shared_bytes);

TN_END_DECLS

#endif
