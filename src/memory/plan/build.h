/* From buffers to a model, and from the model's offsets back to theirs. */
#ifndef TN_MEMORY_PLAN_BUILD_H
#define TN_MEMORY_PLAN_BUILD_H

#include "memory/plan/links.h"
#include "memory/plan/model/model.h"

typedef struct tn_variant {
    tn_model model;
    const tn_links *links;
    uint32_t *heads; /* For each item, the first buffer of its chain. */
} tn_variant;

/* Builds the model of the variant that `links` has chosen, and borrows `links`. */
TN_MUST_CHECK tn_status tn_variant_build(const tn_links *links, tn_pile *pile,
                                         tn_variant *out_variant);

/* A buffer that is in no item goes to its pin, or to zero. */
void tn_variant_spread(const tn_variant *variant, const uint64_t *item_offsets,
                       uint64_t *out_buffer_offsets);

#endif
