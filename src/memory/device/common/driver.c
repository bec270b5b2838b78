#include "memory/device/common/driver.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/os/os.h"

void tn_driver_open(tn_driver *driver) {
    driver->fork_generation = tn_os_fork_generation;
    driver->library = dlopen(driver->file, RTLD_NOW | RTLD_LOCAL);
    if (driver->library == NULL) {
        (void)snprintf(driver->failure, sizeof driver->failure, "no %s: %.300s (%s)", driver->name,
                       dlerror(), driver->advice);
    }
}

void *tn_driver_find(tn_driver *driver, const char *name) {
    if (!tn_driver_is_usable(driver)) {
        return NULL;
    }
    void *function = dlsym(driver->library, name);
    if (function == NULL) {
        (void)snprintf(driver->failure, sizeof driver->failure, "the %s has no %s (%s)",
                       driver->name, name, driver->advice);
    }
    return function;
}

tn_status tn_driver_start(tn_driver *driver) {
    if (!tn_os_watch_forks()) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to start the %s", driver->name);
    }
    pthread_once(&driver->once, driver->load);
    if (!tn_driver_is_usable(driver)) {
        return tn_fail(TN_UNAVAILABLE, "%s", driver->failure);
    }
    if (driver->fork_generation != tn_os_fork_generation) {
        return tn_fail(TN_UNAVAILABLE,
                       "the %s was started before fork(), and a child cannot use it: fork first, "
                       "or exec",
                       driver->name);
    }
    return TN_OK;
}
