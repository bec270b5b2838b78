/* What the two halves of the layer share. */
#ifndef TN_TESTS_OPENCL_LAYER_H
#define TN_TESTS_OPENCL_LAYER_H

#define CL_TARGET_OPENCL_VERSION 120
/* So that the two entry points are exported. */
#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

#include "ledger.h"

#define INJECTED_ERROR CL_OUT_OF_RESOURCES

extern const cl_icd_dispatch *driver;
extern tn_spy_limits limits;

void watch_commands(cl_icd_dispatch *table);

/* For calls that return an object: reports `error` and gives NULL. */
static inline void *refuse(cl_int error, cl_int *out_error) {
    if (out_error != NULL) {
        *out_error = error;
    }
    return NULL;
}

#endif
