/* What `tenure run --opencl`, the interposer and the layer agree on. */
#ifndef TN_AGENT_HOOKS_OPENCL_NAMES_H
#define TN_AGENT_HOOKS_OPENCL_NAMES_H

#include "formats/recording/recording.h"

#define TN_OPENCL_LAYER_NAME "libtenure-opencl-layer.so"
#define TN_OPENCL_LAYERS_VARIABLE "OPENCL_LAYERS"
/* Private: a copy of that list, which the loader damages. */
#define TN_OPENCL_LAYERS_COPY_VARIABLE "TENURE_PRIVATE_OPENCL_LAYERS"
/* Private: set if there is no recording, so that the layer keeps stacks and lists them at exit. */
#define TN_OPENCL_LISTS_VARIABLE "TENURE_PRIVATE_OPENCL_LISTS"

/* The interposer's recorder, exported under a name that is private to one release. */
#define TN_OPENCL_RECORDER_SYMBOL "tenure_private_recorder"

typedef struct tn_opencl_recorder {
    void (*made)(tn_object_kind kind, uint64_t id, uint64_t size_bytes);
    void (*released)(tn_object_kind kind, uint64_t id);
} tn_opencl_recorder;

#endif
