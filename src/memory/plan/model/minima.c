/* Each level has the least of every group of the level below. */
#include "memory/plan/model/minima.h"

enum {
    GROUP = 16
};

tn_minima tn_minima_create(uint32_t count, tn_pile *pile) {
    tn_minima minima = {0};
    do {
        uint32_t group_count = count / GROUP + 1;
        minima.counts[minima.level_count] = count;
        minima.levels[minima.level_count++] =
            tn_pile_take(pile, (size_t)group_count * GROUP, sizeof(uint32_t));
        count = group_count;
    } while (count > 1);
    return minima;
}

static uint32_t find_least(const uint32_t *group) {
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < GROUP; i++) {
        least = group[i] < least ? group[i] : least;
    }
    return least;
}

void tn_minima_refresh(tn_minima *minima) {
    for (uint32_t level = 0; level < minima->level_count; level++) {
        uint32_t *values = minima->levels[level];
        uint32_t count = minima->counts[level];
        for (size_t i = 0; level > 0 && i < count; i++) {
            values[i] = find_least(minima->levels[level - 1] + i * GROUP);
        }
        for (size_t i = count; i < ((size_t)count / GROUP + 1) * GROUP; i++) {
            values[i] = UINT32_MAX;
        }
    }
}

void tn_minima_remove(tn_minima *minima, uint32_t index) {
    minima->levels[0][index] = UINT32_MAX;
    for (uint32_t level = 1; level < minima->level_count; level++) {
        index /= GROUP;
        uint32_t least = find_least(minima->levels[level - 1] + (size_t)index * GROUP);
        if (minima->levels[level][index] == least) {
            return;
        }
        minima->levels[level][index] = least;
    }
}

/* Of the group that starts at `start`. It has no branch, so that it becomes vector code. */
static bool group_has_any(const uint32_t *values, uint32_t start, uint32_t first, uint32_t end,
                          uint32_t most) {
    const uint32_t *group = values + start;
    uint32_t found = 0;
    for (uint32_t i = 0; i < GROUP; i++) {
        found |= (uint32_t)(group[i] <= most) & (uint32_t)(start + i - first < end - first);
    }
    return found != 0;
}

bool tn_minima_has_any(const tn_minima *minima, uint32_t first, uint32_t end, uint32_t most) {
    for (uint32_t level = 0; first < end; level++) {
        const uint32_t *values = minima->levels[level];
        if (group_has_any(values, first / GROUP * GROUP, first, end, most) ||
            group_has_any(values, end / GROUP * GROUP, first, end, most)) {
            return true;
        }
        first = first / GROUP + 1;
        end /= GROUP;
    }
    return false;
}
