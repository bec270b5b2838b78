/* Measured bytes by kind and stack, turned into the objects that recording.h describes: a rise is a
 * new slice, and a fall frees the latest ones. */
#ifndef TN_TOOLS_COLLECT_CENSUS_SLICES_H
#define TN_TOOLS_COLLECT_CENSUS_SLICES_H

#include "base/containers/map.h"
#include "formats/recording/recording.h"

typedef void (*tn_record_taker)(void *context, tn_record record);

/* Starts zeroed. */
typedef struct tn_slices {
    tn_map piles; /* By stack and kind. */
    uint64_t last_id;
} tn_slices;

/* Adds to the measurement in progress. */
TN_MUST_CHECK tn_status tn_slices_count(tn_slices *slices, tn_object_kind kind, uint32_t stack,
                                        uint64_t size_bytes, double variance);

/* Ends it, and gives the records that lead there from the one before, without times. */
TN_MUST_CHECK tn_status tn_slices_settle(tn_slices *slices, tn_record_taker take, void *context);

/* Ends it with no effect. */
void tn_slices_abandon(tn_slices *slices);

/* Call between measurements. Forgets the stacks that have nothing. */
TN_MUST_CHECK tn_status tn_slices_drop_empty(tn_slices *slices);

void tn_slices_clear(tn_slices *slices);

#endif
