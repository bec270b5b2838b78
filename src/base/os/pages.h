/* Calls on whole pages of private memory that no file backs. None calls malloc. */
#ifndef TN_BASE_OS_PAGES_H
#define TN_BASE_OS_PAGES_H

#include <stdbool.h>
#include <stdint.h>

/* Gives writable pages back, so that they read as zeros. If this fails, they may hold anything. */
bool tn_os_discard_pages(void *start, uint64_t size_bytes);

/* As discarding, but they also get `protection`, and lose whatever else a program did to them. A
 * failure may leave a hole. */
bool tn_os_map_afresh(void *start, uint64_t size_bytes, int protection);

/* A failed call may have unmapped its target. True if it had, and the hole is ours again,
 * read-only. */
bool tn_os_refill_hole(void *start, uint64_t size_bytes);

/* Moves the pages of one mapping over others, and leaves zeros. A failure may leave a hole at
 * `target`. */
bool tn_os_move_pages(void *source, uint64_t size_bytes, void *target);

/* As realloc, for a whole writable mapping. */
void *tn_os_resize_mapping(void *start, uint64_t old_bytes, uint64_t new_bytes);

/* Makes writable pages resident without changing them, where the system can. */
void tn_os_populate(void *start, uint64_t size_bytes);

/* Makes pages readable, writable and a part of forked children, and keeps their contents. */
bool tn_os_reset_protection(void *start, uint64_t size_bytes);

void tn_os_advise_huge(void *start, uint64_t size_bytes, bool huge);

/* Otherwise parts of it that are given back leave the process's count but stay allocated. */
void tn_os_split_huge_page(void *start);

#endif
