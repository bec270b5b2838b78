/* Loads a module as Python does, so that the C++ runtime is not among the global symbols. */
#include <dlfcn.h>
#include <stdlib.h>

#include "probe.h"

int main(int count, char **arguments) {
    CHECK(count == 2 && dlsym(RTLD_DEFAULT, "__cxa_throw") == NULL);
    void *module = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(module != NULL);
    void (*check_module)(void) = (void (*)(void))dlsym(module, "check_module");
    CHECK(check_module != NULL);
    check_module();
    return EXIT_SUCCESS;
}
