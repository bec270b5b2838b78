/* The heap never stands in front of this system's malloc, so that needs no care. */
#include "memory/heap/small/glibc.h"

void tn_small_note_held(uint64_t held_bytes) {
    (void)held_bytes;
}

void tn_small_tick(uint64_t held_bytes, bool is_last) {
    (void)held_bytes;
    (void)is_last;
}

void tn_small_lock_streams(void) {
}

void tn_small_unlock_streams(bool is_child) {
    (void)is_child;
}
