/* What can be told about a program before it runs. `name` is looked up as execvp would. */
#ifndef TN_FORMATS_LIVE_PROGRAM_H
#define TN_FORMATS_LIVE_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

bool tn_program_exists(const char *name);

/* Why a preloaded malloc will not reach the program, or NULL. The reason is about `out_path`, which
 * for a script is its interpreter. */
const char *tn_program_find_obstacle(const char *name, char out_path[PATH_MAX]);

#endif
