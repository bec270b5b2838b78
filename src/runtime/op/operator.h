/* The operator object, and what one call of its `declare` says. */
#ifndef TN_RUNTIME_OP_OPERATOR_H
#define TN_RUNTIME_OP_OPERATOR_H

#include "base/containers/vector.h"
#include "runtime/tensor/tensor.h"
#include "tenure/operator.h"

enum {
    TN_LEAST_OPERAND_ALIGNMENT_BYTES = 64
};

struct tn_operator {
    tn_references references;
    tn_operator_definition definition; /* It owns the names and the values. */
};

typedef struct tn_declared_slot {
    uint32_t number;
    uint32_t lifetime;
    uint64_t size_bytes;
    uint64_t alignment_bytes;
    tn_step_callback transform; /* The next two are zeros if this is NULL. */
    uint32_t source_input;
    char transform_name[TN_MAX_TRANSFORM_NAME_BYTES + 1];
    uint64_t offset_bytes; /* In the arena, once a temporary slot is planned. */
} tn_declared_slot;

/* All zeros is empty. */
typedef struct tn_declaration {
    uint8_t *reads; /* TN_READ_* for each input. */
    tn_declared_slot *slots;
    size_t slot_count;
    uint32_t slot_capacity;
} tn_declaration;

void tn_declaration_clear(tn_declaration *declaration);

/* calloc that sets the message, and gives memory for no items too. */
void *tn_items_allocate(size_t count, size_t item_bytes);

/* Makes room for `added` zeroed items after `count`, which stays as it is. Gives a status. */
#define tn_items_reserve(items, count, capacity, added)                                            \
    tn_vector_grow(&(items), &(uint32_t){count}, &(capacity), sizeof(__typeof__(*(items))),        \
                   (uint64_t)(count) + (added))

/* Text such as "uint8 (2, 3)" for messages. */
typedef struct tn_type_text {
    char text[160];
} tn_type_text;

tn_type_text tn_dtype_format(tn_dtype dtype);
tn_type_text tn_type_format(const tn_tensor *tensor);

#endif
