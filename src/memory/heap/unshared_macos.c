/* Sharing is a part of `tenure run`, which needs Linux, so here it never comes on. */
#include "memory/heap/share/share.h"

bool tn_share_is_on;

void tn_share_start(tn_large *large, const tn_share_options *options,
                    char key[TN_BOARD_KEY_BYTES]) {
    (void)large;
    (void)key;
    options->complain("does not run on Linux");
}

void tn_share_note_growth(uint64_t held_bytes) {
    (void)held_bytes;
}

uint64_t tn_share_now(void) {
    return 0;
}

void tn_share_pause(void) {
}

void tn_share_resume(void) {
}

void tn_share_carry_on(void) {
}

void tn_share_mark_altered(tn_large *large, const void *start, uint64_t size_bytes) {
    tn_large_mark_altered(large, start, size_bytes);
}

bool tn_share_may_hold(tn_large *large, const void *address) {
    (void)large;
    (void)address;
    return false;
}

void tn_share_discard(tn_large *large, void *start, uint64_t size_bytes) {
    (void)large;
    (void)start;
    (void)size_bytes;
}
