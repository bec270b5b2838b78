/* The arrays of NumPy, PyTorch and Arrow: how much each shows, and how much lies behind it. Their
 * elements are numbers, and are not searched for pointers. */
#include "agent/snapshot/trace/trace.h"
#include "base/arithmetic.h"

enum {
    /* A view is blamed if it shows no more than this part of its memory. */
    VIEW_DIVISOR = 4,
    LEAST_PINNED_BYTES = 4096,

    ARRAY_OWNS_DATA = 4,
    DTYPE_KIND = 24,

    /* In a c10::TensorImpl: the rank, five sizes, five strides, the offset, the count, the type. */
    MOST_INLINE_RANK = 5,
    COUNT_AFTER_RANK = 96,
    TYPE_AFTER_RANK = 104,
    MOST_HEAD_BYTES = 128,

    /* In the block of a std::shared_ptr<arrow::ArrayData>. */
    ARROW_ROWS = 32,
    ARROW_BUFFERS = 56,
    ARROW_BUFFER_SIZE = 24,
    ARROW_WIDEST_BYTES = 32
};

/* PyArrayObject_fields, which NumPy's ABI fixes. */
typedef struct array {
    uintptr_t head[2];
    uintptr_t data;
    int rank;
    const uint64_t *sizes;
    uintptr_t strides;
    uintptr_t base;
    uintptr_t dtype;
    int flags;
} array;

static uint64_t count_elements(const uint64_t *sizes, uint64_t rank) {
    uint64_t count = 1;
    for (uint64_t i = 0; i < rank; i++) {
        count *= sizes[i];
    }
    return count;
}

/* NumPy 1 has the size as an int, where NumPy 2 has flags, and a pointer where that has the size.
 */
static uint64_t measure_array(const array *self) {
    uint64_t later = tn_word_at(self->dtype + 40);
    uint64_t item_bytes = later != 0 && later >> 31 == 0 && tn_word_at(self->dtype + 32) >> 32 == 0
                              ? later
                              : (uint32_t)tn_word_at(self->dtype + 32);
    return count_elements(self->sizes, (uint64_t)self->rank) * item_bytes;
}

