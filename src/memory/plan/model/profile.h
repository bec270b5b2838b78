/* A height for each section, which only rises. Each call takes logarithmic time. */
#ifndef TN_MEMORY_PLAN_MODEL_PROFILE_H
#define TN_MEMORY_PLAN_MODEL_PROFILE_H

#include "memory/plan/model/numbers.h"
#include "memory/plan/model/pile.h"

typedef struct tn_profile {
    struct tn_profile_node *nodes;
    uint32_t leaf_count;
} tn_profile;

/* All heights start at zero. Check the pile afterwards. */
tn_profile tn_profile_create(uint32_t section_count, tn_pile *pile);

void tn_profile_clear(tn_profile *profile);

/* Both take the sections [first, end), of which there is at least one. */
void tn_profile_raise(tn_profile *profile, uint32_t first, uint32_t end, uint64_t height);
uint64_t tn_profile_find_highest(const tn_profile *profile, uint32_t first, uint32_t end);

#endif
