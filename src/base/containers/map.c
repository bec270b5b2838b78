/* Linear probing, at most half full. A slot is the id, the space plus one (so zero is an empty
 * slot), then the value. Removal shifts the run back, so there are no tombstones. */
#include "base/containers/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/os/os.h"

enum {
    ID,
    SPACE,
    VALUE
};

static uint64_t *slot_at(const tn_map *map, size_t index) {
    return map->slots + index * map->slot_words;
}

static size_t home_of(const tn_map *map, tn_key key) {
    return tn_hash_add(key.space * UINT64_C(0x9e3779b97f4a7c15), key.id) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static uint64_t *probe(const tn_map *map, tn_key key) {
    for (size_t index = home_of(map, key);; index = (index + 1) & (map->capacity - 1)) {
        uint64_t *slot = slot_at(map, index);
        if (slot[SPACE] == 0 || (slot[ID] == key.id && slot[SPACE] == key.space + 1)) {
            return slot;
        }
    }
}

static size_t table_bytes(const tn_map *map) {
    return map->capacity * map->slot_words * sizeof *map->slots;
}

static bool grow(tn_map *map) {
    tn_map larger = *map;
    larger.capacity = map->capacity == 0 ? 8 : 2 * map->capacity;
    larger.slots = map->uses_malloc ? calloc(1, table_bytes(&larger))
                                    : tn_os_table_allocate(table_bytes(&larger));
    if (larger.slots == NULL) {
        tn_status_set_message("no host memory for a table of %zu entries", map->count + 1);
        return false;
    }
    size_t cursor = 0;
    for (uint64_t *value; (value = tn_map_next(map, &cursor)) != NULL;) {
        memcpy(probe(&larger, tn_map_key_of(value)), value - VALUE,
               map->slot_words * sizeof *value);
    }
    tn_map_clear(map);
    *map = larger;
    return true;
}

void *tn_map_find(const tn_map *map, tn_key key) {
    uint64_t *slot = map->count == 0 ? NULL : probe(map, key);
    return slot == NULL || slot[SPACE] == 0 ? NULL : slot + VALUE;
}

void *tn_map_reach(tn_map *map, tn_key key) {
    if (2 * map->count >= map->capacity && !grow(map)) {
        return NULL;
    }
    uint64_t *slot = probe(map, key);
    if (slot[SPACE] == 0) {
        slot[ID] = key.id;
        slot[SPACE] = key.space + 1;
        map->count++;
    }
    return slot + VALUE;
}

void tn_map_remove(tn_map *map, void *value) {
    size_t mask = map->capacity - 1;
    size_t slot_bytes = map->slot_words * sizeof *map->slots;
    size_t hole = (size_t)((uint64_t *)value - map->slots) / map->slot_words;
    for (size_t at = (hole + 1) & mask; slot_at(map, at)[SPACE] != 0; at = (at + 1) & mask) {
        size_t home = home_of(map, tn_map_key_of(slot_at(map, at) + VALUE));
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            memcpy(slot_at(map, hole), slot_at(map, at), slot_bytes);
            hole = at;
        }
    }
    memset(slot_at(map, hole), 0, slot_bytes);
    map->count--;
}

void *tn_map_next(const tn_map *map, size_t *cursor) {
    while (*cursor < map->capacity) {
        uint64_t *slot = slot_at(map, (*cursor)++);
        if (slot[SPACE] != 0) {
            return slot + VALUE;
        }
    }
    return NULL;
}

tn_key tn_map_key_of(const void *value) {
    const uint64_t *slot = (const uint64_t *)value - VALUE;
    return (tn_key){.id = slot[ID], .space = slot[SPACE] - 1};
}

void tn_map_clear(tn_map *map) {
    if (map->uses_malloc) {
        free(map->slots);
    } else {
        tn_os_table_free(map->slots, table_bytes(map));
    }
    *map = (tn_map){.slot_words = map->slot_words, .uses_malloc = map->uses_malloc};
}
