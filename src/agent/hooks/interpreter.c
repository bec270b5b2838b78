/* Checked mode, the OpenCL layer and refusals name Python lines without a recording, so the
 * recorder is not there to find the interpreter, nor to say that it is unsupported. */
#include "agent/hooks/opencl/names.h"
#include "agent/hooks/request.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "base/stacks/python.h"
#include "memory/check/mode.h"

const char *python_version(void) __asm__("Py_GetVersion")
    __attribute__((weak, visibility("default")));

__attribute__((constructor)) static void find_interpreter(void) {
    tn_hook_start();
    if (python_version != NULL && tn_python_find(NULL) == TN_PYTHON_UNSUPPORTED &&
        (tn_check_is_on() || tn_state_variable(TN_OPENCL_LISTS_VARIABLE) != NULL)) {
        tn_say("%s", tn_status_message());
    }
}
