/* The interposer's side of `tenure run --opencl`. */
#include <link.h>
#include <string.h>

#include "agent/events/recorder.h"
#include "agent/hooks/opencl/names.h"
#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"

TN_INTERPOSE const tn_opencl_recorder recorder_for_layer __asm__(TN_OPENCL_RECORDER_SYMBOL) = {
    tn_recorder_object_made, tn_recorder_object_released};

typedef struct findings {
    bool has_loader;
    bool has_layer;
} findings;

static int visit_library(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    findings *found = context;
    found->has_loader |= strstr(info->dlpi_name, "/libOpenCL") != NULL;
    found->has_layer |= strstr(info->dlpi_name, TN_OPENCL_LAYER_NAME) != NULL;
    return 0;
}

/* A loader that cannot use a layer says nothing, so we do. */
__attribute__((destructor)) static void note_missing_layer(void) {
    findings found = {0};
    if (tn_state_variable(TN_OPENCL_LAYERS_COPY_VARIABLE) != NULL) {
        dl_iterate_phdr(visit_library, &found);
    }
    if (found.has_loader && !found.has_layer) {
        tn_say("counted no OpenCL objects: the program found no platform or made no OpenCL call, "
               "or its loader has no layers");
    }
}
