#include "tools/files/own_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/os/libc.h"

tn_status tn_own_folder(char out_folder[PATH_MAX]) {
    if (!tn_os_find_program(out_folder)) {
        return tn_fail(TN_IO_ERROR, "cannot find Tenure's files without /proc: %s",
                       strerror(errno));
    }
    *strrchr(out_folder, '/') = '\0';
    return TN_OK;
}

tn_status tn_own_file(const char *installed_folder, const char *built_folder, const char *name,
                      char out_path[PATH_MAX]) {
    char own[PATH_MAX];
    TN_TRY(tn_own_folder(own));
    const char *folders[] = {installed_folder, built_folder};
    for (size_t i = 0; i < TN_COUNT_OF(folders); i++) {
        char candidate[2 * PATH_MAX];
        (void)snprintf(candidate, sizeof candidate, "%s/%s/%s", own, folders[i], name);
        if (realpath(candidate, out_path) != NULL) {
            return TN_OK;
        }
    }
    return tn_fail(TN_IO_ERROR, "%s/%s/%s is missing: build or install Tenure again", own,
                   installed_folder, name);
}
