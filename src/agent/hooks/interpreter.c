/* Checked mode and the OpenCL layer keep Python stacks without a recording, so the recorder is not
 * there to say that an interpreter is unsupported. */
#include "agent/hooks/opencl/names.h"
#include "agent/hooks/request.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "base/stacks/python.h"
#include "memory/check/mode.h"

__attribute__((constructor)) static void find_interpreter(void) {
    tn_hook_start();
    if ((tn_check_is_on() || tn_state_variable(TN_OPENCL_LISTS_VARIABLE) != NULL) &&
        tn_python_find(NULL) == TN_PYTHON_UNSUPPORTED) {
        tn_say("%s", tn_status_message());
    }
}
