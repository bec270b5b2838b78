/* Looking after glibc's heap of small blocks, now that it sees no large ones. */
#ifndef TN_MEMORY_HEAP_SMALL_GLIBC_H
#define TN_MEMORY_HEAP_SMALL_GLIBC_H

#include <stdbool.h>
#include <stdint.h>

/* Call after the pool may have grown, with no lock held. */
void tn_small_heap_note_held(uint64_t held_bytes);

/* Call on each tick of the idle clock. */
void tn_small_heap_tick(bool is_last);

#endif
