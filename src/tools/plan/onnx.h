/* An ONNX model as input to tenure plan. python/onnx-import reads it, with the onnx package. */
#ifndef TN_TOOLS_PLAN_ONNX_H
#define TN_TOOLS_PLAN_ONNX_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/containers/vector.h"

typedef struct tn_onnx_model {
    FILE *table; /* The tensors' lifetimes as CSV, ready to be read. */
    uint64_t weight_bytes;
    char *notes; /* Owns the text of the lines. */
    TN_VECTOR(char *) lines;
    uint64_t step_count;
    char problem[2048]; /* Longer than a status message, as it may list many dimensions. */
} tn_onnx_model;

bool tn_onnx_is_model_name(const char *path);

/* `bindings` are the values of --dim, ended by NULL. On failure the model's `problem` says why, and
 * TN_INVALID_ARGUMENT blames the bindings. Destroy the model either way. */
TN_MUST_CHECK tn_status tn_onnx_import(const char *path, const char *const *bindings,
                                       tn_onnx_model *out_model);

void tn_onnx_model_destroy(tn_onnx_model *model);

/* Such as "Conv 'stem'". */
const char *tn_onnx_get_step_name(const tn_onnx_model *model, uint64_t step);

/* Such as "float32[8,3,224,224]", for a row of the table. */
const char *tn_onnx_get_type_name(const tn_onnx_model *model, uint64_t row);

#endif
