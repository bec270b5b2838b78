#include "runtime/tensor/runs.h"

#include <string.h>

/* Makes the run longer by an axis that continues it on both sides, if there is one. */
static bool absorb_axis(tn_runs *runs) {
    int64_t run_bits = (int64_t)runs->run_bits;
    for (uint32_t index = 0; index < runs->rank; index++) {
        struct tn_run_axis *axis = &runs->axes[index];
        if (axis->to_step_bits == run_bits && axis->from_step_bits == run_bits) {
            runs->run_bits *= (uint64_t)axis->size;
            runs->count /= (uint64_t)axis->size;
            runs->rank--;
            memmove(axis, axis + 1, (runs->rank - index) * sizeof *axis);
            return true;
        }
    }
    return false;
}

void tn_runs_start(tn_runs *runs, const tn_layout *layout, const int64_t *to_strides,
                   const int64_t *from_strides) {
    int64_t element_bits = layout->element_bits;
    int64_t row_major = 1;
    runs->count = layout->element_count;
    runs->run_bits = layout->element_bits;
    runs->to_bit = 0;
    runs->from_bit = 0;
    runs->rank = 0;
    for (uint32_t axis = layout->rank; axis-- > 0;) {
        if (layout->shape[axis] > 1) {
            runs->axes[runs->rank++] = (struct tn_run_axis){
                .size = layout->shape[axis],
                .to_step_bits = (to_strides ? to_strides[axis] : row_major) * element_bits,
                .from_step_bits = (from_strides ? from_strides[axis] : row_major) * element_bits};
            row_major *= layout->shape[axis];
        }
    }
    while (absorb_axis(runs)) {
    }
}

bool tn_runs_advance(tn_runs *runs) {
    for (struct tn_run_axis *axis = runs->axes; axis < runs->axes + runs->rank; axis++) {
        if (axis->index + 1 < axis->size) {
            axis->index++;
            runs->to_bit += axis->to_step_bits;
            runs->from_bit += axis->from_step_bits;
            return true;
        }
        runs->to_bit -= axis->index * axis->to_step_bits;
        runs->from_bit -= axis->index * axis->from_step_bits;
        axis->index = 0;
    }
    return false;
}

void tn_runs_copy(tn_runs *runs, uint8_t *to, const uint8_t *from) {
    do {
        tn_bits_copy(to, runs->to_bit, from, runs->from_bit, runs->run_bits);
    } while (tn_runs_advance(runs));
}

static unsigned bit_in_byte(int64_t bit) {
    return (uint64_t)bit % 8;
}

static int64_t byte_of(int64_t bit) {
    return (bit - bit_in_byte(bit)) / 8;
}

void tn_bits_copy(uint8_t *to, int64_t to_bit, const uint8_t *from, int64_t from_bit,
                  uint64_t bit_count) {
    int64_t done = 0;
    if (bit_in_byte(to_bit) == 0 && bit_in_byte(from_bit) == 0) {
        memcpy(to + to_bit / 8, from + from_bit / 8, bit_count / 8);
        done = (int64_t)tn_round_down(bit_count, 8);
    }
    while ((uint64_t)done < bit_count) {
        unsigned to_shift = bit_in_byte(to_bit + done);
        unsigned from_shift = bit_in_byte(from_bit + done);
        uint64_t width = tn_min(bit_count - (uint64_t)done, 8 - tn_max(to_shift, from_shift));
        unsigned mask = (1U << width) - 1;
        unsigned piece = ((unsigned)from[byte_of(from_bit + done)] >> from_shift) & mask;
        uint8_t *target = &to[byte_of(to_bit + done)];
        *target = (uint8_t)((*target & ~(mask << to_shift)) | (piece << to_shift));
        done += (int64_t)width;
    }
}

bool tn_bits_any(const uint8_t *bytes, uint64_t first_bit, uint64_t bit_count) {
    for (uint64_t bit = first_bit, end = first_bit + bit_count; bit < end;) {
        uint64_t width = tn_min(end - bit, 8 - bit % 8);
        if (((unsigned)bytes[bit / 8] >> (bit % 8)) & ((1U << width) - 1)) {
            return true;
        }
        bit += width;
    }
    return false;
}
