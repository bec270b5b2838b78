/* A hash table from a pair of integers to a value of fixed size. */
#ifndef TN_BASE_CONTAINERS_MAP_H
#define TN_BASE_CONTAINERS_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/containers/hash.h"
#include "base/status.h"

typedef struct tn_key {
    uint64_t id;
    uint64_t space; /* Anything but UINT64_MAX. */
} tn_key;

/* Starts as one of the two macros below. Adding or removing an entry may move every value. */
typedef struct tn_map {
    uint32_t slot_words;
    bool uses_malloc;
    size_t count;
    size_t capacity;
    uint64_t *slots;
} tn_map;

#define TN_MAP_SLOT_WORDS(type) (2 + (sizeof(type) + 7) / 8)
#define TN_MAP_OF(type) ((tn_map){.slot_words = TN_MAP_SLOT_WORDS(type), .uses_malloc = true})

/* An initializer for a map that takes pages from the system, and so works inside malloc. */
#define TN_PAGE_MAP_OF(type)                                                                       \
    { .slot_words = TN_MAP_SLOT_WORDS(type) }

/* NULL if the key is absent. */
void *tn_map_find(const tn_map *map, tn_key key);

/* Finds the value, or adds a zeroed one. NULL, with the message set, if there is no memory. */
void *tn_map_reach(tn_map *map, tn_key key);

/* `value` is what the latest call on this map returned. */
void tn_map_remove(tn_map *map, void *value);

/* Visits every value once if the map does not change. `*cursor` starts at 0; NULL is the end. */
void *tn_map_next(const tn_map *map, size_t *cursor);

tn_key tn_map_key_of(const void *value);

/* Leaves the map empty and usable. */
void tn_map_clear(tn_map *map);

#endif
