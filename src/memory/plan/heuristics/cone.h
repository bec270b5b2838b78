/* The part of a plan that local search takes off and plans again: the items near one spot at the
 * top, with everything that lies above any of them. What stays is the floor of a small model. */
#ifndef TN_MEMORY_PLAN_HEURISTICS_CONE_H
#define TN_MEMORY_PLAN_HEURISTICS_CONE_H

#include "memory/plan/model/meter.h"
#include "memory/plan/model/model.h"
#include "memory/plan/model/profile.h"

typedef struct tn_cone_shape {
    uint32_t focus;      /* An item, which is always taken. */
    uint32_t item_limit; /* Not zero. */
    uint32_t width;      /* This many sections away counts as much as the arena's whole depth. */
    uint32_t reach; /* Sections further than this from the focus may stay as high as they are. */
} tn_cone_shape;

typedef struct tn_cone {
    tn_model model;
    uint32_t *origins;    /* Each item's index in the whole model. */
    uint64_t *allowances; /* For each section: a height that is accepted whatever the capacity. */
} tn_cone;

/* Scratch for cutting cones from one model. */
typedef struct tn_cutter {
    const tn_model *model;
    tn_meter *meter;
    tn_profile profile;
    tn_keyed *order;
    bool *is_taken;
    uint32_t *renamed; /* For each section and one more. */
} tn_cutter;

TN_MUST_CHECK tn_status tn_cutter_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                                         tn_cutter *out_cutter);

TN_MUST_CHECK tn_status tn_cone_cut(tn_cutter *cutter, const uint64_t *offsets, uint64_t peak,
                                    const tn_cone_shape *shape, tn_pile *pile, tn_cone *out_cone);

#endif
