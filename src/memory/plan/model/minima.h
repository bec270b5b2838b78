/* A row of values that only rise, which says whether any in a range is small. A call takes time by
 * the logarithm of the range and not of the row, and reads two cache lines at most on each level.
 */
#ifndef TN_MEMORY_PLAN_MODEL_MINIMA_H
#define TN_MEMORY_PLAN_MODEL_MINIMA_H

#include "memory/plan/model/numbers.h"
#include "memory/plan/model/pile.h"

enum {
    TN_MINIMA_MOST_LEVELS = 9
};

typedef struct tn_minima {
    uint32_t *levels[TN_MINIMA_MOST_LEVELS]; /* The first is the row. */
    uint32_t counts[TN_MINIMA_MOST_LEVELS];
    uint32_t level_count;
} tn_minima;

/* Check the pile afterwards. Then fill the row, and call tn_minima_refresh. */
tn_minima tn_minima_create(uint32_t count, tn_pile *pile);
void tn_minima_refresh(tn_minima *minima);

/* Raises a value to UINT32_MAX. */
void tn_minima_remove(tn_minima *minima, uint32_t index);

/* Whether any of the values [first, end) is `most` or less. */
bool tn_minima_has_any(const tn_minima *minima, uint32_t first, uint32_t end, uint32_t most);

#endif