/* The first block of a C++ class that the start of another points to. */
static bool find_member(const tn_extent *holder, const char *class_name, tn_extent *out_block) {
    for (uint64_t at = 0; at < tn_min(holder->size_bytes, MOST_HEAD_BYTES); at += sizeof at) {
        uintptr_t word = tn_word_at(holder->start + at);
        if (tn_blocks_find(word, out_block) && out_block->start == word &&
            out_block->kind == TN_EXTENT_SMALL) {
            const char *name = tn_symbols_find_class(word);
            if (name != NULL && strcmp(name, class_name) == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool find_tensor(const tn_py_object *object, tn_extent *out_tensor, tn_extent *out_data) {
    tn_extent fields = {.start = object->address, .size_bytes = object->type->basic_bytes};
    tn_extent storage;
    if (!find_member(&fields, "c10::TensorImpl", out_tensor)) {
        return false;
    }
    /* The data come straight after the counts of references, which take one word or two. */
    if (!find_member(out_tensor, "c10::StorageImpl", &storage) ||
        !(tn_blocks_find(tn_word_at(storage.start + 16), out_data) ||
          tn_blocks_find(tn_word_at(storage.start + 24), out_data))) {
        *out_data = (tn_extent){0};
    }
    return true;
}

/* PyTorch's layout moves between releases, so the sizes are found by their product. A stride of 1
 * between zeros passes for a scalar of one byte, so the largest reading counts, and never that. */
static uint64_t measure_tensor(const tn_extent *tensor) {
    static const uint8_t item_bytes[] = {1, 1, 2, 4, 8, 2, 4, 8, 4, 8, 16, 1, 1, 1, 4, 2};
    uint64_t most_bytes = 0;
    for (uint64_t at = 32; at + TYPE_AFTER_RANK < tn_min(tensor->size_bytes, 2 * MOST_HEAD_BYTES);
         at += sizeof at) {
        uint64_t rank = tn_word_at(tensor->start + at);
        uint64_t count = tn_word_at(tensor->start + at + COUNT_AFTER_RANK);
        uint16_t type = (uint16_t)tn_word_at(tensor->start + at + TYPE_AFTER_RANK);
        if (rank <= MOST_INLINE_RANK && count != 0 && type < TN_COUNT_OF(item_bytes) &&
            count == count_elements(tn_at(tensor->start + at + sizeof at), rank)) {
            most_bytes = tn_max(most_bytes, count * item_bytes[type]);
        }
    }
    return most_bytes > 1 ? most_bytes : 0;
}

uint64_t tn_arrays_measure(const tn_py_object *object, tn_edge *edge) {
    uint64_t shown_bytes = 0;
    tn_extent tensor;
    tn_extent data = {0};
    if (object->type->kind == TN_PY_ARRAY) {
        const array *self = tn_at(object->address);
        shown_bytes = measure_array(self);
        if (self->base == 0 || !tn_blocks_find(self->data, &data)) {
            return shown_bytes;
        }
    } else if (find_tensor(object, &tensor, &data)) {
        shown_bytes = measure_tensor(&tensor);
    }
    if (shown_bytes != 0 && data.size_bytes >= LEAST_PINNED_BYTES &&
        shown_bytes <= data.size_bytes / VIEW_DIVISOR &&
        !tn_mark_is_set(TN_MARK_REACHED, data.start)) {
        edge->cause = TN_CAUSE_VIEW;
    }
    return shown_bytes;
}

static void follow_array(const array *self, tn_shape_id shape) {
    tn_native_claim((uintptr_t)self->sizes, shape);
    tn_objects_reach(self->base, tn_edge_from(shape, TN_LINK_BASE));
    tn_objects_reach(self->dtype, tn_edge_from(shape, TN_LINK_REFERENCE));
    if ((self->flags & ARRAY_OWNS_DATA) == 0) {
        return;
    }
    tn_native_claim(self->data, shape);
    if (*(const char *)tn_at(self->dtype + DTYPE_KIND) == 'O') {
        uint64_t count = count_elements(self->sizes, (uint64_t)self->rank);
        for (uint64_t i = 0; i < count; i++) {
            tn_objects_reach(tn_word_at(self->data + i * sizeof i),
                             tn_edge_from(shape, TN_LINK_ITEM));
        }
    }
}

void tn_arrays_follow(const tn_py_object *object, tn_shape_id shape) {
    tn_extent tensor;
    tn_extent data;
    tn_py_object owner;
    if (object->type->kind == TN_PY_ARRAY) {
        follow_array(tn_at(object->address), shape);
        return;
    }
    if (!find_tensor(object, &tensor, &data)) {
        return;
    }
    tn_graphs_follow(&tensor, shape);
    if (data.size_bytes != 0 && !tn_py_find_in(&data, &owner) &&
        !tn_mark_is_set(TN_MARK_REACHED, data.start)) {
        if (tn_shape_at(shape)->edge.cause == TN_CAUSE_VIEW) {
            tn_edge edge = tn_edge_from(shape, TN_LINK_BASE);
            edge.type = "storage";
            shape = tn_shapes_follow(edge);
            tn_shape_at(shape)->shown_bytes += data.size_bytes;
        }
        tn_native_claim(data.start, shape);
    }
}

uint64_t tn_arrays_measure_slice(const tn_extent *holder) {
    tn_extent found;
    if (!find_member(holder, "arrow::ArrayData", &found)) {
        return 0;
    }
    uint64_t rows = tn_word_at(found.start + ARROW_ROWS);
    uintptr_t first = tn_word_at(found.start + ARROW_BUFFERS);
    uintptr_t end = tn_word_at(found.start + ARROW_BUFFERS + sizeof first);
    /* The second buffer has the values, or the offsets of values that vary in length. */
    if (end - first < 4 * sizeof first || !tn_blocks_find(first, &found)) {
        return 0;
    }
    uintptr_t buffer = tn_word_at(first + 2 * sizeof first);
    uint64_t size_bytes =
        tn_blocks_find(buffer, &found) ? tn_word_at(buffer + ARROW_BUFFER_SIZE) : 0;
    return size_bytes >= LEAST_PINNED_BYTES && rows <= size_bytes / ARROW_WIDEST_BYTES ? rows : 0;
}
