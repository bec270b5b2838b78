/* The two functions that a loader looks for. */
#include "agent/hooks/opencl/layer.h"

#include <stdlib.h>
#include <string.h>

#include "agent/hooks/opencl/names.h"
#include "base/arithmetic.h"

#define EXPORTED __attribute__((visibility("default")))

const cl_icd_dispatch *tn_next_opencl;

static cl_int answer(const void *ours, size_t our_size, size_t size, void *value,
                     size_t *out_size) {
    if (value != NULL && size < our_size) {
        return CL_INVALID_VALUE;
    }
    if (value != NULL) {
        memcpy(value, ours, our_size);
    }
    if (out_size != NULL) {
        *out_size = our_size;
    }
    return CL_SUCCESS;
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *out_size) {
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
#ifdef CL_LAYER_NAME
    if (what == CL_LAYER_NAME) {
        return answer("tenure", sizeof "tenure", size, value, out_size);
    }
#endif
    return what == CL_LAYER_API_VERSION ? answer(&version, sizeof version, size, value, out_size)
                                        : CL_INVALID_VALUE;
}

/* ocl-icd cuts the list at its first colon in place, so children would load only our layer. It is
 * still reading the old string, which setenv leaves alone. */
static void mend_list(void) {
    const char *left = getenv(TN_OPENCL_LAYERS_VARIABLE);
    const char *whole = getenv(TN_OPENCL_LAYERS_COPY_VARIABLE);
    if (left != NULL && whole != NULL && strncmp(whole, left, strlen(left)) == 0 &&
        whole[strlen(left)] == ':') {
        (void)setenv(TN_OPENCL_LAYERS_VARIABLE, whole, 1);
    }
}

EXPORTED cl_int clInitLayer(cl_uint entry_count, const cl_icd_dispatch *next,
                            cl_uint *out_entry_count, const cl_icd_dispatch **out_table) {
    static cl_icd_dispatch table;
    /* With one table to go on to, we can sit only once in one loader's chain. */
    if (next == NULL || out_entry_count == NULL || out_table == NULL || tn_next_opencl != NULL) {
        return CL_INVALID_VALUE;
    }
    tn_next_opencl = next;
    mend_list();
    tn_tally_start();
    tn_opencl_watch_objects(&table);
    tn_opencl_watch_commands(&table);
    *out_entry_count = (cl_uint)tn_min(entry_count, sizeof table / sizeof(void *));
    *out_table = &table;
    return CL_SUCCESS;
}
