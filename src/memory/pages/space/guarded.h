/* A host space in checked mode: each request is a checked block, and nothing is cached. A block is
 * an area of its own, with a segment that is in no list. Unlike the others, these calls use the
 * system under `lock`, so that a release takes effect at once. */
#ifndef TN_MEMORY_PAGES_SPACE_GUARDED_H
#define TN_MEMORY_PAGES_SPACE_GUARDED_H

#include "memory/pages/space/space.h"

extern const tn_space_calls tn_guarded_calls;

/* Call it before the space is shared. */
void tn_guarded_initialize(tn_space *space);

/* `lock` held. Notes a release that will reach the space only after a wait. */
void tn_guarded_note_release(tn_space *space, uint32_t id);

#endif
