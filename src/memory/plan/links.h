/* Which in-place overwrites are taken. Each choice is a variant, which gives a model of its own. */
#ifndef TN_MEMORY_PLAN_LINKS_H
#define TN_MEMORY_PLAN_LINKS_H

#include "memory/plan/model/input.h"

typedef struct tn_links {
    const tn_plan_input *input;
    uint32_t *outputs; /* The buffers that may overwrite, the greatest saving first. */
    uint32_t count;
    uint32_t forced_count; /* The first few: their two pins coincide. */
    bool has_skipped;      /* A variant that may have plans was called impossible. */
    bool has_gaps;         /* In a buffer that is not pinned. */
    bool *is_spare;        /* For each output: the lower bound is the same without all of these. */
    uint32_t spare_count;
    bool fills_gaps; /* The chosen variant does not use the gaps of unpinned buffers. */
    /* For each buffer, in the chosen variant: */
    uint32_t *successors; /* Who overwrites it, or TN_NO_INDEX. */
    bool *has_predecessor;
    uint64_t *pins;       /* Its chain's, or TN_NO_OFFSET. */
    uint64_t *alignments; /* Its chain's; set for the first of a chain. */
} tn_links;

TN_MUST_CHECK tn_status tn_links_create(const tn_plan_input *input, tn_pile *pile,
                                        tn_links *out_links);

/* Chooses the variant that leaves out the optional links whose bits are set in `dropped`, counting
 * from the least saving. Variant zero takes all that it can. TN_INVALID_ARGUMENT if the variant's
 * pins and alignments contradict each other. */
TN_MUST_CHECK tn_status tn_links_choose(tn_links *links, uint64_t dropped);

/* Chooses a variant that takes no optional link to a pinned or differently aligned buffer. It
 * fails only if the caller's own pins clash. */
TN_MUST_CHECK tn_status tn_links_choose_safely(tn_links *links);

/* Chooses the variant without the spare links. Fails as tn_links_choose does. */
TN_MUST_CHECK tn_status tn_links_choose_sparingly(tn_links *links);

/* Chooses the variant with no optional link and no gaps but those of pinned buffers. */
TN_MUST_CHECK tn_status tn_links_choose_plainly(tn_links *links);

/* Sets the lower bound and the peak step, and finds the spare links. It undoes the choice of
 * variant. */
TN_MUST_CHECK tn_status tn_links_find_bound(tn_links *links, tn_plan_info *info);

#endif
