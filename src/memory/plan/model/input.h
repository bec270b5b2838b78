/* The caller's buffers: what makes them well formed, and how messages name them. */
#ifndef TN_MEMORY_PLAN_MODEL_INPUT_H
#define TN_MEMORY_PLAN_MODEL_INPUT_H

#include "memory/plan/model/pile.h"
#include "tenure/plan.h"

#define TN_PLAN_MAX_BUFFERS (UINT32_C(1) << 24)
#define TN_PLAN_MAX_GAPS (UINT32_C(1) << 24)
#define TN_PLAN_MAX_BYTES (UINT64_C(1) << 62)
#define TN_NO_INDEX UINT32_MAX
#define TN_NO_OFFSET UINT64_MAX

typedef struct tn_plan_name {
    char text[128];
} tn_plan_name;

typedef struct tn_plan_input {
    const tn_plan_buffer *buffers;
    uint32_t count;
    /* Optional. Otherwise a buffer is "buffer 7". */
    tn_plan_name (*name)(const void *context, uint32_t index);
    const void *name_context;
    uint64_t zero_step; /* The step that messages call 0. Earlier ones are negative. */
} tn_plan_input;

/* Takes an array of the public API. It is borrowed, or copied to `pile` if its elements have
 * another release's size. */
TN_MUST_CHECK tn_status tn_plan_input_adopt(const tn_plan_buffer *buffers, uint64_t count,
                                            tn_pile *pile, tn_plan_input *out_input);

/* Checks each buffer alone, and the sum of all. Everything else here needs an input that passed. */
TN_MUST_CHECK tn_status tn_plan_input_validate(const tn_plan_input *input);

tn_plan_name tn_plan_input_name(const tn_plan_input *input, uint32_t index);

tn_plan_name tn_plan_input_name_step(const tn_plan_input *input, uint64_t step);

/* The buffer that `index` may overwrite, or TN_NO_INDEX if that permission has no effect. */
uint32_t tn_plan_input_find_overwritten(const tn_plan_input *input, uint32_t index);

static inline bool tn_plan_buffer_takes_room(const tn_plan_buffer *buffer) {
    return buffer->size_bytes != 0 && buffer->lower != buffer->upper;
}

static inline uint64_t tn_plan_buffer_get_alignment(const tn_plan_buffer *buffer) {
    return buffer->alignment_bytes == 0 ? 1 : buffer->alignment_bytes;
}

/* TN_NO_OFFSET if it is free. */
static inline uint64_t tn_plan_buffer_get_pin(const tn_plan_buffer *buffer) {
    return (buffer->flags & TN_PLAN_PINNED) != 0 ? buffer->offset_bytes : TN_NO_OFFSET;
}

#endif
