/* Finding the command's files from its own place, so that an installed tree can be moved. */
#ifndef TN_TOOLS_FILES_OWN_FILES_H
#define TN_TOOLS_FILES_OWN_FILES_H

#include <limits.h>

#include "base/status.h"

/* The folder that the running command is in, with links resolved. */
TN_MUST_CHECK tn_status tn_own_folder(char out_folder[PATH_MAX]);

/* The real path of `name` in a folder that is given from the command's: the one that it has in an
 * installation, or else in the build tree. */
TN_MUST_CHECK tn_status tn_own_file(const char *installed_folder, const char *built_folder,
                                    const char *name, char out_path[PATH_MAX]);

#endif
