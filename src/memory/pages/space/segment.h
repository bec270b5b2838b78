/* A pool's list of segments. Callers hold `device_lock`, and `lock` where it says so. */
#ifndef TN_MEMORY_PAGES_SPACE_SEGMENT_H
#define TN_MEMORY_PAGES_SPACE_SEGMENT_H

#include "memory/pages/space/space.h"

/* A cleared record that stays in place until it is discarded, or NULL. */
tn_segment *tn_segment_create(tn_space *space);
void tn_segment_discard(tn_space *space, tn_segment *segment);

/* `lock` held. Makes the segment's block a free area. False if there is no room in the tables. */
bool tn_segment_link(tn_space *space, tn_segment *segment, unsigned lane);

/* `lock` held. Takes a wholly free segment out of the pool. */
void tn_segment_unlink(tn_space *space, tn_segment *segment);

void tn_segment_free_stores(tn_space *space);

#endif
