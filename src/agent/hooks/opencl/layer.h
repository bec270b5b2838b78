/* The OpenCL loader layer of `tenure run --opencl`, which is a library of its own. It counts the
 * references that the program holds, not the driver's, and changes no call. */
#ifndef TN_AGENT_HOOKS_OPENCL_LAYER_H
#define TN_AGENT_HOOKS_OPENCL_LAYER_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "agent/hooks/opencl/tally.h"

/* The next layer or the loader's own calls. The public functions would come back to us. */
extern const cl_icd_dispatch *tn_next_opencl;

/* These fill in a part of the layer's table. */
void tn_opencl_watch_objects(cl_icd_dispatch *table);
void tn_opencl_watch_commands(cl_icd_dispatch *table);

/* Makes the arguments of a macro out of a list in parentheses. */
#define TN_SPREAD(...) __VA_ARGS__

#endif
