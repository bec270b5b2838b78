#include "memory/plan/model/input.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/sized.h"

#define refuse(input, index, format, ...)                                                          \
    tn_fail(TN_INVALID_ARGUMENT, "%s: " format, tn_plan_input_name(input, index).text, __VA_ARGS__)

tn_plan_name tn_plan_input_name(const tn_plan_input *input, uint32_t index) {
    if (input->name != NULL) {
        return input->name(input->name_context, index);
    }
    tn_plan_name name;
    (void)snprintf(name.text, sizeof name.text, "buffer %" PRIu32, index);
    return name;
}

tn_plan_name tn_plan_input_name_step(const tn_plan_input *input, uint64_t step) {
    tn_plan_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%" PRIu64, step < input->zero_step ? "-" : "",
                   tn_max(step, input->zero_step) - tn_min(step, input->zero_step));
    return name;
}

tn_status tn_plan_input_adopt(const tn_plan_buffer *buffers, uint64_t count, tn_pile *pile,
                              tn_plan_input *out_input) {
    *out_input = (tn_plan_input){.buffers = buffers, .count = (uint32_t)count};
    if (count > TN_PLAN_MAX_BUFFERS) {
        return tn_fail(TN_INVALID_ARGUMENT, "%" PRIu64 " buffers are past the limit of %" PRIu32,
                       count, TN_PLAN_MAX_BUFFERS);
    }
    if (count == 0) {
        return TN_OK;
    }
    TN_REQUIRE(buffers);
    uint64_t stride = buffers->struct_size;
    tn_plan_buffer *copies = NULL;
    if (stride != sizeof *buffers) {
        out_input->buffers = TN_TAKE(pile, copies, count);
        TN_TRY(tn_pile_check(pile));
    }
    for (uint32_t i = 0; i < count; i++) {
        const tn_plan_buffer *theirs = (const void *)((const char *)buffers + i * stride);
        if (theirs->struct_size != stride) {
            return refuse(out_input, i, "struct_size is %" PRIu64 ": set it in every element",
                          theirs->struct_size);
        }
        if (copies != NULL) {
            TN_TRY(tn_sized_read("tn_plan_buffer", theirs, &copies[i], sizeof *copies));
        }
    }
    return TN_OK;
}

static tn_status validate_gaps(const tn_plan_input *input, uint32_t index) {
    const tn_plan_buffer *buffer = &input->buffers[index];
    if (buffer->gaps == NULL && buffer->gap_count != 0) {
        return refuse(input, index, "gaps is NULL, but gap_count is %" PRIu64, buffer->gap_count);
    }
    uint64_t earliest = buffer->lower;
    for (uint64_t i = 0; i < buffer->gap_count; i++) {
        const tn_plan_gap *gap = &buffer->gaps[i];
        const char *problem = NULL;
        if (gap->upper < gap->lower) {
            problem = "is reversed";
        } else if (gap->lower < buffer->lower || gap->upper > buffer->upper) {
            problem = "is outside the lifetime";
        } else if (gap->lower < earliest) {
            problem = "starts before the previous gap ends";
        } else if (gap->kept_to_bytes < gap->kept_from_bytes) {
            problem = "keeps a reversed range of bytes";
        } else if (gap->kept_to_bytes > buffer->size_bytes) {
            problem = "keeps bytes past the buffer's size";
        }
        if (problem != NULL) {
            return refuse(input, index, "the gap %s-%s %s",
                          tn_plan_input_name_step(input, gap->lower).text,
                          tn_plan_input_name_step(input, gap->upper).text, problem);
        }
        earliest = gap->upper;
    }
    return TN_OK;
}

static tn_status validate_buffer(const tn_plan_input *input, uint32_t index) {
    const tn_plan_buffer *buffer = &input->buffers[index];
    if ((buffer->flags & ~(uint64_t)(TN_PLAN_PINNED | TN_PLAN_IN_PLACE)) != 0) {
        return refuse(input, index, "unknown flags 0x%" PRIx64, buffer->flags);
    }
    if (buffer->upper < buffer->lower) {
        return refuse(input, index, "reversed lifetime: upper %s is before lower %s",
                      tn_plan_input_name_step(input, buffer->upper).text,
                      tn_plan_input_name_step(input, buffer->lower).text);
    }
    if ((buffer->flags & TN_PLAN_PINNED) != 0 &&
        buffer->offset_bytes % tn_plan_buffer_get_alignment(buffer) != 0) {
        return refuse(input, index,
                      "pinned at %" PRIu64 ", which is not a multiple of its alignment %" PRIu64,
                      buffer->offset_bytes, buffer->alignment_bytes);
    }
    if ((buffer->flags & TN_PLAN_IN_PLACE) != 0 && buffer->input_index >= input->count) {
        return refuse(input, index, "its input %" PRIu64 " is not one of the %" PRIu32 " buffers",
                      buffer->input_index, input->count);
    }
    return validate_gaps(input, index);
}

tn_status tn_plan_input_validate(const tn_plan_input *input) {
    uint64_t total_bytes = 0;
    uint64_t highest_pin = 0;
    uint64_t gap_count = 0;
    for (uint32_t i = 0; i < input->count; i++) {
        const tn_plan_buffer *buffer = &input->buffers[i];
        if (buffer->gap_count > TN_PLAN_MAX_GAPS - gap_count) {
            return refuse(input, i, "the gaps pass the limit of %" PRIu32, TN_PLAN_MAX_GAPS);
        }
        gap_count += buffer->gap_count;
        TN_TRY(validate_buffer(input, i));
        if ((buffer->flags & TN_PLAN_PINNED) != 0) {
            highest_pin = tn_max(highest_pin, buffer->offset_bytes);
        }
        if (!tn_checked_add(total_bytes, buffer->size_bytes, &total_bytes) ||
            !tn_checked_add(total_bytes, tn_plan_buffer_get_alignment(buffer) - 1, &total_bytes) ||
            total_bytes > TN_PLAN_MAX_BYTES || highest_pin > TN_PLAN_MAX_BYTES - total_bytes) {
            return refuse(input, i, "the sum of %s overflows the limit of 2^62 bytes",
                          highest_pin == 0 ? "the sizes" : "the sizes and the highest pin");
        }
    }
    return TN_OK;
}

uint32_t tn_plan_input_find_overwritten(const tn_plan_input *input, uint32_t index) {
    const tn_plan_buffer *output = &input->buffers[index];
    if ((output->flags & TN_PLAN_IN_PLACE) == 0) {
        return TN_NO_INDEX;
    }
    const tn_plan_buffer *source = &input->buffers[output->input_index];
    bool counts = tn_plan_buffer_takes_room(output) && tn_plan_buffer_takes_room(source) &&
                  output->gap_count == 0 && source->gap_count == 0 &&
                  source->lower < output->lower && source->upper - 1 == output->lower;
    return counts ? (uint32_t)output->input_index : TN_NO_INDEX;
}
