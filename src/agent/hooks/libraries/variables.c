/* Libraries that an environment variable turns to malloc and free. Where it is unset, getenv gives
 * that value to the library alone: the environment stays as it is, so the program and its children
 * see nothing, and a value that they set, however late, wins. */
#include "agent/hooks/libraries/variables.h"

#include <gnu/libc-version.h>
#include <string.h>

#include "agent/process/redirect.h"
#include "base/arithmetic.h"

static const struct {
    const char *name;
    char *value;
    const char *function; /* Marks the library, also when it is linked into another. */
} defaults[] = {
    {TN_ARROW_POOL_VARIABLE, TN_ARROW_MALLOC_POOL, "_ZN5arrow19default_memory_poolEv"},
    {"MKL_DISABLE_FAST_MM", "1", "mkl_serv_getenv"},
};

static char *(*original)(const char *name);

static char *get_variable(const char *name) {
    char *value = original(name);
    for (size_t i = 0; value == NULL && i < TN_COUNT_OF(defaults); i++) {
        if (strcmp(name, defaults[i].name) == 0 &&
            tn_library_defines(__builtin_return_address(0), defaults[i].function)) {
            value = defaults[i].value;
        }
    }
    return value;
}

void tn_variables_bring_in(void) {
    tn_redirect(gnu_get_libc_version(),
                &(tn_redirection){"getenv", get_variable, (void **)&original}, 1);
}
