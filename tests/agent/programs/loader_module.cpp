/* A module whose first use of new comes where the loader must be left alone. */
#include <dlfcn.h>

#include <string>
#include <thread>

#include "probe.h"

/* dlopen holds the loader's lock while this runs. */
__attribute__((constructor)) static void allocate_on_a_thread() {
    std::thread([] { delete[] new float[100]; }).join();
}

extern "C" __attribute__((visibility("default"))) void check_module();
void check_module() {
    CHECK(dlopen("libno-such-library.so", RTLD_NOW) == nullptr);
    const char *message = dlerror();
    const std::string copy = message;
    delete new (std::nothrow) int;
    CHECK(copy == message && copy.find("libno-such-library.so") == 0);
}
