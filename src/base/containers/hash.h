/* A quick hash, for tables in memory. */
#ifndef TN_BASE_CONTAINERS_HASH_H
#define TN_BASE_CONTAINERS_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Folds a value into a 64-bit hash. */
static inline uint64_t tn_hash_add(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return (hash ^ (hash >> 32)) + 1;
}

static inline uint64_t tn_hash_bytes(uint64_t hash, const void *bytes, size_t size_bytes) {
    const uint8_t *at = bytes;
    uint64_t word = 0;
    for (; size_bytes >= sizeof word; at += sizeof word, size_bytes -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = tn_hash_add(hash, word);
    }
    for (word = 1; size_bytes > 0; size_bytes--) {
        word = word << 8 | *at++;
    }
    return tn_hash_add(hash, word);
}

#endif
