/* An operator's life, and small things that the files of this folder share. */
#include "runtime/op/operator.h"

#include <stdio.h>
#include <string.h>

#include "base/sized.h"

void *tn_items_allocate(size_t count, size_t item_bytes) {
    void *items = calloc(tn_max(count, 1), item_bytes);
    if (items == NULL) {
        tn_status_set_message("no host memory for a table of %zu entries", count);
    }
    return items;
}

tn_type_text tn_dtype_format(tn_dtype dtype) {
    static const char *const names[] = {"int",    "uint",    "float", "handle",
                                        "bfloat", "complex", "bool"};
    tn_type_text shown;
    if (dtype.code < TN_COUNT_OF(names) && dtype.lanes == 1) {
        (void)snprintf(shown.text, sizeof shown.text, "%s%u", names[dtype.code], dtype.bits);
    } else {
        (void)snprintf(shown.text, sizeof shown.text, "type(code %u, bits %u, lanes %u)",
                       dtype.code, dtype.bits, dtype.lanes);
    }
    return shown;
}

tn_type_text tn_type_format(const tn_tensor *tensor) {
    tn_type_text shown;
    (void)snprintf(shown.text, sizeof shown.text, "%.39s %s", tn_dtype_format(tensor->dtype).text,
                   tn_shape_format(tensor->layout.rank, tensor->layout.shape).text);
    return shown;
}

static void destroy(tn_operator *op) {
    tn_operator_definition *definition = &op->definition;
    tn_value *arguments = (tn_value *)definition->function_arguments;
    for (uint64_t index = 0; index < definition->function_argument_count; index++) {
        tn_value_release(&arguments[index]);
    }
    free(arguments);
    free((void *)definition->name);
    free((void *)definition->function_name);
    free(op);
}

static tn_status copy_name(const char *name, const char **out_name) {
    size_t size_bytes = strlen(name) + 1;
    char *copy = tn_items_allocate(size_bytes, 1);
    TN_TRY_MEMORY(copy);
    *out_name = memcpy(copy, name, size_bytes);
    return TN_OK;
}

static tn_status copy_parts(const tn_operator_definition *theirs, tn_operator_definition *ours) {
    TN_TRY(copy_name(theirs->name != NULL ? theirs->name : "operator", &ours->name));
    if (theirs->function_name == NULL) {
        return TN_OK;
    }
    TN_TRY(copy_name(theirs->function_name, &ours->function_name));
    tn_value *arguments = tn_items_allocate(theirs->function_argument_count, sizeof *arguments);
    TN_TRY_MEMORY(arguments);
    ours->function_arguments = arguments;
    ours->function_argument_count = theirs->function_argument_count;
    for (uint64_t index = 0; index < theirs->function_argument_count; index++) {
        TN_TRY(tn_value_copy(&theirs->function_arguments[index], &arguments[index]));
    }
    return TN_OK;
}

static tn_status create(const tn_operator_definition *theirs, tn_operator **out_operator) {
    if (theirs->declare == NULL || (theirs->run == NULL && theirs->function_name == NULL)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "an operator needs `declare`, and either `run` or `function_name`");
    }
    if (theirs->function_argument_count != 0 &&
        (theirs->function_arguments == NULL || theirs->function_name == NULL)) {
        return tn_fail(TN_INVALID_ARGUMENT, "an operator with a `function_argument_count` needs "
                                            "`function_arguments` and `function_name`");
    }
    tn_operator *op = tn_items_allocate(1, sizeof *op);
    TN_TRY_MEMORY(op);
    *op = (tn_operator){.references = 1,
                        .definition = {.context = theirs->context,
                                       .release = theirs->release,
                                       .declare = theirs->declare,
                                       .prepare = theirs->prepare,
                                       .run = theirs->run}};
    tn_status status = copy_parts(theirs, &op->definition);
    if (status != TN_OK) {
        destroy(op);
        return status;
    }
    *out_operator = op;
    return TN_OK;
}

tn_status tn_operator_create(const tn_operator_definition *definition, tn_operator **out_operator) {
    if (out_operator != NULL) {
        *out_operator = NULL;
    }
    TN_REQUIRE(definition);
    tn_operator_definition theirs;
    tn_status status = tn_sized_read("tn_operator_definition", definition, &theirs, sizeof theirs);
    if (status == TN_OK) {
        status = out_operator != NULL
                     ? create(&theirs, out_operator)
                     : tn_fail(TN_INVALID_ARGUMENT, "tn_operator_create: out_operator is NULL");
    }
    if (status != TN_OK && definition->struct_size >= offsetof(tn_operator_definition, declare)) {
        tn_release_after_failure(definition->release, definition->context);
    }
    return status;
}

tn_operator *tn_operator_retain(tn_operator *op) {
    if (op != NULL) {
        tn_references_add(&op->references);
    }
    return op;
}

void tn_operator_release(tn_operator *op) {
    if (op != NULL && tn_references_drop(&op->references)) {
        tn_release_after_failure(op->definition.release, op->definition.context);
        destroy(op);
    }
}
