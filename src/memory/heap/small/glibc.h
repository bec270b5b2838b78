/* For small requests that stay with glibc. Alone, it would serve large blocks from the free space
 * of its heap. With us that space would stay resident beside our pages, so it is trimmed as those
 * grow and when they go idle. */
#ifndef TN_MEMORY_HEAP_SMALL_GLIBC_H
#define TN_MEMORY_HEAP_SMALL_GLIBC_H

#include <stdbool.h>
#include <stdint.h>

/* For an interposer in front of glibc; nothing is trimmed before. */
void tn_small_start(void);

/* For good: a program that has chosen when glibc trims is left to its choice. */
void tn_small_stop(void);

/* Call the first after the heap may have grown, with no lock held, and the second on each tick of
 * the idle clock. */
void tn_small_note_held(uint64_t held_bytes);
void tn_small_tick(uint64_t held_bytes, bool is_last);

/* Around a fork: its lock on the list of streams. */
void tn_small_lock_streams(void);
void tn_small_unlock_streams(bool is_child);

#endif
