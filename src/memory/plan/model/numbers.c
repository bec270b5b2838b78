#include "memory/plan/model/numbers.h"

#include <string.h>

enum {
    DIGIT_BITS = 8,
    DIGIT_COUNT = 1 << DIGIT_BITS,
    MOST_TO_INSERT = 48
};

static void sort_by_insertion(tn_keyed *entries, size_t count) {
    for (size_t i = 1; i < count; i++) {
        tn_keyed entry = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].key > entry.key; at--) {
            entries[at] = entries[at - 1];
        }
        entries[at] = entry;
    }
}

static void sort_by_digit(const tn_keyed *from, tn_keyed *to, size_t count, unsigned shift) {
    uint32_t places[DIGIT_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        places[(from[i].key >> shift) % DIGIT_COUNT]++;
    }
    uint32_t total = 0;
    for (size_t digit = 0; digit < DIGIT_COUNT; digit++) {
        total += places[digit];
        places[digit] = total - places[digit];
    }
    for (size_t i = 0; i < count; i++) {
        to[places[(from[i].key >> shift) % DIGIT_COUNT]++] = from[i];
    }
}

void tn_sort_keyed(tn_keyed *entries, tn_keyed *spare, size_t count) {
    if (count <= MOST_TO_INSERT) {
        sort_by_insertion(entries, count);
        return;
    }
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++) {
        varying |= entries[i].key ^ entries[0].key;
    }
    tn_keyed *from = entries;
    while (varying != 0) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        tn_keyed *to = from == entries ? spare : entries;
        sort_by_digit(from, to, count, shift);
        from = to;
        varying &= ~((uint64_t)(DIGIT_COUNT - 1) << shift);
    }
    if (from != entries) {
        memcpy(entries, from, count * sizeof *entries);
    }
}
