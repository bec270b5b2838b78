/* A segment tree, stored as a heap from 1. */
#include "memory/plan/model/profile.h"

#include <string.h>

struct tn_profile_node {
    uint64_t throughout; /* Every section under the node is at least this high. */
    uint64_t somewhere;  /* The highest that was recorded at the node or under it. */
};

tn_profile tn_profile_create(uint32_t section_count, tn_pile *pile) {
    tn_profile profile = {.leaf_count = (uint32_t)tn_power_of_two_from(section_count)};
    TN_TAKE(pile, profile.nodes, 2 * (size_t)profile.leaf_count);
    return profile;
}

void tn_profile_clear(tn_profile *profile) {
    memset(profile->nodes, 0, 2 * (size_t)profile->leaf_count * sizeof *profile->nodes);
}

static void lift(uint64_t *value, uint64_t height) {
    *value = tn_max(*value, height);
}

void tn_profile_raise(tn_profile *profile, uint32_t first, uint32_t end, uint64_t height) {
    struct tn_profile_node *nodes = profile->nodes;
    uint32_t left = first + profile->leaf_count;
    uint32_t right = end - 1 + profile->leaf_count;
    lift(&nodes[left].throughout, height);
    lift(&nodes[right].throughout, height);
    for (; left / 2 != right / 2; left /= 2, right /= 2) {
        uint64_t beside_left = left % 2 == 0 ? height : 0;
        uint64_t beside_right = right % 2 == 1 ? height : 0;
        lift(&nodes[left ^ 1].throughout, beside_left);
        lift(&nodes[left ^ 1].somewhere, beside_left);
        lift(&nodes[right ^ 1].throughout, beside_right);
        lift(&nodes[right ^ 1].somewhere, beside_right);
        lift(&nodes[left].somewhere, height);
        lift(&nodes[right].somewhere, height);
    }
    lift(&nodes[right].somewhere, height);
    for (; left != 0; left /= 2) {
        lift(&nodes[left].somewhere, height);
    }
}

uint64_t tn_profile_find_highest(const tn_profile *profile, uint32_t first, uint32_t end) {
    const struct tn_profile_node *nodes = profile->nodes;
    uint32_t left = first + profile->leaf_count;
    uint32_t right = end - 1 + profile->leaf_count;
    uint64_t highest = 0;
    for (; left / 2 != right / 2; left /= 2, right /= 2) {
        lift(&highest, tn_max(nodes[left].throughout, nodes[right].throughout));
        lift(&highest, nodes[left ^ 1].somewhere & (left % 2 - UINT64_C(1)));
        lift(&highest, nodes[right ^ 1].somewhere & (UINT64_C(0) - right % 2));
    }
    lift(&highest, nodes[right].throughout);
    for (; left != 0; left /= 2) {
        lift(&highest, nodes[left].throughout);
    }
    return highest;
}
