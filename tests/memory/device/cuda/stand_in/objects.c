/* A search tree of disjoint ranges for each kind of object. */
#include <search.h>
#include <stdlib.h>

#include "state.h"

static void *trees[OBJECT_KIND_COUNT];
static uint64_t live_count;

static int compare(const void *left, const void *right) {
    const object *a = left;
    const object *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

void *must_allocate(size_t size_bytes) {
    void *memory = calloc(1, size_bytes);
    if (memory == NULL) {
        abort();
    }
    return memory;
}

object *object_add(object_kind kind, uint64_t start, uint64_t size, void *contents) {
    object *added = must_allocate(sizeof *added);
    *added = (object){.start = start, .size = size, .contents = contents};
    if (tsearch(added, &trees[kind], compare) == NULL) {
        abort();
    }
    live_count++;
    return added;
}

object *object_overlapping(object_kind kind, uint64_t start, uint64_t size) {
    object wanted = {.start = start, .size = size};
    object **found = (object **)tfind(&wanted, &trees[kind], compare);
    return found == NULL ? NULL : *found;
}

object *object_containing(object_kind kind, uint64_t key) {
    return object_overlapping(kind, key, 1);
}

void object_remove(object_kind kind, object *removed) {
    tdelete(removed, &trees[kind], compare);
    free(removed);
    live_count--;
}

uint64_t object_count(void) {
    return live_count;
}
